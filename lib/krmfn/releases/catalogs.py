"""Which Catalog a HelmRelease belongs to: the one that its label names, or that has its URL."""

from collections.abc import Mapping

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import substitute
from krmfn.giantswarm.app import CATALOG_LABEL
from krmfn.giantswarm.catalog import NAMESPACE_ANNOTATION, SEARCHED_NAMESPACES, Catalog, catalogs
from krmfn.giantswarm.chart_use import CatalogRef


class CatalogIndex:
    def __init__(self, resources: ResourceList, variables: Mapping[str, str] | None = None) -> None:
        self._variables = variables or {}
        self.all = catalogs(resources)
        self._by_url: dict[str, list[Catalog]] = {}
        for catalog in self.all:
            for url in dict.fromkeys(map(self._filled, catalog.urls)):
                self._by_url.setdefault(url, []).append(catalog)

    def serving(self, url: str | None) -> list[Catalog]:
        return self._by_url.get(self._filled(url or ""), [])

    def label_of(self, release: Resource, source: Resource | None = None) -> CatalogRef:
        """The Catalog that the release's or its source's label names. The name may be empty."""
        name = release.labels.get(CATALOG_LABEL) or (source and source.labels.get(CATALOG_LABEL))
        namespace = release.annotations.get(NAMESPACE_ANNOTATION, "")
        return CatalogRef(self._filled(name or ""), self._filled(namespace))

    def find(self, label: CatalogRef, url: str | None) -> Catalog | None:
        """The Catalog that the label names, else the only one with this URL."""
        serving = self.serving(url)
        if not label.name:
            return serving[0] if len(serving) == 1 else None
        named = [catalog for catalog in self.all if catalog.name == label.name]
        if not label.namespace:
            named = [catalog for catalog in named if catalog in serving] or named
        return label.choose({catalog.namespace: catalog for catalog in named})

    def record(self, release: Resource, catalog: Catalog) -> None:
        """Label the release, so that `find` still leads here once a mirror has changed its URL."""
        release.labels[CATALOG_LABEL] = catalog.name
        has_namesake = sum(other.name == catalog.name for other in self.all) > 1
        if catalog.namespace and (has_namesake or catalog.namespace not in SEARCHED_NAMESPACES):
            release.annotations[NAMESPACE_ANNOTATION] = catalog.namespace

    def _filled(self, text: str) -> str:
        return substitute(text, self._variables)
