"""Following each object from its definition through every kustomization above it.

kustomize tells only the outcome. This model tells how it came about, so that a finding can name a
line and an edit can be proposed. It decides no value: real builds do, and they prove each edit.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from krmfn.core.positions import Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.errors import KrmError
from krmfn.kube.manifests import identity
from krmfn.repo.kustomize import effects
from krmfn.repo.kustomize.effects import Value
from krmfn.repo.kustomize.selectors import is_named, selects
from krmfn.repo.kustomize.steps import FLUX_SETTINGS, Files, Layer, Listed, Step
from krmfn.yaml.data import mapping, mappings

_GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}
_MOST_OBJECTS = 200_000  # overlays that each include one base twice double it at every level


class Written(NamedTuple):
    """A document in a file."""

    file: str
    number: int


class Event(NamedTuple):
    """A step that selected an object."""

    step: Step
    before: "Trace"
    after: Value


@dataclass(frozen=True, eq=False)
class Trace:
    """One object, and all that has happened to it so far."""

    source: Written | Listed
    written: Resource
    value: Value
    names: tuple[tuple[str, str], ...]
    events: tuple[Event, ...] = ()
    generators: tuple[tuple[str, Location], ...] = ()  # the folder and entry of each that fills it
    removal: Event | None = None  # a delete patch that `passes_over` skipped; tracing goes on
    is_deleted: bool = False  # deleted by a patch that was not skipped

    @cached_property
    def item(self) -> Resource:
        """The object with only apiVersion, kind and metadata, which is all that selectors read."""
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

    def after(self, step: Step, value: Value) -> "Trace":
        event = Event(step, self, value)
        names = self.names if _name(value) == self.names[-1] else (*self.names, _name(value))
        return replace(self, value=value, names=names, events=(*self.events, event))


class Tracer:
    def __init__(
        self, files: Files, passes_over: Callable[[Step, Trace], bool] = lambda *_: False
    ) -> None:
        """A patch for which `passes_over` is true is recorded as an event, but not applied."""
        self.files = files
        self._passes_over = passes_over
        self._layers: dict[str, Layer] = {}
        self._traces: dict[str, list[Trace]] = {}
        self._present: dict[Step, list[Sequence[Trace]]] = defaultdict(list)
        self._open: set[str] = set()

    def of_root(self, folder: str, entries: Sequence[str], flux: Resource | None) -> list[Trace]:
        """What a Flux Kustomization, or else kustomize, makes of a folder's `entries`."""
        fields = (*FLUX_SETTINGS, "components", "patches", "commonMetadata")
        if flux is None or not any(map(mapping(flux.get("spec")).get, fields)):
            return [trace for entry in entries for trace in self.of(entry)]
        is_overlay = self.files.file_in(folder) is not None
        below = [] if is_overlay else [trace for entry in entries for trace in self.of(entry)]
        return self.through(folder, below, Layer(self.files, folder, flux))

    def of(self, path: str) -> list[Trace]:
        """The objects that a file or a kustomization gives."""
        if path not in self._traces:
            if self.files.file_in(path):
                self._traces[path] = self.through(path, [])
            else:
                documents = enumerate(self.files.documents(path))
                objects = ((n, item) for n, item in documents if isinstance(item.value, dict))
                self._traces[path] = [_new(Written(path, n), item) for n, item in objects]
        return self._traces[path]

    def through(
        self, folder: str, below: Sequence[Trace], flux: Layer | None = None
    ) -> list[Trace]:
        """Trace one kustomization. For a component, `below` has its parent's objects."""
        layer, traces = self.layer(folder), list(below)
        if folder in self._open:  # a loop, which kustomize refuses
            return traces
        self._open.add(folder)
        for path in layer.paths("resources", "bases"):
            traces += self.of(path)
        if len(traces) > _MOST_OBJECTS:
            message = f"{folder} includes more than the limit of {_MOST_OBJECTS:,} objects"
            raise KrmError(message, code="limit-exceeded")
        for field, kind in _GENERATORS.items():
            for listed, at, entry in layer.entries(field):
                if listed and isinstance(entry, dict):
                    _generate(listed, (folder, at), kind, entry, traces)
        for path in (*layer.paths("components"), *(flux.paths("components") if flux else ())):
            traces = self.through(path, traces)
        self._open.remove(folder)
        return self._apply(_with_flux(layer, flux) if flux else layer.steps, traces)

    def layer(self, folder: str) -> Layer:
        if folder not in self._layers:
            self._layers[folder] = Layer(self.files, folder)
        return self._layers[folder]

    @property
    def folders(self) -> Collection[str]:
        """The folders that have been traced so far."""
        return self._layers.keys()

    def all_steps(self) -> Iterator[Step]:
        return (step for layer in self._layers.values() for step in layer.steps)

    def present_at(self, step: Step) -> Iterator[Trace]:
        """The objects that the step could have selected, as they were then."""
        return (t for traces in self._present[step] for t in traces if not t.is_deleted)

    def _apply(self, steps: Iterable[Step], traces: list[Trace]) -> list[Trace]:
        for step in steps:
            self._present[step].append(traces)
            if step.action == "replacement":
                traces = _replaced(step, traces)
            else:
                traces = [each if each.is_deleted else self._after(step, each) for each in traces]
        return traces

    def _after(self, step: Step, trace: Trace) -> Trace:
        if step.action == "settings":
            value = effects.with_settings(trace.value, step.body)
            is_idle = value is trace.value and not step.body.get("namespace")
            return trace if is_idle else trace.after(step, value)
        if not _is_patched(step, trace):
            return trace
        is_passed_over = self._passes_over(step, trace)
        if not (step.deletes or is_passed_over):
            return trace.after(step, effects.patched(trace.value, step))
        after = trace.after(step, trace.value)
        if step.deletes and is_passed_over:
            return replace(after, removal=trace.removal or after.events[-1])
        return replace(after, is_deleted=step.deletes and not trace.removal)


def is_target(target: Value, trace: Trace) -> bool:
    """Whether one of a replacement's targets selects the object."""
    return is_named(mapping(target.get("select")), trace.item, trace.names) and not any(
        is_named(rejected, trace.item, trace.names) for rejected in mappings(target.get("reject"))
    )


def source_of(step: Step, traces: Iterable[Trace]) -> Trace | None:
    """The object that a replacement reads."""
    source = mapping(step.body.get("source"))
    return next((t for t in traces if source and is_named(source, t.item, t.names)), None)


def _with_flux(layer: Layer, flux: Layer) -> list[Step]:
    """Flux appends its patches to the file's, and its namespace and affixes replace the file's."""
    replaced = flux.settings.body.keys() & FLUX_SETTINGS.values()
    kept = {key: value for key, value in layer.settings.body.items() if key not in replaced}
    own = replace(layer.settings, document=Resource.from_value(kept))
    return [*layer.early_patches, *flux.early_patches, own, flux.settings, *layer.late_steps]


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
        targets = [each for each in mappings(step.body.get("targets")) if is_target(each, trace)]
        value = trace.value
        for target in targets if new is not None else ():
            value = effects.with_field(value, target, new)
        return trace.after(step, value) if targets or trace is source else trace

    return [trace if trace.is_deleted else after(trace) for trace in traces]


def _generate(
    listed: Listed, place: tuple[str, Location], kind: str, entry: Value, traces: list[Trace]
) -> None:
    """Only literals become data, since a replacement is unlikely to read a generator's files."""
    literals = (str(literal).partition("=") for literal in entry.get("literals") or ())
    data = {key: text.strip("\"'") for key, _, text in literals}
    metadata = {key: entry[key] for key in ("name", "namespace") if key in entry}
    if entry.get("behavior") not in ("merge", "replace"):
        value = {"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data}
        traces.append(replace(_new(listed, Resource.from_value(value)), generators=(place,)))
        return
    for position, trace in enumerate(traces):
        if is_named({"kind": kind} | metadata, trace.item, trace.names):
            value = trace.value | {"data": mapping(trace.value.get("data")) | data}
            traces[position] = replace(trace, value=value, generators=(*trace.generators, place))


def _new(source: Written | Listed, item: Resource) -> Trace:
    value = item.value if isinstance(item.value.get("metadata"), dict) else {"metadata": {}}
    return Trace(source, item, value, (_name(value),))


def _name(value: Value) -> tuple[str, str]:
    return identity(value)[2:]
