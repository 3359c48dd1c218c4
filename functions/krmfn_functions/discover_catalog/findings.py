"""What a survey could not fetch, as results."""

from collections.abc import Iterable

from krmfn import Results
from krmfn.core.results import listed
from krmfn.core.urls import shown
from krmfn.helm.fetch.errors import DigestError, FetchError
from krmfn_functions.discover_catalog.survey import Key, Survey


def report(survey: Survey, results: Results, *, has_entries: bool) -> None:
    """`has_entries`: an earlier run left something to go on with."""
    demand = survey.demand
    faults = {url: survey.faults[url] for url in demand.urls if url in survey.faults}
    if not survey.working:
        causes = "; ".join(fault.message for fault in faults.values()) or "it has no URL"
        if has_entries:
            message = f"no repository works, so the entries of the last run are kept: {causes}"
            results.warning(message, demand.provider, code="catalog-unreachable")
        else:
            message = f"no repository works, and no earlier run left entries: {causes}"
            results.error(message, demand.provider, code="catalog-unreachable")
        return
    for url, fault in faults.items():
        if url not in survey.working:
            message = f"{fault.message}; {shown(survey.working[0])} is used instead"
            results.warning(message, demand.provider, code="repository-failed")
        elif len(survey.working) > 1 and fault not in survey.schemas.values():
            message = f"{fault.message}; no source is moved, as each repository lacks something"
            results.warning(message, demand.provider, code="repository-failed")
    _report_versions(survey, results, has_entries)
    for message in _gaps(survey):
        results.warning(message, demand.provider, code="listing-incomplete")


def report_unlisted_charts(charts: Iterable[str], surveys: list[Survey], results: Results) -> None:
    found = {chart for survey in surveys for chart, dates in survey.listings.items() if dates}
    if (missing := sorted(set(charts) - found)) and all(survey.working for survey in surveys):
        message = f"no catalog in view lists {listed(missing)}; check the option charts"
        results.warning(message, code="chart-unlisted")


def _report_versions(survey: Survey, results: Results, has_entries: bool) -> None:
    for wanted, release in survey.demand.versions.items():
        chart, version = wanted.chart, survey.resolved.get(wanted)
        if version is None and (doubt := survey.doubt_of(wanted)):
            message = f"the ChartSchema of {wanted} was not fetched: {doubt.message}"
            results.warning(message, release, code="schema-unavailable")
        elif version is None and chart not in survey.refused:
            what = wanted if survey.listings[chart] else f"a chart {chart}"
            message = f"no working repository of {survey.demand.provider} lists {what}"
            results.warning(f"{message}; check the spelling", release, code="version-unlisted")
        elif version and isinstance(error := survey.schemas[chart, version], FetchError):
            message = f"the ChartSchema of {chart} {version} was not fetched: {error.message}"
            if not isinstance(error, DigestError):
                results.warning(message, release, code="schema-unavailable")
            elif has_entries:
                results.warning(message, release, code="digest-mismatch")
            else:
                results.error(message, release, code="digest-mismatch")


def _gaps(survey: Survey) -> Iterable[str]:
    if not survey.is_whole:
        yield "its index lacks the field `generated` and may be cut short, so old entries are kept"
    if survey.all_refused:
        yield f"it will not list its charts ({survey.all_refused}); name them in the option charts"
    if survey.refused:
        first = next(iter(survey.refused.values()))
        yield f"the versions of {listed(list(survey.refused))} could not be listed: {first}"
    undescribed: dict[Key, FetchError] = {}
    without_main: dict[Key, FetchError] = {}
    for key, outcome in survey.entries.items():
        if isinstance(outcome, FetchError):
            undescribed[key] = outcome
        elif isinstance(outcome.main, FetchError):
            without_main[key] = outcome.main
    for errors, gap in (
        (undescribed, "no entry could be fetched for {}"),
        (without_main, "main.yaml could not be read for {}, so restrictions may be missing"),
    ):
        if errors:
            names = listed([" ".join(key) for key in errors], most=3)
            yield f"{gap.format(names)}: {next(iter(errors.values()))}"
