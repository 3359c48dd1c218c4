"""The warnings and errors for what a scan could not fetch."""

from collections.abc import Iterable

from krmfn import Results
from krmfn.core.results import listed
from krmfn.core.urls import shown
from krmfn.helm.fetch.errors import DigestError, FetchError
from krmfn_functions.discover_catalog.scan import Key, Scan


def report(scan: Scan, results: Results, *, has_entries: bool) -> None:
    """`has_entries` says that an earlier run left entries, which turns errors into warnings."""
    request = scan.request
    faults = {url: scan.faults[url] for url in request.urls if url in scan.faults}
    if not scan.working:
        causes = "; ".join(fault.message for fault in faults.values()) or "it has no URL"
        if has_entries:
            message = f"no repository works, so the entries of the last run are kept: {causes}"
            results.warning(message, request.provider, code="catalog-unreachable")
        else:
            message = f"no repository works, and no earlier run left entries: {causes}"
            results.error(message, request.provider, code="catalog-unreachable")
        return
    for url, fault in faults.items():
        if url not in scan.working:
            message = f"{fault.message}; {shown(scan.working[0])} is used instead"
            results.warning(message, request.provider, code="repository-failed")
        elif len(scan.working) > 1 and fault not in scan.schemas.values():
            message = f"{fault.message}; no source is moved, as each repository lacks something"
            results.warning(message, request.provider, code="repository-failed")
    _report_versions(scan, results, has_entries)
    for message in _gaps(scan):
        results.warning(message, request.provider, code="listing-incomplete")


def report_unlisted_charts(charts: Iterable[str], scans: list[Scan], results: Results) -> None:
    found = {chart for scan in scans for chart, dates in scan.listings.items() if dates}
    if (missing := sorted(set(charts) - found)) and all(scan.working for scan in scans):
        message = f"no catalog in view lists {listed(missing)}; check the option charts"
        results.warning(message, code="chart-unlisted")


def _report_versions(scan: Scan, results: Results, has_entries: bool) -> None:
    for wanted, release in scan.request.versions.items():
        chart, version = wanted.chart, scan.resolved.get(wanted)
        if version is None and (cause := scan.digest_error(wanted)):
            message = f"the ChartSchema of {wanted} was not fetched: {cause.message}"
            results.warning(message, release, code="schema-unavailable")
        elif version is None and chart not in scan.refused:
            what = wanted if scan.listings[chart] else f"a chart {chart}"
            message = f"no working repository of {scan.request.provider} lists {what}"
            results.warning(f"{message}; check the spelling", release, code="version-unlisted")
        elif version and isinstance(error := scan.schemas[chart, version], FetchError):
            message = f"the ChartSchema of {chart} {version} was not fetched: {error.message}"
            if not isinstance(error, DigestError):
                results.warning(message, release, code="schema-unavailable")
            elif has_entries:
                results.warning(message, release, code="digest-mismatch")
            else:
                results.error(message, release, code="digest-mismatch")


def _gaps(scan: Scan) -> Iterable[str]:
    if not scan.is_whole:
        yield "its index lacks the field `generated` and may be cut short, so old entries are kept"
    if scan.all_refused:
        yield f"it will not list its charts ({scan.all_refused}); name them in the option charts"
    if scan.refused:
        first = next(iter(scan.refused.values()))
        yield f"the versions of {listed(list(scan.refused))} could not be listed: {first}"
    undescribed: dict[Key, FetchError] = {}
    without_main: dict[Key, FetchError] = {}
    for key, outcome in scan.entries.items():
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
