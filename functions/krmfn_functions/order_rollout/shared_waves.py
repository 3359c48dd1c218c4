"""Keeps objects in one sync wave if they may need each other in ways that krmfn cannot see.

Without waves, Argo CD applies everything at once and the objects become healthy in any order. A
later wave waits until the earlier ones are healthy, so a hidden need could block the sync forever.
So an object waits for another's health only if the user asked for that, or if it could not have
worked before the other anyway.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from krmfn.kube.graph import dependants, strong_components
from krmfn.releases.installers import is_installer
from krmfn.rollout.edges import Boundary, Vertex
from krmfn.rollout.levels import Link
from krmfn_functions.order_rollout.health import is_passive


def wave_constraints(
    vertices: Sequence[Vertex], links: Sequence[Link], is_wait: Callable[[Link], bool]
) -> list[Link]:
    """Return extra links that only keep each consumer from an earlier wave than its provider."""
    needs: dict[Vertex, list[Link]] = {vertex: [] for vertex in vertices}
    for link in links:
        needs[link.consumer].append(link)
    graph = {vertex: [link.provider for link in own] for vertex, own in needs.items()}
    objects = [vertex for vertex in vertices if not isinstance(vertex, Boundary)]
    active = dependants(graph, [vertex for vertex in objects if not is_passive(vertex)])
    units = [unit for unit in strong_components(graph) if unit[0] in active]

    def stages(floor: dict[Vertex, int]) -> dict[Vertex, int]:
        found: dict[Vertex, int] = {}
        for unit in units:
            behind = (
                found[link.provider] + (is_wait(link) and not isinstance(vertex, Boundary))
                for vertex in unit
                for link in needs[vertex]
                if link.provider in found
            )
            found |= dict.fromkeys(unit, max([*behind, *(floor.get(one, 0) for one in unit)]))
        return found

    # An object that nothing waits for goes last, where it delays nothing. A release does not,
    # because other objects may need what it installs.
    users = {vertex: list[Vertex]() for vertex in vertices}
    for link in links:
        users[link.provider].append(link.consumer)
    awaited = dependants(users, [link.provider for link in links if is_wait(link)])
    last = max(stages({}).values(), default=0)
    stage = stages({one: last for one in objects if one not in awaited and not is_installer(one)})

    by_stage: dict[int, list[list[Vertex]]] = {}
    for unit in units:
        members: list[Vertex] = [one for one in unit if not isinstance(one, Boundary)]
        if members:
            by_stage.setdefault(stage[unit[0]], []).append(members)
    layers = [layer for _, own in sorted(by_stage.items()) for layer in _layers(own, graph)]
    if not layers:
        return []
    pairs: list[tuple[Vertex, Vertex]] = [
        (layers[0][0], vertex) for vertex in objects if vertex not in active
    ]
    pairs += [(later[0], earlier[0]) for earlier, later in pairwise(layers)]
    pairs += [pair for layer in layers if layer[1:] for pair in pairwise([*layer, layer[0]])]
    return [Link(consumer, provider, []) for consumer, provider in pairs]


def _layers(units: list[list[Vertex]], graph: dict[Vertex, list[Vertex]]) -> list[list[Vertex]]:
    """Split the sorted units at each point where every later unit needs every earlier one."""
    reach: dict[Vertex, int] = {}  # a bit set of the vertex's unit and all units that it needs
    leading = []  # for each unit, how many of the first units it needs
    for index, unit in enumerate(units):
        bits = 0
        for vertex in unit:
            for before in graph[vertex]:
                bits |= reach.get(before, 0)
        leading.append((~bits & (bits + 1)).bit_length() - 1)
        reach |= dict.fromkeys(unit, bits | 1 << index)
    layers: list[list[Vertex]] = [[]]
    needed = len(units)
    for index in reversed(range(len(units))):
        layers[-1] += units[index]
        if (needed := min(needed, leading[index])) == index > 0:
            layers.append([])
    return layers[::-1]
