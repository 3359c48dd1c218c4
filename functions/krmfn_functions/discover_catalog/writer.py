"""Turning what was fetched into objects. What could not be fetched again stays as it is."""

from collections.abc import Collection
from typing import Any

from krmfn import Generated, KrmError, Resource, ResourceList
from krmfn.core import annotations
from krmfn.flux.helmrelease import text_at
from krmfn.giantswarm import app, catalog_status, chart_schema, entries
from krmfn.giantswarm.chart_use import DIGESTS, CatalogRef, digests_of
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.fetch.urls import shown
from krmfn.helm.versions import resolve
from krmfn_functions.discover_catalog.config import DiscoverCatalog
from krmfn_functions.discover_catalog.demand import Demand
from krmfn_functions.discover_catalog.entry import LOCAL, entry_for, object_name
from krmfn_functions.discover_catalog.findings import report, report_unlisted_charts
from krmfn_functions.discover_catalog.survey import Key, Survey
from krmfn_functions.discover_catalog.trimming import highest_first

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

    def write(self, survey: Survey) -> None:
        demand = survey.demand
        earlier = self._earlier.get(demand.reference, {})
        report(survey, self._resources.results, has_entries=demand.reference in self._listed_before)
        self._put(demand, _status(survey, earlier), demand.reference.name)
        for key, described in survey.entries.items():
            name, digests = self._name(demand.reference, key), survey.digests.get(key, ())
            if not isinstance(described, FetchError):
                entry = entry_for(
                    demand,
                    described,
                    earlier.get((entries.KIND, *key)),
                    latest=survey.latest[key[0]] == key[1],
                    publish=self._config.publish,
                )
                self._put(demand, entry, name, digests)
            if isinstance(values := survey.schemas.get(key), dict):
                spec = {"catalog": demand.reference.name, "chart": key[0], "version": key[1]}
                self._put(demand, _local(chart_schema.KIND, spec | values), name, digests)
        for item in _not_refuted(survey, earlier):
            self._generated.keep(item)

    def finish(self, surveys: list[Survey], catalogs_out_of_view: set[str]) -> None:
        if isinstance(self._config.charts, list):
            report_unlisted_charts(self._config.charts, surveys, self._resources.results)
        for reference, earlier in self._earlier.items():
            for item in earlier.values() if reference.name in catalogs_out_of_view else ():
                self._generated.keep(item)
        self._generated.prune()

    def _name(self, catalog: CatalogRef, key: Key) -> str:
        """Catalog a-b's chart c and catalog a's chart b-c would share a name."""
        name, subject = object_name(catalog.name, *key), (catalog.name, *key)
        is_taken = self._names.setdefault((catalog.namespace, name), subject) != subject
        return object_name(catalog.name, *key, is_taken=True) if is_taken else name

    def _put(
        self, demand: Demand, wanted: dict[str, Any], name: str, digests: Collection[str] = ()
    ) -> None:
        namespace = demand.reference.namespace
        identity = {"name": name} | ({"namespace": namespace} if namespace else {})
        wanted = wanted | {"metadata": identity | wanted["metadata"]}
        if digests:
            metadata = wanted["metadata"]
            metadata["annotations"] = metadata["annotations"] | {DIGESTS: " ".join(digests)}
        is_given = demand.provider not in self._resources
        beside = next(iter(demand.uses), None) if is_given else None
        try:
            self._generated.put(wanted, demand.provider, beside=beside)
        except KrmError as error:
            self._resources.results.caught(error)


def _status(survey: Survey, earlier: dict[_Subject, Resource]) -> dict[str, Any]:
    spec: dict[str, Any] = {"failedRepositories": list(map(shown, survey.failed))}
    if survey.is_stale:
        before = earlier.get((catalog_status.KIND, "", ""))
        spec |= {"stale": True, "versions": before.get("spec.versions", {}) if before else {}}
    else:
        doubtful = _doubtful_charts(survey)
        certain = [chart for chart in survey.listings if chart not in doubtful]
        spec["versions"] = {chart: highest_first(survey.listings[chart]) for chart in certain}
    return _local(catalog_status.KIND, spec)


def _doubtful_charts(survey: Survey) -> set[str]:
    """Those of which a repository that did not answer may have what the others lack."""
    lacking = {chart for chart, listing in survey.listings.items() if not listing}
    lacking |= {each.chart for each in survey.demand.versions if each not in survey.resolved}
    return set(survey.refused) | (set() if survey.is_everything_heard else lacking)


def _not_refuted(survey: Survey, earlier: dict[_Subject, Resource]) -> list[Resource]:
    """The earlier objects that this survey could not replace, or cannot say are outdated."""
    if survey.is_stale:
        return list(earlier.values())
    doubtful = _doubtful_charts(survey)
    unserved: dict[str, list[str]] = {}
    for each in survey.demand.versions:
        version = survey.resolved.get(each)
        if version is None or isinstance(survey.schemas[each.chart, version], FetchError):
            unserved.setdefault(each.chart, []).append(each.version)
    return [
        item
        for (kind, chart, version), item in earlier.items()
        if chart in doubtful
        or (survey.all_refused and chart not in survey.listings)
        or (chart, version) in (survey.entries if kind == entries.KIND else survey.schemas)
        or any(resolve(wanted, [version, *digests_of(item)]) for wanted in unserved.get(chart, ()))
    ]


def _subject_of(item: Resource) -> tuple[str, _Subject]:
    """The catalog's name, and what the object says of it."""
    is_entry = item.kind == entries.KIND
    catalog = text_at(item, "spec.catalog.name" if is_entry else "spec.catalog") or item.name
    chart = text_at(item, "spec.appName" if is_entry else "spec.chart")
    return catalog, (item.kind, chart, text_at(item, "spec.version"))


def _local(kind: str, spec: dict[str, Any]) -> dict[str, Any]:
    metadata = {"annotations": LOCAL}
    return {"apiVersion": annotations.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
