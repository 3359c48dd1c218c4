"""Pins: whole numbers that a HelmRelease sets once more through `targetPath`.

Flux hands Helm every other number as a float. A pin stands right after the layer that has the
number, so that the layers above still beat it. It does hide later edits of the layers below.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.helm.values.layers import Effective, Layer, fold, leaves, lookup
from krmfn.yaml import Steps, format_path, same

# On the ConfigMap that holds the pins of a release.
MARK = annotations.PREFIX + "integer-pins"

_KEY = re.compile(r"[a-zA-Z0-9_./-]+")
_MAX_TARGET_PATH = 250


class Pin(NamedTuple):
    path: Steps
    text: str  # the number, or the placeholder that stands for it
    after: int  # the entry of valuesFrom that has the number

    @property
    def key(self) -> str:
        return ".".join(map(str, self.path)).replace("/", "_").lstrip(".")


def target_path(path: Steps) -> str | None:
    """None if the HelmRelease's schema allows no path to there."""
    text = ".".join(str(key).replace(".", "\\.") for key in path)
    is_allowed = all(_KEY.fullmatch(str(key)) for key in path) and len(text) <= _MAX_TARGET_PATH
    return text if is_allowed else None


def check_pins(release: Resource, effective: Effective, results: Results) -> None:
    """Report each pin whose value differs from that of the layers below it."""
    for pin, path, below in _pins_in(effective):
        if not same(lookup(fold(below), path), lookup(pin.values, path)):
            setter = next((x for x in reversed(below) if lookup(x.values, path) is not None), None)
            above = below[below.index(setter) + 1 :] if setter else below
            if any(layer.gap for layer in above):
                continue  # an unreadable layer may set the pinned value
            other = f"{setter} has another value" if setter else "no layer below sets it any more"
            results.error(
                f"{pin} pins {format_path(path)} as an integer, but {other}, and the pin wins; "
                f"change the key {pin.key} there to agree, or remove this entry",
                release,
                field=pin.role,
                code="integer-pin-stale",
            )


def _pins_in(effective: Effective) -> Iterator[tuple[Layer, Steps, list[Layer]]]:
    below: list[Layer] = []
    listed = (layer for layer in effective.layers if layer.role != "spec.values")
    for layer in sorted(listed, key=position):
        if layer.item and MARK in layer.item.annotations:
            yield from ((layer, path, list(below)) for path, _ in leaves(layer.values or {}))
        else:
            below.append(layer)


def position(layer: Layer) -> int:
    """The index of a HelmRelease's layer in valuesFrom."""
    return int(layer.role.removeprefix("spec.valuesFrom[").removesuffix("]"))
