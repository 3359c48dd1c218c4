"""Which Catalog a release belongs to, and which layers select it."""

from dataclasses import dataclass, replace

from krmfn import Resource, ResourceList, Results
from krmfn.flux.helmrelease import kubeconfig_name
from krmfn.flux.sources import ChartSource
from krmfn.giantswarm.app import CATALOG_LABEL, CLUSTER_LABEL, KUBECONFIG_SUFFIX
from krmfn.giantswarm.catalog import (
    NAMESPACE_ANNOTATION,
    SEARCHED_NAMESPACES,
    Catalog,
    catalogs,
    find_catalog,
)
from krmfn.results import listed
from krmfn.variables import substitute
from krmfn_functions.inject_catalog_config.config import LayerConfig


class CatalogIndex:
    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources
        self._all = catalogs(resources)
        self._by_url: dict[str | None, list[Catalog]] = {}
        for catalog in self._all:
            for url in dict.fromkeys(catalog.urls):
                self._by_url.setdefault(url, []).append(catalog)

    def catalog_of(self, release: Resource, source: ChartSource) -> Catalog | None:
        """None if that cannot be told. A match by URL is recorded, since mirrors change URLs."""
        results = self._resources.results
        if name := release.labels.get(CATALOG_LABEL):
            return self._named(name, release)
        matches = self._by_url.get(source.repository_url, [])
        if len(matches) == 1:
            self._record(release, matches[0])
        elif len({catalog.config for catalog in matches}) > 1:
            results.warning(
                f"the Catalogs {listed([catalog.name for catalog in matches])} share the URL "
                f"{source.repository_url} but differ in config, so none was added; "
                f"say which is meant with the label {CATALOG_LABEL}",
                release,
                code="catalog-url-shared",
            )
            return None
        elif source.item is None and self._all:
            results.warning(
                f"its source is not in view, so its Catalog cannot be told by URL; give the source "
                f"with --given, or set the label {CATALOG_LABEL}",
                release,
                code="catalog-unknown",
            )
        return matches[0] if matches else None

    def _named(self, name: str, release: Resource) -> Catalog | None:
        findings = Results()
        namespace = release.annotations.get(NAMESPACE_ANNOTATION, "")
        catalog = find_catalog(
            name, namespace, self._resources, findings, release, "metadata.labels"
        )
        # The release may be complete already, as a converted one is, so this is no error.
        self._resources.results.extend(replace(found, severity="warning") for found in findings)
        return catalog if catalog and catalog.item else None

    def _record(self, release: Resource, catalog: Catalog) -> None:
        release.labels[CATALOG_LABEL] = catalog.name
        has_namesake = sum(other.name == catalog.name for other in self._all) > 1
        if catalog.namespace and (has_namesake or catalog.namespace not in SEARCHED_NAMESPACES):
            release.annotations[NAMESPACE_ANNOTATION] = catalog.namespace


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
            and self._is_among(self._cluster(), selector.clusters)
            and all(
                self._is_among(labels.get(key), [value]) for key, value in selector.labels.items()
            )
        ):
            return False
        if selector.charts is not None and self.source.chart is None:
            self.results.warning(
                f"its source is not in view, so its chart is unknown, and the layer {layer.name} "
                "was not added; give the source with --given",
                self.release,
                code="chart-unknown",
            )
        return self._is_among(self.source.chart, selector.charts)

    def _cluster(self) -> str | None:
        by_kubeconfig = (kubeconfig_name(self.release) or "").removesuffix(KUBECONFIG_SUFFIX)
        return self.release.labels.get(CLUSTER_LABEL) or by_kubeconfig or None

    def _is_among(self, value: str | None, accepted: list[str] | None) -> bool:
        if accepted is None or value in accepted:
            return True
        real = (substitute(text, self.variables) for text in accepted)
        return value is not None and substitute(value, self.variables) in real
