"""Where kustomize will put an object that is still as its file has it.

kustomize changes an object's name and namespace, but not a `dependsOn` or a health check that names
it. So a reference may be written only if it holds after the build.
"""

import posixpath
from typing import NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.releases.installers import KUSTOMIZATION, source_paths, target_namespace, type_of
from krmfn.rollout.inventory import KUSTOMIZE_GROUP, Inventory


class _Place(NamedTuple):
    namespace: str
    top: str = ""
    """Without a namespace, the folder of the outermost build, which gets one as a whole."""
    is_renamed: bool = False


class Overlays:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._includers: dict[str, list[Resource]] = {}
        self._of_path: dict[str, set[_Place]] = {}
        for item in inventory.of_kind("Kustomization") + inventory.of_kind("Component"):
            for path in self._built_by(item):
                self._includers.setdefault(path, []).append(item)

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

    def _places(self, item: Resource) -> set[_Place]:
        inventory = self._inventory
        path = inventory.path_of(item)
        parent = inventory.parent.get(item)
        top = source_paths(parent)[0] if parent else posixpath.dirname(path)
        places = self._around(path) or {_Place("", top, bool(parent and _renames(parent)))}
        return {_within(place, inventory.namespace_of(item)) for place in places}

    def _around(self, path: str) -> set[_Place]:
        """What each build that takes in this file or folder does to it."""
        if path not in self._of_path:
            self._of_path[path] = set()  # kustomize refuses a loop
            self._of_path[path] = {
                _within(place, namespace, _renames(builder))
                for builder in self._includers.get(path, ())
                for namespace, outer in [self._settings(builder, path)]
                for place in outer
            }
        return self._of_path[path]

    def _settings(self, builder: Resource, path: str) -> tuple[str, set[_Place]]:
        if type_of(builder) == KUSTOMIZATION:
            return target_namespace(builder), {_Place("", path)}
        folder = posixpath.dirname(self._inventory.path_of(builder)) or "."
        return str(builder.get("namespace") or ""), self._around(folder) or {_Place("", folder)}

    def _built_by(self, item: Resource) -> list[str]:
        inventory = self._inventory
        if type_of(item) == KUSTOMIZATION:
            paths = source_paths(item) if item in inventory.deployed else []
            return [inventory.resolved(path) for path in paths]
        if item.group != KUSTOMIZE_GROUP or not (file := inventory.path_of(item)):
            return []
        return [
            posixpath.normpath(posixpath.join(posixpath.dirname(file), entry))
            for field in ("resources", "components", "bases")
            for _, entry in item.find(f"{field}[*]")
            if isinstance(entry, str)
        ]


def _within(outer: _Place, namespace: str, is_renamed: bool = False) -> _Place:
    """The outermost namespace wins."""
    namespace = outer.namespace or namespace
    return _Place(namespace, "" if namespace else outer.top, outer.is_renamed or is_renamed)


def _renames(builder: Resource) -> bool:
    prefix = "spec." if type_of(builder) == KUSTOMIZATION else ""
    return bool(builder.get(f"{prefix}namePrefix") or builder.get(f"{prefix}nameSuffix"))
