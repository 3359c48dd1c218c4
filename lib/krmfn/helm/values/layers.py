"""One layer of values, and what a stack of them adds up to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from krmfn.core.positions import Location
from krmfn.core.resource import Resource
from krmfn.yaml import Steps, same

Values = dict[str, Any]
Gap = Literal["absent", "encrypted", "redacted", "templated", "unreadable"]

_MISSING = object()
_GAP_WORDS = {
    "absent": "not in view",
    "encrypted": "encrypted",
    "redacted": "exported without values",
    "templated": "unreadable until variables are substituted",
    "unreadable": "unreadable",
}


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    """One source of values. If `gap` is set, it says why the values are not known."""

    kind: str  # ConfigMap, Secret, or HelmRelease for its inline values
    namespace: str
    name: str
    role: str  # the field or rule that brings it in, such as spec.userConfig
    key: str | None = None  # None if the object has no key, or is absent
    item: Resource | None = None
    values: Values | None = None
    gap: Gap | None = None
    optional: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}".replace(" /", " ", 1)

    @property
    def field(self) -> str | None:
        """The field of the App or HelmRelease that refers to it, if one does."""
        return self.role if self.role.startswith("spec.") else None

    @property
    def is_secret(self) -> bool:
        return self.kind == "Secret"

    @property
    def is_key_assumed(self) -> bool:
        return self.item is None and self.key is None

    def location(self, path: Steps) -> Location | None:
        """Where the layer's object has a value."""
        if self.item is None:
            return None
        if self.key is None:
            return Location(self.item, ("spec", "values", *path))
        field = ("stringData" if self.item.has(("stringData", self.key)) else "data", self.key)
        return Location(self.item, field, None if self.gap else path)


class Origin(NamedTuple):
    layer: Layer
    overridden: list[Layer]


@dataclass(frozen=True, slots=True)
class Effective:
    """The values that Helm is given, and the layers behind them in rising precedence."""

    values: Values
    layers: Sequence[Layer]

    @property
    def gaps(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.gap]

    def origin(self, path: Steps) -> Origin | None:
        """The layer that set a value, and the others that had one there. Lists are set whole."""
        path = _up_to_list(self.values, path)
        value = lookup(self.values, path, _MISSING)
        holders = [
            layer for layer in self.layers if lookup(layer.values, path, _MISSING) is not _MISSING
        ]
        if value is _MISSING or not holders:
            return None
        exact = [layer for layer in holders if same(lookup(layer.values, path), value)]
        winner = (exact or holders)[-1]
        losers = [layer for layer in self.layers if layer is not winner and _touches(layer, path)]
        return Origin(winner, losers)


def describe_gaps(layers: Iterable[Layer]) -> str:
    """Such as "ConfigMap a/b, Secret a/c (not in view); Secret a/d (encrypted)"."""
    names: dict[str, dict[str, None]] = {}
    for layer in layers:
        if layer.gap:
            names.setdefault(_GAP_WORDS[layer.gap], {})[str(layer)] = None
    return "; ".join(f"{', '.join(group)} ({why})" for why, group in names.items())


def merge(base: Values, over: Values) -> Values:
    """Flux's merge: maps are merged, and anything else replaces, null included."""
    merged = dict(base)
    for key, value in over.items():
        below = merged.get(key)
        if isinstance(value, dict) and isinstance(below, dict):
            value = merge(below, value)
        merged[key] = value
    return merged


def fold(layers: Iterable[Layer]) -> Values:
    merged: Values = {}
    for layer in layers:
        if layer.values:
            merged = merge(merged, layer.values)
    return merged


def leaves(values: Values, at: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Every value that is not a map with entries. A list is one leaf."""
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*at, key))
        else:
            yield (*at, key), value


def lookup(values: Any, path: Steps, default: Any = None) -> Any:
    for key in path:
        if not isinstance(values, dict) or key not in values:
            return default
        values = values[key]
    return values


def differences(left: Values, right: Values, at: Steps = ()) -> Iterator[Steps]:
    """The shortest paths at which two sets of values disagree."""
    for key in left | right:
        ours, theirs = left.get(key, _MISSING), right.get(key, _MISSING)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            if ours is not theirs:
                yield from differences(ours, theirs, (*at, key))
        elif not same(ours, theirs):
            yield (*at, key)


def _up_to_list(values: Any, path: Steps) -> Steps:
    for depth, key in enumerate(path):
        if isinstance(values, list):
            return path[:depth]
        values = lookup(values, (key,))
    return path


def _touches(layer: Layer, path: Steps) -> bool:
    """Whether the layer has a value at the path, or something other than a map above it."""
    values: Any = layer.values or {}
    for key in path:
        if not isinstance(values, dict):
            return True
        if key not in values:
            return False
        values = values[key]
    return True
