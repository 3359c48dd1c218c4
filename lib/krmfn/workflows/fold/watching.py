"""Moving the label that makes Flux watch a values object from the overlays to its definition."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from krmfn.helm.values.objects import WATCH_ENABLED, WATCH_LABEL
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.steps import Listed
from krmfn.repo.kustomize.tracer import Trace, Written
from krmfn.workflows.overlay_files import is_own


@dataclass(eq=False)
class Watched:
    """One ConfigMap or Secret as it is written, in every build that has it."""

    source: Written | Listed
    traces: list[Trace]

    def write(self, editor: Editor) -> None:
        if isinstance(self.source, Listed):
            path = (*self.source[1:], "options", "labels", WATCH_LABEL)
            editor.open(self.source.file).set(path, WATCH_ENABLED)
        else:
            editor.documents(self.source.file)[self.source.number].labels[WATCH_LABEL] = (
                WATCH_ENABLED
            )


def watched_in(
    deployed: Iterable[Sequence[Trace]], spare: Iterable[Sequence[Trace]]
) -> list[Watched]:
    """The objects with the label in every deployed build, so that moving it changes no build."""
    found: dict[Written | Listed, list[Trace]] = defaultdict(list)
    for traces in deployed:
        for trace in traces:
            if trace.kind in ("ConfigMap", "Secret") and not trace.is_deleted:
                found[trace.source].append(trace)
    watched = {
        source: Watched(source, traces)
        for source, traces in found.items()
        if any(map(_is_patched, traces)) and all(WATCH_LABEL in t.item.labels for t in traces)
    }
    for trace in (trace for traces in spare for trace in traces if trace.source in watched):
        watched[trace.source].traces.append(trace)
    return list(watched.values())


def _is_patched(trace: Trace) -> bool:
    return any(is_own(event.step) for event in trace.events)
