"""The objects as the cluster will get them. The rules read these; the input is never touched."""

from collections.abc import Mapping
from functools import cached_property

from krmfn import KrmError, Resource, ResourceList
from krmfn.core.packages import Packages
from krmfn.flux.post_build import substituted


class View:
    """In `resources`, each object that uses one of the variables is a substituted copy."""

    def __init__(self, resources: ResourceList, variables: Mapping[str, str]) -> None:
        self._originals: dict[Resource, Resource] = {}
        self.resources = resources
        self.packages = Packages(resources)
        self.has_earlier = bool(resources.given)
        self.faults: list[KrmError] = []
        if variables:
            self.resources = ResourceList(
                [self._filled(item, variables) for item in resources],
                given=[self._filled(item, variables) for item in resources.given],
            )

    @cached_property
    def earlier(self) -> ResourceList:
        """The given objects alone, as the state that the package will be applied to."""
        return ResourceList(given=self.resources.given)

    def original(self, item: Resource) -> Resource:
        return self._originals.get(item, item)

    def stand_in(self, item: Resource, copy: Resource) -> Resource:
        """Have findings on `copy` name the object that the user wrote."""
        self._originals[copy] = self.original(item)
        return copy

    def _filled(self, item: Resource, variables: Mapping[str, str]) -> Resource:
        if item.kind == "ChartSchema":  # a chart's defaults never pass through Flux's postBuild
            return item
        try:
            copy = substituted(item, variables)
        except KrmError as error:
            self.faults.append(error)
            return item
        return item if copy is item else self.stand_in(item, copy)
