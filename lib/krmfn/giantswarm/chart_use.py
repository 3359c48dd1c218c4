"""The lookup key for a chart's catalog data. `releases.uses` makes one for an App or release."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeVar

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.giantswarm.catalog import SEARCHED_NAMESPACES
from krmfn.helm.versions import candidates, resolve

# On an entry or a ChartSchema: the digests by which OCIRepositories pin its version.
DIGESTS = annotations.PREFIX + "chart-digests"


class _Record(Protocol):
    @property
    def item(self) -> Resource: ...


T = TypeVar("T")
R = TypeVar("R", bound=_Record)


class CatalogRef(NamedTuple):
    """A Catalog, or a hand-written Flux source that stands for one. "" is an unknown namespace."""

    name: str
    namespace: str = ""

    def choose(self, by_namespace: Mapping[str, T]) -> T | None:
        """Pick this catalog's record from those of same-named catalogs, keyed by namespace."""
        for namespace in (self.namespace, "", *(() if self.namespace else SEARCHED_NAMESPACES)):
            if namespace in by_namespace:
                return by_namespace[namespace]
        is_only_choice = not self.namespace and len(by_namespace) == 1
        return next(iter(by_namespace.values())) if is_only_choice else None


class ChartUse(NamedTuple):
    """The chart version that a release uses: the key to its entries, schema and listing."""

    catalog: CatalogRef
    chart: str
    version: str | None  # exact, a range, "" for the latest, or None for a digest alone
    version_holder: Resource  # the App, the HelmRelease or its OCIRepository
    version_field: str
    provider: Resource | None  # the Catalog or hand-written source, if it is in view
    source: Resource | None = None  # a HelmRelease's source

    def choose(self, by_version: Mapping[str, R]) -> R | None:
        """Pick the record of the version in use. The keys are versions without a leading `v`."""
        if digest := self.version_holder.get("spec.ref.digest"):
            for record in by_version.values():
                if digest in digests_of(record.item):
                    return record
        if self.version is None:
            return None
        offered = list(by_version)
        if self.version_field == "spec.ref.semver":
            fields = "spec.ref.semverFilter", "spec.layerSelector.mediaType"
            only, layer = (str(self.version_holder.get(field) or "") for field in fields)
            offered = [text for text in offered if candidates([text, f"v{text}"], only, layer)]
        version = resolve(self.version, offered)
        return by_version[version] if version else None


def digests_of(record: Resource) -> list[str]:
    return record.annotations.get(DIGESTS, "").split()
