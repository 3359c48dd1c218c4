"""The layers of values that each HelmRelease and App in view refers to."""

from collections.abc import Iterator

from krmfn import KrmError, Resource, ResourceList, Results
from krmfn.flux import helmrelease
from krmfn.flux.values import release_values
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.catalog import catalog_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.giantswarm.values import locate, read_layer, values_sources
from krmfn.helm.values.layers import Layer, describe_gaps
from krmfn_functions.set_image.changes import Changes
from krmfn_functions.set_image.places import Location, Place
from krmfn_functions.set_image.values import Node, places_in_values

# A patch has only some of an App's fields, and the rest have no bearing on its values objects.
_APP_FILLER = {"name": "", "namespace": "", "version": "", "kubeConfig": {"inCluster": True}}


class Releases:
    def __init__(self, resources: ResourceList, changes: Changes, *, must_see_all: bool) -> None:
        self._resources = resources
        self._changes = changes
        self._must_see_all = must_see_all
        self._options = PlatformOptions.model_construct()

    def images(self) -> Iterator[Place | Location]:
        for group, kind, read in (
            (helmrelease.GROUP, helmrelease.KIND, self._of_release),
            (apps.GROUP, apps.KIND, self._of_app),
        ):
            for item in self._resources.in_view(kind, group=group):
                try:
                    layers = [] if item.is_skipped else list(read(item))
                except KrmError as error:
                    self._warn(item, error.message)
                    continue
                for found in places_in_values(layers):
                    # A given release matters only for what it reads from this package.
                    if item in self._resources or any(s.holder.is_editable for s in found.slots):
                        yield found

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
                yield Node(self._changes.holder(layer.item, layer.key, target), (), layer.values)

    def _of_app(self, app: Resource) -> Iterator[Node]:
        written = app.get("spec")
        if not isinstance(written, dict):
            return
        filled = Resource.from_value({"spec": {"catalog": ""} | written | _APP_FILLER})
        spec, unreported = filled.read(apps.AppSpec), Results()
        catalog = catalog_of(app, spec, self._resources, unreported)
        layers = [
            read_layer(
                locate(source, app, self._resources, self._options, unreported),
                app,
                self._options,
                unreported,
            )
            for source in values_sources(app, spec, catalog)
        ]
        self._report_gaps(app, layers)
        for layer in layers:
            if layer.item and layer.values:
                yield Node(self._changes.holder(layer.item, layer.key), (), layer.values)

    def _report_gaps(self, release: Resource, layers: list[Layer]) -> None:
        """What is absent or encrypted is normal, unless every image has to be checked."""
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
