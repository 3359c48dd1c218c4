"""Dependencies that are missing, or form a loop."""

from collections.abc import Collection, Sequence

from krmfn import Resource, ResourceList
from krmfn.core.resource import ResourceId
from krmfn.flux import kustomization
from krmfn.giantswarm import app
from krmfn.releases.dependencies import loops, waits_for
from krmfn.releases.rules import Rule
from krmfn.yaml import Steps
from krmfn_functions.validate_app.absences import Absences
from krmfn_functions.validate_app.findings import Findings


def check_kustomization_order(
    resources: ResourceList, absences: Absences, findings: Findings
) -> None:
    items = resources.in_view(kustomization.KIND, group=kustomization.GROUP)
    checked = [item for item in items if resources.is_deployed(item)]
    check_dependencies(checked, items, {item.id for item in items}, absences, findings)


def check_dependencies(
    checked: Sequence[Resource],
    others: Sequence[Resource],
    existing: Collection[ResourceId],
    absences: Absences,
    findings: Findings,
) -> None:
    readable = [item for item in checked if not findings.has_error_at(item, "spec.dependsOn")]
    for item in readable:
        with findings._guarding(item):
            for wanted, field in waits_for(item, existing).items():
                if wanted not in existing:
                    _report_missing(wanted, item, field, existing, absences)
    for loop in loops(readable, others, existing):
        if Rule.FLUX_LOOPS in findings.rules or any(item.kind == app.KIND for item in loop.items):
            findings.error(
                f"it waits for itself: {loop.text()}; remove one of these dependencies",
                loop.items[0],
                field=loop.field,
                related=loop.items[1:],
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
