"""Numbers the sync waves, fitting them around the waves that were set by hand."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Mapping
from math import inf

from krmfn.kube.graph import strong_components
from krmfn.rollout.edges import Boundary, Vertex
from krmfn.rollout.levels import Link

_SPACING = 10


class Waves:
    """Assigns a wave to each vertex, keeping those in `fixed`.

    The provider of a declared need gets an earlier wave than its consumer. Any other provider may
    also share the consumer's wave. The vertices of a cycle form a unit and share a wave. The ends
    of a link in `spaced` get separate waves if there is room.
    """

    def __init__(
        self,
        vertices: Iterable[Vertex],
        links: Iterable[Link],
        fixed: Mapping[Vertex, int],
        spaced: Container[tuple[Vertex, Vertex]],
    ) -> None:
        self._fixed, self._spaced = fixed, spaced
        self._taken = sorted(fixed.values())
        self.numbers: dict[Vertex, int] = {}
        self.conflicts: list[tuple[Vertex, Vertex, list[Link]]] = []
        """Pairs of objects whose hand-set waves contradict a need, with the links between them."""
        self._links: dict[Vertex, list[Link]] = {vertex: [] for vertex in vertices}
        for link in links:
            self._links[link.consumer].append(link)
        self._units = strong_components(
            {v: [link.provider for link in own] for v, own in self._links.items()}
        )
        self.lost: list[Link] = []
        """The declared needs whose ends have to share a wave."""
        for unit in self._units:
            members = set(unit)
            for vertex in unit:
                own = self._links[vertex]
                self.lost += [link for link in own if link.provider in members and _gap(link)]
                self._links[vertex] = [link for link in own if link.provider not in members]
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
        latest: dict[Vertex, float] = {}  # the latest wave that the hand-set waves allow
        latest_spaced: dict[Vertex, float] = {}  # the same, but _SPACING before spaced consumers
        latest_apart: dict[Vertex, float] = {}  # the same, but 1 before spaced consumers
        for unit in reversed(self._units):
            by_hand = self._fixed_wave(unit)
            for limit, spacing in ((latest, 0), (latest_apart, 1), (latest_spaced, _SPACING)):
                bound = min(limit.get(one, inf) for one in unit) if by_hand is None else by_hand
                limit.update(dict.fromkeys(unit, bound))
                for link in self._needs(unit):
                    step = max(spacing * self._has_room(link), _gap(link))
                    limit[link.provider] = min(limit.get(link.provider, inf), bound - step)
        numbers: dict[Vertex, float] = {}
        for unit in self._units:
            number: float | None = self._fixed_wave(unit)
            behind = [(numbers[link.provider], self._has_room(link)) for link in self._needs(unit)]
            first = max((after + is_spaced for after, is_spaced in behind), default=-inf)
            if all(isinstance(vertex, Boundary) for vertex in unit):
                number = first
            elif number is None:
                usual = max([0, *(_next_round(after) if room else after for after, room in behind)])
                least = min(first, latest[unit[0]])
                tight = max(least, min(0, latest_apart[unit[0]]))
                wide = max(least, min(usual, latest_spaced[unit[0]]))
                number = tight if self._crosses_fixed_wave(tight, wide) else wide
            numbers.update(dict.fromkeys(unit, number))
        self.numbers = {one: int(n) for one, n in numbers.items() if not isinstance(one, Boundary)}

    def _has_room(self, link: Link) -> bool:
        return link[:2] in self._spaced and not isinstance(link.consumer, Boundary)

    def _crosses_fixed_wave(self, start: float, end: float) -> bool:
        """Whether a hand-set wave lies in this range. Spacing must not move an object past one."""
        index = bisect_left(self._taken, min(start, end))
        return index < len(self._taken) and self._taken[index] <= max(start, end)

    def _needs(self, unit: list[Vertex]) -> list[Link]:
        return [link for vertex in unit for link in self._links[vertex]]

    def _fixed_wave(self, unit: list[Vertex]) -> int | None:
        return next((self._fixed[one] for one in unit if one in self._fixed), None)


def _next_round(number: float) -> float:
    return 0 if number < 0 else (number // _SPACING + 1) * _SPACING


def _gap(link: Link) -> int:
    is_strict = any(edge.origin != "implicit" for edge in link.edges)
    return int(is_strict and not isinstance(link.consumer, Boundary))
