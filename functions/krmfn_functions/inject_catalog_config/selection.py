"""Which Catalog a release belongs to, and which layers select it."""

from dataclasses import dataclass, replace

from krmfn import Resource, ResourceList, Results
from krmfn.core.results import listed
from krmfn.core.variables import substitute
from krmfn.flux.sources import ChartSource
from krmfn.giantswarm.app import CATALOG_LABEL
from krmfn.giantswarm.catalog import Catalog, find_catalog
from krmfn.giantswarm.chart_use import CatalogRef
from krmfn.releases.catalogs import CatalogIndex
from krmfn.releases.clusters import cluster_id
from krmfn_functions.inject_catalog_config.config import LayerConfig


class CatalogFinder:
    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources
        self._catalogs = CatalogIndex(resources)

    def catalog_of(self, release: Resource, source: ChartSource) -> Catalog | None:
        """Find the Catalog, or None. A match by URL is saved as a label, as URLs may change."""
        results = self._resources.results
        if (label := self._catalogs.label_of(release)).name:
            return self._named(label, release)
        matches = self._catalogs.serving(source.repository_url)
        if len(matches) == 1:
            self._catalogs.record(release, matches[0])
        elif len({catalog.config for catalog in matches}) > 1:
            results.warning(
                f"the Catalogs {listed([catalog.name for catalog in matches])} share the URL "
                f"{source.repository_url} but differ in config, so none was added; "
                f"say which is meant with the label {CATALOG_LABEL}",
                release,
                code="catalog-url-shared",
            )
            return None
        elif source.item is None and self._catalogs.all:
            results.warning(
                f"its source is not in view, so its Catalog cannot be told by URL; add the source "
                f"with --given, or set the label {CATALOG_LABEL}",
                release,
                code="catalog-unknown",
            )
        return matches[0] if matches else None

    def _named(self, label: CatalogRef, release: Resource) -> Catalog | None:
        findings = Results()
        catalog = find_catalog(*label, self._resources, findings, release, "metadata.labels")
        # Only warn: a converted release may have its Catalog's config already.
        self._resources.results.extend(replace(found, severity="warning") for found in findings)
        return catalog if catalog and catalog.item else None


@dataclass(frozen=True)
class Selection:
    """Tests one release against the layers' selectors."""

    release: Resource
    source: ChartSource
    variables: dict[str, str]
    results: Results

    def matches(self, layer: LayerConfig) -> bool:
        selector, labels = layer.selector, self.release.labels
        if not (
            self._is_among(self.release.namespace, selector.namespaces)
            and self._is_among(labels.get(CATALOG_LABEL), selector.catalogs)
            and self._is_among(cluster_id(self.release), selector.clusters)
            and all(
                self._is_among(labels.get(key), [value]) for key, value in selector.labels.items()
            )
        ):
            return False
        if selector.charts is not None and self.source.chart is None:
            self.results.warning(
                f"its source is not in view, so its chart is unknown, and the layer {layer.name} "
                "was not added; add the source with --given",
                self.release,
                code="chart-unknown",
            )
        return self._is_among(self.source.chart, selector.charts)

    def _is_among(self, value: str | None, accepted: list[str] | None) -> bool:
        if accepted is None or value in accepted:
            return True
        real = (substitute(text, self.variables) for text in accepted)
        return value is not None and substitute(value, self.variables) in real
