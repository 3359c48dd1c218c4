"""The plan for a reviewer: one HTML page, or a pull-request comment."""

import json
import re
from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

from krmfn.core.resource import Resource
from krmfn.helm.values.layers import describe_gaps
from krmfn.helm.values.origins import MASK, explained
from krmfn.kube import graph
from krmfn.report import migration_summary as summary
from krmfn.workflows.migrate.plan import Move, Plan
from krmfn.yaml import format_path

# GitHub refuses a comment of more than 65,536 characters.
_MOST_COMMENT_CHARACTERS = 60_000
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Value(NamedTuple):
    path: str
    value: str
    layer: str
    role: str
    overridden: str


def as_html(plan: Plan) -> str:
    return _render("review.html", plan, is_html=True)


def as_markdown(plan: Plan) -> str:
    """As much as fits a comment: blocked Apps come first, and the details go before the rows."""
    moves = sorted(plan.moves, key=lambda move: ("blocked", "assumed", "ready").index(move.status))
    rows = details = len(moves)
    while True:
        text = _render("review.md", plan, is_html=False, rows=moves[:rows], details=moves[:details])
        if len(text) <= _MOST_COMMENT_CHARACTERS or not rows:
            return text
        rows, details = (rows, details // 2) if details else (rows // 2, 0)


def _render(template: str, plan: Plan, *, is_html: bool, **context: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=is_html,
        finalize=None if is_html else _markdown_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(
        plan=plan,
        summary=summary,
        anchors={move: f"app-{number}" for number, move in enumerate(plan.moves, start=1)},
        waves=_waves(plan),
        shown=_shown,
        chart_of=_chart_of,
        values_of=_values_of,
        gaps_of=_gaps_of,
        **context,
    )


def _markdown_text(value: object) -> str:
    """As character references, with which no name is markup, a link or a mention."""
    text = " ".join(str(value).split())
    text = re.sub(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.", lambda m: f"&#{ord(m[0])};", text)
    return text.replace("&#64;", "&#64;&#8203;")


def _waves(plan: Plan) -> list[list[Move]]:
    """Only the Apps that have or are a dependency."""
    return graph.waves({move: move.needs for move in plan.moves if move.needs})


def _shown(item: Resource) -> str:
    masked = copy(item)
    if item.is_encrypted:
        masked = Resource.from_value({k: v for k, v in item.value.items() if k != "sops"})
    if item.kind == "Secret":
        for section in ("data", "stringData"):
            if keys := item.get(section):
                masked.set(section, dict.fromkeys(keys, MASK))
    masked.annotations.pop(_LAST_APPLIED, None)
    return masked.text


def _chart_of(move: Move) -> str:
    version = move.installation.version if move.installation else None
    return move.real(f"{move.app.get('spec.name', '')} {version or ''}".strip())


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
