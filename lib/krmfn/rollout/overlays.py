"""Where kustomize will put an object that is still as its file has it.

kustomize changes an object's name and namespace, but not a `dependsOn` or a health check that names
it. So a reference may be written only if it holds after the build.
"""

import posixpath
from functools import cached_property
from typing import NamedTuple

from krmfn.core.packages import KUSTOMIZE_GROUP
from krmfn.core.resource import Resource, ResourceId
from krmfn.releases.installers import KUSTOMIZATION, source_paths, type_of
from krmfn.repo.paths import folder_of, joined
from krmfn.rollout.inventory import Inventory


class _Place(NamedTuple):
    namespace: str
    top: str  # without a namespace: the folder of the outermost build, which gets one as a whole
    is_renamed: bool


class Overlays:
    """It serves the function's input to the model of kustomize, as the files that it came from."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        kinds = (*inventory.of_kind("Kustomization"), *inventory.of_kind("Component"))
        files = (inventory.path_of(item) for item in kinds if item.group == KUSTOMIZE_GROUP)
        self._kustomizations = {folder_of(file): file for file in files if file}

    def identity(self, item: Resource) -> ResourceId | None:
        """None if it is renamed, or lands in several namespaces. Its namespace may be ""."""
        places = self._places(item)
        namespaces = {place.namespace for place in places}
        if len(namespaces) > 1 or any(place.is_renamed for place in places):
            return None
        return item.id._replace(namespace=namespaces.pop())

    def is_beside(self, item: Resource, other: Resource) -> bool:
        """Whether `other` keeps its name, and is in the item's namespace wherever that is."""
        kept = {place[:2] for place in self._places(other) if not place.is_renamed}
        return all(place[:2] in kept for place in self._places(item))

    def file_in(self, folder: str) -> str | None:
        return self._kustomizations.get(folder)

    def documents(self, file: str) -> list[Resource]:
        return self._by_file.get(file, [])

    def resolve(self, folder: str, reference: str) -> str:
        return joined(folder, reference)

    def _places(self, item: Resource) -> set[_Place]:
        if self._kustomizations and (traced := self._traced.get(item)):
            return traced
        parent = self._inventory.parent.get(item)
        top = (
            source_paths(parent)[0] if parent else posixpath.dirname(self._inventory.path_of(item))
        )
        is_renamed = parent and (parent.get("spec.namePrefix") or parent.get("spec.nameSuffix"))
        return {self._place(item, "", top, bool(is_renamed))}

    def _place(self, item: Resource, namespace: str, top: str, is_renamed: bool) -> _Place:
        namespace = namespace or self._inventory.namespace_of(item)
        return _Place(namespace, "" if namespace else top, is_renamed)

    @cached_property
    def _by_file(self) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for item in (*self._inventory.resources, *self._inventory.resources.given):
            found.setdefault(self._inventory.path_of(item), []).append(item)
        return found

    @cached_property
    def _traced(self) -> dict[Resource, set[_Place]]:
        """What each outermost build makes of the objects that it takes in."""
        from krmfn.repo.kustomize.tracer import Tracer  # most packages have no kustomization

        inventory, tracer = self._inventory, Tracer(self)
        deploying: dict[str, list[Resource | None]] = {}
        for item in inventory.of_kind("Kustomization"):
            if type_of(item) == KUSTOMIZATION and item in inventory.deployed:
                for path in source_paths(item):
                    deploying.setdefault(inventory.resolved(path), []).append(item)
        layers = map(tracer.layer, self._kustomizations)
        included = {
            path for each in layers for path in each.paths("resources", "bases", "components")
        }
        found: dict[Resource, set[_Place]] = {}
        for folder in self._kustomizations:
            for flux in deploying.get(folder, [] if folder in included else [None]):
                for trace in tracer.of_root(folder, [folder], flux):
                    item = trace.written
                    parent = None if flux else inventory.parent.get(item)
                    namespace = (
                        parent and parent.get("spec.targetNamespace")
                    ) or trace.id.namespace
                    place = self._place(item, str(namespace), folder, trace.name != item.name)
                    found.setdefault(item, set()).add(place)
        return found
