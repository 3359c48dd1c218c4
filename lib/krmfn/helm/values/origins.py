"""Effective values as people are shown them: leaf by leaf, with Secrets masked."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from krmfn.helm.values.layers import Effective, Layer, Values, leaves, lookup
from krmfn.kube.secrets import MASK, masked
from krmfn.yaml import Steps, same


class Leaf(NamedTuple):
    path: Steps
    value: Any  # MASK if it came from a Secret
    layer: Layer
    overridden: list[Layer]


def explained(effective: Effective, *, show_secrets: bool = False) -> list[Leaf]:
    found, shown = [], effective.values if show_secrets else masked(effective.values)
    for path, value in leaves(effective.values):
        origin = effective.origin(path)
        assert origin is not None
        # With targetPath, a Secret can have set one element of another layer's list.
        is_mixed = not same(lookup(origin.layer.values, path), value)
        setters = [origin.layer, *(origin.overridden if is_mixed else ())]
        is_hidden = not show_secrets and any(layer.is_secret for layer in setters)
        found.append(Leaf(path, MASK if is_hidden else lookup(shown, path, MASK), *origin))
    return found


def nested(found: Iterable[Leaf]) -> Values:
    """The leaves as one mapping again."""
    values: Values = {}
    for leaf in found:
        parent = values
        for key in leaf.path[:-1]:
            parent = parent.setdefault(str(key), {})
        parent[str(leaf.path[-1])] = leaf.value
    return values
