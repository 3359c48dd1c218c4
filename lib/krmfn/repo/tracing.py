"""From a field of a built object back to the file and line that set it.

kustomize says only which file defines an object. The rest is read from the overlays between that
file and the root: the last patch, generator or replacement that holds the value which the build
ends up with. So a wrong guess at a patch's target can misplace a line, but never change a value.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from krmfn.core.positions import Inner, Location
from krmfn.core.resource import Resource
from krmfn.errors import KrmError, Position
from krmfn.repo.overlays import Lineage, Overlays, Text
from krmfn.repo.selectors import selects
from krmfn.yaml import Steps, same
from krmfn.yaml.data import mappings
from krmfn.yaml.path import matches

_ABSENT: Any = object()


class _Setting(NamedTuple):
    """What a patch writes: the part of `text` at `at` goes to `path` in the object."""

    text: Text
    at: Steps
    path: tuple[str, ...]


class Definition:
    def __init__(self, item: Resource, overlays: Overlays, lineage: Lineage) -> None:
        self.item = item
        self.overlays = overlays
        self.written, self.at, self.levels, self.namespaces = lineage

    @property
    def place(self) -> Position:
        """Nowhere, for an object of a remote base."""
        return self.written.position(self.at) if self.written else Position()

    @property
    def patches(self) -> list[Position]:
        return list(dict.fromkeys(place for place, _ in self._patches()))

    def position(self, steps: Steps, inner: Inner = None) -> Position:
        try:
            return (steps and self._set_at(steps, inner)) or self.place
        except KrmError:
            return self.place

    def _set_at(self, steps: Steps, inner: Inner) -> Position | None:
        wanted = _lookup(self.item.value, steps)
        settings = [setting for _, found in self._patches() for setting in found]
        if self.written and not self.at:
            settings.insert(0, _Setting(self.written, (), ()))
        holders: list[tuple[Text, Steps, object]] = [
            (setting.text, at, _lookup(setting.text.document.value, at))
            for setting in settings
            if (at := self._within(setting, steps)) is not None
        ]
        for text, at, _ in holders if isinstance(wanted, dict) else ():
            return text.position(at)  # many may add to a mapping, and the first made it
        if replaced := self._replaced(steps):
            return replaced
        if steps == ("metadata", "namespace"):
            for level, _ in reversed(self.levels):
                if level.get(level.namespace_field) == wanted:
                    return Location(level.document, (*level.at, level.namespace_field)).position
        for text, at, value in reversed(holders):
            if same(value, wanted):
                return text.position(at, inner)
        if generated := self._generated(steps, inner):
            return generated
        if holders:
            return holders[-1][0].position(holders[-1][1], inner)
        return self._set_at(steps[:-1], None) if len(steps) > 1 else None

    def _within(self, setting: _Setting, steps: Steps) -> Steps | None:
        """Where the setting has this field. An element is known by its content, not its index."""
        head, rest = steps[: len(setting.path)], steps[len(setting.path) :]
        node, built = _lookup(setting.text.document.value, setting.at), self.item.value
        if len(head) < len(setting.path):  # it adds to the field
            return None
        for step, written in zip(head, setting.path, strict=True):
            built = _lookup(built, (step,))
            if written != str(step) and not (written == "-" and _is_like(node, built)):
                return None
        at = setting.at
        for step in rest:
            built = _lookup(built, (step,))
            if isinstance(node, list):
                alike = (n for n, element in enumerate(node) if _is_like(element, built))
                step = next(alike, step)
            node, at = _lookup(node, (step,)), (*at, step)
        return None if node is _ABSENT else at

    def _patches(self) -> Iterator[tuple[Position, list[_Setting]]]:
        for level, names in self.levels:
            for entry, target, texts in self.overlays.patches(level):
                for text in texts:
                    own = text.document.value
                    selector = target or {
                        "kind": text.document.kind,
                        "namespace": text.document.namespace,
                    }
                    is_named = target or text.document.name in names
                    if is_named and self._is_selected(selector, names):
                        yield entry.position, list(_settings(text, own))

    def _is_selected(self, target: Any, names: set[str]) -> bool:
        return selects(target, self.item, names, self.namespaces)

    def _replaced(self, steps: Steps) -> Position | None:
        dotted = ".".join(map(str, steps))
        for level, names in reversed(self.levels):
            for text, at, rule in self.overlays.replacements(level):
                for index, target in enumerate(mappings(rule.get("targets"))):
                    paths = [re.sub(r"[\[\]]", "", str(p)) for p in target.get("fieldPaths") or ()]
                    rejects = (self._is_selected(r, names) for r in mappings(target.get("reject")))
                    is_chosen = self._is_selected(target.get("select") or {}, names)
                    if dotted in paths and is_chosen and not any(rejects):
                        source = self._source_of(rule, steps)
                        return source or text.position((*at, "targets", index))
        return None

    def _source_of(self, rule: dict[str, Any], steps: Steps) -> Position | None:
        """Where the value is typed that a replacement copies whole."""
        source = rule.get("source")
        if not isinstance(source, dict):
            return None
        path = tuple(str(source.get("fieldPath") or "metadata.name").split("."))
        wanted = _lookup(self.item.value, steps)
        for item in self.overlays.items:
            is_named = (
                source.get("kind") in (None, item.kind) and source.get("name", "") in item.name
            )
            if is_named and path != steps and same(_lookup(item.value, path), wanted):
                return Location(item, path).position
        return None

    def _generated(self, steps: Steps, inner: Inner) -> Position | None:
        if steps[0] != "data" or len(steps) != 2:
            return None
        field = "secretGenerator" if self.item.kind == "Secret" else "configMapGenerator"
        for level, names in reversed(self.levels):
            for at, entry in level.entries(field):
                is_named = isinstance(entry, dict) and str(entry.get("name")) in names
                if is_named and (found := self.overlays.generated(level, at, str(steps[1]), inner)):
                    return found
        return None


def _settings(text: Text, patch: Any) -> Iterator[_Setting]:
    if isinstance(patch, dict):
        # Its name and kind only say what it is for.
        keys = (key for key in patch if key not in ("apiVersion", "kind", "metadata"))
        yield from (_Setting(text, (key,), (key,)) for key in keys)
        for section in ("labels", "annotations"):
            yield _Setting(text, ("metadata", section), ("metadata", section))
    for index, operation in enumerate(mappings(patch)):
        if operation.get("op") in ("add", "replace"):
            steps = str(operation.get("path")).split("/")[1:]
            path = tuple(step.replace("~1", "/").replace("~0", "~") for step in steps)
            yield _Setting(text, (index, "value"), path)


def _is_like(written: Any, built: Any) -> bool:
    if isinstance(written, dict) and isinstance(built, dict) and "name" in written:
        return all(written.get(key) == built.get(key) for key in ("name", "kind"))
    return same(written, built)


def _lookup(value: Any, steps: Steps) -> Any:
    return next((found for _, found in matches(value, steps)), _ABSENT)
