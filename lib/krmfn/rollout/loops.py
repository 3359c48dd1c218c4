"""A cycle in words: each edge with its reason, and the ways to break it."""

from collections.abc import Sequence

from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.rollout.edges import Edge, Vertex
from krmfn.rollout.levels import Link

_MOST_LINKS = 25


def route(loop: Sequence[Link]) -> str:
    names = [str(link.consumer) for link in loop[:_MOST_LINKS]]
    return " > ".join([*names, *_rest(loop), names[0]])


def reasons(loop: Sequence[Link]) -> list[str]:
    return [*map(reason, loop[:_MOST_LINKS]), *_rest(loop)]


def reason(link: Link) -> str:
    return f"{_name(link.consumer)} needs {_name(link.provider)}: {cause(link)}"


def cause(link: Link) -> str:
    edge = _telling(link)
    inner = "" if edge.consumer == link.consumer else f"in {edge.consumer}, "
    more = f" (and {len(link.edges) - 1} more)" if len(link.edges) > 1 else ""
    return f"{inner}{edge.reason}{more}"


def remedies(loop: Sequence[Link]) -> list[str]:
    edges = [edge for link in loop for edge in link.edges]
    subjects = (edge.subject for edge in edges)
    secrets = list(dict.fromkeys(one for one in subjects if one and one.kind == "Secret"))
    written = [edge.consumer for edge in edges if edge.origin in ("dependsOn", "depends-on")]
    ways = [
        "add a bootstrap.patch to a Requirement, so that its object can start without that need",
        f"seed {listed(secrets) or 'a Secret'} with a Requirement that has bootstrap.seed: true",
        "make a Requirement a manual step with spec.manual",
        "set timing: eventually on a Requirement whose order does not matter",
    ]
    return ways + [f"remove the order written by hand on {listed(written)}"] * bool(written)


def _name(vertex: Vertex) -> str:
    """A hook may have only the start of a name."""
    if isinstance(vertex, Resource) and not vertex.name:
        return str(vertex.id._replace(name=f"{vertex.get('metadata.generateName')}*"))
    return str(vertex)


def _telling(link: Link) -> Edge:
    """A Requirement says more than a reference."""
    return min(link.edges, key=lambda edge: edge.origin != "declared")


def _rest(loop: Sequence[Link]) -> list[str]:
    return [f"({len(loop) - _MOST_LINKS} more)"] if len(loop) > _MOST_LINKS else []
