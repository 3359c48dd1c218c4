"""Pinning integers, which Flux would pass as floats: a ConfigMap, and a valuesFrom entry each."""

from collections.abc import Sequence

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.flux import integer_pins
from krmfn.flux.integer_pins import Pin
from krmfn.helm.template import whole_numbers
from krmfn.helm.values.layers import Effective, Layer, lookup
from krmfn.helm.values.objects import WATCH_ENABLED, WATCH_LABEL, read_values
from krmfn.workflows.migrate.plan import Change, Move
from krmfn.yaml import Steps, dump

_EXPLANATION = """\
# Flux hands Helm numbers as floats, and this chart needs these as integers. So the HelmRelease
# sets them once more, through targetPath. Each hides the same value in the layer before it:
# when you edit it there, edit it here too. validate-app fails while the two disagree.
"""


def config_map_id(move: Move) -> ResourceId:
    return ResourceId("", "ConfigMap", move.app.namespace, f"{move.app.name}-integers")


def pin_for(move: Move, path: Steps, flux: Effective) -> Pin | None:
    """None for a number from a Secret, which is never moved, or one that no path can reach."""
    origin = flux.origin(path)
    if origin is None or origin.layer.kind != "ConfigMap" or not integer_pins.target_path(path):
        return None
    if path not in whole_numbers(flux.values):  # as in another root that shares the file
        return None
    number, written = str(int(lookup(flux.values, path))), _as_written(move, origin.layer, path)
    if isinstance(written, str) and has_placeholder(written):
        # The comma, which Helm ignores, keeps it text once Flux has substituted it.
        return Pin(path, f"{written},", integer_pins.position(origin.layer))
    return Pin(path, number, integer_pins.position(origin.layer))


def set_pins(move: Move, pins: Sequence[Pin]) -> None:
    """Add the pins to the HelmRelease, replacing any that were set earlier in this run."""
    release, source = move.replacement[:2]
    identity = config_map_id(move)
    name = identity.name
    data: dict[str, str] = {}
    entries = [[entry] for entry in release.get("spec.valuesFrom") if entry["name"] != name]
    for pin in pins:
        key = pin.key
        while key in data or not key:
            key += "_"
        data[key] = pin.text
        target = integer_pins.target_path(pin.path)
        entries[pin.after].append(
            {"kind": "ConfigMap", "name": name, "valuesKey": key, "targetPath": target}
        )
    release.set("spec.valuesFrom", [entry for group in entries for entry in group])

    metadata = source.get("metadata") | {"name": name}
    metadata["labels"] = metadata.get("labels", {}) | {WATCH_LABEL: WATCH_ENABLED}
    metadata["annotations"] = metadata.get("annotations", {}) | {integer_pins.MARK: "true"}
    value = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    config_map = Resource(_EXPLANATION + dump(value))
    move.replacement = [*(item for item in move.replacement if item.id != identity), config_map]
    move.changes = [change for change in move.changes if change.item.id != identity]
    move.changes.append(Change(None, config_map))


def _as_written(move: Move, layer: Layer, path: Steps) -> object:
    """The value before substitution, or None unless the App's root has the layer or its copy."""
    for item in (*move.replacement, *move.build.items):
        is_layer = item.kind == layer.kind and move.real(item.name) == layer.name
        if is_layer and layer.key and move.real(item.namespace) == layer.namespace:
            try:
                return lookup(read_values(item, layer.key, {})[0], path)
            except (KrmError, KeyError):  # a key or the syntax depends on a variable
                return None
    return None
