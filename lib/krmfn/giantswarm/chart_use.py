"""The key to what is recorded of a chart. `releases.uses` makes one for an App or release."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from krmfn.core.resource import Resource
from krmfn.giantswarm.catalog import SEARCHED_NAMESPACES

T = TypeVar("T")


class CatalogRef(NamedTuple):
    """A Catalog, or a hand-written Flux source that stands for one. "" is an unknown namespace."""

    name: str
    namespace: str = ""

    def choose(self, by_namespace: Mapping[str, T]) -> T | None:
        """Of what is recorded for catalogs of this name, by their namespace, this one's."""
        for namespace in (self.namespace, "", *(() if self.namespace else SEARCHED_NAMESPACES)):
            if namespace in by_namespace:
                return by_namespace[namespace]
        is_only_choice = not self.namespace and len(by_namespace) == 1
        return next(iter(by_namespace.values())) if is_only_choice else None


class ChartUse(NamedTuple):
    """The key to a release's entries, schema and listing."""

    catalog: CatalogRef
    chart: str
    version: str | None  # exact, a range, "" for the latest, or None for a digest alone
    version_holder: Resource  # the App, the HelmRelease or its OCIRepository
    version_field: str
    provider: Resource | None  # the Catalog or hand-written source, if it is in view
    source: Resource | None = None  # a HelmRelease's source
