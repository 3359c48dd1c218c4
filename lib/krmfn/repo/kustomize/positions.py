"""From a field of a built object back to the file and line that set it.

That is the last patch, generator or replacement in the object's trace that holds the value which
the build ends up with. So a fault in the model can misplace a line, but never change a value.
"""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from krmfn.core.positions import Inner, Location
from krmfn.core.resource import Resource
from krmfn.errors import KrmError, Position
from krmfn.repo.kustomize.effects import field_steps
from krmfn.repo.kustomize.steps import Listed, Step
from krmfn.repo.kustomize.tracer import Trace, is_target
from krmfn.repo.paths import joined
from krmfn.repo.workspace import Workspace
from krmfn.yaml import Document, Steps, same
from krmfn.yaml.data import mapping, mappings
from krmfn.yaml.path import matches, pointer_steps

_ABSENT: Any = object()


class _Setting(NamedTuple):
    """The part of a patch or definition at `at` goes to `path` in the object."""

    text: Step
    at: Steps
    path: tuple[str, ...]


@dataclass(eq=False, repr=False)
class Definition:
    """Where a built object is written. Unknown if it has no trace, as from a remote base."""

    item: Resource
    trace: Trace | None
    _built_objects: Sequence[Resource]
    _files: Workspace

    @property
    def place(self) -> Position:
        if self.trace is None:
            return Position()
        is_generated = isinstance(self.trace.source, Listed)
        return (
            self.trace.generators[0][1] if is_generated else Location(self.trace.written)
        ).position

    @property
    def patches(self) -> list[Position]:
        """The entry of each patch that selects the object."""
        entries = (step.location.position for step in self.steps("patch") if step.location)
        return list(dict.fromkeys(entries))

    def steps(self, action: str) -> list[Step]:
        events = self.trace.events if self.trace else ()
        return [event.step for event in events if event.step.action == action]

    def position(self, steps: Steps, inner: Inner = None) -> Position:
        try:
            return (steps and self.trace and self._set_at(self.trace, steps, inner)) or self.place
        except KrmError:
            return self.place

    def _set_at(self, trace: Trace, steps: Steps, inner: Inner) -> Position | None:
        wanted = _lookup(self.item.value, steps)
        settings = [setting for step in self.steps("patch") for setting in _settings(step)]
        if not isinstance(trace.source, Listed):
            settings.insert(0, _Setting(Step("patch", "", trace.written), (), ()))
        holders = [
            (setting.text, at)
            for setting in settings
            if (at := self._within(setting, steps)) is not None
        ]
        if holders and isinstance(wanted, dict):  # for a mapping, report where it was created
            return holders[0][0].position(holders[0][1])
        if replaced := self._replaced(trace, steps):
            return replaced
        for step in reversed(self.steps("settings")) if steps == ("metadata", "namespace") else ():
            if step.location and step.body.get("namespace") == wanted:
                return step.location.position
        for text, at in reversed(holders):
            if same(_lookup(text.body, at), wanted):
                return text.position(at, inner)
        for folder, entry in reversed(trace.generators) if steps[:-1] == ("data",) else ():
            if generated := self._generated(folder, entry, str(steps[1]), inner):
                return generated
        if holders:
            return holders[-1][0].position(holders[-1][1], inner)
        return self._set_at(trace, steps[:-1], None) if len(steps) > 1 else None

    def _within(self, setting: _Setting, steps: Steps) -> Steps | None:
        """The field's path in the setting, or None. List elements match by content, not index."""
        head, rest = steps[: len(setting.path)], steps[len(setting.path) :]
        node, built = _lookup(setting.text.body, setting.at), self.item.value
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

    def _replaced(self, trace: Trace, steps: Steps) -> Position | None:
        for step, before, _ in reversed(trace.events):
            if step.action != "replacement" or step.location is None:
                continue
            for index, target in enumerate(mappings(step.body.get("targets"))):
                paths = (
                    field_steps(str(p), self.item.value) for p in target.get("fieldPaths") or ()
                )
                if steps in paths and is_target(target, before):
                    written = step.location._replace(path=(*step.location.path, "targets", index))
                    return (
                        self._source_of(mapping(step.body.get("source")), steps) or written.position
                    )
        return None

    def _source_of(self, source: dict[str, Any], steps: Steps) -> Position | None:
        """Where the source value is written, if the replacement copies it whole."""
        wanted = _lookup(self.item.value, steps)
        for item in self._built_objects if source else ():
            if source.get("kind") in (None, item.kind) and source.get("name", "") in item.name:
                path = field_steps(str(source.get("fieldPath") or "metadata.name"), item.value)
                if path != steps and same(_lookup(item.value, path), wanted):
                    return Location(item, path).position
        return None

    def _generated(self, folder: str, entry: Location, key: str, inner: Inner) -> Position | None:
        """Where a generator's entry gets this key."""
        generator = entry.item.get(entry.path)
        for index, literal in enumerate(generator.get("literals") or ()):
            if str(literal).partition("=")[0] == key:
                return entry._replace(path=(*entry.path, "literals", index)).position
        for name, _, path in (str(each).rpartition("=") for each in generator.get("files") or ()):
            if (name or posixpath.basename(path)) == key:
                file, text = self._read(folder, path)
                if isinstance(inner, tuple):
                    inner = Document(text, duplicate_keys=True).line(inner)
                return Position(file, inner or 1)
        for file, text in (self._read(folder, str(path)) for path in generator.get("envs") or ()):
            for number, line in enumerate(text.splitlines(), start=1):
                if line.strip().partition("=")[0] == key:
                    return Position(file, number)
        return None

    def _read(self, folder: str, path: str) -> tuple[str, str]:
        file = self._files.real(joined(folder, path))
        return self._files.shown(file), self._files.text(file)


def _settings(step: Step) -> Iterator[_Setting]:
    if isinstance(step.body, dict):
        # A patch's name and kind select the object, and set nothing.
        keys = (key for key in step.body if key not in ("apiVersion", "kind", "metadata"))
        yield from (_Setting(step, (key,), (key,)) for key in keys)
        for section in ("labels", "annotations"):
            yield _Setting(step, ("metadata", section), ("metadata", section))
    for index, operation in enumerate(mappings(step.body)):
        if operation.get("op") in ("add", "replace"):
            yield _Setting(step, (index, "value"), pointer_steps(str(operation.get("path"))))


def _is_like(written: Any, built: Any) -> bool:
    if isinstance(written, dict) and isinstance(built, dict) and "name" in written:
        return all(written.get(key) == built.get(key) for key in ("name", "kind"))
    return same(written, built)


def _lookup(value: Any, steps: Steps) -> Any:
    return next((found for _, found in matches(value, steps)), _ABSENT)
