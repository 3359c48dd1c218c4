"""Turning what was fetched into objects. What could not be fetched again stays as it is."""

from collections.abc import Collection
from typing import Any

from krmfn import Generated, Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.urls import shown
from krmfn.flux.helmrelease import text_at
from krmfn.giantswarm import app, catalog_status, chart_schema, entries
from krmfn.giantswarm.chart_use import DIGESTS, CatalogRef, digests_of
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.versions import resolve
from krmfn_functions.discover_catalog.config import DiscoverCatalog
from krmfn_functions.discover_catalog.entry import LOCAL, entry_for, object_name
from krmfn_functions.discover_catalog.findings import report, report_unlisted_charts
from krmfn_functions.discover_catalog.request import CatalogRequest
from krmfn_functions.discover_catalog.retention import highest_first
from krmfn_functions.discover_catalog.scan import Key, Scan

# The kind, the chart and the version. A CatalogStatus has neither of the last two.
_Subject = tuple[str, str, str]


class Writer:
    def __init__(self, resources: ResourceList, config: DiscoverCatalog) -> None:
        self._resources = resources
        self._config = config
        self._generated = Generated(resources)
        self._names: dict[tuple[str, str], tuple[str, str, str]] = {}
        self._earlier: dict[CatalogRef, dict[_Subject, Resource]] = {}
        for item in self._generated.unwanted():
            catalog, subject = _subject_of(item)
            self._earlier.setdefault(CatalogRef(catalog, item.namespace), {})[subject] = item
        self._listed_before = {
            CatalogRef(text_at(item, "spec.catalog.name"), item.namespace)
            for item in resources.in_view(entries.KIND, group=app.GROUP)
        }

    def write(self, scan: Scan) -> None:
        request = scan.request
        earlier = self._earlier.get(request.reference, {})
        report(scan, self._resources.results, has_entries=request.reference in self._listed_before)
        self._put(request, _status(scan, earlier), request.reference.name)
        for key, described in scan.entries.items():
            name, digests = self._name(request.reference, key), scan.digests.get(key, ())
            if not isinstance(described, FetchError):
                entry = entry_for(
                    request,
                    described,
                    earlier.get((entries.KIND, *key)),
                    latest=scan.latest[key[0]] == key[1],
                    publish=self._config.publish,
                )
                self._put(request, entry, name, digests)
            if isinstance(values := scan.schemas.get(key), dict):
                spec = {"catalog": request.reference.name, "chart": key[0], "version": key[1]}
                self._put(request, _local(chart_schema.KIND, spec | values), name, digests)
        for item in _objects_to_keep(scan, earlier):
            self._generated.keep(item)

    def finish(self, scans: list[Scan], catalogs_out_of_view: set[str]) -> None:
        if isinstance(self._config.charts, list):
            report_unlisted_charts(self._config.charts, scans, self._resources.results)
        for reference, earlier in self._earlier.items():
            for item in earlier.values() if reference.name in catalogs_out_of_view else ():
                self._generated.keep(item)
        self._generated.prune()

    def _name(self, catalog: CatalogRef, key: Key) -> str:
        """Choose a unique name. Chart c of catalog a-b would clash with chart b-c of catalog a."""
        name, subject = object_name(catalog.name, *key), (catalog.name, *key)
        is_taken = self._names.setdefault((catalog.namespace, name), subject) != subject
        return object_name(catalog.name, *key, is_taken=True) if is_taken else name

    def _put(
        self,
        request: CatalogRequest,
        wanted: dict[str, Any],
        name: str,
        digests: Collection[str] = (),
    ) -> None:
        namespace = request.reference.namespace
        identity = {"name": name} | ({"namespace": namespace} if namespace else {})
        wanted = wanted | {"metadata": identity | wanted["metadata"]}
        if digests:
            metadata = wanted["metadata"]
            metadata["annotations"] = metadata["annotations"] | {DIGESTS: " ".join(digests)}
        is_given = request.provider not in self._resources
        beside = next(iter(request.uses), None) if is_given else None
        with self._resources.results._guarding():
            self._generated.put(wanted, request.provider, beside=beside)


def _status(scan: Scan, earlier: dict[_Subject, Resource]) -> dict[str, Any]:
    spec: dict[str, Any] = {"failedRepositories": list(map(shown, scan.failed))}
    if scan.is_stale:
        before = earlier.get((catalog_status.KIND, "", ""))
        spec |= {"stale": True, "versions": before.get("spec.versions", {}) if before else {}}
    else:
        uncertain = _uncertain_charts(scan)
        certain = [chart for chart in scan.listings if chart not in uncertain]
        spec["versions"] = {chart: highest_first(scan.listings[chart]) for chart in certain}
    return _local(catalog_status.KIND, spec)


def _uncertain_charts(scan: Scan) -> set[str]:
    """The charts that none would list, or that may have more versions in a failed repository."""
    lacking = {chart for chart, listing in scan.listings.items() if not listing}
    lacking |= {each.chart for each in scan.request.versions if each not in scan.resolved}
    return set(scan.refused) | (set() if scan.all_answered else lacking)


def _objects_to_keep(scan: Scan, earlier: dict[_Subject, Resource]) -> list[Resource]:
    """The earlier objects that this scan could not replace, or cannot say are outdated."""
    if scan.is_stale:
        return list(earlier.values())
    uncertain = _uncertain_charts(scan)
    unserved: dict[str, list[str]] = {}
    for each in scan.request.versions:
        version = scan.resolved.get(each)
        if version is None or isinstance(scan.schemas[each.chart, version], FetchError):
            unserved.setdefault(each.chart, []).append(each.version)
    return [
        item
        for (kind, chart, version), item in earlier.items()
        if chart in uncertain
        or (scan.all_refused and chart not in scan.listings)
        or (chart, version) in (scan.entries if kind == entries.KIND else scan.schemas)
        or any(resolve(wanted, [version, *digests_of(item)]) for wanted in unserved.get(chart, ()))
    ]


def _subject_of(item: Resource) -> tuple[str, _Subject]:
    """Return the name of a generated object's catalog, and its kind, chart and version."""
    is_entry = item.kind == entries.KIND
    catalog = text_at(item, "spec.catalog.name" if is_entry else "spec.catalog") or item.name
    chart = text_at(item, "spec.appName" if is_entry else "spec.chart")
    return catalog, (item.kind, chart, text_at(item, "spec.version"))


def _local(kind: str, spec: dict[str, Any]) -> dict[str, Any]:
    metadata = {"annotations": LOCAL}
    return {"apiVersion": annotations.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
