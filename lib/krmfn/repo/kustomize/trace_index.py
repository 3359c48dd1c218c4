"""Finding the trace of an object that kustomize has built."""

from collections.abc import Iterable

from krmfn.core.resource import Resource
from krmfn.repo.kustomize.tracer import Trace, Tracer
from krmfn.repo.paths import folder_of


class TraceIndex:
    def __init__(self, traces: Iterable[Trace], tracer: Tracer) -> None:
        self._tracer = tracer
        self._by_file_and_kind: dict[tuple[str, str], list[Trace]] = {}
        for trace in traces:
            if not trace.is_deleted:
                self._by_file_and_kind.setdefault((trace.source.file, trace.kind), []).append(trace)

    def find(self, item: Resource, name: str, file: str, *, is_generated: bool) -> Trace | None:
        """The trace that best fits the unhashed `name`: a file can be included many times.

        The tracer ignores plugins, and one may have renamed the object or included its file.
        """

        def likeness(trace: Trace) -> tuple[object, ...]:
            first = trace.names[0][1]
            is_in_namespace = trace.id.namespace == item.namespace
            return trace.name == name, first in name, is_in_namespace, len(first)

        traces = self._by_file_and_kind.get((file, item.kind)) or self._tracer.of(
            folder_of(file) if is_generated else file
        )
        return max((each for each in traces if each.kind == item.kind), key=likeness, default=None)
