"""Numbering sync waves around those that were set by hand."""

from collections.abc import Mapping
from math import inf

from krmfn.kube.graph import knots
from krmfn.rollout.edges import Boundary, Vertex
from krmfn.rollout.levels import Level, Link

_SPACING = 10


class Waves:
    """A declared need takes an earlier wave. An implicit one gets that too if there is room, but
    may share a wave: Argo CD applies kinds in a useful order, and pods retry.
    """

    def __init__(self, level: Level, fixed: Mapping[Vertex, int]) -> None:
        self._fixed = fixed
        self.numbers: dict[Vertex, int] = {}
        self.conflicts: list[tuple[Vertex, Vertex, list[Link]]] = []
        """A hand-set object, the hand-set one that it cannot follow, and the links between."""
        self._links: dict[Vertex, list[Link]] = {vertex: [] for vertex in level.needs}
        for link in level.links():
            self._links[link.consumer].append(link)
        graph = {vertex: list(before) for vertex, before in level.needs.items()}
        for members in level.together:  # a ring makes them one knot, and so one wave
            for vertex, other in zip(members, [*members[1:], members[0]], strict=True):
                graph[vertex].append(other)
        self._units = knots(graph)
        self._check()
        if not self.conflicts:
            self._assign()

    def _check(self) -> None:
        earliest: dict[Vertex, float] = {}
        cause: dict[Vertex, Link | None] = {}
        for unit in self._units:
            bounds = [(earliest[link.provider] + _gap(link), link) for link in self._needs(unit)]
            bound, link = max(bounds, key=lambda pair: pair[0], default=(-inf, None))
            by_hand = sorted(
                (one for one in unit if one in self._fixed), key=self._fixed.__getitem__
            )
            if by_hand and self._fixed[by_hand[0]] != self._fixed[by_hand[-1]]:
                self.conflicts.append((by_hand[0], by_hand[-1], []))
            if by_hand and self._fixed[by_hand[0]] < bound:
                chain = []
                while link:
                    chain.append(link)
                    link = cause[link.provider]
                self.conflicts.append((by_hand[0], chain[-1].provider, chain))
            earliest.update(dict.fromkeys(unit, self._fixed[by_hand[0]] if by_hand else bound))
            cause.update(dict.fromkeys(unit, None if by_hand else link))

    def _assign(self) -> None:
        latest: dict[Vertex, float] = {}
        roomy: dict[Vertex, float] = {}  # the latest that leaves the usual spacing after it
        for unit in reversed(self._units):
            by_hand = self._by_hand(unit)
            for limit in (latest, roomy):
                bound = min(limit.get(one, inf) for one in unit) if by_hand is None else by_hand
                limit.update(dict.fromkeys(unit, bound))
                for link in self._needs(unit):
                    is_spaced = limit is roomy and not isinstance(link.consumer, Boundary)
                    step = _SPACING if is_spaced else _gap(link)
                    limit[link.provider] = min(limit.get(link.provider, inf), bound - step)
        numbers: dict[Vertex, float] = {}
        for unit in self._units:
            number: float | None = self._by_hand(unit)
            after = max((numbers[link.provider] for link in self._needs(unit)), default=-inf)
            if isinstance(unit[0], Boundary):
                number = after
            elif number is None:
                usual = 0 if after < 0 else (after // _SPACING + 1) * _SPACING
                number = max(min(after + 1, latest[unit[0]]), min(usual, roomy[unit[0]]))
            numbers.update(dict.fromkeys(unit, number))
        self.numbers = {one: int(n) for one, n in numbers.items() if not isinstance(one, Boundary)}

    def _needs(self, unit: list[Vertex]) -> list[Link]:
        return [link for vertex in unit for link in self._links[vertex]]

    def _by_hand(self, unit: list[Vertex]) -> int | None:
        return next((self._fixed[one] for one in unit if one in self._fixed), None)


def _gap(link: Link) -> int:
    is_strict = any(edge.origin != "implicit" for edge in link.edges)
    return int(is_strict and not isinstance(link.consumer, Boundary))
