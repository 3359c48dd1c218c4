"""Asking the chart repositories which versions they have, for `krmfn upgrades --fetch`."""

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
    def __init__(self, settings: Settings, results: Results) -> None:
        self._settings = settings
        self._results = results
        self._fetched: dict[frozenset[object], list[Resource]] = {}

    def with_versions(self, resources: ResourceList) -> ResourceList:
        """The same objects, with fresh entries in place of those that were saved earlier."""
        items, given = (
            [item for item in group if not _is_saved_listing(item)]
            for group in (resources, resources.given)
        )
        key = _questions(resources)  # the clusters of a fleet mostly ask the same
        if key not in self._fetched:
            self._fetched[key] = self._fetch(items, given)
        return ResourceList(items, given=[*self._fetched[key], *given])

    def _fetch(self, items: list[Resource], given: list[Resource]) -> list[Resource]:
        # The sources are only given, so that discover-catalog moves none to another repository.
        releases = [item for item in items if is_release(item)]
        others = [item for item in items if not is_release(item)]
        asked = ResourceList(releases, given=[*others, *given])
        results = self._settings.run(_DISCOVERER, asked)
        self._results.extend(result for result in results if result.code not in _IRRELEVANT)
        return [item for item in asked if not is_release(item)]


def _is_saved_listing(item: Resource) -> bool:
    return item.kind in (entries.KIND, catalog_status.KIND) or generator_of(item) == _DISCOVERER


def _questions(resources: ResourceList) -> frozenset[object]:
    uses = ChartUses(resources)
    return frozenset(
        (use.catalog, use.chart, use.version, use.provider and repr(use.provider.value))
        for use in map(uses.of, filter(is_release, resources))
        if use
    )
