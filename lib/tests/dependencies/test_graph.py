import random
from itertools import pairwise

import pytest

from krmfn.kube.graph import cycles, dependants, reduced, strong_components, waves


def random_graph(seed, *, acyclic):
    chance = random.Random(seed)
    nodes = chance.sample(range(12), 12)
    density = 0.3 if acyclic else 0.12
    return {
        node: [
            other for other in nodes if (other < node or not acyclic) and chance.random() < density
        ]
        for node in nodes
    }


def distances(graph, start):
    """The number of edges to each node that `start` needs, itself included only by a loop."""
    found, frontier = {}, {start}
    for steps in range(1, len(graph) + 1):
        frontier = {before for node in frontier for before in graph[node]} - found.keys()
        found |= dict.fromkeys(frontier, steps)
    return found


def test_waves_are_as_early_as_possible_and_keep_the_graphs_order():
    graph = {"app": ["db", "dns"], "cache": [], "db": ["disk"], "dns": []}
    assert waves(graph) == [["cache", "dns", "disk"], ["db"], ["app"]]
    assert waves({}) == []


def test_a_loop_shares_a_wave():
    assert waves({"c": ["a"], "a": ["b"], "b": ["a", "z"]}) == [["z"], ["a", "b"], ["c"]]


def test_a_long_chain_needs_no_recursion():
    chain = {n: [n + 1] for n in range(5000)}
    assert len(waves(chain)) == 5001
    assert reduced(chain) == chain


@pytest.mark.parametrize("seed", range(40))
def test_each_knot_gives_its_shortest_loop(seed):
    graph = random_graph(seed, acyclic=False)
    reach = {node: distances(graph, node) for node in graph}
    tangled = [
        component for component in strong_components(graph) if component[0] in reach[component[0]]
    ]
    for component, loop in zip(tangled, cycles(graph), strict=True):
        assert set(component) == {
            node for node in reach[component[0]] if component[0] in reach[node]
        }
        assert all(second in graph[first] for first, second in pairwise([*loop, loop[0]]))
        assert len(loop) == min(reach[node][node] for node in component)
    assert dependants(graph, [0]) == {0} | {node for node in graph if 0 in reach[node]}


@pytest.mark.parametrize("seed", range(40))
def test_reduction_keeps_the_order_with_no_edge_to_spare(seed):
    graph = random_graph(seed, acyclic=True)
    fewer = reduced(graph)
    for node in graph:
        assert distances(fewer, node).keys() == distances(graph, node).keys()
        assert not any(a in distances(fewer, b) for a in fewer[node] for b in fewer[node])
