"""The proof that a handover changes no manifest: before adoption by rendering, and afterwards
from Helm's records. A difference blocks its App until the user accepts just that difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from krmfn.core import annotations
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.flux.integer_pins import Pin
from krmfn.giantswarm import handover
from krmfn.live import records, snapshot
from krmfn.live.records import Record
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.releases.rendering import Job, Renderer
from krmfn.workflows.migrate import live_check, pinning, render_findings
from krmfn.workflows.migrate.applied import Applied
from krmfn.workflows.migrate.overlay import identity_in_overlay
from krmfn.workflows.migrate.plan import Move, Plan
from krmfn.workflows.migrate.request import Request
from krmfn.workflows.migrate.stages import Stage
from krmfn.workflows.migrate.trial import Findings, Pinner, Trial, Work
from krmfn.workflows.migrate.verdict import Verdict

# On a HelmRelease: a token for each difference that the user has accepted.
ACCEPTED = annotations.PREFIX + "accepted-differences"


@dataclass(eq=False)
class _Case:
    move: Move
    applied: Applied
    record: Record
    is_named: bool  # by --accept
    accepted: set[str] = field(default_factory=set)  # in this run

    @property
    def namespace(self) -> str:
        return self.move.real(str(self.move.replacement[0].get("spec.targetNamespace", "")))

    def accepts(self, token: str) -> bool:
        if self.is_named:
            self.accepted.add(token)
        return self.is_named or token in _tokens(self.move.replacement[0])


class Prover:
    """`accept` names Apps of the plan."""

    def __init__(self, request: Request, accept: Sequence[str]):
        live = ResourceList(given=request.given)
        self._has_snapshot = request.has_snapshot
        self._renders = request.downloads_charts
        self._accept = accept
        self._charts = handover.LiveCharts(live)
        self._clusters = snapshot.capabilities(live)
        self._applied: dict[Move, Applied] = {}

    def add(self, applied: Applied) -> None:
        """Call it for each root, once its Apps are converted."""
        self._applied |= dict.fromkeys(applied.moves, applied)

    def run(self, plan: Plan, progress: Progress) -> None:
        """Gives each Move that advances its verdict and findings, and adds pins to its changes."""
        moves = [move for move in plan.moves if move.advances_to(plan.goal) and move.replacement]
        cases = [self._case(move) for move in moves]
        if plan.goal == Stage.FINISHED:
            found = self._rendered([case for case in cases if case.record.changed], progress)
            for case in cases:
                self._judge_adoption(case, found.get(case))
        elif self._renders:
            for case, findings in self._rendered(cases, progress).items():
                self._judge(case, findings)
        elif cases:
            plan.findings.info(
                "no chart was rendered, so only the values are proved equal, and pods may still "
                "restart; give a snapshot or pass --render to compare the manifests",
                code="not-rendered",
            )
        _record_acceptance(cases)

    def _case(self, move: Move) -> _Case:
        name = move.installation.release_name if move.installation else None
        charts = self._charts.of(move.app, name, move.build.root.variables)
        record = records.record_of(charts[0]) if charts else Record()
        is_named = not {move.name, str(move)}.isdisjoint(self._accept)
        return _Case(move, self._applied[move], record, is_named)

    def _rendered(self, cases: Sequence[_Case], progress: Progress) -> dict[_Case, Findings]:
        if not (self._renders and cases):
            return {}
        trials: dict[_Case, Trial] = {}
        for case in cases:
            try:
                trials[case] = self._trial(case)
            except KrmError as error:
                case.move.findings.caught(error)
        with Renderer() as renderer:
            work = {case: trial.run() for case, trial in trials.items()}
            found = _side_by_side(work, renderer, progress)
            again: dict[_Case, Work[Findings]] = {}
            for group in _sharing_a_file(list(trials)):
                pins = {path for case in group for path in found[case].pinned}
                lacking = (case for case in group if set(found[case].pinned) != pins)
                again |= {case: trials[case].run(pins) for case in lacking}
            return found | _side_by_side(again, renderer, progress)

    def _trial(self, case: _Case) -> Trial:
        move, applied, last = case.move, case.applied, case.record.platform
        cluster = self._clusters.get(case.record.cluster, snapshot.Capabilities())
        platform = Job(applied.app(move), applied.context, *cluster, last.number if last else 1)

        flux = platform._replace(release=applied.release(move), revision=platform.revision + 1)

        def add(pins: list[Pin]) -> Job:
            pinning.set_pins(move, pins)
            return flux._replace(release=applied.release(move, move.replacement[-1]))

        can_pin = move.stage == Stage.UNTOUCHED and not applied.has(
            pinning.config_map_id(move), move
        )
        pin_for = partial(pinning.pin_for, move, flux=flux.release.effective)
        return Trial(platform, flux, Pinner(pin_for, add) if can_pin else None)

    def _verdict(self, case: _Case, findings: Findings) -> Verdict:
        verdict = render_findings.verdict_of(
            findings,
            knows_cluster=case.record.cluster in self._clusters,
            knows_helm=case.applied.context.flux_helm is not None,
        )
        if verdict.is_compared and (unread := _unread_variables(case.move)):
            verdict.limits.append(f"without the variables of {listed(unread)}")
        return verdict

    def _judge(self, case: _Case, findings: Findings) -> None:
        move, platform = case.move, findings.platform
        move.verdict = verdict = self._verdict(case, findings)
        if verdict.differences and not verdict.fails:
            verdict.is_accepted = case.accepts(verdict.token)
        render_findings.report(move, verdict, findings)
        if isinstance(platform, Rendered) and self._has_snapshot:
            self._judge_what_runs(case, platform)

    def _judge_what_runs(self, case: _Case, platform: Rendered) -> None:
        move = case.move
        if case.record.platform is None:
            move.findings.warning(
                "the snapshot has no Helm record of its release, so it is assumed that git says "
                "what runs; take one that covers its cluster, with the right to list Secrets",
                code="record-missing",
            )
            return
        if not (names := live_check.not_running(platform, case.record, case.namespace)):
            render_findings.withdraw(move, "values-empty")  # no earlier values are in effect
            return
        said = f"what runs is not what its chart and values give here, in {listed(names)}"
        # Helm claims to serve every built-in API, which a real cluster does not.
        is_exact = live_check.is_complete(platform) and not platform.uses_capabilities
        if not is_exact or _unread_variables(move):
            message = f"{said}; assumed that this comes from what rendering cannot see"
            move.findings.warning(message, code="render-not-live")
        elif case.accepts(live_check.token("live", case.record, names)):
            move.findings.warning(f"you accepted that {said}", code="render-accepted")
        else:
            move.findings.error(
                f"{said}, so adoption would change that. Deploy git first, or look with "
                f"'helm get manifest' and pass --accept {move.name}",
                code="render-not-live",
            )

    def _judge_adoption(self, case: _Case, findings: Findings | None) -> None:
        move, record = case.move, case.record
        if record.flux is None:
            if self._has_snapshot:
                move.findings.warning(
                    "the snapshot lacks Helm's records of the last revision of chart-operator and "
                    "the first of Flux, so it is assumed that adoption changed nothing",
                    code="record-missing",
                )
            return
        flux, accepted = None, set()
        if findings and isinstance(findings.flux[-1], Rendered):
            flux, verdict = findings.flux[-1], self._verdict(case, findings)
            if verdict.token in _tokens(move.replacement[0]):
                changes = (difference.change for difference in verdict.differences)
                accepted = {
                    (records.name_of(c.object, case.namespace), c.restarts) for c in changes
                }
        if not (names := live_check.unexpected(record, flux, accepted, case.namespace)):
            return
        pods = "restarted pods" if set(names) & set(record.restarted) else "restarted no pod"
        said = f"adoption (revision {record.flux.number}) changed {listed(names)}, which {pods}"
        if case.accepts(live_check.token("adoption", record, names)):
            move.findings.warning(f"you accepted that {said}", code="render-accepted")
        else:
            move.findings.error(
                f"{said}, and that was not accepted. Check that the release works, and then pass "
                f"--accept {move.name}; or back out",
                code="adoption-differs",
            )


def _side_by_side(
    trials: dict[_Case, Work[Findings]], renderer: Renderer, progress: Progress
) -> dict[_Case, Findings]:
    done: dict[_Case, Findings] = {}
    asked = {case: next(trial) for case, trial in trials.items()}
    while asked:
        outcomes = iter(renderer.render([job for jobs in asked.values() for job in jobs], progress))
        answers: dict[_Case, list[Outcome]] = {
            case: [next(outcomes) for _ in jobs] for case, jobs in asked.items()
        }
        asked = {}
        for case, answer in answers.items():
            try:
                asked[case] = trials[case].send(answer)
            except StopIteration as stop:
                done[case] = stop.value
    return done


def _unread_variables(move: Move) -> Sequence[str]:
    """Where a placeholder that is left in its values may get its value from."""
    values = move.installation.effective.values if move.installation else {}
    return move.build.root.unread_variables if has_placeholder(str(values)) else ()


def _tokens(release: Resource) -> set[str]:
    return set(release.annotations.get(ACCEPTED, "").split())


def _sharing_a_file(cases: Sequence[_Case]) -> list[list[_Case]]:
    """Flux Kustomizations that deploy one overlay must agree on what is written there."""
    by_file: dict[object, list[_Case]] = {}
    for case in cases:
        move = case.move
        written = move.entry, identity_in_overlay(move.app, move.build.root)
        by_file.setdefault(written, []).append(case)
    return list(by_file.values())


def _record_acceptance(cases: Sequence[_Case]) -> None:
    for group in _sharing_a_file(cases):
        if new := {token for case in group for token in case.accepted}:
            for case in group:
                release = case.move.replacement[0]
                release.annotations[ACCEPTED] = " ".join(sorted(new | _tokens(release)))
