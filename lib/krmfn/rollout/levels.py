"""Groups the edges by parent, which is the Application or Flux Kustomization that applies them.

An engine orders only objects that have the same parent. So an edge between objects of different
parents is lifted: it becomes an edge between the two ancestors that are siblings.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.kube.graph import cycles, strong_components
from krmfn.rollout.edges import Edge, Priority, Vertex


class Link(NamedTuple):
    consumer: Vertex
    provider: Vertex
    edges: list[Edge]


@dataclass(eq=False)
class Level:
    """The order among one parent's children. Parents that need each other share a Level."""

    parents: list[Resource]
    needs: dict[Vertex, dict[Vertex, list[Edge]]] = field(default_factory=dict)
    together: list[list[Vertex]] = field(default_factory=list)

    def add(self, consumer: Vertex, provider: Vertex, edge: Edge) -> None:
        self.needs.setdefault(consumer, {}).setdefault(provider, []).append(edge)
        self.needs.setdefault(provider, {})

    def links(self, among: Iterable[Vertex] | None = None) -> list[Link]:
        members = self.needs if among is None else dict.fromkeys(among)
        return [
            Link(consumer, provider, edges)
            for consumer in members
            for provider, edges in self.needs[consumer].items()
            if provider in members
        ]


class Levels:
    """`can_cross` says whether the engine can honour an edge without ordering its ends' parents."""

    def __init__(
        self,
        edges: Iterable[Edge],
        parent: Mapping[Vertex, Resource],
        can_cross: Callable[[Edge], bool],
    ) -> None:
        self._parent, self._can_cross = parent, can_cross
        self._by_parent: dict[Resource | None, Level] = {}
        self.levels: list[Level] = []
        self.loops: list[list[Link]] = []
        self.dropped: set[tuple[Vertex, Vertex]] = set()
        """The consumer and provider of each edge that was dropped to break a cycle."""
        for edge in edges:
            self._lift(edge, 0)
        # Start with the outermost level, because merging parents moves their edges one level in.
        depth, done = 0, set()
        while pending := [parent for parent in self._by_parent if parent not in done]:
            for owner in pending:
                if len(self.lineage(owner) if owner else ()) == depth:
                    done.add(owner)
                    if (level := self._by_parent[owner]).parents[:1] in ([], [owner]):
                        self.levels.append(level)
                        self._break_cycles(level, depth)
            depth += 1

    def links(self) -> list[Link]:
        return [link for level in self.levels for link in level.links()]

    def lineage(self, vertex: Vertex) -> list[Vertex]:
        """The vertex's ancestors, outermost first, and then the vertex itself."""
        chain = [vertex]
        while parent := self._parent.get(chain[-1]):
            chain.append(parent)
        return chain[::-1]

    def _lift(self, edge: Edge, depth: int) -> None:
        """Add the edge between two siblings. Nothing orders a parent and its own descendant."""
        after, before = self.lineage(edge.consumer), self.lineage(edge.provider)
        for consumer, provider in zip(after[depth:], before[depth:], strict=False):
            if consumer != provider:
                self._level(self._parent.get(consumer)).add(consumer, provider, edge)
                return

    def _level(self, parent: Resource | None) -> Level:
        if parent not in self._by_parent:
            self._by_parent[parent] = Level([parent] if parent else [])
        return self._by_parent[parent]

    def _break_cycles(self, level: Level, depth: int) -> None:
        for group in _cyclic_groups(level):
            self._drop_optional_links(level, group)
        for group in _cyclic_groups(level):
            if all(self._crosses(link) for link in level.links(group)):
                self._merge(level, group, depth)
            else:
                self.loops.append(self._loop(level, group))

    def _drop_optional_links(self, level: Level, group: list[Vertex]) -> None:
        """Remove the links that may be dropped, then put back each one that closes no cycle."""
        optional = [link for link in level.links(group) if _priority(link) < Priority.REQUIRED]
        for consumer, provider, _ in optional:
            del level.needs[consumer][provider]
        members = set(group)
        for consumer, provider, edges in sorted(optional, key=_priority, reverse=True):
            if _leads_to(level, provider, consumer, members):
                self.dropped.update((edge.consumer, edge.provider) for edge in edges)
            else:
                level.needs[consumer][provider] = edges

    def _crosses(self, link: Link) -> bool:
        return all(
            link.consumer != edge.consumer
            and link.provider != edge.provider
            and self._can_cross(edge)
            for edge in link.edges
        )

    def _merge(self, level: Level, group: list[Vertex], depth: int) -> None:
        """Order the objects of parents that need each other as one set, which may have no cycle."""
        merged = Level([parent for parent in group if isinstance(parent, Resource)])
        for parent in merged.parents:
            merged.needs |= self._level(parent).needs
            self._by_parent[parent] = merged
        level.together.append(group)
        for consumer, provider, edges in level.links(group):
            del level.needs[consumer][provider]
            for edge in edges:
                self._lift(edge, depth + 1)

    def _loop(self, level: Level, group: list[Vertex]) -> list[Link]:
        members = set(group)
        (loop,) = cycles({one: [b for b in level.needs[one] if b in members] for one in group})
        pairs = zip(loop, [*loop[1:], loop[0]], strict=True)
        return [Link(after, before, level.needs[after][before]) for after, before in pairs]


def _cyclic_groups(level: Level) -> list[list[Vertex]]:
    return [group for group in strong_components(level.needs) if len(group) > 1]


def _priority(link: Link) -> Priority:
    return max(edge.priority for edge in link.edges)


def _leads_to(level: Level, start: Vertex, goal: Vertex, members: set[Vertex]) -> bool:
    seen, pending = {start}, [start]
    while pending and goal not in seen:
        new = (level.needs[pending.pop()].keys() & members) - seen
        seen |= new
        pending += new
    return goal in seen
