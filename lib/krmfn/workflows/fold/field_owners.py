"""Deciding whether the base or a patch sets each field of a definition's HelmReleases.

A field's owner is the step that last set the App's matching field. The releases may have been
edited, so the owner gets the value of most of the releases in which it owns the field. With no
majority, it gets the value derived from the App.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.variables import has_placeholder
from krmfn.flux.image_automation import marker_on
from krmfn.giantswarm import app as apps
from krmfn.helm.values.layers import leaves
from krmfn.repo.kustomize.effects import Value
from krmfn.repo.kustomize.selectors import matches
from krmfn.repo.kustomize.steps import Step
from krmfn.repo.kustomize.tracer import Event, Trace
from krmfn.repo.paths import folder_of, is_within
from krmfn.workflows.fold import fields
from krmfn.workflows.fold.definitions import RELEASE, SOURCE, Definition, Use
from krmfn.workflows.fold.fields import Addresses, Cell, Example, Slot
from krmfn.workflows.fold.values import ValuesList
from krmfn.workflows.overlay_files import is_own
from krmfn.yaml import Steps, same
from krmfn.yaml.data import commonest


class Edit(NamedTuple):
    """What a patch or a replacement has to do to one release and its source."""

    use: Use
    event: Event
    before: dict[str, Value]  # by role
    after: dict[str, Value]
    cells: dict[Slot, Cell]  # the fields that the step sets, even to their current value
    known: dict[Slot, Cell]  # all the fields derived from the App after the step
    marker: str | None


@dataclass
class _History:
    """What one use's steps write, in order. The first step is None: the definition."""

    use: Use
    example: Example
    writes: list[tuple[Event | None, dict[Slot, Cell]]] = field(default_factory=list)
    known: dict[Step, dict[Slot, Cell]] = field(default_factory=dict)
    last: dict[Slot, object] = field(default_factory=dict)  # the step; none for the definition

    def add(self, event: Event | None, cells: dict[Slot, Cell], writer: object) -> None:
        self.writes.append((event, cells))
        self.last |= dict.fromkeys(cells, writer)


class FieldOwners:
    def __init__(self, definition: Definition, addresses: Addresses) -> None:
        self.definition = definition
        self._addresses = addresses
        self.companions = _companions(definition)
        examples = {use: example_of(use, self.companions) for use in definition.finished}
        self.example = next(iter(examples.values()), None) or _converted(definition)
        self._histories = [self._history(u, examples.get(u, self.example)) for u in definition.uses]
        self._actual = {use: _slots(example) for use, example in examples.items()}
        if not examples:
            self._actual[definition.uses[0]] = _slots(self.example)
        self._proposed: dict[tuple[Step | None, Slot], list[Any]] = defaultdict(list)
        for history in self._histories:
            for event, cells in history.writes:
                for slot, cell in cells.items():
                    self._proposed[event and event.step, slot].append(cell.value)
        self._decided: dict[tuple[Step | None, Slot], Any] = {}

        self.cells = self._histories[0].writes[0][1]
        slots = dict.fromkeys(slot for actual in self._actual.values() for slot in actual)
        slots |= dict.fromkeys(slot for step, slot in self._proposed if step is None)
        self._base = {slot: self._value(None, slot) for slot in slots}
        if all(actual.get(fields.VALUES) for actual in self._actual.values()):
            self._base[fields.VALUES] = self._base[fields.VALUES] or []  # for patches to add to
        self.base = _objects(self._base)
        self.marker = self._marker(None)
        self.edits = [edit for history in self._histories for edit in self._edits(history)]

    def unmarked(self) -> Iterator[Use]:
        """The uses whose `$imagepolicy` marker differs from what the base and patches give."""
        slot = self.example.version_slot
        for history in self._histories:
            writer = history.last.get(slot)
            is_read = writer is None or (isinstance(writer, Step) and writer.is_object_in_file)
            given = self._marker(writer if isinstance(writer, Step) else None) if is_read else None
            if history.use.is_finished and marker_of(history.example) != given:
                yield history.use

    def _history(self, use: Use, example: Example) -> _History:
        history = _History(use, example)
        home = folder_of(self.definition.written.file)
        value, cluster = self.definition.app.value, _cluster_in(home, use, example)
        cells = self._fields(value, cluster, example)
        history.add(None, cells, None)
        ends = Event(Step("settings", use.where, Resource()), use.app, use.app.value)
        for event in (*use.app.events, ends):
            step = event.step
            if (known := _cluster_in(step.folder, use, example)) != cluster:
                cluster, earlier = known, cells
                cells = self._fields(value, cluster, example)
                history.last |= dict.fromkeys(_changed(earlier, cells), ends)
            value, earlier = event.after, cells
            cells = (
                self._fields(value, cluster, example) if value is not event.before.value else cells
            )
            written = _changed(earlier, cells)
            if is_translated(step):
                written |= _pinned(step, cells)
            elif step.action == "settings":
                is_home = is_within(home, step.folder)
                written = {
                    slot: cell
                    for slot, cell in written.items()
                    if not fields.is_record(slot) and (slot[1] == "metadata" or not is_home)
                }
            history.add(event, written, step)
            history.known[step] = cells
        return history

    def _fields(self, app: Value, cluster: str, example: Example) -> dict[Slot, Cell]:
        return fields.fields_for(Resource.from_value(app), cluster, example, self._addresses)

    def _voters(self, step: Step | None, slot: Slot) -> list[_History]:
        return [c for c in self._histories if c.use in self._actual and c.last.get(slot) is step]

    def _value(self, step: Step | None, slot: Slot) -> Any:
        if (step, slot) not in self._decided:
            voters = [] if fields.is_name(slot) else self._voters(step, slot)
            actual = [self._actual[history.use].get(slot) for history in voters]
            value, votes = commonest(actual)
            if 2 * votes <= len(voters):
                proposed = self._proposed.get((step, slot))
                value = commonest(proposed)[0] if proposed else _usual(actual, voters, slot)
            self._decided[step, slot] = value
        return self._decided[step, slot]

    def _marker(self, step: Step | None) -> str | None:
        """The step's `$imagepolicy` marker: the releases' if Flux reads it there, else its own."""
        voters = self._voters(step, self.example.version_slot)
        if self.definition.finished and voters and (step is None or step.is_object_in_file):
            marker, votes = commonest(marker_of(history.example) for history in voters)
            return str(marker) if marker and 2 * votes > len(voters) else None
        document = step.document if step else self.definition.app
        places = ("[path=/spec/version].value", fields.VERSION)
        return next(filter(None, (marker_on(document, path) for path in places)), None)

    def _edits(self, history: _History) -> Iterator[Edit]:
        slots = dict(self._base)
        for event, cells in history.writes:
            if event is None:
                continue
            if not is_translated(event.step):
                slots |= {slot: cell.value for slot, cell in cells.items() if slot[1] == "metadata"}
                continue
            before = _objects(slots)
            slots |= {slot: self._value(event.step, slot) for slot in cells}
            marker = self._marker(event.step) if self.example.version_slot in cells else None
            known = history.known[event.step]
            yield Edit(history.use, event, before, _objects(slots), cells, known, marker)


def is_translated(step: Step) -> bool:
    """Whether the step must be rewritten for HelmReleases.

    A patch that names no kind is rewritten only if it touches `spec`.
    """
    if step.listed is None or is_own(step) or step.action == "replacement":
        return step.action == "replacement"
    if step.kind:
        return matches(step.kind, apps.KIND)
    return any(path[:1] == ("spec",) for path, _ in step.fields())


def example_of(use: Use, moving: Sequence[Resource] = ()) -> Example:
    app = Resource.from_value(use.app.value)
    objects = {role: trace.written for role, trace in use.copies.items()}
    omitted = [] if moving else [t.name for t in use.companions if t.kind != "Namespace"]
    return Example(app, objects, ValuesList(app, objects[RELEASE], use.neighbours, omitted))


def marker_of(example: Example) -> str | None:
    role, *path = example.version_slot
    item = example.objects.get(str(role))
    return marker_on(item, path) if item else None


def _usual(values: list[Any], voters: list[_History], slot: Slot) -> Any:
    """Break a tie by the clusters' other releases, so that a one-off edit stays out of the base."""
    if None in values:
        return None
    role, *path = slot
    others = (
        trace.written.get(path)
        for history in voters
        if (copy := history.use.copies.get(str(role)))
        for trace in history.use.neighbours
        if trace.kind == copy.kind and trace is not copy
    )
    return commonest([*values, *(value for value in others if value in values)])[0]


def _converted(definition: Definition) -> Example:
    app = Resource.from_value(definition.uses[0].app.value)
    objects = dict(zip((RELEASE, SOURCE), definition.converted, strict=False))
    return Example(app, objects, ValuesList(app, objects[RELEASE], (), ()))


def _companions(definition: Definition) -> list[Resource]:
    """The companions that move to the base: none unless all uses agree on them and the name."""
    uses = definition.finished
    if not uses:
        return definition.converted[2:]

    def written(traces: list[Trace]) -> list[Value]:
        return [trace.written.value for trace in traces]

    is_shared = not any(use.app.is_deleted for use in definition.uses) and all(
        use.app.name == definition.app.name
        and same(written(use.companions), written(uses[0].companions))
        for use in uses
    )
    return [trace.written for trace in uses[0].companions] if is_shared else []


def _cluster_in(folder: str, use: Use, example: Example) -> str:
    """The cluster ID to write in `folder`, or ANY_CLUSTER if only an overlay knows the ID.

    If a base named its only cluster, the next cluster to use the base would deploy there.
    """
    built = example.cluster
    is_known = use.is_finished and is_within(folder, use.where)
    if is_known or not built or has_placeholder(built):
        return built
    ends = [event.after for event in use.app.events if event.step.folder == folder]
    app = Resource.from_value(ends[-1]) if ends else use.app.written
    names = (app.name, app.namespace, app.get("spec.kubeConfig.secret.name", ""))
    is_named = any(f"-{built}-" in f"-{name}-" for name in names)
    return app.labels.get(apps.CLUSTER_LABEL) or (built if is_named else fields.ANY_CLUSTER)


def _changed(before: dict[Slot, Cell], after: dict[Slot, Cell]) -> dict[Slot, Cell]:
    gone = {slot: Cell(None, cell.field) for slot, cell in before.items() if slot not in after}
    return gone | {
        slot: cell
        for slot, cell in after.items()
        if slot not in before or not same(before[slot].value, cell.value)
    }


def _pinned(step: Step, cells: dict[Slot, Cell]) -> dict[Slot, Cell]:
    """The fields that a patch sets, even to the base's value: it pins them if the base changes."""
    paths: list[Steps] = [path for path, _ in step.fields()] if step.action == "patch" else []
    return {
        slot: cell
        for slot, cell in cells.items()
        if cell.field
        and not fields.is_name(slot)
        and any(path and cell.field[: len(path)] == path for path in paths)
    }


def _slots(example: Example) -> dict[Slot, Any]:
    found = dict(leaves({role: item.value for role, item in example.objects.items()}))
    return found | (
        {fields.VALUES: example.values.entries or None} if fields.VALUES in found else {}
    )


def _objects(slots: dict[Slot, Any]) -> dict[str, Value]:
    objects: dict[Any, Any] = {}
    for slot, value in slots.items():
        if value is not None:
            parent = objects
            for key in slot[:-1]:
                parent = parent.setdefault(key, {})
            parent.setdefault(slot[-1], dict(value) if isinstance(value, dict) else value)
    return objects
