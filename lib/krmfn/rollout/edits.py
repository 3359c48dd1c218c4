"""Edits to users' objects that can be taken back, because kpt renders in place.

A run undoes what earlier runs recorded, works from the user's own content, and records anew. Text
is rewritten only where the value ends up different, so a run that decides the same changes nothing.
The record is an annotation with one line for each change:

    - spec.dependsOn: {added: [{name: db}], made: 1}
    - spec.values.sso: {set: false, was: true}

`made` counts the enclosing levels that had to be created.
"""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from krmfn.core.packages import ROOT, Packages
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError
from krmfn.helm.values.layers import merge
from krmfn.rollout import layout
from krmfn.yaml import Path, emit, format_path, load, same
from krmfn.yaml.path import Match, Step, parse_path

Change = tuple[str, dict[str, Any]]

_ABSENT: Any = object()
_ANNOTATIONS = ("metadata", "annotations")


class Edits:
    """Call `undo`, then edit, then `record`."""

    def __init__(
        self, resources: ResourceList, annotation: str, *, keeps_layout: bool = False
    ) -> None:
        """With `keeps_layout`, undoing a patch also restores comments and key order."""
        self._resources = resources
        self._keeps_layout = keeps_layout
        self._annotation = annotation
        self._packages = Packages(resources)
        self._changes: dict[Resource, list[Change]] = {}
        self._levels_up: dict[Resource, int] = {}
        self._layouts = layout.Layouts((*_ANNOTATIONS, annotation))
        self._inherited: set[Resource] = set()

    def recorded(self) -> list[Resource]:
        key = self._annotation
        return [item for item in self._resources if item.mentions(key) and key in item.annotations]

    def undo(self) -> list[tuple[Resource, str]]:
        """Undo the recorded edits. Fields that someone has changed since are kept and returned."""
        changed = []
        for item in self.recorded():
            if self.is_inherited(item):
                self._inherited.add(item)
                continue
            changes = self._read(item)[0]
            if self._keeps_layout:
                self._layouts.recall(item)
            changed += [(item, path) for path, how in changes[::-1] if not _undo(item, path, how)]
            self.forget(item)
        return changed

    def is_inherited(self, item: Resource) -> bool:
        """Whether a parent package that is not in view wrote the record. Edits skip the item."""
        pipeline = self._read(item)[1].get("pipeline", ROOT)
        return posixpath.normpath(f"{self._packages.of(item)}/{pipeline}").startswith("..")

    def is_intact(self, item: Resource, path: Path) -> bool:
        """Whether the field still has the value that the record says it was set to."""
        change = dict(self._read(item)[0]).get(format_path(path), {})
        return same(_at(item, path), change.get("set", _ABSENT))

    def forget(self, item: Resource) -> None:
        del item.annotations[self._annotation]

    def note_scope(self, item: Resource, folder: str) -> None:
        """Note that the item's edits depend on something in the enclosing package `folder`."""
        levels = _depth(self._packages.of(item)) - _depth(folder)
        self._levels_up[item] = max(levels, self._levels_up.get(item, 0))

    def set(self, item: Resource, path: Path, value: Any) -> None:
        old = _at(item, path)
        if item not in self._inherited and not same(old, value):
            was = _made(item, path, 1) if old is _ABSENT else {"was": old}
            item.set(path, value)
            self._note(item, format_path(path), {"set": value} | was)

    def add(self, item: Resource, path: Path, elements: Sequence[Any]) -> None:
        """Append to a list, or to an annotation of comma-separated words."""
        present = _elements(item, path)
        new = [element for element in elements if element not in present]
        if new and item not in self._inherited:
            made = _made(item, path, 0)
            if _is_annotation(path):
                item.set(path, ",".join(filter(None, (item.get(path), *new))))
            else:
                item.set(path, present + new)
            self._note(item, format_path(path), {"added": new} | made)

    def patch(self, item: Resource, operations: Sequence[Mapping[str, Any]]) -> None:
        if item not in self._inherited:
            if self._keeps_layout:
                self._layouts.note(item, operations)
            old = item.value
            item.patch(operations)
            for path, how in _differences(old, item.value, ()):
                self._note(item, path, how)

    def record(self, scope: str | None = None) -> None:
        """Write the undo records. `scope` is a package that all of the edits depend on."""
        for item, changes in self._changes.items():
            if scope:
                self.note_scope(item, scope)
            entries: list[tuple[str, Any]] = list(changes)
            if levels := self._levels_up.get(item):
                entries.append(("pipeline", "/".join([".."] * levels)))
            lines = (f"- {emit.text(path)}: {emit.flow(how)}\n" for path, how in entries)
            item.annotations[self._annotation] = "".join(lines)
            self._layouts.record(item)
        self._layouts.restore(keep=self._changes.keys())

    def _note(self, item: Resource, path: str, how: dict[str, Any]) -> None:
        self._changes.setdefault(item, []).append((path, how))

    def _read(self, item: Resource) -> tuple[list[Change], dict[str, Any]]:
        if (entries := _entries(item.annotations[self._annotation])) is None:
            message = "krmfn's record of its edits is damaged; restore it from version control"
            field = format_path((*_ANNOTATIONS, self._annotation))
            raise KrmError(message, item, field=field, code="invalid-object")
        changes = [(path, how) for path, how in entries if isinstance(how, dict)]
        return changes, {key: extra for key, extra in entries if not isinstance(extra, dict)}


@lru_cache(maxsize=256)
def _entries(record: str) -> list[tuple[str, Any]] | None:
    try:
        lines = load(record)
    except KrmError:
        return None
    if not isinstance(lines, list) or not all(isinstance(line, dict) for line in lines):
        return None
    return [entry for line in lines for entry in line.items()]


def _depth(folder: str) -> int:
    return 0 if folder == ROOT else folder.count("/") + 1


def _undo(item: Resource, path: str, how: dict[str, Any]) -> bool:
    if "added" in how or "removed" in how:
        elements = _elements(item, path)
        for element in how.get("added", ()):
            if element in elements:
                del elements[len(elements) - 1 - elements[::-1].index(element)]
        missing = [element for element in how.get("removed", ()) if element not in elements]
        elements[how.get("at", 0) : how.get("at", 0)] = missing
        if _is_annotation(path) and elements:
            item.set(path, ",".join(elements))
        elif elements or not (how.get("made") or _is_annotation(path)):
            item.set(path, elements)
        else:
            _remove(item, path, how.get("made", 1) - 1)
        return True
    current, was = _at(item, path), how.get("was", _ABSENT)
    if same(current, how.get("set", _ABSENT)):
        if was is _ABSENT:
            _remove(item, path, how.get("made", 0))
        else:
            item.set(path, was)
    elif "set" not in how and isinstance(current, dict) and isinstance(was, dict):
        # The patch removed this mapping, and another function has since written into it.
        item.set(path, merge(was, current))
    else:
        return same(current, was)
    return True


def _differences(old: Any, new: Any, at: tuple[Step, ...]) -> Iterator[Change]:
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old | new):  # an undone patch leaves the keys in another order
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), (*at, key))
    elif not (isinstance(old, list) and isinstance(new, list)):
        how = {"set": new, "was": old}
        yield format_path(at), {key: value for key, value in how.items() if value is not _ABSENT}
    elif (names := _names(old)) and names == _names(new):
        for name, before, after in zip(names, old, new, strict=True):
            yield from _differences(before, after, (*at, Match("name", name)))
    else:
        yield format_path(at), _list_difference(old, new)


def _list_difference(old: list[Any], new: list[Any]) -> dict[str, Any]:
    """Record one changed slice, which survives others' edits. If ambiguous, record both lists."""
    start, shorter = 0, min(len(old), len(new))
    while start < shorter and same(old[start], new[start]):
        start += 1
    end = 0
    while end < shorter - start and same(old[-1 - end], new[-1 - end]):
        end += 1
    removed, added = old[start : len(old) - end], new[start : len(new) - end]
    kept = old[:start] + old[len(old) - end :]
    if any(element in kept for element in removed + added):
        return {"set": new, "was": old}
    return ({"added": added} if added else {}) | (
        {"removed": removed, "at": start} if removed else {}
    )


def _names(elements: list[Any]) -> list[str] | None:
    names = [element.get("name") if isinstance(element, dict) else None for element in elements]
    texts = [name for name in names if isinstance(name, str) and not set(name) & set("]'\"")]
    return texts if len(set(texts)) == len(elements) else None


def _at(item: Resource, path: Path) -> Any:
    return next((value for _, value in item.find(path)), _ABSENT)


def _is_annotation(path: Path) -> bool:
    return parse_path(path)[:-1] == _ANNOTATIONS


def _elements(item: Resource, path: Path) -> list[Any]:
    value = item.get(path)
    if _is_annotation(path):
        return [word for word in str(value or "").split(",") if word.strip()]
    if not isinstance(value, list | None):
        raise KrmError("must be a list", item, field=format_path(path), code="invalid-object")
    return value or []


def _made(item: Resource, path: Path, start: int) -> dict[str, int]:
    """Count the missing levels of the path, leaving out its last `start` steps."""
    steps: Any = parse_path(path)
    if steps[:2] == _ANNOTATIONS:
        return {}
    count = sum(not item.has(steps[:length]) for length in range(1, len(steps) + 1 - start))
    return {"made": count} if count else {}


def _remove(item: Resource, path: str, made: int) -> None:
    steps: Any = parse_path(path)
    item.delete(steps)
    for _ in range(1 if _is_annotation(path) else made):
        steps = steps[:-1]
        if item.get(steps):
            break
        item.delete(steps)
