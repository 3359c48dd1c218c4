"""Writes the order as kpt's `depends-on` annotations."""

from krmfn import Resource
from krmfn.kube.graph import contracted, reduced, strong_components
from krmfn.releases.installers import type_of
from krmfn.rollout import kpt_live
from krmfn.rollout.edges import Vertex
from krmfn.rollout.edits import Edits
from krmfn.rollout.plan import Plan
from krmfn_functions.order_rollout import findings
from krmfn_functions.order_rollout.gates import Gates
from krmfn_functions.order_rollout.health import health_edges


def write(plan: Plan, gates: Gates, edits: Edits) -> None:
    graph: dict[Vertex, list[Vertex]] = {}
    written = set()
    for consumer, provider, edges in plan.levels.links():
        graph.setdefault(consumer, []).append(provider)
        if any(edge.origin == "depends-on" for edge in edges):
            written.add((consumer, provider))
    for gate, (*access, job) in gates.items():
        graph |= dict.fromkeys(access, graph.get(gate, []))
        graph[job] = [*access, *graph.get(gate, [])]
        graph[gate] = [job]
        findings.warn_unenforced(
            plan,
            job,
            "kpt counts a Job as ready as soon as it starts. To hold back what follows, "
            "use a manual step",
        )
    findings.report_ungated(plan)
    for holder, field, identity in plan.found.outside:
        plan.results.warning(
            f"its {field} names {identity}, which this package does not apply, and kpt live apply "
            "refuses that. Remove the entry, or add the object to the package",
            holder,
            code="external-dependency",
        )

    _keep_up_with_health(plan, graph)
    objects = contracted(graph, lambda vertex: isinstance(vertex, Resource))
    # Drop unwritable edges before the reduction, so that they make no other edge redundant.
    possible = {
        item: [one for one in before if (item, one) in written or _can_write(plan, item, one)]
        for item, before in objects.items()
    }
    if possible != objects:
        for item, before in reduced(objects).items():
            _report_lost(plan, item, [one for one in before if one not in possible[item]])
    for item, before in reduced(possible).items():
        new = [one for one in before if isinstance(one, Resource) and (item, one) not in written]
        if isinstance(item, Resource) and new:
            edits.add(item, kpt_live.DEPENDS_ON_FIELD, sorted(_reference(plan, one) for one in new))


def _keep_up_with_health(plan: Plan, graph: dict[Vertex, list[Vertex]]) -> None:
    """Add edges so that no object is applied before something that its health needs.

    kpt applies in rounds and waits for each round. An object that gets all the dependencies of
    another object cannot be in an earlier round than that object.
    """
    health: dict[Vertex, list[Vertex]] = {}
    for edge in health_edges(plan) if graph else ():
        health.setdefault(edge.consumer, []).append(edge.provider)
    extra: dict[Vertex, dict[Vertex, None]] = {}
    for component in strong_components(health):
        found: dict[Vertex, None] = {}
        for needed in (one for item in component for one in health.get(item, ())):
            found |= dict.fromkeys(graph.get(needed, ())) | extra.get(needed, {})
        extra |= dict.fromkeys(component, found)
    whole = graph | {item: [*graph.get(item, ()), *more] for item, more in extra.items() if more}
    component_of = {
        one: index for index, component in enumerate(strong_components(whole)) for one in component
    }
    for item, more in extra.items():
        if acyclic := [one for one in more if component_of[one] != component_of[item]]:
            graph[item] = [*graph.get(item, ()), *acyclic]


def _can_write(plan: Plan, item: Vertex, provider: Vertex) -> bool:
    """A reference needs the provider's namespace, even if kpt only sets that when it applies."""
    if not isinstance(item, Resource) or not isinstance(provider, Resource):
        return False
    is_nameable = bool(provider.namespace) or plan.inventory.has_namespace(provider) is False
    return is_nameable and findings.is_editable(item)


def _report_lost(plan: Plan, item: Vertex, providers: list[Vertex]) -> None:
    # kpt applies Namespaces first by itself.
    lost = [one for one in providers if type_of(one) != ("", "Namespace")]
    if lost and isinstance(item, Resource) and findings.check_editable(item, plan, "annotated"):
        for one in lost:
            findings.warn_unenforced(
                plan,
                item,
                f"kpt cannot refer to {one} without its namespace. Set metadata.namespace, or if "
                "its kind has none, add its CRD with --given",
            )


def _reference(plan: Plan, item: Resource) -> str:
    is_global = plan.inventory.has_namespace(item) is False
    return kpt_live.reference(item.id._replace(namespace="") if is_global else item.id)
