"""What is asked of each catalog: the charts to list, and the versions in use."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from krmfn import Resource, ResourceList, Results
from krmfn.core import annotations
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease, sources
from krmfn.flux.sources import repository_url
from krmfn.giantswarm import app, catalog
from krmfn.giantswarm.chart_use import CatalogRef, ChartUse
from krmfn.releases.uses import ChartUses
from krmfn_functions.discover_catalog.config import DiscoverCatalog

CATALOG_TYPE_LABEL = f"{app.GROUP}/catalog-type"


@dataclass(eq=False)
class Demand:
    reference: CatalogRef
    provider: Resource  # the Catalog or the hand-written source
    urls: tuple[str, ...]
    catalog_type: str
    wants_all: bool = False
    charts: set[str] = field(default_factory=set)  # those whose newest versions get entries
    # The first release with each chart and version, as it is typed.
    versions: dict[tuple[str, str], Resource] = field(default_factory=dict)
    uses: dict[Resource, ChartUse] = field(default_factory=dict)
    # Releases that a later function rewrites from their App, so that their version may be outdated.
    followers: dict[Resource, ChartUse] = field(default_factory=dict)

    @property
    def sought(self) -> list[str]:
        used = {use.chart for use in self.uses.values() if not has_placeholder(use.chart)}
        return sorted(self.charts | used)


def demands(resources: ResourceList, config: DiscoverCatalog) -> tuple[list[Demand], set[str]]:
    """Also the names of the catalogs that are used but not in view."""
    found = {
        each.item: _new(CatalogRef(each.name, each.namespace), each.item, each.urls)
        for each in catalog.catalogs(resources)
        if each.item
    }
    unknown = set()
    for release, use in _uses(resources, config):
        if _follows_app(release, resources):
            if use.provider in found:
                found[use.provider].followers[release] = use
            continue
        if use.provider is None:
            unknown.add(use.catalog.name)
            resources.results.warning(
                f"the Catalog or source {use.catalog.name} is not in view, so its charts are not "
                "listed; add it with --given or as local-config",
                release,
                code="catalog-unlisted",
            )
            continue
        if use.provider not in found:
            found[use.provider] = _new(use.catalog, use.provider, (repository_url(use.provider),))
        _add_use(found[use.provider], release, use, resources.results)
    for demand in found.values():
        _choose_charts(demand, config)
    asked = [d for d in found.values() if (d.sought or d.wants_all) and not d.provider.is_skipped]
    return sorted(asked, key=lambda demand: demand.reference), unknown


def _new(reference: CatalogRef, provider: Resource, urls: tuple[str, ...]) -> Demand:
    return Demand(reference, provider, urls, provider.labels.get(CATALOG_TYPE_LABEL, ""))


def _uses(resources: ResourceList, config: DiscoverCatalog) -> Iterator[tuple[Resource, ChartUse]]:
    uses = ChartUses(resources, config.vars)
    for item in app.apps(resources):
        if use := uses.as_admitted(item, config):
            yield item, use
        else:
            _report_unread(
                item, "it is a patch or malformed, as validate-app would show", resources
            )
    for release in helmrelease.releases(resources):
        if use := uses.of(release):
            yield release, use
        elif release.get("spec.chartRef.kind") == sources.OCI_REPOSITORY:
            _report_unread(release, "no OCIRepository in view names its chart", resources)


def _report_unread(release: Resource, cause: str, resources: ResourceList) -> None:
    resources.results.warning(f"{cause}, so it gets no entries", release, code="version-unknown")


def _follows_app(release: Resource, resources: ResourceList) -> bool:
    if release.kind != helmrelease.KIND:
        return False
    notes = release.annotations
    origin = notes.get(annotations.ORIGIN, "")
    if annotations.OWNED_FIELDS not in notes or not origin.startswith(f"{app.KIND}/"):
        return False
    followed = resources.find(app.KIND, release.name, release.namespace, group=app.GROUP)
    return not (followed and followed.is_skipped)


def _add_use(demand: Demand, release: Resource, use: ChartUse, results: Results) -> None:
    demand.uses[release] = use
    if has_placeholder(use.chart + (use.version or "")):
        cause = "its chart or version holds a placeholder that the option vars does not fill"
    elif use.version is None:
        cause = "nothing in view says which version it runs"
    else:
        demand.versions.setdefault((use.chart, use.version), release)
        return
    results.warning(f"{cause}, so it gets no ChartSchema", release, code="version-unknown")


def _choose_charts(demand: Demand, config: DiscoverCatalog) -> None:
    if demand.catalog_type == "community":
        return  # the platform gives these no entries
    used = set(demand.sought)
    is_one_chart = demand.provider.kind == sources.OCI_REPOSITORY
    if isinstance(config.charts, list):
        demand.charts = used & set(config.charts) if is_one_chart else set(config.charts)
    else:
        demand.charts = used
        demand.wants_all = config.charts == "all" and not is_one_chart
