"""Which layer, file and line set a value, and which unseen layers could still change it."""

from dataclasses import replace
from typing import NamedTuple

from krmfn import Document, KrmError
from krmfn.core.positions import Location
from krmfn.giantswarm.values import ADMISSION_ROLE, CATALOG_ROLE
from krmfn.helm.coalesce import GLOBAL
from krmfn.helm.values.layers import Effective, Layer, lookup
from krmfn.helm.values.objects import text_of
from krmfn.kube.schema.demands import Fault
from krmfn.yaml import Steps, format_path
from krmfn_functions.validate_app.view import View


class Setter(NamedTuple):
    layer: Layer
    path: Steps  # in the layer

    @property
    def field(self) -> str | None:
        """The release's field that brings the value in."""
        if self.layer.key is None:
            return format_path(("spec", "values", *self.path))
        return None if self.layer.role in (CATALOG_ROLE, ADMISSION_ROLE) else self.layer.role

    def described(self, view: View) -> tuple[str, Location]:
        """Return a description such as "ConfigMap a/b (b.yaml:12)", and the location."""
        assert self.layer.item
        item = view.original(self.layer.item)
        name = "spec.values" if self.layer.key is None else str(self.layer)
        location = replace(self.layer, item=item).location(self.path)
        assert location
        if (position := location.position).line:
            return f"{name} ({position})", location
        # The host reformatted the object, so only line numbers inside its values text are valid.
        place = ", ".join(filter(None, (view.packages.path_of(item), self._line_in_text())))
        return f"{name} ({place})" if place else name, location

    def _line_in_text(self) -> str | None:
        item, key = self.layer.item, self.layer.key
        if item is None or key is None:
            return None
        try:
            line = Document(text_of(item, key), duplicate_keys=True).line(self.path)
        except KrmError:
            return None
        return f"line {line} of its key {key}"


def setter_of(path: Steps, effective: Effective) -> Setter | None:
    """None if the value is a default. A subchart's globals may be set by any chart above it."""
    candidates = [path]
    if GLOBAL in path:
        start = path.index(GLOBAL)
        candidates = [(*path[:depth], *path[start:]) for depth in range(start + 1)]
    for candidate in filter(None, candidates):
        if origin := effective.origin(candidate):
            return Setter(origin.layer, candidate)
    return None


def possible_cures(fault: Fault, setter: Setter | None, layers: list[Layer]) -> list[Layer]:
    """Return the unreadable layers that might fix the fault.

    Only a later layer can replace a value, but any layer can add a missing key to a mapping.
    """
    is_in_list = any(isinstance(step, int) for step in fault.path)
    if setter and fault.kind == "unknown-key" and not is_in_list:
        return []  # a null would leave the key in place
    is_addable = fault.kind == "incomplete" and not is_in_list
    if setter and not (is_addable and lookup(setter.layer.values, setter.path) is not None):
        layers = layers[layers.index(setter.layer) :]
    return [layer for layer in layers if layer.gap]
