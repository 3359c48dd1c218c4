"""Text that describes a dependency cycle: the reason for each edge, and the ways to break it."""

from collections.abc import Sequence

from krmfn.core.results import listed
from krmfn.rollout.levels import Link

_MOST_LINKS = 25


def route(loop: Sequence[Link]) -> str:
    names = [str(link.consumer) for link in loop[:_MOST_LINKS]]
    return " > ".join([*names, *_rest(loop), names[0]])


def reasons(loop: Sequence[Link]) -> list[str]:
    return [*map(reason, loop[:_MOST_LINKS]), *_rest(loop)]


def reason(link: Link) -> str:
    return f"{link.consumer} needs {link.provider}: {cause(link)}"


def cause(link: Link) -> str:
    # Prefer an edge from a Requirement, which explains more than a reference does.
    edge = min(link.edges, key=lambda edge: edge.origin != "declared")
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


def _rest(loop: Sequence[Link]) -> list[str]:
    return [f"({len(loop) - _MOST_LINKS} more)"] if len(loop) > _MOST_LINKS else []
