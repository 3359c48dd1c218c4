"""One App's release as it runs: what git says of it, corrected by what the snapshot shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.core.variables import has_placeholder
from krmfn.flux.sources import chart_source
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import handover
from krmfn.giantswarm.catalog import Catalog, catalog_of
from krmfn.helm.versions import bare, is_exact
from krmfn.kube.manifests import Object, digest
from krmfn.kube.server.api_server import ApiServer
from krmfn.live import records, snapshot
from krmfn.live.records import Record
from krmfn.releases.existing import Existing
from krmfn.releases.view import Release
from krmfn.workflows.migrate.acceptance import Acceptance
from krmfn.workflows.migrate.applied_root import AppliedRoot
from krmfn.workflows.migrate.plan import Move


@dataclass(eq=False)
class LiveRelease:
    move: Move
    applied: AppliedRoot
    acceptance: Acceptance
    app: Release  # at the version that runs, and with the live Catalog
    successor: Release
    is_version_assumed: bool
    catalog: Catalog | None  # only if it is given
    record: Record
    capabilities: snapshot.Capabilities | None
    cluster: Existing  # before the release's own objects are added

    @property
    def namespace(self) -> str:
        return self.cluster.namespace

    @cached_property
    def unread_variables(self) -> Sequence[str]:
        """The root's unread variable sources, if the App's values still have a placeholder."""
        move = self.move
        values = move.installation.effective.values if move.installation else {}
        return move.build.root.unread_variables if has_placeholder(str(values)) else ()

    def check_chart(self) -> None:
        """Whether Flux would take the chart that runs, and from where the platform does."""
        source = chart_source(self.successor.item, self.applied.context.resources)
        running = self.app.installation.version if self.app.installation else None
        wanted, url = source.version, source.repository_url
        if running and wanted and is_exact(wanted) and bare(wanted) != running:
            self.move.findings.warning(
                f"it runs version {running}, and its HelmRelease has {wanted}, so adoption changes "
                "the chart",
                code="version-changed",
            )
        urls = self.catalog.urls if self.catalog else ()
        if url and urls and url not in urls and not has_placeholder(f"{url} {urls}"):
            self.acceptance.require(
                f"source-{digest([url, urls])[:12]}",
                f"Flux would fetch its chart from {url}, but the live Catalog has {listed(urls)}",
                "Correct the URL of its source, or the Catalog in git. If it is meant as a mirror",
                "catalog-url-differs",
            )


class LiveReleases:
    def __init__(self, given: Sequence[Resource], server: ApiServer) -> None:
        self._live = ResourceList(given=given)
        self._server = server
        self._charts = handover.LiveCharts(self._live)
        self._capabilities = snapshot.capabilities(self._live)
        # A snapshot has the Charts of each cluster. All else is the management cluster's.
        self._charts_in: dict[str, list[Object]] = {}
        for chart in (charts := self._live.in_view("Chart", group=apps.GROUP)):
            self._charts_in.setdefault(records.record_of(chart).cluster, []).append(chart.value)
        others = set(given).difference(charts)
        self._objects = [
            item.value for item in given if item in others and not item.is_local_config
        ]
        self._in_management = cache(lambda key: [*self._objects, *self._charts_of(key)])
        # Of the ConfigMaps, a snapshot has only those with values.
        self._listed_kinds = snapshot.coverage(self._live).kinds - {"ConfigMap"}

    def of(self, move: Move, applied: AppliedRoot, acceptance: Acceptance) -> LiveRelease:
        name = move.installation.release_name if move.installation else None
        charts = self._charts.of(move.app, name, move.build.root.variables)
        record = records.record_of(charts[0]) if charts else Record()
        live = apps.live_app(move.name, move.namespace, self._live)
        version = record.platform and record.platform.version
        known = applied.app(move, version or str(live.get("status.version", "") if live else ""))
        app, catalog = known or applied.app_by_options(move), None
        if installation := app.installation:
            catalog = catalog_of(app.item, installation.spec, self._live, Results())
            if catalog := catalog if catalog and catalog.item else None:
                app = replace(app, installation=replace(installation, catalog=catalog))
        identity = app.identity
        own = self._charts_of(record.cluster)
        cluster = Existing(
            identity.release_name or "",
            identity.target_namespace or "",
            self._server.stored,
            own if app.cluster else self._in_management(record.cluster),
            {*(() if app.cluster else self._listed_kinds), *(["Chart"] if own else ())},
        )
        successor, capabilities = applied.release(move), self._capabilities.get(record.cluster)
        return LiveRelease(
            move,
            applied,
            acceptance,
            app,
            successor,
            not known,
            catalog,
            record,
            capabilities,
            cluster,
        )

    def _charts_of(self, cluster: str) -> list[Object]:
        return self._charts_in.get(cluster, []) if cluster else []
