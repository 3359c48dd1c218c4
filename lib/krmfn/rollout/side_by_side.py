"""Joins the outlines of several clusters, with one parent node for each cluster's objects."""

from collections.abc import Mapping
from dataclasses import replace

from krmfn.rollout.outline import Node, Outline


def side_by_side(outlines: Mapping[str, Outline]) -> Outline:
    """Each name is prefixed with its cluster's name, because clusters may use the same names."""
    first = next(iter(outlines.values()))
    whole = Outline(first.engine, first.phase, [], [], [], [], [], [])
    for cluster, part in outlines.items():
        _add(whole, cluster, part)
    return whole


def _add(whole: Outline, cluster: str, part: Outline) -> None:
    def named(name: str) -> str:
        return f"{cluster}: {name}"

    def each(names: list[str]) -> list[str]:
        return list(map(named, names))

    whole.nodes.append(top := Node(f"Cluster {cluster}", 1, None))
    for node in part.nodes:
        after = [replace(need, id=named(need.id)) for need in node.after]
        parent = named(node.parent) if node.parent else top.id
        whole.nodes.append(Node(named(node.id), node.wave, parent, after))
    whole.patched += each(part.patched)
    whole.seeds += (replace(seed, owner=named(seed.owner)) for seed in part.seeds)
    whole.steps += (replace(s, owner=named(s.owner), holds=each(s.holds)) for s in part.steps)
    whole.unmet += (replace(unmet, by=each(unmet.by)) for unmet in part.unmet)
    whole.cycles += (replace(cycle, loop=each(cycle.loop)) for cycle in part.cycles)
