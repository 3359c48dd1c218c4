"""The findings of `krmfn check`, for people and for programs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from krmfn.core.results import Result, listed
from krmfn.runner.formats import formatted
from krmfn.workflows.check.findings import UNCHECKED, Finding, Level
from krmfn.workflows.check.run import Report

_MOST_UNCHECKED = 10


def as_text(report: Report, *, verbose: bool) -> Iterator[tuple[Level | None, str]]:
    """Lines, each with the level that colours it. Errors come last, nearest the prompt."""
    alike: dict[object, list[Finding]] = {}
    for finding in _shown(report, verbose):
        is_alone = verbose or finding.level == "error"
        key = id(finding) if is_alone else (finding.level, finding.first.message)
        alike.setdefault(key, []).append(finding)
    counts: Counter[str] = Counter()
    for group in alike.values():
        finding, code = group[0], group[0].first.code
        counts[code] += finding.level == "unchecked" and not verbose
        if counts[code] == _MOST_UNCHECKED + 1:
            yield "unchecked", f"unchecked: more like these; --verbose shows all [{code}]"
        if counts[code] > _MOST_UNCHECKED:
            continue
        place = f"{finding.position}: " if finding.position.file else ""
        yield finding.level, f"{place}{finding.level}: {_sentence(finding.first)} [{code}]"
        if others := [str(other.position) for other in group[1:] if other.position.file]:
            yield None, f"  also at {listed(others, 3)}"
        for other in dict.fromkeys(map(_sentence, finding.results)) if verbose else ():
            yield from [(None, f"  also {other}")] if other != _sentence(finding.first) else []
        clusters = list(dict.fromkeys(name for each in group for name in each.clusters))
        if clusters and report.checked["cluster"] > 1:
            yield None, f"  in {listed(clusters, len(clusters) if verbose else 5)}"
    yield None, summary(report)


def summary(report: Report) -> str:
    """What was found, what was checked, and what was not."""
    levels = Counter(finding.level for finding in report.findings)
    found = ", ".join(_count(levels[level], level) for level in ("error", "warning"))
    checked = ", ".join(_count(number, noun) for noun, number in report.checked.items())
    nouns: Counter[str] = Counter()
    for code, number in report.unchecked.items():
        nouns[UNCHECKED[code]] += number
    left = ", ".join(_count(number, noun) for noun, number in nouns.items()) or "nothing"
    return f"{found}. Checked: {checked}. Not checked: {left}."


def as_json(report: Report) -> dict[str, Any]:
    findings = [
        {
            "severity": finding.level,
            "code": finding.first.code,
            "message": finding.first.message,
            "file": finding.position.file,
            "line": finding.position.line,
            "objects": list(dict.fromkeys(str(r.item) for r in finding.results if r.item)),
            "field": finding.first.field,
            "clusters": finding.clusters,
        }
        for finding in report.findings
    ]
    checked = {f"{noun}s": number for noun, number in report.checked.items()}
    return {
        "failed": report.failed,
        "findings": findings,
        "checked": checked,
        "unchecked": report.unchecked,
    }


def for_ci(report: Report, form: str, *, verbose: bool) -> str:
    """As SARIF, or as GitHub's workflow commands."""
    results = []
    for finding in _shown(report, verbose):
        result, level = finding.first, finding.level
        message = result.message if level != "unchecked" else f"unchecked: {result.message}"
        if finding.clusters and report.checked["cluster"] > 1:
            message += f" (in {listed(finding.clusters)})"
        severity = "info" if level == "unchecked" else level
        results.append(replace(result, severity=severity, message=message))
    return formatted(results, form, "krmfn check", verbose)


def _shown(report: Report, verbose: bool) -> Sequence[Finding]:
    return [finding for finding in report.findings if verbose or finding.level != "info"]


def _sentence(result: Result) -> str:
    subject = " ".join(filter(None, (str(result.item or ""), result.field)))
    return f"{subject}: {result.message}" if subject else result.message


def _count(number: int, noun: str) -> str:
    """Such as "2 roots", or "2 roots' variables"."""
    plural = noun.replace("'s", "s'") if "'" in noun else f"{noun}s"
    return f"{number} {noun if number == 1 else plural}"
