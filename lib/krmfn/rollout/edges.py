"""The edges of the dependency graph: from Requirements, references and hand-written order."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.errors import KrmError
from krmfn.releases.installers import HELM_RELEASE, KUSTOMIZATION, type_of
from krmfn.rollout import kpt_live
from krmfn.rollout.inventory import Package
from krmfn.rollout.needs import Implicit, Needs, Requirement
from krmfn.rollout.providers import ANY, Node, Provider, Rank
from krmfn.rollout.subjects import Subject, resource


class Boundary(NamedTuple):
    """A package's start or end. Through it, two packages are ordered without an edge per object."""

    package: Package
    is_end: bool

    def __str__(self) -> str:
        return str(self.package)


class Gate(NamedTuple):
    """A Job that waits for an object or an image. Each parent that needs it gets its own Job."""

    subject: Subject
    condition: str | None
    parent: Resource | None

    def __str__(self) -> str:
        return f"gate for {self.subject}"


Vertex = Resource | Boundary | Gate
Origin = Literal["declared", "implicit", "dependsOn", "depends-on"]
FLUX_TYPES = (HELM_RELEASE, KUSTOMIZATION)  # the kinds that Flux orders with dependsOn


class Priority(IntEnum):
    """Which edges may be dropped to break a cycle. The lowest priority is dropped first."""

    BY_HAND = 1  # a manual step or another provider can meet the need
    FIRST_GENERATION = 2  # the provider is already running with its bootstrap patch
    FINAL_ONLY = 3  # the bootstrap phase worked without this edge
    REQUIRED = 4


@dataclass(eq=False, slots=True)
class Edge:
    consumer: Vertex
    provider: Vertex
    origin: Origin
    why: Requirement | Implicit | str
    priority: Priority = Priority.REQUIRED

    @property
    def subject(self) -> Subject | None:
        return None if isinstance(self.why, str) else self.why.subject

    @property
    def reason(self) -> str:
        if isinstance(why := self.why, Requirement):
            return f"{why.item} asks for {why} ({why.spec.relation})"
        return why if isinstance(why, str) else why.reason


class Wait(NamedTuple):
    """A Requirement that needs an explicit wait, because applying its provider is not enough."""

    need: Requirement
    consumer: Vertex
    provider: Vertex | None


class Unmet(NamedTuple):
    item: Resource
    text: str
    origin: Origin


class Edges:
    """Collects the edges. In the first generation, a Requirement with `bootstrap` adds none."""

    def __init__(self, needs: Needs, *, is_first_generation: bool) -> None:
        self._needs, self._inventory = needs, needs.inventory
        self._is_first_generation = is_first_generation
        self._seeded = {need.subject for need in needs.requirements if need.spec.is_seeded}
        self._boundaries: set[Boundary] = set()
        self._nodes: dict[int, set[Node | None]] = {}  # by the id() of a cached provider list
        self.edges: list[Edge] = []
        self.waits: list[Wait] = []
        self.unmet: list[Unmet] = []
        self.in_other_cluster: list[Requirement] = []
        """Requirements whose provider is a package that is applied to another cluster."""
        self.ownerless: list[Requirement] = []
        """Requirements without `for` whose provider is in their own package, so nothing waits."""
        self.outside: list[tuple[Resource, str, ResourceId]] = []
        """kpt annotations that name an object which is in view but is not applied from here."""
        for requirement in needs.requirements:
            self._add_declared(requirement)
        for need in needs.implicit():
            self._add_implicit(need)
        for item in self._inventory.deployed:
            with self._inventory.resources.results._guarding():
                self._add_written(item)

    def applied(self, subject: Subject, package: Package) -> Resource | None:
        """Return the object that `subject` names, if it is applied from here."""
        for found in self._needs.providers.search(subject, package, ANY):
            for provider in found:
                if provider.rank == Rank.ITSELF:
                    return provider.item
        return None

    def _creates_order(self, need: Requirement) -> bool:
        is_deferred = self._is_first_generation and need.spec.bootstrap is not None
        return need.spec.is_ordered and not is_deferred and not self._is_seeded(need.subject)

    def _is_seeded(self, subject: Subject) -> bool:
        seeded = self._seeded
        return bool(seeded) and (subject in seeded or subject._replace(namespace="") in seeded)

    def _add_declared(self, need: Requirement) -> None:
        if not need.is_met and not need.spec.optional:
            self.unmet.append(Unmet(need.item, self._needs.why_unmet(need), "declared"))
        if not self._creates_order(need):
            return
        provider = need.providers[0] if need.providers else None
        node = self._node_of(provider) if provider else None
        if provider and isinstance(node, Package) and provider.cluster:
            self.in_other_cluster.append(need)
            return
        is_waited_for = self._is_waited_for(need, provider, node)
        if node is None and not is_waited_for:
            return
        before = None if node is None or node is need.package else self._vertex(node, is_end=True)
        priority = Priority.BY_HAND if need.spec.manual else Priority.REQUIRED
        consumers = list(self._consumers(need, node))
        has_owner = provider and provider.spec and provider.spec.owner
        if has_owner and isinstance(need.owner, Package) and not (consumers or need.is_imposed):
            self.ownerless.append(need)
        for consumer in consumers:
            if before is not None:
                self.edges.append(Edge(consumer, before, "declared", need, priority))
            if is_waited_for:
                self.waits.append(Wait(need, consumer, before))

    def _node_of(self, provider: Provider) -> Node | None:
        if isinstance(provider.node, Package) and provider.subject.sort == "resource":
            return self.applied(provider.subject, provider.package) or provider.node
        return provider.node

    def _is_waited_for(
        self, need: Requirement, provider: Provider | None, node: Node | None
    ) -> bool:
        subject = need.subject
        if need.spec.optional or need.spec.manual or subject.is_built_in:
            return False
        if subject.sort != "resource" or not subject.name:
            return subject.sort == "image"
        is_indirect = provider is not None and provider.rank == Rank.INDIRECT
        is_itself = isinstance(node, Resource) and (node.kind, node.name) == subject[2::2]
        return bool(need.spec.condition) or not (is_itself or is_indirect)

    def _consumers(self, need: Requirement, provider: Node | None) -> Iterator[Vertex]:
        """What must wait. If the provider is in the package itself, only the values' targets do."""
        inventory, owner = self._inventory, need.owner
        if isinstance(owner, Resource):
            yield from [owner] if owner in inventory.deployed else []
        elif owner is not (
            inventory.package_of(provider) if isinstance(provider, Resource) else provider
        ):
            yield self._vertex(owner, is_end=False)
        else:
            for ref in filter(None, (transfer.to.ref for transfer in need.spec.values)):
                yield from filter(
                    inventory.deployed.__contains__, inventory.matching(ref, need.item)
                )

    def _vertex(self, node: Node, *, is_end: bool) -> Vertex:
        if isinstance(node, Resource):
            return node
        boundary = Boundary(node, is_end)
        if boundary not in self._boundaries:
            self._boundaries.add(boundary)
            for item in node.members:
                if is_end:
                    self.edges.append(Edge(boundary, item, "declared", f"it holds {item}"))
                elif item.kind != "Namespace":  # providers and wait Jobs may need the Namespace
                    self.edges.append(Edge(item, boundary, "declared", f"it is in {node}"))
        return boundary

    def _add_implicit(self, need: Implicit) -> None:
        stated = self._needs.stated(need)
        if not need.providers:
            if not stated:
                self.unmet.append(Unmet(need.item, str(need.subject), "implicit"))
            return
        if not need.is_ordered or self._is_seeded(need.subject):
            return
        if stated and not self._creates_order(stated):
            return
        inventory = self._inventory
        own = (need.item, inventory.package_of(need.item), *inventory.ancestors(need.item))
        node = self._node_of(need.providers[0])
        if node is None or node in own or self._provides_for_itself(need, own):
            return
        has_other_way = len(need.providers) > 1 or (stated and stated.spec.manual)
        priority = Priority.BY_HAND if has_other_way else Priority.REQUIRED
        before = self._vertex(node, is_end=True)
        self.edges.append(Edge(need.item, before, "implicit", need, priority))

    def _provides_for_itself(self, need: Implicit, own: tuple[object, ...]) -> bool:
        if len(need.providers) == 1:
            return False
        if (key := id(need.providers)) not in self._nodes:
            self._nodes[key] = {provider.node for provider in need.providers}
        return not self._nodes[key].isdisjoint(own)

    def _add_written(self, item: Resource) -> None:
        written: list[tuple[Origin, str, ResourceId]] = []
        if item.mentions("depends-on"):
            written += [("depends-on", "depends-on", one) for one in kpt_live.dependencies(item)]
        if item.mentions("apply-time-mutation"):
            sources = kpt_live.mutation_sources(item)
            written += [("depends-on", "apply-time-mutation", one) for one in sources]
        if type_of(item) in FLUX_TYPES:
            for _, entry in item.find("spec.dependsOn[*]"):
                if isinstance(entry, dict):
                    namespace = str(entry.get("namespace") or self._inventory.namespace_of(item))
                    identity = ResourceId(*type_of(item), namespace, str(entry.get("name")))
                    written.append(("dependsOn", "spec.dependsOn", identity))
        package = self._inventory.package_of(item)
        for origin, field, identity in written:
            subject = resource(*map(self._inventory.resolved, identity))
            provider = self.applied(subject, package)
            if provider is item:
                message = f"its {field} names the object itself, so it would wait for ever"
                raise KrmError(f"{message}; remove that entry", item, code="rollout-cycle")
            if provider:
                self.edges.append(Edge(item, provider, origin, f"its {field} says so"))
            elif not any(self._needs.providers.search(subject, package, ANY)):
                text = f"its {field} names {identity}, which is not in view"
                self.unmet.append(Unmet(item, text, origin))
            elif origin == "depends-on":
                self.outside.append((item, field, identity))
