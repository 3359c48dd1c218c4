"""The entry point, and the work on one release."""

import posixpath
from functools import cached_property

from krmfn import Generated, Resource, ResourceList, function
from krmfn.core.packages import Packages
from krmfn.core.results import listed, note_unchecked
from krmfn.flux.helmrelease import releases, values_references
from krmfn.flux.sources import chart_source
from krmfn.giantswarm.values import catalog_sources
from krmfn.helm.values.layers import Layer, describe_gaps, fold
from krmfn.yaml import format_path
from krmfn_functions.inject_catalog_config.config import InjectCatalogConfig
from krmfn_functions.inject_catalog_config.entries import Entry, arrange, entry_name
from krmfn_functions.inject_catalog_config.inline import displace
from krmfn_functions.inject_catalog_config.objects import LayerEntry, LayerObjects
from krmfn_functions.inject_catalog_config.record import (
    Displaced,
    read_record,
    scopes_with_layers,
    write_record,
)
from krmfn_functions.inject_catalog_config.selection import CatalogFinder, Selection


@function
def inject_catalog_config(resources: ResourceList, config: InjectCatalogConfig) -> None:
    """Give HelmReleases their Catalog's config and the installation's values.

    Layers are added to valuesFrom, with one copy of each object in every namespace that needs it.
    A layer that leaves the config leaves the releases again.

    Example:
      inject-catalog-config --given catalogs.yaml < releases.yaml \\
        'layers=[{name: registry, values: {image: {registry: mirror.example.com}}}]'
    """
    injection = _Injection(resources, config)
    found = releases(resources)
    for release in found:
        with resources.results._guarding(release):
            injection.inject(release)
    injection.finish()
    if not found:
        note_unchecked(resources.results, "any release, because the input has no HelmRelease")


class _Injection:
    def __init__(self, resources: ResourceList, config: InjectCatalogConfig) -> None:
        self._resources = resources
        self._config = config
        self._generated = Generated(resources)
        self._catalogs = CatalogFinder(resources)
        self._objects = LayerObjects(resources, self._generated, config)
        self._unmatched = {layer.name: None for layer in config.layers}
        self._is_kpt = Packages(resources).is_kpt
        self._referenced: set[tuple[str, str, str]] = set()

    @cached_property
    def _config_names(self) -> set[str]:
        kinds = (InjectCatalogConfig.__name__, "ConfigMap")
        return {item.name for item in self._resources if item.kind in kinds}

    def inject(self, release: Resource) -> None:
        values_references(release)  # a malformed list is reported, not edited
        catalog: list[Entry] | None = []
        layers: dict[str, list[LayerEntry]] = {"defaults": [], "overrides": []}
        if not release.is_skipped:
            catalog = self._select(release, layers)

        scope = self._generated.scope(release)
        before = read_record(release, scope)
        defaults, overrides = ([found.entry for found in layers[position]] for position in layers)
        record = arrange(release, before, catalog, defaults, overrides)
        winners = [found.layer for found in layers["overrides"]]
        if winners or before.displaced:
            displaced = displace(release, fold(winners), before.displaced)
            record = record.model_copy(update={"displaced": tuple(displaced)})
            self._report_overrides(release, overrides, winners, displaced)
        write_record(release, scope, record)
        self._report_lost_configs(release, scope)
        for entry in release.get("spec.valuesFrom", []):
            self._referenced.add((entry["kind"], release.namespace, entry["name"]))

    def finish(self) -> None:
        if self._referenced:
            note_unchecked(self._resources.results, "whether the charts accept the values")
        for item in dict.fromkeys([*self._generated.unwanted(), *self._objects.made]):
            if (item.kind, item.namespace, item.name) not in self._referenced:
                self._resources.remove(item)
        for name in self._unmatched:
            message = f"the layer {name} matches no release; check its selector, if it has one"
            self._resources.results.warning(message, code="layer-unmatched")

    def _report_lost_configs(self, release: Resource, own_scope: str) -> None:
        """Only a config of the same name takes its layers out, so renaming one leaves them in."""
        if not self._is_kpt:  # elsewhere, the other configs are not among the items
            return
        for scope in scopes_with_layers(release):
            folder, name = posixpath.split(scope)
            is_other = folder == posixpath.dirname(own_scope) and scope != own_scope
            if is_other and name != "default" and name not in self._config_names:
                self._resources.results.warning(
                    f"it still has the layers of the config {name}, which is not in the package, "
                    "and their values may win. If you renamed or removed that config, add it "
                    "again without layers, render once, and then remove it",
                    release,
                    code="config-missing",
                )

    def _select(self, release: Resource, layers: dict[str, list[LayerEntry]]) -> list[Entry] | None:
        """Add the matching layers to `layers`. Return the Catalog's entries, or None if unknown."""
        source = chart_source(release, self._resources)
        catalog = self._catalogs.catalog_of(release, source)
        selection = Selection(release, source, self._config.vars, self._resources.results)
        for layer in filter(selection.matches, self._config.layers):
            self._unmatched.pop(layer.name, None)
            if found := self._objects.of_layer(layer, release):
                layers[layer.position].append(found)
        if catalog is None:
            return None
        entries = (self._objects.of_source(source, release) for source in catalog_sources(catalog))
        return [found.entry for found in entries if found]

    def _report_overrides(
        self,
        release: Resource,
        entries: list[Entry],
        layers: list[Layer],
        displaced: list[Displaced],
    ) -> None:
        results = self._resources.results
        names = list(map(entry_name, release.get("spec.valuesFrom", [])))
        wanted = [*dict.fromkeys(map(entry_name, entries[::-1]))][::-1]
        if wanted and names[-len(wanted) :] != wanted:
            results.error(
                "it refers to an override's object itself, so the override cannot beat the entries "
                "after that one; remove the release's own reference",
                release,
                field="spec.valuesFrom",
                code="override-beaten",
            )
        if (gaps := describe_gaps(layers)) and release.get("spec.values"):
            results.error(
                f"spec.values beats every reference, and whether it clashes with {gaps} cannot be "
                "told; move spec.values into a ConfigMap, or add that object with --given",
                release,
                field="spec.values",
                code="override-beaten",
            )
        if displaced:
            results.info(
                f"took {listed([format_path(entry.path) for entry in displaced])} out of "
                "spec.values so that the override wins; they return when it goes",
                release,
                field="spec.values",
                code="inline-values-displaced",
            )
