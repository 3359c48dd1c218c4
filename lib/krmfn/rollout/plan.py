"""The plan of a rollout, which order-rollout writes down and `krmfn graph` shows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple

from krmfn.core import annotations
from krmfn.core.packages import ROOT
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.errors import ConfigError, KrmError
from krmfn.kube.graph import dependants
from krmfn.releases.installers import APPLICATION, KUSTOMIZATION, source_paths, type_of
from krmfn.rollout.edges import FLUX_TYPES, Boundary, Edge, Edges, Gate, Priority, Vertex, Wait
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory, Package
from krmfn.rollout.levels import Level, Levels
from krmfn.rollout.needs import Needs, Requirement
from krmfn.rollout.options import Engine, RolloutOptions
from krmfn.rollout.preexisting import Preexisting
from krmfn.rollout.providers import Rank
from krmfn.rollout.subjects import resource

_PARENT_TYPES = {"flux": [KUSTOMIZATION], "argocd": [APPLICATION], "kpt": []}


class Records(NamedTuple):
    """The undo records of earlier runs: one for the bootstrap patches, and one for the order."""

    patches: Edits
    order: Edits

    @classmethod
    def of(cls, resources: ResourceList) -> "Records":
        return cls(
            Edits(resources, annotations.PREFIX + "bootstrap", keeps_layout=True),
            Edits(resources, annotations.PREFIX + "ordered"),
        )

    def save(self) -> None:
        for edits in self:
            edits.record(scope=ROOT)


class Seed(NamedTuple):
    need: Requirement
    adopter: Resource | None
    keys: list[str]


class Step(NamedTuple):
    need: Requirement
    is_completed: bool
    holds: list[Resource]


class Plan:
    """Creating a Plan undoes earlier runs' edits. In the bootstrap phase it applies the patches."""

    def __init__(
        self,
        resources: ResourceList,
        options: RolloutOptions,
        records: Records,
        *,
        hold: bool = True,
        applied_by: Mapping[Resource, Resource] | None = None,
    ) -> None:
        """Without `hold`, objects that wait for a manual step are ordered too.

        `applied_by` maps each object to its Flux Kustomization. Pass it for the built objects of
        one cluster: they are then taken as they are, and none is edited.
        """
        self.results = resources.results
        self.options = options
        is_built = applied_by is not None
        if not is_built:
            for item, field in records.patches.undo():
                message = "was changed after a bootstrap patch set it, so it keeps its new value"
                self.results.warning(message, item, field=field, code="bootstrap-edited")
            records.order.undo()
        self.engine = options.engine or ("flux" if is_built else _engine_in(resources))
        self.inventory = Inventory(resources, options, _PARENT_TYPES[self.engine], applied_by)
        self.needs = Needs(self.inventory)
        self.parent: dict[Vertex, Resource] = dict(self.inventory.parent.items())
        self._placed: set[Boundary] = set()
        self.gates: dict[Gate, Resource] = {}
        """Each wait Job, and the object next to which its file is written."""
        self.patched = {} if is_built else self._patch_targets()

        first = self._first_generation(records.patches)
        is_final = bool(self.patched) and options.phase == "final"
        self.found = Edges(self.needs, is_first_generation=False) if is_final else first
        self.seeds = [_seed(need) for need in self.needs.requirements if need.spec.is_seeded]
        self.steps = self._steps(first.edges)
        self.held = {item: step for step in self.steps[::-1] for item in step.holds if hold}

        # The final generation is deployed after the first, so the first must be free of cycles too.
        whole = self._arrange(first.edges if is_final or self.held else [])
        if is_final:
            self._prioritize(first.edges, self.found.edges, whole.dropped)
        self.waits = [wait for wait in self.found.waits if not self._is_held(wait.consumer)]
        self.ungated: list[Wait] = []
        edges = [edge for edge in self.found.edges if self._is_released(edge)]
        self.levels = self._arrange(edges + self._gate_edges())
        self.loops = whole.loops or self.levels.loops
        if self.engine == "argocd":
            for level in self.levels.levels:
                self._gate_crossings(level)
        if not is_built:
            self._check_root()

    def _check_root(self) -> None:
        inventory = self.inventory
        if inventory.parent or not any(item.file for item in inventory.deployed):
            return
        for _, kind in _PARENT_TYPES[self.engine]:
            if paths := [path for item in inventory.of_kind(kind) for path in source_paths(item)]:
                self.results.info(
                    f"no input file is under the source paths {listed(paths, 3)}. If some should "
                    "be, set the option root to this package's path in its repository",
                    code="root-unmatched",
                )

    def _patch_targets(self) -> dict[Requirement, Resource]:
        targets = {}
        for need in self.needs.requirements:
            if not (bootstrap := need.spec.bootstrap) or not bootstrap.patch:
                continue
            field, ref = "spec.bootstrap.target", bootstrap.target
            with self.results._guarding(need.item):
                item = self.inventory.find(ref, need.item, field) if ref else need.owner
                if not isinstance(item, Resource) or item not in self.inventory.deployed:
                    raise KrmError(f"{item} is not applied from here", code="object-missing")
                if item.kind == "Secret":
                    message = "a Secret cannot be patched: the undo record would show its values"
                    raise KrmError(message, field=field, code="secret-leak")
                targets[need] = item
        return targets

    def _first_generation(self, patches: Edits) -> Edges:
        final = {item: item.value for item in self.patched.values()}
        apply = patches.patch if self.options.phase == "bootstrap" else Resource.patch
        for need, item in self.patched.items():
            try:
                apply(item, (need.spec.bootstrap and need.spec.bootstrap.patch) or ())
            except KrmError as error:
                field = "spec.bootstrap.patch"
                self.results.error(f"on {item}, {error}", need.item, field=field, code=error.code)
        edges = Edges(Needs(self.inventory) if final else self.needs, is_first_generation=True)
        if self.options.phase == "final":
            for item, value in final.items():
                item.set((), value)
        return edges

    def _prioritize(
        self, first: Iterable[Edge], final: Iterable[Edge], dropped: set[tuple[Vertex, Vertex]]
    ) -> None:
        """Mark the edges that may be dropped from a cycle that only the final generation has.

        An edge may be dropped if its provider already runs with a bootstrap patch, or if the first
        generation worked without that edge.
        """
        earlier = {(edge.consumer, edge.provider) for edge in first}
        running: set[object] = {*self.patched.values()}
        running |= {
            Boundary(n.owner, True) if isinstance(n.owner, Package) else n.owner
            for n in self.patched
        }
        for edge in final:
            if edge.origin not in ("declared", "implicit") or isinstance(edge.why, str):
                continue
            if (edge.consumer, edge.provider) not in earlier:
                edge.priority = min(edge.priority, Priority.FINAL_ONLY)
            elif (edge.consumer, edge.provider) not in dropped:
                is_running = edge.provider in running
                edge.priority = Priority.FIRST_GENERATION if is_running else Priority.REQUIRED

    def _steps(self, edges: Sequence[Edge]) -> list[Step]:
        names = self.options.completed
        completed = {
            name.strip() for name in (names.split(",") if isinstance(names, str) else names)
        }
        manual = [need for need in self.needs.requirements if need.spec.manual]
        graph = self._completion_graph(edges) if manual else {}
        steps, known = [], {""}
        for need in manual:
            own = self.inventory.names_of(need.item)
            aliases = {*own, *(f"{need.package.name}/{name}" for name in own)}
            known |= aliases
            is_completed = not completed.isdisjoint(aliases)
            owners = need.owner.members if isinstance(need.owner, Package) else [need.owner]
            behind = set() if is_completed else dependants(graph, owners)
            holds = [item for item in self.inventory.deployed if item in behind]
            steps.append(Step(need, is_completed, holds))
        for name in sorted(completed - known):
            message = f"the option completed names {name}, which is no Requirement with spec.manual"
            self.results.warning(message, code="step-unknown")
        return steps

    def _completion_graph(self, edges: Sequence[Edge]) -> dict[object, list[object]]:
        """An object starts after its parent starts, and a parent is done when its objects are."""
        graph: dict[object, list[object]] = {}
        parents = set(self.inventory.parent.values())

        def done(vertex: Vertex) -> object:
            return ("done", vertex) if vertex in parents else vertex

        for edge in edges:
            consumer = edge.consumer
            ancestors = self.inventory.ancestors(consumer) if isinstance(consumer, Resource) else []
            if edge.provider not in ancestors:
                graph.setdefault(consumer, []).append(done(edge.provider))
        for item, parent in self.inventory.parent.items():
            graph.setdefault(item, []).append(parent)
            graph.setdefault(done(parent), [parent]).append(done(item))
        return graph

    def _is_held(self, vertex: Vertex) -> bool:
        if isinstance(vertex, Boundary):
            members = vertex.package.members
            return bool(self.held) and all(i in self.held or i.kind == "Namespace" for i in members)
        return vertex in self.held

    def _is_released(self, edge: Edge) -> bool:
        if not self.held:
            return True
        if self._is_held(edge.consumer):
            return False
        step = self.held.get(edge.provider) if isinstance(edge.provider, Resource) else None
        if step and isinstance(edge.consumer, Resource):
            self.results.warning(
                f"without its bootstrap patch it needs {edge.provider}, which waits for the manual "
                f"step {step.need.item.name}. Keep phase: bootstrap until that step is done",
                edge.consumer,
                code="final-too-early",
            )
        return step is None

    def _arrange(self, edges: Sequence[Edge]) -> Levels:
        if self.engine == "argocd":
            edges = list(filterfalse(Preexisting(self.inventory).meets, edges))
        if self.inventory.parent:
            for edge in edges:
                for vertex in (edge.consumer, edge.provider):
                    self._place(vertex)
        return Levels(edges, self.parent, self._can_cross)

    def _place(self, vertex: Vertex) -> Resource | None:
        """The vertex's parent. A Boundary gets the innermost parent that all its objects share."""
        if isinstance(vertex, Boundary) and vertex not in self._placed:
            self._placed.add(vertex)
            chains = [self.inventory.ancestors(item) for item in vertex.package.members]
            shared = (one for chain in chains[:1] for one in chain if all(one in c for c in chains))
            if parent := next(shared, None):
                self.parent[vertex] = parent
        return self.parent.get(vertex)

    def _can_cross(self, edge: Edge) -> bool:
        after, before = edge.consumer, edge.provider
        if not isinstance(after, Resource) or not isinstance(before, Resource):
            return False
        if self.engine == "flux":
            return type_of(after) == type_of(before) in FLUX_TYPES
        return self.inventory.cluster_of(after) == self.inventory.cluster_of(before)

    def _gate_edges(self) -> list[Edge]:
        edges = []
        for wait in self.waits:
            need, consumer, provider = wait
            if (beside := self._gate_place(wait)) is None:
                self.ungated.append(wait)
                continue
            gate = self._gate(
                Gate(need.subject, need.spec.condition, self.parent.get(beside)), beside
            )
            edges.append(Edge(consumer, gate, "declared", need))
            home = resource("", "Namespace", "", need.subject.namespace)
            for before in (provider, home.name and self.found.applied(home, need.package)):
                if before:
                    edges.append(Edge(gate, before, "declared", need))
        return edges

    def _gate_place(self, wait: Wait) -> Resource | None:
        """Where a wait Job goes, if any: beside the provider for Flux, or else the consumer."""
        need, consumer, provider = wait
        vertex = provider if self.engine == "flux" else consumer
        if vertex is None:
            return None
        parent = self._place(vertex)
        near = vertex.package.members if isinstance(vertex, Boundary) else [vertex]
        beside = next((item for item in near if self.parent.get(item) is parent), None)
        if not isinstance(beside, Resource):
            return None
        if self.engine == "flux":
            is_apart = parent is not None and parent is not self._place(consumer)
            return beside if is_apart and need.subject.sort == "image" else None
        cluster = need.providers[0].cluster if need.providers else need.spec.cluster or need.cluster
        is_reachable = need.subject.sort == "image" or cluster == self.inventory.cluster_of(beside)
        return beside if is_reachable else None

    def _gate_crossings(self, level: Level) -> None:
        """Add wait Jobs between Applications that start together: waves work only within one."""
        for consumer, provider, edges in level.links() if len(level.parents) > 1 else ():
            if self.parent[consumer] is self.parent[provider] or not isinstance(consumer, Resource):
                continue
            for edge in edges:
                if isinstance(item := edge.provider, Resource):
                    namespace = self.inventory.namespace_of(item)
                    subject = resource(item.group, item.kind, namespace, item.name)
                    gate = self._gate(Gate(subject, None, self.parent[consumer]), consumer)
                    level.add(consumer, gate, edge)
                    level.add(gate, provider, edge)

    def _gate(self, gate: Gate, beside: Resource) -> Gate:
        self.gates.setdefault(gate, beside)
        if gate.parent:
            self.parent[gate] = gate.parent
        return gate


def _engine_in(resources: ResourceList) -> Engine:
    has_argo, has_flux = (
        any(
            resources.is_deployed(i)
            for group, kind in types
            for i in resources.in_view(kind, group=group)
        )
        for types in ([APPLICATION], FLUX_TYPES)
    )
    if has_argo and has_flux:
        raise ConfigError("the input has both Argo CD and Flux objects; set the option engine")
    return "argocd" if has_argo else "flux" if has_flux else "kpt"


def _seed(need: Requirement) -> Seed:
    adopter = next((one.item for one in need.providers if one.rank == Rank.INDIRECT), None)
    if adopter is None:
        return Seed(need, None, [])
    keys = [str(key) for _, key in adopter.find("spec.data[*].secretKey")]
    template = adopter.get("spec.target.template.data")
    return Seed(need, adopter, list(template) if isinstance(template, dict) else keys)
