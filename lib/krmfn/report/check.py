"""The findings of `krmfn check`, for people and for programs."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from krmfn.core.results import listed, number, sentence
from krmfn.runner.formats import formatted
from krmfn.workflows.check.run import Report
from krmfn.workflows.findings import Finding, Level

_MOST_UNCHECKED = 10


def as_text(report: Report, *, verbose: bool) -> Iterator[tuple[Level | None, str]]:
    """Lines, each with the level that colours it. Errors come last, nearest the prompt."""
    alike: dict[object, list[Finding]] = {}
    for finding in _shown(report, verbose):
        is_alone = verbose or finding.level == "error"
        key = id(finding) if is_alone else (finding.level, finding.first.message)
        alike.setdefault(key, []).append(finding)
    counts: Counter[str] = Counter()
    is_fleet = report.checked["cluster"] > 1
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
        if finding.made_by:
            yield None, f"  made by {finding.made_by}"
        if others := [str(other.position) for other in group[1:] if other.position.file]:
            yield None, f"  also at {listed(others, 3)}"
        for other in dict.fromkeys(map(sentence, finding.results)) if verbose else ():
            yield from [(None, f"  also {other}")] if other != sentence(finding.first) else []
        if is_fleet:
            yield from ((None, f"  {line}") for line in _places(group, verbose))
    yield None, summary(report)


def summary(report: Report) -> str:
    """What was found, what was checked, and what was not."""
    levels = Counter(finding.level for finding in report.findings)
    found = ", ".join(number(levels[level], level) for level in ("error", "warning"))
    checked = ", ".join(number(count, noun) for noun, count in report.checked.items())
    nouns = report.account.passed_over + report.account.left_out
    left = ", ".join(number(count, noun) for noun, count in nouns.items()) or "nothing"
    return f"{found}. Checked: {checked}. Not checked: {left}."


def as_json(report: Report) -> dict[str, Any]:
    checked = {f"{noun}s": count for noun, count in report.checked.items()}
    return {
        "failed": report.failed,
        "findings": [finding.to_json() for finding in report.findings],
        "checked": checked,
        "unchecked": report.unchecked,
        "leftOut": report.account.left_out,
        "guesses": report.guesses,
        "apiServer": report.server._asdict(),
    }


def for_ci(report: Report, form: str, *, verbose: bool) -> str:
    """As SARIF, or as GitHub's workflow commands."""
    results, is_fleet = [], report.checked["cluster"] > 1
    for finding in _shown(report, verbose):
        result, level = finding.first, finding.level
        message = result.message if level != "unchecked" else f"unchecked: {result.message}"
        if finding.clusters and is_fleet:
            message += f" ({'; '.join(_places([finding], verbose=False))})"
        severity = "info" if level == "unchecked" else level
        results.append(replace(result, severity=severity, message=message))
    return formatted(results, form, "krmfn check", verbose)


def _places(group: Sequence[Finding], verbose: bool) -> Iterator[str]:
    """The clusters for which the printed message holds, and those that have another."""
    message, most = group[0].first.message, sys.maxsize if verbose else 5
    same = {name: None for each in group for name in each.clusters_by_message.get(message, ())}
    alike = (result for each in group for result in each.results if result.message == message)
    names = list(dict.fromkeys(str(each.item) for each in alike if each.item))[1:]
    if same:
        yield f"in {listed(list(same), most)}" + (f", counting {listed(names, 2)}" if names else "")
    if others := {name: None for each in group for name in each.clusters if name not in same}:
        yield f"and with other details in {listed(list(others), most)}"


def _shown(report: Report, verbose: bool) -> Sequence[Finding]:
    return [finding for finding in report.findings if verbose or finding.level != "info"]
