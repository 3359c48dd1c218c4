"""A diff as text, JSON, a pull-request comment or an HTML page."""

import json
import sys
from collections.abc import Callable
from typing import Any

import click

from krmfn.core.results import Result, printable, ranked
from krmfn.report import diff_summary as summary
from krmfn.report import pages
from krmfn.report.diff_summary import EffectGroup, Group
from krmfn.workflows.diff.changes import EFFECTS, Change, Diff
from krmfn.workflows.findings import Finding

_MOST_NAMES = 4
_MOST_NEW_LINES, _MOST_LINES, _MOST_PAGE_LINES = 12, 40, 2_000
_COLOURS = {"restart": "yellow", "image": "cyan", "-": "red", "+": "green"}


def as_text(diff: Diff, *, verbose: bool) -> str:
    """The text has colour codes, which the caller strips if the output is not a terminal."""
    most = sys.maxsize if verbose else _MOST_NAMES
    title, lines = _titles(diff, most), []
    if effects := summary.effects(diff):
        width = max(len(each.effect) for each in effects)
        lines.append(click.style("Effects", bold=True))
        for effect, cause, groups in effects:
            name = click.style(effect.ljust(width), _COLOURS.get(effect, "red"), bold=True)
            lines += (f"  {name}  {printable(title(group))}" for group in groups)
            lines.append(f"  {'':{width}}    {printable(cause)}")
        lines.append("")
    if differences := summary.differences(diff):
        lines.append(click.style("Differences", bold=True))
        for group in differences:
            heading = printable(f"  {group.first.change:7}  {title(group)}")
            lines.append(click.style(heading, bold=True))
            lines += (f"    {printable(note)}" for note in group.first.notes)
            most_lines = _MOST_NEW_LINES if group.first.content else _MOST_LINES
            for line in group.lines(None if verbose else most_lines, of_new_manifests=verbose):
                lines.append(click.style(printable(f"    {line}"), _COLOURS.get(line[0])))
        lines.append("")
    return "\n".join([*lines, *map(printable, (summary.verdict(diff), summary.scope(diff))), ""])


def as_json(diff: Diff) -> str:
    whole = {
        "base": diff.commit,
        "complete": diff.is_complete,
        "changes": list(map(_entry, diff.changes)),
        "findings": [Finding.of(result).to_json() for result in diff.findings],
        "guesses": diff.guesses,
        "apiServer": diff.server._asdict(),
    }
    return json.dumps(whole, indent=2) + "\n"


def as_html(diff: Diff) -> str:
    parts = summary.effects(diff), summary.differences(diff)
    return _page("diff.html", diff, *parts, most=sys.maxsize, most_lines=_MOST_PAGE_LINES)


def as_markdown(diff: Diff) -> str:
    """Shortened to fit a pull-request comment. Differences are dropped first, then effects."""
    effects, differences = summary.effects(diff), summary.differences(diff)
    is_cut = False
    while True:
        text = _page(
            "diff.md",
            diff,
            effects,
            differences,
            most=_MOST_NAMES,
            most_lines=_MOST_LINES,
            is_cut=is_cut,
        )
        if len(text) <= pages.MOST_COMMENT_CHARACTERS or not (effects or differences):
            return text
        effects = effects if differences else effects[: len(effects) // 2]
        differences, is_cut = differences[: len(differences) * 3 // 4], True


def _page(
    template: str,
    diff: Diff,
    effects: list[EffectGroup],
    differences: list[Group],
    most: int,
    **context: Any,
) -> str:
    return pages.render(
        template,
        verdict=summary.verdict(diff),
        scope=summary.scope(diff),
        findings=list(
            dict.fromkeys(
                (each.severity, _sentence(each), each.code) for each in ranked(diff.findings)
            )
        ),
        effects=effects,
        differences=differences,
        title=_titles(diff, most),
        most=most,
        fenced=pages.fenced,
        **context,
    )


def _titles(diff: Diff, most: int) -> Callable[[Group], str]:
    """A function that titles a group. It names no cluster if only one changes: the verdict does."""
    has_many = len(summary.clusters(diff)) > 1

    def title(group: Group) -> str:
        release = group.release(most)
        text = f"{group.subject(most)} (of {release})" if release else group.subject(most)
        return f"{text} in {group.clusters(most)}" if has_many else text

    return title


def _sentence(found: Result) -> str:
    position = found.position if found.severity == "error" and found.position.file else ""
    place = " ".join(filter(None, (str(found.item or ""), position and f"({position})")))
    return f"{place}: {found.message}" if place else found.message


def _entry(change: Change) -> dict[str, Any]:
    return {
        "cluster": change.cluster,
        "root": change.root.path,
        "kind": change.id.kind,
        "namespace": change.id.namespace,
        "name": change.id.name,
        "release": change.release.name if change.release else None,
        "change": change.change,
        "effects": [effect for effect in EFFECTS if effect in change.effects],
        "causes": change.effects,
        "images": [image._asdict() for image in change.images],
        "differences": [difference._asdict() for difference in change.differences],
        "notes": change.notes,
    } | ({"object": change.content} if change.content else {})
