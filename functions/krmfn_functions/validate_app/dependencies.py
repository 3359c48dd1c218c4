"""Dependencies that are missing, or form a loop."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from krmfn import KrmError, Resource, ResourceList
from krmfn.core.resource import ResourceId
from krmfn.flux import kustomization
from krmfn.giantswarm import app
from krmfn.kube.graph import cycles
from krmfn.releases.dependencies import loop_text, waits_for
from krmfn.releases.view import Release
from krmfn.yaml import Steps
from krmfn_functions.validate_app.absences import Absences
from krmfn_functions.validate_app.findings import Findings


def check_dependencies(
    checked: Sequence[Release],
    others: Sequence[Release],
    existing: Collection[ResourceId],
    absences: Absences,
    findings: Findings,
) -> None:
    _check([r.item for r in checked], [r.item for r in others], existing, absences, findings)


def check_kustomization_order(
    resources: ResourceList, absences: Absences, findings: Findings
) -> None:
    items = resources.in_view(kustomization.KIND, group=kustomization.GROUP)
    checked = [item for item in items if resources.is_deployed(item)]
    _check(checked, items, {item.id for item in items}, absences, findings)


def _check(
    checked: Sequence[Resource],
    others: Sequence[Resource],
    existing: Collection[ResourceId],
    absences: Absences,
    findings: Findings,
) -> None:
    graph: dict[ResourceId, dict[ResourceId, tuple[Resource, Steps]]] = {}
    for item in checked:
        edges = graph.setdefault(item.id, {})
        if findings.has_error_at(item, "spec.dependsOn"):
            continue
        with findings.guarding(item):
            for wanted, field in waits_for(item, existing).items():
                edges[wanted] = item, field
                if wanted not in existing:
                    _report_missing(wanted, item, field, existing, absences)
    own = set(graph)
    for item in others:
        with suppress(KrmError):
            awaited = waits_for(item, existing)
            graph.setdefault(item.id, {wanted: (item, at) for wanted, at in awaited.items()})

    for loop in cycles(graph):
        start = next((place for place, member in enumerate(loop) if member in own), None)
        if start is None:
            continue
        loop = [*loop[start:], *loop[:start]]
        links = [graph[a][b] for a, b in zip(loop, [*loop[1:], loop[0]], strict=True)]
        findings.error(
            f"it waits for itself: {loop_text([member.name for member in loop])}; remove one of "
            "these dependencies",
            links[0][0],
            field=links[0][1],
            related=tuple(item for item, _ in links[1:]),
            code="dependency-cycle",
        )


def _report_missing(
    wanted: ResourceId,
    item: Resource,
    field: Steps,
    existing: Collection[ResourceId],
    absences: Absences,
) -> None:
    role, remedy = "which Flux waits for", ""
    if wanted.kind == app.KIND:
        role = "which the platform waits for (30 minutes at a time)"
    elif wanted.kind != kustomization.KIND and (
        wanted._replace(group=app.GROUP, kind=app.KIND) in existing
    ):
        remedy = "the App of that name does not count, so convert it first"
    absences.report(wanted, item, field, "dependency-missing", role, remedy)
