"""A rollout plan as plain data, for `krmfn graph` to print."""

from dataclasses import dataclass, field

from krmfn.core.resource import Resource
from krmfn.kube.graph import contracted, reduced, waves
from krmfn.releases.installers import is_installer
from krmfn.rollout import loop_text
from krmfn.rollout.edges import Boundary, Gate, Vertex
from krmfn.rollout.levels import Level, Link
from krmfn.rollout.needs import Requirement
from krmfn.rollout.plan import Plan


@dataclass
class Need:
    id: str
    reason: str


@dataclass
class Node:
    id: str
    wave: int
    """The wave among the objects of the same parent, counting from one."""
    parent: str | None
    after: list[Need] = field(default_factory=list)


@dataclass
class Seed:
    secret: str
    keys: list[str]
    adopter: str | None
    owner: str


@dataclass
class Step:
    name: str
    text: str
    completed: bool
    owner: str
    holds: list[str]


@dataclass
class Unmet:
    need: str
    by: list[str]


@dataclass
class Cycle:
    loop: list[str]
    reasons: list[str]
    remedies: list[str]


@dataclass
class Outline:
    engine: str
    phase: str
    nodes: list[Node]
    patched: list[str]
    seeds: list[Seed]
    steps: list[Step]
    unmet: list[Unmet]
    cycles: list[Cycle]


def outline(plan: Plan, *, every_object: bool) -> Outline:
    """If there are releases, other objects that need no attention are shown only on request."""
    names = _Names(plan)
    has_releases = any(map(is_installer, plan.inventory.deployed))
    notable: set[object] = {link.consumer for loop in plan.loops for link in loop}
    notable |= {one.need.owner for found in (plan.seeds, plan.steps) for one in found}

    def is_shown(vertex: Vertex) -> bool:
        is_plain = not isinstance(vertex, Boundary) and (every_object or not has_releases)
        return is_plain or is_installer(vertex) or isinstance(vertex, Gate) or vertex in notable

    nodes: dict[Vertex, Node] = {}
    for level in plan.levels.levels:
        graph = contracted(level.needs, is_shown)
        edges = graph if plan.loops else reduced(graph)
        for number, wave in enumerate(waves(graph), start=1):
            for vertex in wave:
                after = [Need(names[one], _reason(level, vertex, one)) for one in edges[vertex]]
                nodes[vertex] = Node(names[vertex], number, names.parent(vertex), after)
    for item in filter(lambda one: is_installer(one) or one in notable, plan.inventory.deployed):
        nodes.setdefault(item, Node(names[item], 1, names.parent(item)))

    unmet: dict[str, dict[str, None]] = {}
    for item, text, origin in plan.found.unmet:
        need = f"nothing in view provides {text}" if origin == "implicit" else text
        unmet.setdefault(need, {})[names[item]] = None
    return Outline(
        plan.engine,
        plan.options.phase,
        sorted(nodes.values(), key=lambda node: (node.wave, node.id)),
        [names[item] for item in dict.fromkeys(plan.patched.values())],
        [
            Seed(str(need.subject), keys, names[by] if by else None, names.owner(need))
            for need, by, keys in plan.seeds
        ],
        [
            Step(
                need.item.name,
                need.spec.manual or "",
                is_completed,
                names.owner(need),
                [names[item] for item in holds if is_shown(item)],
            )
            for need, is_completed, holds in plan.steps
        ],
        [Unmet(need, list(users)) for need, users in unmet.items()],
        [
            Cycle(
                [names[link.consumer] for link in loop],
                loop_text.reasons(loop),
                loop_text.remedies(loop),
            )
            for loop in plan.loops
        ],
    )


class _Names:
    """Gives each vertex a unique name. Objects of different parents or packages may share an id."""

    def __init__(self, plan: Plan) -> None:
        self._parents = plan.parent
        self._names: dict[Vertex, str] = {}
        self._counts: dict[str, int] = {}

    def __getitem__(self, vertex: Vertex) -> str:
        if vertex not in self._names:
            count = self._counts[str(vertex)] = self._counts.get(str(vertex), 0) + 1
            self._names[vertex] = f"{vertex} ({count})" if count > 1 else str(vertex)
        return self._names[vertex]

    def owner(self, need: Requirement) -> str:
        return self[need.owner] if isinstance(need.owner, Resource) else str(need.owner)

    def parent(self, vertex: Vertex) -> str | None:
        return self[self._parents[vertex]] if vertex in self._parents else None


def _reason(level: Level, consumer: Vertex, provider: Vertex) -> str:
    if edges := level.needs[consumer].get(provider):
        return loop_text.cause(Link(consumer, provider, edges))
    return "by way of objects that are not shown"
