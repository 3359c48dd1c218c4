"""The layers of values of each HelmRelease, App and Argo CD Application in view."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from krmfn import KrmError, Resource, ResourceList, Results
from krmfn.flux import helmrelease
from krmfn.flux.target_path import assigned, assignments
from krmfn.flux.values import release_values
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import chart_schema
from krmfn.giantswarm.catalog import catalog_of
from krmfn.giantswarm.chart_defaults import ChartDefaults
from krmfn.giantswarm.chart_schema import ChartSchemas, ChartValues
from krmfn.giantswarm.options import PlatformOptions
from krmfn.giantswarm.values import locate, read_layer, values_sources
from krmfn.helm.values.layers import Layer, describe_gaps, merge
from krmfn.releases.installers import APP, APPLICATION, APPLICATION_SET, HELM_RELEASE
from krmfn.releases.uses import ChartUses
from krmfn.yaml import Steps, format_path, load_values
from krmfn_functions.set_image.changes import Changes
from krmfn_functions.set_image.places import Holder, Node

# Fills in the required fields that a patch of an App may lack. None affects its values objects.
_APP_FILLER = {"name": "", "namespace": "", "version": "", "kubeConfig": {"inCluster": True}}


class Release(NamedTuple):
    item: Resource
    layers: list[Node]  # in rising precedence; the first may be the chart's defaults
    chart: ChartDefaults | None = None
    chart_name: str = ""

    @property
    def knows_defaults(self) -> bool:
        return self.chart is not None


class Releases:
    def __init__(self, resources: ResourceList, changes: Changes, *, must_see_all: bool) -> None:
        self._resources = resources
        self._changes = changes
        self._must_see_all = must_see_all
        self._options = PlatformOptions.model_construct()
        self._uses = ChartUses(resources)
        self._charts: dict[Resource, tuple[dict[str, Any], ChartDefaults]] = {}
        self._has_schemas = bool(resources.in_view(chart_schema.KIND, group=chart_schema.GROUP))

    def __iter__(self) -> Iterator[Release]:
        for (group, kind), read in ((HELM_RELEASE, self._of_release), (APP, self._of_app)):
            for item in self._resources.in_view(kind, group=group):
                try:
                    if not item.is_skipped:
                        yield self._with_defaults(item, list(read(item)))
                except KrmError as error:
                    place = (error.item, error.field) if error.item is not item else ()
                    where = " ".join(map(str, filter(None, place)))
                    self._warn(item, f"{where}: {error.message}" if where else error.message)
        for (group, kind), spec in ((APPLICATION, "spec"), (APPLICATION_SET, "spec.template.spec")):
            for item in self._resources.select(kind=kind, group=group):
                for path in () if item.is_skipped else ("source.helm", "sources[*].helm"):
                    for steps, helm in list(item.find(f"{spec}.{path}")):
                        if isinstance(helm, dict):
                            yield from self._in_source(item, steps, helm)

    def _in_source(self, item: Resource, at: Steps, helm: dict[str, Any]) -> Iterator[Release]:
        layers, holder = [], self._changes.holder
        if isinstance(text := helm.get("values"), str):
            try:
                layers.append(Node(holder(item, (*at, "values")), (), load_values(text)))
            except KrmError:
                self._warn(item, "helm.values is not a YAML mapping")
        if isinstance(values := helm.get("valuesObject"), dict):
            yield Release(item, layers)  # Argo CD ignores `values` if valuesObject is set
            layers = [Node(holder(item), (*at, "valuesObject"), values)]
        for steps, parameter in item.find(f"{format_path(at)}.parameters[*]"):
            if isinstance(parameter, dict) and isinstance(text := parameter.get("value"), str):
                name = str(parameter.get("name"))
                for path, _ in assignments(name, text, literal=True) or ():
                    own = holder(item, (*steps, "value"), name)
                    layers.append(Node(own, (), assigned({}, path, text)))
        yield Release(item, layers)
        if helm.get("valueFiles") and self._must_see_all:
            self._warn(item, "helm.valueFiles are not read")

    @cached_property
    def _schemas(self) -> ChartSchemas:
        return ChartSchemas(self._resources)

    def _with_defaults(self, release: Resource, layers: list[Node]) -> Release:
        use = self._uses.of(release) if self._has_schemas else None
        if schema := use and self._schemas.find(use):
            try:
                if schema.item not in self._charts:
                    self._charts[schema.item] = (
                        _with_subcharts(schema.spec),
                        ChartDefaults(schema.spec),
                    )
            except KrmError:
                self._warn(release, f"the defaults in {schema.item} are not a YAML mapping")
            else:
                values, chart = self._charts[schema.item]
                defaults = Node(Holder(release, is_editable=False, is_default=True), (), values)
                return Release(release, [defaults, *layers], chart, schema.spec.chart)
        return Release(release, layers)

    def _of_release(self, release: Resource) -> Iterator[Node]:
        references = helmrelease.values_references(release)
        if not (references or release.mentions("values")):
            return
        layers = release_values(release, self._resources.find, Results()).layers
        self._report_gaps(release, list(layers))
        targets = {
            f"spec.valuesFrom[{index}]": reference.target_path or None
            for index, reference in enumerate(references)
        }
        for layer in layers:
            if layer.item is release:
                values = release.value["spec"]["values"]
                yield Node(self._changes.holder(release), ("spec", "values"), values)
            elif layer.item and layer.values:
                target = targets.get(layer.role)
                holder = self._changes.holder(layer.item, _field(layer), target)
                yield Node(holder, (), layer.values)

    def _of_app(self, app: Resource) -> Iterator[Node]:
        written = app.get("spec")
        if not isinstance(written, dict):
            return
        filled = Resource.from_value({"spec": {"catalog": ""} | written | _APP_FILLER})
        spec, unreported = filled.read(apps.AppSpec), Results()
        catalog = catalog_of(app, spec, self._resources, unreported)
        layers = []
        for source in values_sources(app, spec, catalog):
            located = locate(source, app, self._resources, self._options, unreported)
            layers.append(read_layer(located, app, self._options, unreported))
        self._report_gaps(app, layers)
        for layer in layers:
            if layer.item and layer.values:
                yield Node(self._changes.holder(layer.item, _field(layer)), (), layer.values)

    def _report_gaps(self, release: Resource, layers: list[Layer]) -> None:
        """Warn of unreadable layers. Absent or encrypted ones matter only with requirePinned."""
        gaps = [
            layer
            for layer in layers
            if layer.gap in ("unreadable", "templated") or (layer.gap and self._must_see_all)
        ]
        if gaps:
            self._warn(release, describe_gaps(gaps))

    def _warn(self, release: Resource, cause: str) -> None:
        message = f"some of its values were not searched for images: {cause}"
        if release in self._resources:
            self._resources.results.warning(message, release, code="values-unsearched")


def _field(layer: Layer) -> Steps:
    return "data", layer.key or ""


def _with_subcharts(chart: ChartValues) -> dict[str, Any]:
    inner = {subchart.key: _with_subcharts(subchart) for subchart in chart.subcharts}
    return merge(inner, load_values(chart.defaults))
