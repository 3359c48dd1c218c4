"""The objects as the cluster will get them. The rules read these; the input is never touched."""

from collections.abc import Mapping
from functools import cached_property

from krmfn import KrmError, Resource, ResourceList
from krmfn.variables import SUBSTITUTE_ANNOTATION, substitute
from krmfn.yaml.emit import dump_as_flux


class View:
    """`resources` has copies in place of the objects whose `${var}`s the variables fill in."""

    def __init__(self, resources: ResourceList, variables: Mapping[str, str]) -> None:
        self._originals: dict[Resource, Resource] = {}
        self.resources = resources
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
        if not item.mentions("${"):
            return item
        notes, labels = item.annotations, item.labels
        if "disabled" in (notes.get(SUBSTITUTE_ANNOTATION), labels.get(SUBSTITUTE_ANNOTATION)):
            return item
        if item.kind == "ChartSchema":  # a chart's defaults never pass through Flux's postBuild
            return item
        copy = Resource(substitute(dump_as_flux(item.value), variables))
        try:
            _ = copy.value
        except KrmError:
            message = "it is no longer YAML once vars are substituted; quote the variable's value"
            self.faults.append(KrmError(message, item, code="invalid-object"))
            return item
        return self.stand_in(item, copy)
