"""Ordering any directed graph. A graph maps each node to the nodes that must come before it.

A node that is only named as a predecessor counts too. Every result follows the graph's own order.
Nothing here recurses, so chains may be as long as memory allows.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import TypeVar

N = TypeVar("N", bound=Hashable)
Graph = Mapping[N, Collection[N]]

# Each start node costs one breadth-first search of its strongly connected component.
_MOST_LOOP_STARTS = 200


def waves(graph: Graph[N]) -> list[list[N]]:
    """The nodes in groups, each as early as its predecessors allow. A loop shares one wave."""
    depth: dict[N, int] = {}
    for component in strong_components(graph):
        earlier = (depth.get(before, -1) for node in component for before in graph.get(node, ()))
        depth.update(dict.fromkeys(component, max(earlier, default=-1) + 1))
    groups: list[list[N]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for node in dict.fromkeys((*graph, *depth)):
        groups[depth[node]].append(node)
    return groups


def strong_components(graph: Graph[N]) -> list[list[N]]:
    """The strongly connected components, predecessors first (Tarjan's algorithm)."""
    found: list[list[N]] = []
    number: dict[N, int] = {}
    lowest: dict[N, int] = {}  # only for nodes whose component is still open
    open_nodes: list[N] = []
    for root in graph:
        if root in number:
            continue
        number[root] = lowest[root] = len(number)
        path = [(root, iter(graph[root]), len(open_nodes))]
        open_nodes.append(root)
        while path:
            node, predecessors, position = path[-1]
            for before in predecessors:
                if before not in number:
                    number[before] = lowest[before] = len(number)
                    path.append((before, iter(graph.get(before, ())), len(open_nodes)))
                    open_nodes.append(before)
                    break
                if before in lowest:
                    lowest[node] = min(lowest[node], number[before])
            else:
                path.pop()
                if lowest[node] == number[node]:
                    found.append(open_nodes[position:])
                    del open_nodes[position:]
                    for member in found[-1]:
                        del lowest[member]
                else:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
    return found


def cycles(graph: Graph[N]) -> list[list[N]]:
    """The shortest loop of each component: each node needs the next, and the last needs the first.

    In a component of hundreds of nodes, it is the shortest through any of the first 200.
    """
    loops = []
    for component in strong_components(graph):
        if len(component) > 1 or component[0] in graph.get(component[0], ()):
            members = set(component)
            through = (
                _loop_through(node, graph, members) for node in component[:_MOST_LOOP_STARTS]
            )
            loops.append(min(through, key=len))
    return loops


def reduced(graph: Graph[N]) -> dict[N, list[N]]:
    """The graph without the edges that other edges imply. It must have no cycle."""
    bit: dict[N, int] = {}
    ancestors: dict[N, int] = {}  # as bits, which keeps 10,000 nodes within megabytes
    direct: dict[N, list[N]] = {}
    for (node,) in strong_components(graph):
        predecessors = dict.fromkeys(graph.get(node, ()))
        reach = 0
        for before in predecessors:
            reach |= ancestors[before]
        direct[node] = [before for before in predecessors if not reach & bit.get(before, 0)]
        for before in direct[node]:
            reach |= bit.setdefault(before, 1 << len(bit))
        ancestors[node] = reach
    return {node: direct[node] for node in graph}


def dependants(graph: Graph[N], nodes: Iterable[N]) -> set[N]:
    """These nodes, and all that come after any of them."""
    successors: dict[N, list[N]] = {}
    for node, predecessors in graph.items():
        for before in predecessors:
            successors.setdefault(before, []).append(node)
    pending = list(nodes)
    found = set(pending)
    while pending:
        for node in successors.get(pending.pop(), ()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found


def contracted(graph: Graph[N], keep: Callable[[N], bool]) -> dict[N, list[N]]:
    """The graph between the nodes to keep, with a path through any others as one edge."""
    nearest: dict[N, dict[N, None]] = {}  # for each dropped node, its nearest kept predecessors

    def behind(nodes: Iterable[N]) -> dict[N, None]:
        found: dict[N, None] = {}
        for node in nodes:
            for before in graph.get(node, ()):
                found |= {before: None} if keep(before) else nearest.get(before, {})
        return found

    others = {node: before for node, before in graph.items() if not keep(node)}
    for component in strong_components(others):
        if component[0] in others:
            nearest.update(dict.fromkeys(component, behind(component)))
    return {
        node: [before for before in behind([node]) if before != node]
        for node in graph
        if keep(node)
    }


def _loop_through(start: N, graph: Graph[N], members: Collection[N]) -> list[N]:
    reached_from: dict[N, N] = {}
    pending = deque([start])
    while start not in reached_from:
        node = pending.popleft()
        for before in graph[node]:
            if before in members and before not in reached_from:
                reached_from[before] = node
                pending.append(before)
    loop = [reached_from[start]]
    while loop[-1] != start:
        loop.append(reached_from[loop[-1]])
    return loop[::-1]
