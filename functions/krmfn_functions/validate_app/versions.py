"""Check that a release's version is pinned, exists in its catalog, and is the newest."""

from functools import cache
from typing import Literal

from krmfn.core.variables import has_placeholder
from krmfn.giantswarm.catalog_status import Listings
from krmfn.giantswarm.chart_use import CatalogRef
from krmfn.giantswarm.entries import Entries, newer_versions
from krmfn.helm.versions import bare, is_exact, parse_range, resolve
from krmfn.releases.view import Release
from krmfn_functions.validate_app.findings import Findings

# How to match a version against a listing. A Catalog's listing and its registry may disagree on
# the leading `v`, but a hand-written OCIRepository's listing has its exact tags ("own tag").
_MatchMode = Literal["range", "name", "tag", "own tag"]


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
        is_pinned_by_digest = bool(use.version_holder.get("spec.ref.digest"))
        is_tag = use.version_field == "spec.ref.tag"
        if not is_exact(version) and not is_pinned_by_digest:
            effect = "what is deployed can change without a commit"
            if release.installation:
                effect = "the App platform does not resolve ranges"
            elif findings.has_error_at(use.version_holder, use.version_field):
                return
            elif not is_tag and parse_range(version) is None:
                effect = "Flux cannot read it as a range either"
            message = (
                f"{version or 'the latest version'} is not an exact version, and {effect}; pin it"
            )
            findings.on_version("warning", message, release, code="version-floating")
        mode: _MatchMode = "name" if release.installation else "range"
        if is_tag:
            mode = "own tag" if use.provider is use.source else "tag"
        if not is_pinned_by_digest and not self._is_offered(catalog, chart, version, mode):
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

    def _look_up(self, catalog: CatalogRef, chart: str, version: str, mode: _MatchMode) -> bool:
        listing = self._listings.complete(catalog, chart)
        if listing is None:
            return True
        if mode == "range":
            return resolve(version, listing) is not None
        if mode != "name" and not is_exact(version):
            return bool(listing)  # a listing has only versions, so it may lack a tag like `latest`
        return version in listing if mode == "own tag" else bare(version) in map(bare, listing)

    def _newer(self, catalog: CatalogRef, chart: str, version: str) -> str:
        offered = self._listings.complete(catalog, chart) or self._entries.of_chart(catalog, chart)
        newer = newer_versions(version, offered)
        return ", ".join(f"{versions[0]} ({level})" for level, versions in newer.items())
