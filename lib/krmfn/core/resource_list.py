"""The objects that a function works on, and those that it can only see."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from krmfn.core import annotations
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.core.variables import substitute

_Key = tuple[str, str | None, bool]
"""A name, a namespace or None for any, and whether the object has been renamed since."""


def twin_message(other_file: str | None) -> str:
    return (
        f"it is also in {other_file}; remove one of the two. If the blueprint has moved or deleted "
        "a file that a render had edited, kpt pkg update has kept your old copy"
    )


class CommandLine(NamedTuple):
    """Where a function's objects came from, for a message that suggests another command."""

    paths: Sequence[Path] = ()
    given: Sequence[str | Path] = ()
    is_pipeline: bool = False  # kpt, kustomize or Porch runs the function, so there are no flags


class ResourceList:
    """Iterating gives the items. `given` objects exist elsewhere: they are read, never written.

    "In view" means among the items or given, placeholders aside.
    """

    def __init__(
        self,
        items: Iterable[Resource] = (),
        *,
        given: Iterable[Resource] = (),
        function_config: Resource | None = None,
    ) -> None:
        self.function_config = function_config
        self.results = Results()
        self._function = ""
        self._command_line = CommandLine()
        self._config_name = "default"
        self._given = dict.fromkeys(given)
        self._heads = list(items)
        self._followers: dict[Resource, list[Resource]] = {}
        self._present = set(self._heads)
        self._added: set[Resource] = set()
        self._by_kind: dict[str, dict[Resource, None]] | None = None
        self._has_renamed = False
        self._by_name: dict[str, dict[_Key, list[Resource]]] = {}

    def __iter__(self) -> Iterator[Resource]:
        """Over a snapshot, so that the loop may add and remove."""
        return iter([item for item in self._in_order(self._heads) if item in self._present])

    def __len__(self) -> int:
        return len(self._present)

    def __contains__(self, item: object) -> bool:
        return item in self._present

    @property
    def given(self) -> list[Resource]:
        return list(self._given)

    def is_deployed(self, item: Resource) -> bool:
        """Whether this package applies the object to a cluster."""
        return item in self._present and not item.is_local_config

    def select(
        self,
        *,
        kind: str | None = None,
        group: str | None = None,
        name: str | None = None,
        namespace: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> list[Resource]:
        """The items that match everything asked for."""
        return [
            item
            for item in self
            if kind in (None, item.kind)
            and group in (None, item.group)
            and (name is None or name == item.name)
            and (namespace is None or namespace == item.namespace)
            and (not labels or labels.items() <= item.labels.items())
        ]

    def in_view(
        self, kind: str, *, group: str = "", name: str | None = None, namespace: str | None = None
    ) -> list[Resource]:
        """The objects of a kind: deployed items first, then local-config ones, then given ones."""
        if name is not None:
            return self._visible(self._with_name(kind, name, namespace), group)
        found = self._visible(self._of_kind(kind), group)
        return [item for item in found if namespace in (None, item.namespace)]

    def find(
        self,
        kind: str,
        name: str,
        namespace: str = "",
        *,
        group: str = "",
        variables: Mapping[str, str] | None = None,
    ) -> Resource | None:
        """The object in view that a reference means.

        kustomize renames objects before it updates references to them, so a former name counts.
        So does the former namespace of a local-config object, whose original has not moved. With
        `variables`, a reference that holds placeholders also finds the object as a cluster has it.
        """
        found = self._visible(self._with_name(kind, name, namespace), group)
        if not found and self._has_renamed:
            found = self._visible(self._with_name(kind, name, namespace, former=True), group)
        if found:
            self._refuse_twin(*found)
            return found[0]
        if variables:
            real = substitute(name, variables), substitute(namespace, variables)
            if real != (name, namespace):
                return self.find(kind, *real, group=group)
        return None

    def add(self, item: Resource | Mapping[str, Any], *, after: Resource | None = None) -> Resource:
        """Append an item, or put it after another. `Generated` also keeps it current on reruns."""
        if not isinstance(item, Resource):
            item = Resource.from_value(item)
        if after is not None and after in self._present:
            self._followers.setdefault(after, []).append(item)
        else:
            self._heads.append(item)
        self._present.add(item)
        self._added.add(item)
        if self._by_kind is not None:
            self._index(item, self._by_kind)
        return item

    def remove(self, item: Resource) -> None:
        self._present.remove(item)

    def _refuse_twin(self, item: Resource, other: Resource | None = None, *_: Resource) -> None:
        """In one folder of a kpt package, nothing says which of two namesakes is meant."""
        if not (other and self.is_deployed(other) and annotations.PACKAGE_PATH in item.annotations):
            return
        places = {
            (each.annotations.get(annotations.PACKAGE_PATH), posixpath.dirname(each.file or ""))
            for each in (item, other)
        }
        if len(places) == 1 and item.id == other.id and item.get("data") != other.get("data"):
            self.results.error(twin_message(other.file), item, code="object-duplicate")

    def _in_order(self, items: list[Resource]) -> list[Resource]:
        if not self._followers:
            return items
        ordered: dict[Resource, None] = {}
        pending = items[::-1]
        while pending:
            item = pending.pop()
            ordered[item] = None
            pending += self._followers.get(item, [])[::-1]
        return list(ordered)

    def _of_kind(self, kind: str) -> list[Resource]:
        if self._by_kind is None:
            self._by_kind = {}
            for item in (*self, *self._given):
                self._index(item, self._by_kind)
        return self._remaining(self._by_kind.get(kind, ()))

    def _with_name(
        self, kind: str, name: str, namespace: str | None, *, former: bool = False
    ) -> list[Resource]:
        if kind not in self._by_name:
            names: dict[_Key, list[Resource]] = {}
            for item in self._of_kind(kind):
                self._index_names(item, names)
            self._by_name[kind] = names
        named = self._by_name[kind].get((name, namespace, former))
        return self._remaining(named) if named else []

    def _visible(self, items: list[Resource], group: str) -> list[Resource]:
        found = [item for item in items if item.group == group and not item.is_placeholder]
        if len(found) > 1:
            found.sort(key=lambda item: (item in self._given, item.is_local_config))
        return found

    def _item(self, identity: ResourceId) -> Resource | None:
        """The item with this identity, even if it is a placeholder."""
        named = self._with_name(identity.kind, identity.name, identity.namespace)
        return next((i for i in named if i.group == identity.group and i in self._present), None)

    def _remaining(self, items: Iterable[Resource]) -> list[Resource]:
        return [item for item in items if item in self._present or item in self._given]

    def _index(self, item: Resource, by_kind: dict[str, dict[Resource, None]]) -> None:
        item._on_rename = self._forget_index
        by_kind.setdefault(item.kind, {})[item] = None
        if item.kind in self._by_name:
            self._index_names(item, self._by_name[item.kind])

    def _forget_index(self) -> None:
        self._by_kind, self._by_name = None, {}

    def _index_names(self, item: Resource, names: dict[_Key, list[Resource]]) -> None:
        name, namespace = item.name, item.namespace
        keys: list[_Key] = [(name, None, False), (name, namespace, False)]
        if previous := item.annotations.get(annotations.PREVIOUS_NAMES):
            self._has_renamed = True
            moved = item.annotations.get(annotations.PREVIOUS_NAMESPACES, "")
            namespaces = {namespace, *(moved.split(",") if item.is_local_config else ())}
            former = {name, *previous.split(",")}
            keys += [(n, ns, True) for n in former for ns in namespaces]
        for key in keys:
            names.setdefault(key, []).append(item)
