"""The `valuesFrom` that an App would have with more or fewer layers than its release's."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.giantswarm.app import CLUSTER_VALUES_SUFFIX, AppSpec
from krmfn.giantswarm.values import USUAL_KEY, ValuesSource, values_sources
from krmfn.repo.kustomize.tracer import Trace

_REQUIRED = {"catalog": "", "name": "", "namespace": "", "kubeConfig": {"inCluster": True}}


class _Row(NamedTuple):
    entry: dict[str, Any]
    layer: ValuesSource | None  # None for what the Catalog, admission or a person added


class ValuesList:
    def __init__(
        self, app: Resource, release: Resource, neighbours: Sequence[Trace], omit: Collection[str]
    ) -> None:
        """`app` is as it was built. `omit` names the objects that only one overlay has."""
        self._layers = layers_of(app)
        self._rows: list[_Row] = []
        unmatched = list(self._layers)
        for entry in release.get("spec.valuesFrom", []):
            if entry.get("name") not in omit:
                self._rows.append(row := _row(entry, unmatched, neighbours))
                if row.layer:
                    unmatched.remove(row.layer)
        self.unread = unmatched

    @property
    def entries(self) -> list[dict[str, Any]]:
        """With the names that the App uses, which kustomize may go on to change."""
        return [row.entry for row in self._rows]

    def for_app(self, app: Resource, built_cluster: str, cluster: str) -> list[dict[str, Any]]:
        wanted = layers_of(app)
        spare = list(self._rows)
        rows = list(self._rows)
        own: dict[ValuesSource, _Row] = {}
        for is_alike in (_has_same_name, _has_same_role):
            for layer in (layer for layer in wanted if layer not in own):
                if row := next((r for r in spare if r.layer and is_alike(r.layer, layer)), None):
                    spare.remove(row)
                    own[layer] = _Row(_renamed(row, layer), layer)
                    rows[rows.index(row)] = own[layer]
        rows = [row for row in rows if not (row.layer and row in spare)]
        for number, layer in enumerate(wanted):
            was_dropped = any(_has_same_name(layer, built) for built in self._layers)
            if layer not in own and not was_dropped:
                entry = {"kind": layer.kind, "name": layer.name, "valuesKey": USUAL_KEY}
                rows.insert(_position(layer, wanted[:number], rows), _Row(entry, layer))
        return [
            entry | {"name": cluster + CLUSTER_VALUES_SUFFIX}
            if not layer and entry.get("name") == built_cluster + CLUSTER_VALUES_SUFFIX
            else entry
            for entry, layer in rows
        ]


def layers_of(app: Resource) -> list[ValuesSource]:
    """The App's values layers, or an empty list if they are too incomplete to read."""
    fields = {key: app.get(("spec", key)) for key in ("config", "userConfig", "extraConfigs")}
    spec = _REQUIRED | {key: value for key, value in fields.items() if value}
    stand_in = Resource.from_value({"spec": spec})
    try:
        return values_sources(stand_in, stand_in.read(AppSpec), None)
    except KrmError:
        return []


def _row(entry: dict[str, Any], layers: list[ValuesSource], neighbours: Sequence[Trace]) -> _Row:
    kind, name = entry.get("kind"), entry.get("name")
    layers = [layer for layer in layers if layer.kind == kind]
    if same := next((layer for layer in layers if layer.name == name), None):
        return _Row(entry, same)
    for trace in (trace for trace in neighbours if (trace.kind, trace.name) == (kind, name)):
        origin = trace.written.annotations.get(annotations.ORIGIN)
        for layer in layers:
            if origin == f"{kind}/{layer.namespace}/{layer.name}":
                return _Row(entry, layer)
            if any(layer.name == earlier for _, earlier in trace.names):
                return _Row(entry | {"name": layer.name}, layer)
    return _Row(entry, None)


def _has_same_name(left: ValuesSource, right: ValuesSource) -> bool:
    return (left.kind, left.name) == (right.kind, right.name)


def _has_same_role(left: ValuesSource, right: ValuesSource) -> bool:
    return (left.kind, left.role) == (right.kind, right.role)


def _renamed(row: _Row, layer: ValuesSource) -> dict[str, Any]:
    """The entry with the layer's name. If the layer is unchanged, a copy keeps its own name."""
    is_same = row.layer and _has_same_name(row.layer, layer)
    return row.entry if is_same else row.entry | {"name": layer.name}


def _position(layer: ValuesSource, earlier: list[ValuesSource], rows: list[_Row]) -> int:
    """Extra configs usually rank below the cluster's values, and user config above."""
    is_extra = "extraConfigs" in layer.role

    def is_below(row: _Row) -> bool:
        if row.layer or row.entry.get("kind") != layer.kind:
            return row.layer in earlier if row.layer else layer.kind == "Secret"
        return not (is_extra and str(row.entry.get("name")).endswith(CLUSTER_VALUES_SUFFIX))

    return max((number + 1 for number, row in enumerate(rows) if is_below(row)), default=0)
