"""The plan for a reviewer: one HTML page, or a pull-request comment."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.helm.values.layers import describe_gaps
from krmfn.helm.values.origins import explained
from krmfn.kube import graph, secrets
from krmfn.kube.secrets import MASK
from krmfn.report import migration_summary as summary
from krmfn.report import pages
from krmfn.workflows.migrate.plan import Move, Plan
from krmfn.yaml import dump, format_path


class Value(NamedTuple):
    path: str
    value: str
    layer: str
    role: str
    overridden: str


def as_html(plan: Plan) -> str:
    return _render("review.html", plan, groups=_groups(plan), charts_of=_charts_of)


def as_markdown(plan: Plan) -> str:
    """Cut to fit a comment. Blocked Apps come first, and details are dropped before table rows."""
    moves = sorted(plan.moves, key=_urgency)
    rows = details = len(moves)
    while True:
        text = _render("review.md", plan, rows=moves[:rows], details=moves[:details])
        if len(text) <= pages.MOST_COMMENT_CHARACTERS or not rows:
            return text
        rows, details = (rows, details // 2) if details else (rows // 2, 0)


def _render(template: str, plan: Plan, **context: Any) -> str:
    return pages.render(
        template,
        plan=plan,
        summary=summary,
        causes=summary.causes(plan),
        anchors={move: f"app-{number}" for number, move in enumerate(plan.moves, start=1)},
        waves=_waves(plan),
        shown=shown,
        chart_of=_chart_of,
        values_of=_values_of,
        gaps_of=_gaps_of,
        **context,
    )


def _urgency(move: Move) -> int:
    """Blocked, then with a warning that no snapshot settles, then assumed, then ready."""
    warnings = [finding for finding in move.findings if finding.severity == "warning"]
    if move.findings.failed or not warnings:
        return 0 if move.findings.failed else 3
    return 2 if all(summary.is_assumption(finding.code) for finding in warnings) else 1


def _groups(plan: Plan) -> list[list[Move]]:
    """Apps grouped by stage and findings, urgent first. Non-urgent ones are split by chart too."""
    groups: dict[object, list[Move]] = {}
    for move in sorted(plan.moves, key=_urgency):
        codes = frozenset(each.code for each in move.findings if each.severity != "info")
        chart = str(move.app.get("spec.name")) if _urgency(move) > 1 else None
        key = move.status, chart, plan.stage_of(move), codes
        groups.setdefault(key, []).append(move)
    return list(groups.values())


def _waves(plan: Plan) -> list[list[Move]]:
    """Only the Apps that have or are a dependency."""
    return graph.waves({move: move.needs for move in plan.moves if move.needs})


def shown(item: Resource) -> str:
    """The object's YAML, with its comments unless something in it has to be masked."""
    value = secrets.masked({key: child for key, child in item.value.items() if key != "sops"})
    return item.text if value == item.value else dump(value)


def _chart_of(move: Move) -> str:
    version = move.installation.version if move.installation else None
    return move.real(f"{move.app.get('spec.name', '')} {version or ''}".strip())


def _charts_of(moves: list[Move]) -> str:
    names = (move.real(str(move.app.get("spec.name", ""))) for move in moves)
    return listed(list(dict.fromkeys(names)), most=2)


def _values_of(move: Move) -> list[Value]:
    def rows() -> Iterator[Value]:
        for leaf in explained(move.installation.effective) if move.installation else ():
            is_masked = leaf.value is MASK
            yield Value(
                format_path(leaf.path),
                MASK if is_masked else json.dumps(leaf.value, ensure_ascii=False),
                move.real(str(leaf.layer)),
                leaf.layer.role,
                move.real(", ".join(map(str, leaf.overridden))),
            )

    return list(rows())


def _gaps_of(move: Move) -> str:
    return move.real(describe_gaps(move.installation.effective.layers)) if move.installation else ""
