"""What is newer than the version that each App and HelmRelease runs."""

from collections.abc import Collection
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.flux import helmrelease
from krmfn.giantswarm import app
from krmfn.giantswarm.catalog_status import Listings
from krmfn.giantswarm.chart_use import CatalogRef, ChartUse
from krmfn.giantswarm.entries import Entries, Entry, newer_versions, team_of
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.versions import Level, Version, bare, is_exact, resolve
from krmfn.releases.uses import ChartUses, follows_app


class AvailableVersions(NamedTuple):
    """What is in view for one version of one chart."""

    newer: dict[Level, list[Version]]  # newest first
    entries: dict[str, Entry]  # the entries of all the chart's versions
    current: Entry | None
    team: str | None


class ReleaseVersions(NamedTuple):
    release: Resource
    use: ChartUse | None
    available: AvailableVersions | None  # None if the chart's versions are not known

    def is_of(self, charts: Collection[str]) -> bool:
        """Whether its chart is one of these, if any are named."""
        return not charts or (self.use is not None and self.use.chart in charts)

    @property
    def team(self) -> str | None:
        return team_of(self.release) or (self.available.team if self.available else None)


def release_versions(resources: ResourceList, *, prereleases: bool) -> list[ReleaseVersions]:
    """Only recent versions have entries, so a complete listing adds the patches of older minors."""
    uses, entries, listings = ChartUses(resources), Entries(resources), Listings(resources)
    options = PlatformOptions()
    available_by_key: dict[tuple[CatalogRef, str, str, str], AvailableVersions | None] = {}
    found = []
    apps = {(each.namespace, each.name) for each in app.apps(resources)}
    for release in [*app.apps(resources), *helmrelease.releases(resources)]:
        if follows_app(release, resources) and (release.namespace, release.name) in apps:
            continue  # the App has the version to edit
        use = uses.as_admitted(release, options) if release.kind == app.KIND else uses.of(release)
        available = None
        if use and use.version is not None:
            semver_filter = str(use.version_holder.get("spec.ref.semverFilter"))
            key = use.catalog, use.chart, use.version, semver_filter
            if key not in available_by_key:
                available_by_key[key] = _available_versions(use, entries, listings, prereleases)
            available = available_by_key[key]
        found.append(ReleaseVersions(release, use, available))
    return sorted(found, key=lambda each: (each.release.namespace, each.release.name))


def _available_versions(
    use: ChartUse, entries: Entries, listings: Listings, prereleases: bool
) -> AvailableVersions | None:
    known = entries.of_chart(use.catalog, use.chart)
    listing = listings.complete(use.catalog, use.chart) or ()
    spelled = [*listing, *(entry.version for entry in known.values())]
    offered = list({bare(version): version for version in spelled}.values())
    version = use.version or ""
    if not offered or not (is_exact(version) or resolve(version, offered)):
        return None
    current = entries.find(use)
    newest = known.get(resolve("*", known) or "")
    team = next(filter(None, (team_of(entry.item) for entry in (newest, current) if entry)), None)
    return AvailableVersions(
        newer_versions(version, offered, prereleases=prereleases), known, current, team
    )
