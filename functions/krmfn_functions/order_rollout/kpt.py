"""The order as `depends-on` annotations."""

from krmfn import Resource
from krmfn.dependencies import kpt_live
from krmfn.dependencies.edges import Vertex
from krmfn.dependencies.edits import Edits
from krmfn.dependencies.plan import Plan
from krmfn.dependencies.subjects import is_cluster_scoped, is_namespaced
from krmfn.graph import contracted, reduced
from krmfn_functions.order_rollout.findings import inexpressible, is_editable
from krmfn_functions.order_rollout.gates import Gates


def write(plan: Plan, gates: Gates, edits: Edits) -> None:
    graph: dict[Vertex, list[Vertex]] = {}
    written = set()
    for level in plan.levels.levels:
        for consumer, provider, edges in level.links():
            graph.setdefault(consumer, []).append(provider)
            if any(edge.origin == "depends-on" for edge in edges):
                written.add((consumer, provider))
    for gate, (*access, job) in gates.items():
        graph |= dict.fromkeys(access, graph.get(gate, []))
        graph[job] = [*access, *graph.get(gate, [])]
        graph[gate] = [job]
        inexpressible(
            plan,
            job,
            "kpt takes a Job for ready once it has started. If what follows must not start early, "
            "put it behind a manual step",
        )
    for need, *_ in plan.ungated:
        inexpressible(plan, need.item, f"no Job can wait for {need} from here")

    def is_nameable(vertex: Vertex) -> bool:
        """kpt refuses a reference that lacks the namespace which it later gives the object."""
        if not isinstance(vertex, Resource):
            return False
        return bool(vertex.namespace) or not is_namespaced(vertex.group, vertex.kind)

    objects = reduced(contracted(graph, lambda vertex: isinstance(vertex, Resource)))
    for item, before in objects.items():
        new = [one for one in before if isinstance(one, Resource) and (item, one) not in written]
        if not isinstance(item, Resource) or not new:
            continue
        if item.is_encrypted and all(one.kind == "Namespace" for one in new):
            continue  # kpt applies Namespaces first by itself
        if is_editable(item, plan, "annotated"):
            for one in new:
                if not is_nameable(one):
                    inexpressible(plan, item, f"kpt cannot refer to {one}; give it a namespace")
            references = [_reference(one) for one in new if is_nameable(one)]
            edits.add(item, kpt_live.DEPENDS_ON_FIELD, sorted(references))


def _reference(item: Resource) -> str:
    is_global = is_cluster_scoped(item.group, item.kind)
    return kpt_live.reference(item.id._replace(namespace="") if is_global else item.id)
