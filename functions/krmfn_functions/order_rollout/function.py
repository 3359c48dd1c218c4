"""The entry point."""

from krmfn import ResourceList, function
from krmfn.core import annotations
from krmfn.rollout.edits import Edits
from krmfn.rollout.plan import Plan, Records
from krmfn_functions.order_rollout import argocd, flux, kpt
from krmfn_functions.order_rollout.config import OrderRollout
from krmfn_functions.order_rollout.findings import check_editable, report
from krmfn_functions.order_rollout.gates import generate_gates

_WRITERS = {"argocd": argocd.write, "flux": flux.write, "kpt": kpt.write}


@function
def order_rollout(resources: ResourceList, config: OrderRollout) -> None:
    """Derive the order of a rollout, and write it down for Flux, kpt or Argo CD.

    The order follows from Requirements, from what objects refer to, and from the order that is
    there already. A cycle is an error until a bootstrap patch, a seed or a manual step breaks it.

    Example:
      kpt fn eval platform --exec order-rollout -- engine=argocd phase=bootstrap
    """
    records = Records.of(resources)
    if any(edits.is_inherited(item) for edits in records for item in edits.recorded()):
        message = "a parent package has ordered this one, so the order is left to its pipeline"
        resources.results.info(message, code="ordered-by-parent")
        return
    plan = Plan(resources, config, records)
    report(plan)
    plan.inventory.note_unseen_content()
    if plan.loops:
        return
    plan.inventory.mark_declarations()
    _hold_back(plan, records.order)
    _WRITERS[plan.engine](plan, generate_gates(plan, config), records.order)
    records.save()


def _hold_back(plan: Plan, edits: Edits) -> None:
    for item, step in plan.held.items():
        if check_editable(item, plan, "held back"):
            edits.set(item, ("metadata", "annotations", annotations.LOCAL_CONFIG), "true")
            edits.set(item, ("metadata", "annotations", annotations.HELD_BY), step.need.item.name)
