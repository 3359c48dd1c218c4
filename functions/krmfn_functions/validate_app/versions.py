"""Whether a release's version is pinned, on offer and the newest."""

from functools import cache

from krmfn.giantswarm.catalog_status import Listings
from krmfn.giantswarm.chart_use import CatalogRef
from krmfn.giantswarm.entries import Entries, newer_versions
from krmfn.variables import has_placeholder
from krmfn.versions import bare, is_exact, parse_range, resolve
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.releases import Release


class Versions:
    def __init__(self, entries: Entries, listings: Listings, findings: Findings) -> None:
        self._entries = entries
        self._listings = listings
        self._findings = findings
        # A fleet has many releases of few versions.
        self._is_offered = cache(self._look_up)
        self._upgrades = cache(self._newer)

    def check(self, release: Release) -> None:
        use, findings = release.use, self._findings
        if use is None or use.version is None or has_placeholder(use.version):
            return
        catalog, chart, version = use.catalog, use.chart, use.version
        if not is_exact(version) and not use.version_holder.get("spec.ref.digest"):
            effect = "what is deployed can change without a commit"
            if release.installation:
                effect = "the platform looks for a chart version of exactly that name"
            message = f"{version or 'the latest version'} is not one version: {effect}; pin it"
            findings.on_version("warning", message, release, code="version-floating")
        if not self._is_offered(catalog, chart, version, bool(release.installation)):
            findings.on_version(
                "error",
                f"the catalog {catalog.name} has no {chart} {version or 'at all'}; correct it, "
                "or run discover-catalog again if it is new",
                release,
                code="version-not-offered",
            )
        elif upgrades := self._upgrades(catalog, chart, version):
            message = f"{chart} {version} can be upgraded to {upgrades}"
            findings.on_version("info", message, release, code="upgrade-available")

    def _look_up(self, catalog: CatalogRef, chart: str, version: str, is_app: bool) -> bool:
        listing = self._listings.complete(catalog, chart)
        if listing is None:
            return True
        if is_app:
            return bare(version) in map(bare, listing)
        # A listing holds versions, and so proves nothing about a tag such as `latest`.
        is_other_tag = bool(listing) and parse_range(version) is None
        return is_other_tag or resolve(version, listing) is not None

    def _newer(self, catalog: CatalogRef, chart: str, version: str) -> str:
        offered = self._listings.complete(catalog, chart) or self._entries.of_chart(catalog, chart)
        newer = newer_versions(version, offered)
        return ", ".join(f"{versions[0]} ({level})" for level, versions in newer.items())
