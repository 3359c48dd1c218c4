"""The plan for a terminal, and as JSON."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from krmfn.core import results
from krmfn.core.results import SEVERITIES, Result, listed, number, ranked
from krmfn.core.writer import FileChange
from krmfn.workflows.findings import Finding
from krmfn.workflows.migrate import stages
from krmfn.workflows.migrate.plan import Move, Plan, Status
from krmfn.workflows.migrate.stages import Stage, Step
from krmfn.workflows.overlay_files import is_own_file

STATUS_WORDS: dict[Status, str] = {
    "ready": "ready",
    "assumed": "ready with assumptions",
    "blocked": "blocked",
    "unexamined": "not examined by this step",
}
STAGE_WORDS = {
    Stage.UNTOUCHED: "not started",
    Stage.SUSPENDED: "at stage 1 (cordoned)",
    Stage.ADOPTED: "at stage 2 (adopted)",
    Stage.FINISHED: "finished",
}
SNAPSHOT_FILE = "../live.yaml"

_TONES = {"error": "blocked", "warning": "assumed", "info": "plain"}
# These quote the files, so their placeholders are not filled in.
_ABOUT_PLACEHOLDERS = ("imagepolicy-dropped", "release-name-unknown")
_SETTLED_BY_SNAPSHOT = re.compile(
    r".*-assumed|values-unproven|variable-unknown|dependency-not-converted"
)
_NOTES_TO_SHOW = ("bundle-stage", "bundle-outdated", "integers-pinned", "setting-added")
_VERDICTS = {"differs": "different"}
_MOST_CASES = 3

Line = tuple[str, str]  # a tone, which is a status, "heading" or "plain", and the text


class Case(NamedTuple):
    """The Apps that one message is about, with the finding of the first."""

    finding: Result
    moves: list[Move]


class Cause(NamedTuple):
    """All the findings of one code."""

    severity: str
    code: str
    cases: list[Case]
    moves: list[Move]

    @property
    def is_assumption(self) -> bool:
        return self.severity == "warning" and is_assumption(self.code)


class Invocation(NamedTuple):
    """What a next command has to repeat."""

    arguments: Sequence[str] = (".",)  # the repository, and the options that are not a step's
    has_given: bool = False
    script: str | None = None  # the file that was written
    accepting: Sequence[str] = ()  # only a run that writes records what these flags accept


def as_json(plan: Plan) -> dict[str, Any]:
    def named(move: Move) -> dict[str, Any]:
        return {"root": move.build.root.path, "namespace": move.namespace, "name": move.name}

    found = stage_counts(plan)
    return {
        "apps": [
            named(move)
            | {"status": move.status, "findings": _entries(move.findings, move)}
            | {"stage": plan.stage_of(move).value}
            | ({"rendering": move.verdict.to_json()} if move.verdict else {})
            for move in plan.moves
        ],
        "findings": _entries(plan.findings),
        "files": [change.path for change in plan.files],
        "commands": plan.commands,
        "finished": list(map(named, plan.finished)),
        "stages": {str(stage.value): found[stage] for stage in Stage},
    }


def as_text(plan: Plan, invocation: Invocation, *, verbose: bool = False) -> Iterator[Line]:
    for section in _every_app(plan) if verbose else _by_cause(plan):
        yield from section
        yield "plain", ""
    if remarks := list(_remarks(plan, verbose)):
        yield from remarks
        yield "plain", ""
    if verbose and plan.files:
        yield from (("plain", f"{verb(change):>7} {change.path}") for change in plan.files)
        yield "plain", ""
    yield "heading", tally(plan)
    yield from (("plain", line) for line in (progress(plan), proofs(plan), outcome(plan)) if line)
    if command := next_command(plan, invocation):
        if plan.failed and not _next_step(plan):
            yield "plain", "Correct the errors first."
        if contexts := invocation.script and re.findall(r"^#   export (\w+)=", plan.commands, re.M):
            yield "plain", f"Set these variables to kubectl contexts first: {listed(contexts)}."
        if SNAPSHOT_FILE in command and not invocation.has_given:
            yield "plain", f"To take a snapshot: {_snapshot_command(plan)}"
        yield "heading", f"Next: {command}"


def is_assumption(code: str) -> bool:
    """Whether a warning only says that something in the cluster is not in view."""
    return bool(_SETTLED_BY_SNAPSHOT.fullmatch(code))


def causes(plan: Plan) -> list[Cause]:
    """The worst, the uncompared and the commonest first. Of a blocked App, only what blocks it."""
    found: dict[tuple[str, str], dict[tuple[str | None, str], Case]] = {}
    for move in plan.moves:
        is_blocked = move.findings.failed
        for each in move.findings:
            is_shown = each.severity == "warning" or each.code in _NOTES_TO_SHOW
            if each.severity == "error" if is_blocked else is_shown:
                cases = found.setdefault((each.severity, each.code), {})
                cases.setdefault((each.field, each.message), Case(each, [])).moves.append(move)
    grouped = (
        Cause(
            *key,
            sorted(
                cases.values(), key=lambda case: (_is_compared(case.moves[0]), -len(case.moves))
            ),
            list(dict.fromkeys(move for case in cases.values() for move in case.moves)),
        )
        for key, cases in found.items()
    )
    return sorted(
        grouped, key=lambda c: (SEVERITIES.index(c.severity), c.is_assumption, -len(c.moves))
    )


def _by_cause(plan: Plan) -> Iterator[list[Line]]:
    found = causes(plan)
    if errors := [cause for cause in found if cause.severity == "error"]:
        yield [("heading", "Blocked:"), *(line for cause in errors for line in _blocked(cause))]
    if others := [c for c in found if c.severity != "error" and not c.is_assumption]:
        yield [
            ("heading", "Read before you go on:"),
            *(line for cause in others for line in _warned(cause)),
        ]
    if assumptions := [cause for cause in found if cause.is_assumption]:
        lines = [("heading", "Assumed:"), *map(_once, assumptions)]
        if not plan.has_snapshot:
            command = _snapshot_command(plan)
            lines.append(("plain", f"  To settle these, run '{command}' and pass it with --given."))
        yield lines


def _blocked(cause: Cause) -> Iterator[Line]:
    for finding, moves in cause.cases[:_MOST_CASES]:
        yield "blocked", f"  {_named(moves)}"
        yield "plain", f"      {sentence(finding, moves[0])} [{cause.code}]"
    shown = {move for case in cause.cases[:_MOST_CASES] for move in case.moves}
    if rest := [move for move in cause.moves if move not in shown]:
        yield "blocked", f"  {_named(rest)}: likewise; see --verbose [{cause.code}]"


def _named(moves: Sequence[Move]) -> str:
    """List the Apps, adding the root to each name that occurs more than once."""
    found = Counter(map(str, moves))
    names = [f"{m} in {m.build.root.path}" if found[str(m)] > 1 else str(m) for m in moves]
    return listed(names, most=3)


def _warned(cause: Cause) -> Iterator[Line]:
    """What is said of some Apps is not said of the others."""
    cases = cause.cases
    for finding, moves in cases[:_MOST_CASES]:
        yield "plain", f"  {_named(moves)}: {sentence(finding, moves[0])} [{cause.code}]"
    rest = dict.fromkeys(move for case in cases[_MOST_CASES:] for move in case.moves)
    if rest:
        yield "plain", f"  {_named(list(rest))}: see --verbose [{cause.code}]"


def _is_compared(move: Move) -> bool:
    return bool(move.verdict and move.verdict.is_compared)


def _snapshot_command(plan: Plan) -> str:
    is_remote = any(move.app.get("spec.kubeConfig.inCluster") is False for move in plan.moves)
    return f"krmfn snapshot{' --workload CONTEXT' if is_remote else ''} > {SNAPSHOT_FILE}"


def _once(cause: Cause) -> Line:
    finding, (first, *_) = cause.cases[0]
    who = str(first) if len(cause.moves) == 1 else f"{len(cause.moves)} Apps, such as {first}"
    return "plain", f"  {who}: {sentence(finding, first)} [{cause.code}]"


def _every_app(plan: Plan) -> Iterator[list[Line]]:
    for moves in by_root(plan.moves):
        lines = [("heading", str(moves[0].build.root))]
        for move in moves:
            stage = plan.stage_of(move)
            words = [STATUS_WORDS[move.status], *([STAGE_WORDS[stage]] if stage else [])]
            words += [f"manifests: {move.verdict.word}"] if move.verdict else []
            lines.append((move.status, f"  {move}: {', '.join(words)}"))
            found = ranked(move.findings)
            lines += (("plain", f"      - {sentence(each, move)} [{each.code}]") for each in found)
        yield lines


def _remarks(plan: Plan, verbose: bool) -> Iterator[Line]:
    """The findings that are about no single App."""
    by_code: dict[tuple[str, str], list[Result]] = {}
    for finding in ranked(plan.findings):
        by_code.setdefault((finding.severity, finding.code), []).append(finding)
    for (severity, code), found in by_code.items():
        shown = found if verbose or len(found) <= _MOST_CASES + 1 else found[:_MOST_CASES]
        for each in shown:
            place = f"{each.position}: " if each.item and each.position.file else ""
            yield _TONES[severity], f"{place}{severity}: {sentence(each)} [{code}]"
        if rest := len(found) - len(shown):
            yield "plain", f"{severity}: {rest} more like this; see --verbose [{code}]"


def by_root(moves: Iterable[Move]) -> list[list[Move]]:
    found: dict[object, list[Move]] = {}
    for move in moves:
        found.setdefault(move.build.root, []).append(move)
    return list(found.values())


def sentence(finding: Result, move: Move | None = None) -> str:
    """The finding's message with its field, and with its object unless that is the App."""
    text = results.sentence(finding)
    return move.real(text) if move and finding.code not in _ABOUT_PLACEHOLDERS else text


def verb(change: FileChange) -> str:
    return "added" if change.old is None else "removed" if change.new is None else "changed"


def counts(plan: Plan) -> Counter[Status]:
    return Counter(move.status for move in plan.moves)


def stage_counts(plan: Plan) -> Counter[Stage]:
    return Counter(map(plan.stage_of, (*plan.moves, *plan.finished)))


def tally(plan: Plan) -> str:
    found = counts(plan)
    parts = [f"{found[status]} {words}" for status, words in STATUS_WORDS.items() if found[status]]
    parts += [f"{len(plan.finished)} finished"] if plan.finished else []
    apps = number(len(plan.moves) + len(plan.finished), "App")
    total = f"{apps} in {number(plan.roots, 'root')}"
    return f"{total}: {listed(parts)}." if parts else f"{total}."


def progress(plan: Plan) -> str:
    found = stage_counts(plan)
    parts = [f"{found[stage]} {words}" for stage, words in STAGE_WORDS.items() if found[stage]]
    return f"Stages: {listed(parts)}." if parts else ""


def proofs(plan: Plan) -> str:
    found = Counter(
        _VERDICTS.get(verdict.word, verdict.word) + (" in part" if verdict.is_partial else "")
        for move in plan.moves
        if (verdict := move.verdict)
    )
    parts = [f"{count} {words}" for words, count in found.most_common()]
    return f"Manifests: {listed(parts, len(parts))}." if parts else ""


def outcome(plan: Plan) -> str:
    moved = number(sum(move.reached is not None for move in plan.moves), "App")
    files, step = number(len(plan.files), "file"), plan.step
    if step is None:
        would = f"starts the handover of {moved}, in {files}" if plan.files else "has nothing to do"
        return f"Nothing was written. --write {would}."
    if not plan.files:
        return f"{plan.outcome} No file was changed.".lstrip()
    done = {stages.BACK_OUT: f"Took {moved} back by one stage", stages.FRESH: f"Converted {moved}"}
    reached = Counter(move.reached for move in plan.moves if move.reached is not None)
    parts = [f"stage {stage:d} for {number(count, 'App')}" for stage, count in reached.items()]
    did = done.get(step, f"Wrote {' and '.join(parts)}")
    said = plan.outcome or f"{did}, in {files}, and proved that nothing else changes in the builds."
    then = " Then run the script." if step == stages.BACK_OUT and plan.commands else ""
    return f"{said} {step.then}{then}"


def next_command(plan: Plan, invocation: Invocation) -> str:
    """A command that can be pasted as it is. Empty once there is nothing left to do."""
    if invocation.script:
        return shlex.join(["sh", invocation.script])
    step = _next_step(plan)
    if step is None and not plan.failed:
        return ""
    words = ["krmfn", "migrate", *invocation.arguments]
    if step is None or (plan.step is None and step == stages.WRITE):
        words += invocation.accepting
    if step is None:
        return shlex.join([*words, *([plan.step.flag] if plan.step else [])])
    if step == stages.WRITE and plan.step not in (None, stages.WRITE):
        # This run has not planned the Apps that are left, and may lack the options for them.
        return shlex.join([*words, *([] if invocation.has_given else ["--given", SNAPSHOT_FILE])])
    if step.is_confirmable and not invocation.has_given:
        words += ["--given", SNAPSHOT_FILE]
    script = {stages.FINISH: "../cleanup.sh", stages.BACK_OUT: "../back-out.sh"}.get(step)
    return shlex.join([*words, step.flag, *(["--script", script] if script else [])])


def _next_step(plan: Plan) -> Step | None:
    """Apps at stage 1 come first, since nothing deploys changes to them until they are adopted."""
    found = {plan.stage_of(move) for move in plan.moves if not move.findings.failed}
    if plan.failed and plan.step and not plan.files:
        found = {m.stage for m in plan.moves if any(f.code == "stage-skipped" for f in m.findings)}
        if not found:
            return None
    if plan.step == stages.BACK_OUT:
        return stages.BACK_OUT if found - {Stage.UNTOUCHED} else None
    if Stage.SUSPENDED in found:
        return stages.ADOPT
    if Stage.ADOPTED in found:
        return stages.FINISH
    if Stage.UNTOUCHED in found:
        return stages.WRITE
    is_unfolded = Stage.FINISHED in found or any(
        is_own_file(move.build.places[move.successor].file or "")
        for move in plan.finished
        if move.successor
    )
    if is_unfolded and plan.step != stages.FOLD:
        return stages.FOLD
    return stages.TIDY if plan.finished and plan.step != stages.TIDY else None


def _entries(found: Iterable[Result], move: Move | None = None) -> list[dict[str, Any]]:
    """In a plan, a message starts with its object and field."""
    app = (move.successor or move.app) if move else None
    return [Finding.of(each, app).to_json() | {"message": sentence(each)} for each in ranked(found)]
