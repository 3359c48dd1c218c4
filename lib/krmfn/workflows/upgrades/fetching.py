"""Asking the chart repositories which versions they have, for `krmfn upgrades --fetch`."""

from collections.abc import Collection

from krmfn.core.generated import generator_of
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.giantswarm import catalog_status, entries
from krmfn.releases.uses import ChartUses
from krmfn.releases.view import is_release
from krmfn.repo.settings import Settings

_DISCOVERER = "discover-catalog"
# These are about editing sources and about ChartSchemas, and `upgrades` does neither.
_IRRELEVANT = ("source-stranded", "schema-unavailable", "version-unknown")


class VersionFetcher:
    def __init__(self, settings: Settings, charts: Collection[str], results: Results) -> None:
        """If `charts` names any, only their repositories are asked."""
        self._charts = charts
        self._settings = settings
        self._results = results
        self._fetched: dict[frozenset[object], list[Resource]] = {}

    def with_versions(self, resources: ResourceList) -> ResourceList:
        """The same objects, with fresh entries in place of those that were saved earlier."""
        items, given = (
            [item for item in group if not _is_saved_listing(item)]
            for group in (resources, resources.given)
        )
        uses = ChartUses(resources)
        wanted = {
            item: use
            for item in filter(is_release, items)
            if (use := uses.of(item)) and (not self._charts or use.chart in self._charts)
        }
        # The clusters of a fleet mostly ask the same questions.
        key = frozenset(
            (use.catalog, use.chart, use.version, use.provider and repr(use.provider.value))
            for use in wanted.values()
        )
        if key not in self._fetched:
            others = [item for item in (*items, *given) if item not in wanted]
            self._fetched[key] = self._fetch(list(wanted), others)
        return ResourceList(items, given=[*self._fetched[key], *given])

    def _fetch(self, releases: list[Resource], others: list[Resource]) -> list[Resource]:
        # The sources are only given, so that discover-catalog moves none to another repository.
        asked = ResourceList(releases, given=others)
        results = self._settings.run(_DISCOVERER, asked)
        self._results.extend(result for result in results if result.code not in _IRRELEVANT)
        made = [item for item in asked if not is_release(item)]
        # Entries cover only the newest versions, so without a whole listing they hide upgrades.
        partial = {item.name for item in made if item.get("spec.stale")}
        return [item for item in made if item.get("spec.catalog.name") not in partial]


def _is_saved_listing(item: Resource) -> bool:
    return item.kind in (entries.KIND, catalog_status.KIND) or generator_of(item) == _DISCOVERER
