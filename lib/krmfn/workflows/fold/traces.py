"""Following each object from its definition through the steps of every layer above it.

kustomize tells only the outcome, and a finished App has none. This model only proposes edits:
whatever it gets wrong, the real builds show.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.giantswarm import app as apps
from krmfn.repo.builds import Build, Builder
from krmfn.workflows.fold import effects
from krmfn.workflows.fold.effects import Value
from krmfn.workflows.fold.steps import Listed, Step, flux_patches, steps_in
from krmfn.workflows.fold.targets import is_named, selects
from krmfn.yaml import Document

_GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}


class Written(NamedTuple):
    """A document in a file."""

    file: str
    number: int


class Event(NamedTuple):
    step: Step
    before: "Trace"
    after: Value


@dataclass(frozen=True, eq=False)
class Trace:
    source: Written | Listed
    written: Resource
    value: Value
    names: tuple[tuple[str, str], ...]
    events: tuple[Event, ...] = ()
    removal: Event | None = None  # by migrate's patch, after which it is followed as if it stayed
    is_deleted: bool = False  # by its owner's patch

    @cached_property
    def item(self) -> Resource:
        """What a selector looks at."""
        keys = ("apiVersion", "kind", "metadata")
        return Resource.from_value({key: self.value.get(key) for key in keys})

    @property
    def kind(self) -> str:
        return self.written.kind

    @property
    def name(self) -> str:
        return self.names[-1][1]

    @property
    def id(self) -> ResourceId:
        return ResourceId(self.written.group, self.kind, *self.names[-1])

    @property
    def is_app(self) -> bool:
        return (self.written.group, self.kind) == (apps.GROUP, apps.KIND)

    def after(self, step: Step, value: Value) -> "Trace":
        event = Event(step, self, value)
        names = self.names if _name(value) == self.names[-1] else (*self.names, _name(value))
        return replace(self, value=value, names=names, events=(*self.events, event))


class Tracer:
    """Of the repository before any edit."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._steps: dict[str, list[Step]] = {}
        self._traces: dict[str, list[Trace]] = {}
        self._present: dict[Step, list[Sequence[Trace]]] = defaultdict(list)

    def of_build(self, build: Build) -> list[Trace]:
        root = build.root
        traces = [trace for entry in build.entries for trace in self.of(entry)]
        if not root.flux:
            return traces
        for component in root.flux.components:
            if folder := self._builder.workspace.resolve(root.path, component):
                traces = self.through(folder, traces)
        settings = Document.from_value(
            {
                "namespace": root.flux.target_namespace,
                "namePrefix": root.flux.name_prefix,
                "nameSuffix": root.flux.name_suffix,
                "commonLabels": root.flux.common_metadata.get("labels"),
                "commonAnnotations": root.flux.common_metadata.get("annotations"),
            }
        )
        return self._apply([*flux_patches(root), Step("settings", root.path, settings)], traces)

    def of(self, path: str) -> list[Trace]:
        """The objects that a file or a kustomization gives."""
        if path not in self._traces:
            self._traces[path] = []  # a loop does not build
            if self._builder.workspace.is_folder(path):
                self._traces[path] = self.through(path, [])
            else:
                documents = enumerate(self._builder.workspace.documents(path))
                self._traces[path] = [_new(Written(path, n), item) for n, item in documents]
        return self._traces[path]

    def through(self, folder: str, below: Sequence[Trace]) -> list[Trace]:
        """A component acts on the objects of the kustomization that lists it."""
        kustomization, traces = self._builder.kustomizations.read(folder), list(below)
        for path in self.listed(folder, "resources", "bases"):
            traces += self.of(path)
        for field, kind in _GENERATORS.items():
            for steps, entry in kustomization.find(f"{field}[*]"):
                file = self._builder.kustomizations.file_in(folder) or folder
                _generate(Listed(file, field, int(steps[-1])), kind, entry, traces)
        for path in self.listed(folder, "components"):
            traces = self.through(path, traces)
        return self._apply(self.steps(folder), traces)

    def listed(self, folder: str, *fields: str) -> Iterator[str]:
        """The files and folders of the repository in these lists of a kustomization."""
        kustomization = self._builder.kustomizations.read(folder)
        for field in fields:
            for _, entry in kustomization.find(f"{field}[*]"):
                if path := self._builder.workspace.resolve(folder, str(entry)):
                    yield path

    def steps(self, folder: str) -> list[Step]:
        if folder not in self._steps:
            self._steps[folder] = steps_in(self._builder, folder)
        return self._steps[folder]

    @property
    def folders(self) -> Collection[str]:
        """Those that were traced so far."""
        return self._steps.keys()

    def configurations(self, folder: str) -> list[str]:
        return list(self.listed(folder, "configurations")) if folder in self._steps else []

    def all_steps(self) -> Iterator[Step]:
        return (step for steps in self._steps.values() for step in steps)

    def present_at(self, step: Step) -> Iterator[Trace]:
        """The objects that the step could have selected, as they were then."""
        return (t for traces in self._present[step] for t in traces if not t.is_deleted)

    def _apply(self, steps: Iterable[Step], traces: list[Trace]) -> list[Trace]:
        for step in steps:
            self._present[step].append(traces)
            if step.action == "replacement":
                traces = _replaced(step, traces)
            else:
                traces = [trace if trace.is_deleted else _after(step, trace) for trace in traces]
        return traces


def is_target(target: Value, trace: Trace) -> bool:
    """Of a replacement."""
    return is_named(target.get("select") or {}, trace.item, trace.names) and not any(
        is_named(rejected, trace.item, trace.names) for rejected in target.get("reject") or ()
    )


def source_of(step: Step, traces: Iterable[Trace]) -> Trace | None:
    """Of a replacement."""
    source = step.body.get("source")
    return next((t for t in traces if source and is_named(source, t.item, t.names)), None)


def _after(step: Step, trace: Trace) -> Trace:
    if step.action == "settings":
        value = effects.with_settings(trace.value, step.body)
        is_idle = value is trace.value and not step.body.get("namespace")
        return trace if is_idle else trace.after(step, value)
    if not _is_patched(step, trace):
        return trace
    if not step.deletes:
        # An App's cordon is no part of what its owner wrote.
        is_cordon = step.is_own and trace.is_app
        return trace.after(step, trace.value if is_cordon else effects.patched(trace.value, step))
    after = trace.after(step, trace.value)
    if step.is_own:
        return replace(after, removal=trace.removal or after.events[-1])
    return replace(after, is_deleted=not trace.removal)


def _is_patched(step: Step, trace: Trace) -> bool:
    if step.target:
        return selects(step.target, trace.item, trace.names)
    if not isinstance(step.body, dict) or step.kind != trace.kind:
        return False
    namespace, name = _name(step.body)
    return is_named({"name": name, "namespace": namespace or "default"}, trace.item, trace.names)


def _replaced(step: Step, traces: list[Trace]) -> list[Trace]:
    source = source_of(step, traces)
    new = effects.read_field(source.value, step.body["source"]) if source else None
    new = step.body.get("sourceValue", new)

    def after(trace: Trace) -> Trace:
        targets = [target for target in step.body.get("targets") or () if is_target(target, trace)]
        value = trace.value
        for target in targets if new is not None else ():
            value = effects.with_field(value, target, new)
        return trace.after(step, value) if targets or trace is source else trace

    return [trace if trace.is_deleted else after(trace) for trace in traces]


def _generate(listed: Listed, kind: str, entry: Value, traces: list[Trace]) -> None:
    """Of the data, a replacement is likely to read only literals."""
    literals = (str(literal).partition("=") for literal in entry.get("literals") or ())
    data = {key: text.strip("\"'") for key, _, text in literals}
    metadata = {key: entry[key] for key in ("name", "namespace") if key in entry}
    if entry.get("behavior") not in ("merge", "replace"):
        value = {"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data}
        traces.append(_new(listed, Resource.from_value(value)))
        return
    for position, trace in enumerate(traces):
        if is_named({"kind": kind} | metadata, trace.item, trace.names):
            merged = (trace.value.get("data") or {}) | data
            traces[position] = replace(trace, value=trace.value | {"data": merged})


def _new(source: Written | Listed, item: Resource) -> Trace:
    value = item.value if isinstance(item.value.get("metadata"), dict) else {"metadata": {}}
    return Trace(source, item, value, (_name(value),))


def _name(value: dict[str, Any]) -> tuple[str, str]:
    metadata = value.get("metadata") or {}
    return str(metadata.get("namespace") or ""), str(metadata.get("name") or "")
