"""Dependencies that are missing, or form a loop."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from krmfn import KrmError
from krmfn.core.resource import ResourceId
from krmfn.giantswarm import app
from krmfn.kube.graph import cycles
from krmfn.releases.dependencies import loop_text
from krmfn.releases.view import Release
from krmfn.yaml import Steps
from krmfn_functions.validate_app.findings import Findings


def check_dependencies(
    checked: Sequence[Release],
    others: Sequence[Release],
    existing: Collection[ResourceId],
    findings: Findings,
) -> None:
    graph: dict[ResourceId, dict[ResourceId, Steps]] = {}
    for release in checked:
        with findings.guarding(release.item):
            edges = graph.setdefault(release.id, {})
            for wanted, field in release.waits_for(existing).items():
                edges[wanted] = field
                if wanted not in existing:
                    message = _missing(wanted, existing)
                    findings.missing(
                        wanted, message, release.item, field=field, code="dependency-missing"
                    )
    for release in others:
        with suppress(KrmError):
            graph.setdefault(release.id, release.waits_for(existing))

    items = {release.id: release.item for release in checked}
    for loop in cycles(graph):
        start = next((place for place, member in enumerate(loop) if member in items), None)
        if start is None:
            continue
        loop = [*loop[start:], *loop[:start]]
        findings.error(
            f"it waits for itself: {loop_text([member.name for member in loop])}; remove one of "
            "these dependencies",
            items[loop[0]],
            field=graph[loop[0]][loop[1 % len(loop)]],
            code="dependency-cycle",
        )


def _missing(wanted: ResourceId, existing: Collection[ResourceId]) -> str:
    if wanted.kind == app.KIND:
        return (
            f"{wanted} is not in view, and without it the platform holds this App back, "
            "30 minutes at a time; add it, or give it with --given if the cluster has it"
        )
    remedy = "add it, or give it with --given if the cluster has it"
    if wanted._replace(group=app.GROUP, kind=app.KIND) in existing:
        remedy = "the App of that name does not count, so convert it first"
    return f"{wanted} is not in view, and without it Flux waits for ever; {remedy}"
