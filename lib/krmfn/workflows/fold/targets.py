"""Which objects a patch or a replacement selects, by the names and namespaces that they had."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from krmfn.core.resource import Resource
from krmfn.repo import selectors
from krmfn.repo.kustomizations import exactly

Names = Sequence[tuple[str, str]]  # each namespace and name that an object has had, the first first

_ANYTHING = Resource("{}")


def selects(target: Mapping[str, Any], item: Resource, names: Names) -> bool:
    """A patch's target has patterns, and knows an object by its first name and its present one."""
    ends = (names[0], names[-1])
    return selectors.selects(target, item, [name for _, name in ends]) and any(
        matches(target.get("namespace"), namespace or "default") for namespace, _ in ends
    )


def is_named(selector: Mapping[str, Any], item: Resource, names: Names) -> bool:
    """A replacement, and a patch without a target, take any name that an object has had."""
    rest = {key: value for key, value in selector.items() if key != "name"}
    return selectors.selects(rest, item, [""]) and any(
        selector.get("name") in (None, name)
        and selector.get("namespace") in (None, namespace or "default")
        for namespace, name in names
    )


def matches(pattern: Any, text: str) -> bool:
    return selectors.selects({"name": pattern}, _ANYTHING, [text])


def any_of(names: Iterable[str]) -> str:
    return "|".join(map(exactly, dict.fromkeys(names)))
