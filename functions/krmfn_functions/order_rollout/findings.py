"""The warnings and errors about a plan that are not specific to one engine's writer."""

from krmfn import Resource
from krmfn.core.results import listed
from krmfn.rollout import loop_text
from krmfn.rollout.edges import Boundary, Vertex
from krmfn.rollout.plan import Plan


def report(plan: Plan) -> None:
    results = plan.results
    for loop in plan.loops:
        results.error(
            f"these need each other: {loop_text.route(loop)}. "
            f"{'. '.join(loop_text.reasons(loop))}. "
            f"To break the loop, {'; or '.join(loop_text.remedies(loop))}",
            object_of(loop[0].consumer),
            code="rollout-cycle",
        )
    for item, text, origin in plan.found.unmet:
        if origin != "implicit":
            message = f"{text}, so nothing is ordered after it"
            if origin == "depends-on" and plan.engine == "kpt":
                message = f"{text}. kpt live apply refuses a dependency outside the package"
            results.warning(message, item, code="order-incomplete")
        elif plan.options.implicit == "require":
            results.error(f"nothing in view provides {text}", item, code="implicit-unmet")
    for need in plan.found.in_other_cluster:
        warn_unenforced(plan, need.item, f"{need.providers[0]} is applied to another cluster")
    for need in plan.found.ownerless:
        message = f"{need.providers[0]} is for an object in the same package, and a package cannot "
        warn_unenforced(
            plan, need.item, f"{message}wait for itself. Name the waiting object in spec.for"
        )
    for need, adopter, keys in plan.seeds:
        message = f"create {need.subject} before the first rollout"
        message += f", with the keys {listed(keys, 20)}" if keys else ""
        if adopter:
            results.info(f"{message}; {adopter} takes it over later", need.item, code="seed")
        else:
            results.warning(
                f"{message}; no ExternalSecret in view takes it over", need.item, code="seed"
            )
    for need, is_completed, holds in plan.steps:
        if not is_completed:
            results.warning(
                f"manual step: {need.spec.manual} (When it is done, add {need.item.name} to the "
                f"option completed. Held back until then: {listed(holds) or 'nothing'})",
                need.item,
                field="spec.manual",
                code="manual-step",
            )


def warn_unenforced(plan: Plan, item: Resource | None, message: str) -> None:
    plan.results.warning(f"this order is not enforced: {message}", item, code="order-unenforced")


def report_ungated(plan: Plan) -> None:
    for need, *_ in plan.ungated:
        warn_unenforced(plan, need.item, f"a Job here cannot see {need}, so nothing waits for it")


def is_editable(item: Resource) -> bool:
    return not (item.is_encrypted or item.is_skipped)


def check_editable(item: Resource, plan: Plan, purpose: str) -> bool:
    if item.is_encrypted:
        warn_unenforced(plan, item, f"it is encrypted, so it cannot be {purpose}")
    return is_editable(item)


def object_of(vertex: Vertex) -> Resource | None:
    if isinstance(vertex, Boundary):
        return vertex.package.kptfile
    return vertex if isinstance(vertex, Resource) else None
