"""What is asked of each catalog: the charts to list, and the versions in use."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from krmfn import Resource, ResourceList, Results
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease, sources
from krmfn.flux.sources import repository_url
from krmfn.giantswarm import app, catalog
from krmfn.giantswarm.chart_use import CatalogRef, ChartUse
from krmfn.helm.fetch.choice import Wanted
from krmfn.releases.repositories import wanted_by
from krmfn.releases.uses import ChartUses, follows_app
from krmfn_functions.discover_catalog.config import DiscoverCatalog

CATALOG_TYPE_LABEL = f"{app.GROUP}/catalog-type"


@dataclass(eq=False)
class CatalogRequest:
    reference: CatalogRef
    provider: Resource  # the Catalog, or a hand-written HelmRepository or OCIRepository
    urls: tuple[str, ...]
    guarded_urls: tuple[str, ...] = ()  # the URLs that the Catalog gives with credentials
    wants_all: bool = False
    charts: set[str] = field(default_factory=set)  # the charts whose newest versions get entries
    # Each chart and version in use, as it is written, with the first release that uses it.
    versions: dict[Wanted, Resource] = field(default_factory=dict)
    uses: dict[Resource, ChartUse] = field(default_factory=dict)
    # HelmReleases that a later function regenerates from their App. Their version may be outdated.
    followers: dict[Resource, ChartUse] = field(default_factory=dict)

    @property
    def catalog_type(self) -> str:
        return self.provider.labels.get(CATALOG_TYPE_LABEL, "")

    @property
    def chart_names(self) -> list[str]:
        used = {use.chart for use in self.uses.values() if not has_placeholder(use.chart)}
        return sorted(self.charts | used)


def catalog_requests(
    resources: ResourceList, config: DiscoverCatalog
) -> tuple[list[CatalogRequest], set[str]]:
    """Return the requests, and the names of the catalogs that are used but not in view."""
    found = {
        each.item: CatalogRequest(
            CatalogRef(each.name, each.namespace), each.item, each.urls, each.guarded_urls
        )
        for each in catalog.catalogs(resources)
        if each.item
    }
    unknown = set()
    for release, use in _uses(resources, config):
        if follows_app(release, resources):
            if use.provider in found:
                found[use.provider].followers[release] = use
            continue
        if use.provider is None:
            unknown.add(use.catalog.name)
            resources.results.warning(
                f"its Catalog or source, {use.catalog.name}, is not in view, so no versions are "
                "listed for it. Add that object with --given",
                release,
                code="catalog-unlisted",
            )
            continue
        if use.provider not in found:
            url = repository_url(use.provider)
            found[use.provider] = CatalogRequest(use.catalog, use.provider, (url,))
        _add_use(found[use.provider], release, use, config, resources.results)
    for request in found.values():
        _choose_charts(request, config)
    wanted = (each for each in found.values() if each.chart_names or each.wants_all)
    asked = [each for each in wanted if not each.provider.is_skipped]
    return sorted(asked, key=lambda request: request.reference), unknown


def wanted_of(use: ChartUse, variables: Mapping[str, str]) -> Wanted:
    if use.version_holder.kind == app.KIND:
        return Wanted(use.chart, use.version or "", "App")
    return wanted_by(use.source, use.chart, use.version or "", variables)


def _uses(resources: ResourceList, config: DiscoverCatalog) -> Iterator[tuple[Resource, ChartUse]]:
    uses = ChartUses(resources, config.vars)
    for item in app.apps(resources):
        if use := uses.as_admitted(item, config):
            yield item, use
        else:
            _report_unread(item, "it is a patch, or malformed (validate-app says how)", resources)
    for release in helmrelease.releases(resources):
        if use := uses.of(release):
            yield release, use
        elif release.get("spec.chartRef.kind") == sources.OCI_REPOSITORY:
            _report_unread(release, "its OCIRepository is not in view, or has no URL", resources)


def _report_unread(release: Resource, cause: str, resources: ResourceList) -> None:
    resources.results.warning(
        f"this release gets no entries: {cause}", release, code="version-unknown"
    )


def _add_use(
    request: CatalogRequest,
    release: Resource,
    use: ChartUse,
    config: DiscoverCatalog,
    results: Results,
) -> None:
    request.uses[release] = use
    wanted = wanted_of(use, config.vars)
    if has_placeholder(str(wanted)):
        cause = "its chart or version holds a placeholder; set its value in the option vars"
    elif use.version is None and wanted.rule != "digest":
        cause = "nothing in view says which version it runs"
    else:
        request.versions.setdefault(wanted, release)
        return
    results.warning(f"this release gets no ChartSchema: {cause}", release, code="version-unknown")


def _choose_charts(request: CatalogRequest, config: DiscoverCatalog) -> None:
    if request.catalog_type == "community":
        return  # the App platform makes no entries for community catalogs
    used = set(request.chart_names)
    is_one_chart = request.provider.kind == sources.OCI_REPOSITORY
    if isinstance(config.charts, list):
        request.charts = used & set(config.charts) if is_one_chart else set(config.charts)
    else:
        request.charts = used
        request.wants_all = config.charts == "all" and not is_one_chart
