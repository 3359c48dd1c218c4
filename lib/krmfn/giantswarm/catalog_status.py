"""The CatalogStatus: what discover-catalog learned of a catalog's repositories.

It is local-config, with the name and namespace of its Catalog or hand-written source.
"""

from pydantic import Field

from krmfn.core.model import Model
from krmfn.core.resource_list import ResourceList
from krmfn.core.urls import shown
from krmfn.giantswarm.catalog import Catalog
from krmfn.giantswarm.chart_schema import GROUP
from krmfn.giantswarm.chart_use import CatalogRef

KIND = "CatalogStatus"


class CatalogStatusSpec(Model):
    failed_repositories: tuple[str, ...] = ()
    # Every version on offer, for each chart that was looked for; empty if there is none.
    versions: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    # No repository answered, so `versions` is what an earlier run saw.
    stale: bool = False


def working_urls(catalog: Catalog, resources: ResourceList) -> tuple[str, ...]:
    """The Catalog's URLs without those recorded as failed, or all of them if all failed."""
    item = resources.find(KIND, catalog.name, catalog.namespace, group=GROUP)
    failed = item.read(CatalogStatusSpec).failed_repositories if item else ()
    return tuple(url for url in catalog.urls if shown(url) not in failed) or catalog.urls


class Listings:
    """An index of the complete listings in view, built once. Raises if one is malformed."""

    def __init__(self, resources: ResourceList) -> None:
        self._index: dict[str, dict[str, CatalogStatusSpec]] = {}
        for item in resources.in_view(KIND, group=GROUP):
            by_namespace = self._index.setdefault(item.name, {})
            by_namespace.setdefault(item.namespace, item.read(CatalogStatusSpec))

    def complete(self, catalog: CatalogRef, chart: str) -> tuple[str, ...] | None:
        """Every version of the chart, () if the catalog lacks it, or None if that is not known.

        `versions.resolve(use.version, listing)` says whether it holds a release's version.
        """
        status = catalog.choose(self._index.get(catalog.name, {}))
        return status.versions.get(chart) if status and not status.stale else None
