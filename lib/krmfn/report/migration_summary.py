"""The plan for a terminal, and as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from krmfn.core.results import Result, listed
from krmfn.core.writer import FileChange
from krmfn.workflows.migrate.plan import Move, Plan, Status
from krmfn.workflows.migrate.stages import STEPS, Stage

STATUS_WORDS: dict[Status, str] = {
    "ready": "ready",
    "assumed": "ready with assumptions",
    "blocked": "blocked",
}
STAGE_WORDS = {Stage.UNTOUCHED: "not started"} | {
    step.reaches: f"stage {step.reaches:d} of {len(STEPS)}: {step.state}" for step in STEPS
}
_NEXT_STEPS = {step.reaches: f"Commit this by itself. {step.then}" for step in STEPS}
_SEVERITIES = ("error", "warning", "info")
# These quote the files, so their placeholders are not filled in.
_ABOUT_PLACEHOLDERS = ("imagepolicy-dropped", "release-name-unknown")


def as_json(plan: Plan) -> dict[str, Any]:
    return {
        "apps": [
            {
                "root": move.build.root.path,
                "namespace": move.namespace,
                "name": move.name,
                "status": move.status,
                "findings": list(map(_entry, ranked(move.findings))),
            }
            | ({"rendering": move.verdict.to_json()} if move.verdict else {})
            for move in plan.moves
        ],
        "findings": list(map(_entry, ranked(plan.findings))),
        "files": [change.path for change in plan.files],
        "commands": plan.commands,
    }


def as_text(plan: Plan, *, verbose: bool = False) -> Iterator[tuple[str, str]]:
    """Each line with its tone: a status, "heading" or "plain"."""
    for moves in by_root(plan):
        yield from _root_lines(plan, moves, verbose)
        yield "plain", ""
    remarks = ranked(plan.findings)
    for finding in remarks:
        tone = "blocked" if finding.severity == "error" else "plain"
        yield tone, f"{finding.severity}: {sentence(finding)} [{finding.code}]"
    if plan.is_written or verbose:
        for change in plan.files:
            yield "plain", f"{verb(change):>7} {change.path}"
    if remarks or (plan.files and (plan.is_written or verbose)):
        yield "plain", ""
    yield "heading", tally(plan)
    yield "plain", outcome(plan)


def _root_lines(plan: Plan, moves: list[Move], verbose: bool) -> Iterator[tuple[str, str]]:
    """An assumption that several Apps share stands once, after them."""
    yield "heading", root_title(moves[0])
    lines = {move: list(_finding_lines(move, verbose)) for move in moves}
    holders: dict[str, list[Move]] = {}
    for move in moves:
        for line in lines[move] if move.status != "blocked" and not verbose else ():
            holders.setdefault(line, []).append(move)
    shared: dict[tuple[Move, ...], list[str]] = {}
    for line, group in holders.items():
        if len(group) > 1:
            shared.setdefault(tuple(group), []).append(line)

    for move in moves:
        stage = plan.stage_of(move)
        progress = f" ({STAGE_WORDS[stage]})" if stage else ""
        yield move.status, f"  {move}: {STATUS_WORDS[move.status]}{progress}"
        for line in lines[move]:
            if move.status == "blocked" or len(holders.get(line, ())) < 2:
                yield "plain", f"      {line}"
    for sharers, common in shared.items():
        yield "assumed", f"  For each of {listed([move.name for move in sharers], most=3)}:"
        yield from (("plain", f"      {line}") for line in common)


def _finding_lines(move: Move, verbose: bool) -> Iterator[str]:
    """Without --verbose, a blocked App shows only what blocks it."""
    least = "info" if verbose else "error" if move.status == "blocked" else "warning"
    for finding in ranked(move.findings):
        if _SEVERITIES.index(finding.severity) <= _SEVERITIES.index(least):
            yield f"- {sentence(finding, move)} [{finding.code}]"


def by_root(plan: Plan) -> list[list[Move]]:
    return [list(moves) for _, moves in groupby(plan.moves, key=lambda move: move.build)]


def ranked(findings: Iterable[Result]) -> list[Result]:
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def sentence(finding: Result, move: Move | None = None) -> str:
    """With the field, and the object unless that is the App."""
    subject = " ".join(filter(None, (str(finding.item or ""), finding.field)))
    text = f"{subject}: {finding.message}" if subject else finding.message
    return move.real(text) if move and finding.code not in _ABOUT_PLACEHOLDERS else text


def root_title(move: Move) -> str:
    root = move.build.root
    return f"{root.path} (Flux Kustomization {root.flux_name})" if root.flux else root.path


def verb(change: FileChange) -> str:
    return "added" if change.old is None else "removed" if change.new is None else "changed"


def counts(plan: Plan) -> Counter[Status]:
    return Counter(move.status for move in plan.moves)


def tally(plan: Plan) -> str:
    found = counts(plan)
    parts = [f"{found[status]} {words}" for status, words in STATUS_WORDS.items() if found[status]]
    total = f"{_number(len(plan.moves), 'App')} in {_number(plan.roots, 'root')}"
    return f"{total}: {listed(parts)}." if parts else f"{total}."


def outcome(plan: Plan) -> str:
    moving = _number(sum(move.advances_to(plan.goal) for move in plan.moves), "App")
    files = _number(len(plan.files), "file")
    if not plan.files:
        return "No file was changed." if plan.is_written else "--write would change no file."
    if not plan.is_written:
        return f"Nothing was written. --write starts the handover of {moving}, in {files}."
    return (
        f"Wrote stage {plan.goal:d} of {len(STEPS)} for {moving}, in {files}, and proved that "
        f"the builds change in nothing else. {_NEXT_STEPS[plan.goal]}"
    )


def _number(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _entry(finding: Result) -> dict[str, str]:
    entry = {"severity": finding.severity, "code": finding.code, "message": sentence(finding)}
    return entry | ({"field": finding.field} if finding.field else {})
