"""The findings of `krmfn check`, for people and for programs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from krmfn.core.results import listed, number, sentence
from krmfn.runner.formats import formatted
from krmfn.workflows.check.run import Report
from krmfn.workflows.findings import UNCHECKED, Finding, Level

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
        if finding.level == "unchecked" and not verbose:
            counts[code] += 1
            if counts[code] == _MOST_UNCHECKED + 1:
                yield "unchecked", f"unchecked: more like these; --verbose shows all [{code}]"
            if counts[code] > _MOST_UNCHECKED:
                continue
        place = f"{finding.position}: " if finding.position.file else ""
        yield finding.level, f"{place}{finding.level}: {sentence(finding.first)} [{code}]"
        if others := [str(other.position) for other in group[1:] if other.position.file]:
            yield None, f"  also at {listed(others, 3)}"
        for other in dict.fromkeys(map(sentence, finding.results)) if verbose else ():
            yield from [(None, f"  also {other}")] if other != sentence(finding.first) else []
        clusters = list(dict.fromkeys(name for each in group for name in each.clusters))
        if clusters and report.checked["cluster"] > 1:
            yield None, f"  in {listed(clusters, len(clusters) if verbose else 5)}"
    yield None, summary(report)


def summary(report: Report) -> str:
    """What was found, what was checked, and what was not."""
    levels = Counter(finding.level for finding in report.findings)
    found = ", ".join(number(levels[level], level) for level in ("error", "warning"))
    checked = ", ".join(number(count, noun) for noun, count in report.checked.items())
    nouns: Counter[str] = Counter()
    for code, count in report.unchecked.items():
        nouns[UNCHECKED[code]] += count
    left = ", ".join(number(count, noun) for noun, count in nouns.items()) or "nothing"
    return f"{found}. Checked: {checked}. Not checked: {left}."


def as_json(report: Report) -> dict[str, Any]:
    checked = {f"{noun}s": count for noun, count in report.checked.items()}
    return {
        "failed": report.failed,
        "findings": [finding.to_json() for finding in report.findings],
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
