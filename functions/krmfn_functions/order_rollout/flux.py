"""Writes the order as `dependsOn`, with the health checks that make a Kustomization wait."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from krmfn import Resource
from krmfn.flux.groups import ARTIFACT_GENERATOR
from krmfn.flux.sources import GROUP as FLUX_SOURCE
from krmfn.kube.graph import contracted, reduced
from krmfn.kube.kinds import RBAC, is_namespaced
from krmfn.releases.installers import HELM_RELEASE, KUSTOMIZATION, is_installer, type_of
from krmfn.rollout import loop_text
from krmfn.rollout.edges import FLUX_TYPES, Boundary, Edge, Gate, Vertex, Wait
from krmfn.rollout.edits import Edits
from krmfn.rollout.levels import Link
from krmfn.rollout.overlays import Overlays
from krmfn.rollout.plan import Plan
from krmfn.yaml.data import mapping
from krmfn_functions.order_rollout.findings import check_editable, object_of, warn_unenforced
from krmfn_functions.order_rollout.gates import Gates

# Objects of these kinds are Ready as soon as they are applied.
_PASSIVE = (
    *("ConfigMap", "IngressClass", "Namespace", "NetworkPolicy", "PriorityClass", "Secret"),
    *("ServiceAccount", "StorageClass"),
)


def write(plan: Plan, gates: Gates, edits: Edits) -> None:
    _Writer(plan, gates, edits).write()


class _Writer:
    def __init__(self, plan: Plan, gates: Gates, edits: Edits) -> None:
        self._plan, self._gates, self._edits = plan, gates, edits
        self._links = [part for link in plan.levels.links() for part in _direct(link)]
        self._graph: dict[Vertex, list[Vertex]] = {}
        self._followers: dict[Vertex, list[Vertex]] = {}
        for consumer, provider, _ in self._links:
            self._graph.setdefault(consumer, []).append(provider)
            self._followers.setdefault(provider, []).append(consumer)
        self._overlays = Overlays(plan.inventory)
        self._checks: dict[Resource, list[dict[str, Any]]] = {}

    def write(self) -> None:
        awaited: set[Vertex] = set()
        for kind in FLUX_TYPES:
            awaited |= self._write_depends_on(kind)
        for link in self._links:
            ours = [edge for edge in link.edges if edge.origin != "dependsOn"]
            if link.provider in awaited:
                for edge in ours:
                    self._await(edge, link.provider)
            if any(map(_matters, ours)) and not self._is_expressed(link):
                warn_unenforced(
                    self._plan,
                    object_of(link.consumer),
                    f"{loop_text.reason(link)}. Flux orders only HelmReleases among themselves, "
                    "and Kustomizations; put the two under Kustomizations of their own",
                )
        for wait in self._plan.ungated:
            self._await_foreign(wait, awaited)
        for item, checks in self._checks.items():
            if item.get("spec.wait") is not True and check_editable(item, self._plan, "edited"):
                present = {_checked(one) for _, one in item.find("spec.healthChecks[*]")}
                new = {_checked(one): one for one in checks}
                entries = [new[key] for key in sorted(new.keys() - present)]
                self._edits.add(item, "spec.healthChecks", entries)

    def _write_depends_on(self, kind: tuple[str, str]) -> set[Vertex]:
        """Write `dependsOn` for one kind. Return the objects that others of that kind wait for."""
        written = {
            link[:2] for link in self._links if any(e.origin == "dependsOn" for e in link.edges)
        }
        graph = contracted(self._graph, lambda vertex: type_of(vertex) == kind)
        # Drop unwritable edges before the reduction, so that they make no other edge redundant.
        possible = {
            item: [one for one in before if (item, one) in written or self._entry(item, one)]
            for item, before in graph.items()
        }
        for item, before in reduced(graph).items() if possible != graph else ():
            for one in before:
                if one not in possible[item]:
                    self._report_unnameable(object_of(item), one, "dependsOn")
        for item, before in reduced(possible).items():
            new = [
                one for one in before if isinstance(one, Resource) and (item, one) not in written
            ]
            if isinstance(item, Resource) and new and check_editable(item, self._plan, "edited"):
                entries = [self._entry(item, one) for one in sorted(new, key=lambda one: one.id)]
                self._edits.add(item, "spec.dependsOn", entries)
        return {one for before in possible.values() for one in before}

    def _entry(self, item: Vertex, provider: Vertex) -> dict[str, str] | None:
        """The item's `dependsOn` entry for the provider, or None if its built name is uncertain."""
        if not isinstance(item, Resource) or not isinstance(provider, Resource):
            return None
        if self._overlays.is_beside(item, provider):
            return {"name": provider.name}
        built = self._overlays.identity(provider)
        if built and built.namespace:
            return {"name": built.name, "namespace": built.namespace}
        return None

    def _report_unnameable(self, item: Resource | None, target: object, field: str) -> None:
        warn_unenforced(
            self._plan,
            item,
            f"its {field} should name {target}, but the files do not show the one name and "
            "namespace that this has in the cluster. Set its metadata.namespace, or write the "
            "entry yourself",
        )

    def _await(self, edge: Edge, top: Vertex) -> None:
        """Make `top`, which is the provider or its ancestor, wait until the provider is Ready."""
        provider = edge.provider
        targets = provider.package.members if isinstance(provider, Boundary) else [provider]
        for target in targets:
            if _is_passive(target) or target in self._plan.held:
                continue
            lineage = self._plan.levels.lineage(target)
            for parent, child in pairwise(lineage[lineage.index(top) :]):
                item = self._gates[child][-1] if isinstance(child, Gate) else child
                if isinstance(parent, Resource) and isinstance(item, Resource):
                    self._check_object(parent, item)
            if isinstance(target, Resource):
                self._await_whole(target)

    def _await_whole(self, item: Resource) -> None:
        if type_of(item) == HELM_RELEASE and item.get("spec.install.disableWait") is True:
            message = (
                "others wait for it, but with install.disableWait it is Ready before its pods are. "
                "Remove that field, or set app-to-helmrelease's option wait"
            )
            warn_unenforced(self._plan, item, message)
        elif type_of(item) == KUSTOMIZATION and not item.get("spec.healthChecks"):
            if item.get("spec.wait") is False:
                message = "with wait: false, it is Ready once it is applied"
                warn_unenforced(self._plan, item, message)
            elif check_editable(item, self._plan, "edited"):
                self._edits.set(item, "spec.wait", True)

    def _await_foreign(self, wait: Wait, awaited: set[Vertex]) -> None:
        """Wait for an object through a health check, even if the Kustomization did not apply it."""
        need, consumer, provider = wait
        lineage = self._plan.levels.lineage
        around = [
            one for one in (lineage(provider) if provider else ()) if one not in lineage(consumer)
        ]
        holder = around[0] if around and around[0] in awaited else None
        ref = need.spec.resource
        if ref and type_of(holder) == HELM_RELEASE and not need.spec.condition:
            return  # its Provision says that the release installs the object, and Helm waits
        is_flux = type_of(holder) == KUSTOMIZATION
        # `wait` overrides health checks.
        if ref and is_flux and isinstance(holder, Resource) and not holder.get("spec.wait"):
            if need.subject.namespace or not is_namespaced(*need.subject[1:3]):
                self._check(holder, ref.api_version, *need.subject[2:])
            else:
                self._report_unnameable(holder, need.subject, "healthChecks")
            return
        warn_unenforced(
            self._plan,
            need.item,
            f"Flux can wait for {need} only through a health check of an earlier Kustomization "
            "that has no wait: true. Add a Provision for an object in such a Kustomization",
        )

    def _check_object(self, holder: Resource, item: Resource) -> None:
        """Add a health check for the item, with its namespace: Flux has no default for that."""
        built = self._overlays.identity(item)
        is_global = self._plan.inventory.has_namespace(item) is False
        if built and (is_global or built.namespace):
            namespace = "" if is_global else built.namespace
            self._check(holder, item.api_version, item.kind, namespace, item.name)
        elif holder.get("spec.wait") is not True:
            self._report_unnameable(holder, item, "healthChecks")

    def _check(
        self, holder: Resource, api_version: str, kind: str, namespace: str, name: str
    ) -> None:
        check = {"apiVersion": api_version, "kind": kind, "name": name}
        if namespace:
            check["namespace"] = namespace
        self._checks.setdefault(holder, []).append(check)

    def _is_expressed(self, link: Link) -> bool:
        providers = self._active(link.provider, self._graph)
        consumers = self._active(link.consumer, self._followers)
        kinds = providers | consumers
        return not (providers and consumers) or (len(kinds) == 1 and kinds <= {*FLUX_TYPES})

    def _active(self, vertex: Vertex, beyond: dict[Vertex, list[Vertex]]) -> set[tuple[str, str]]:
        """The types that need an order, of the vertex or of a Boundary's neighbours in `beyond`."""
        vertices = beyond.get(vertex, []) if isinstance(vertex, Boundary) else [vertex]
        types = {type_of(one) for one in vertices if not _is_passive(one)}
        return {one for one in types if one[0] != FLUX_SOURCE and one != ARTIFACT_GENERATOR}


def _direct(link: Link) -> Iterator[Link]:
    """Split off the edges to write between the objects themselves instead of their parents.

    Those are hand-written `dependsOn` entries, and edges between Flux objects of one kind whose
    lifted ends differ in kind.
    """
    is_liftable = type_of(link.consumer) == type_of(link.provider)
    lifted = []
    for edge in link.edges:
        is_pair = type_of(edge.consumer) == type_of(edge.provider) in FLUX_TYPES
        if edge.origin == "dependsOn" or (is_pair and not is_liftable):
            yield Link(edge.consumer, edge.provider, [edge])
        else:
            lifted.append(edge)
    if lifted:
        yield Link(link.consumer, link.provider, lifted)


def _checked(check: Any) -> tuple[str, ...]:
    return tuple(str(mapping(check).get(key)) for key in ("kind", "name", "namespace"))


def _matters(edge: Edge) -> bool:
    """Whether to warn if the edge cannot be written.

    Flux retries until an implicit need is met, so such an edge matters only for an API that a
    release installs: an unknown kind fails the whole apply.
    """
    if edge.origin == "implicit":
        is_api = edge.subject is not None and edge.subject.sort == "api"
        return is_api and is_installer(edge.provider)
    is_membership = isinstance(edge.why, str) and edge.origin == "declared"
    return not is_membership and not isinstance(edge.consumer, Gate)


def _is_passive(vertex: Vertex) -> bool:
    group, kind = type_of(vertex)
    return group == RBAC or kind in _PASSIVE
