"""The proof that a handover changes no manifest: before adoption by rendering, and afterwards
from Helm's records. A difference blocks its App until the user accepts just that difference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from krmfn.core import annotations
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.flux.installed import flux_of, installed_minor
from krmfn.flux.integer_pins import Pin
from krmfn.giantswarm import handover
from krmfn.live import records, snapshot
from krmfn.live.records import Record
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.releases.rendering import ASSUMED_KUBE_VERSION, Job, Renderer
from krmfn.workflows.migrate import helm_records, pinning, render_findings
from krmfn.workflows.migrate.applied_root import AppliedRoot
from krmfn.workflows.migrate.plan import Move, Plan
from krmfn.workflows.migrate.render_comparison import Compared, Pinner, RenderComparison, Work
from krmfn.workflows.migrate.render_outcome import RenderOutcome
from krmfn.workflows.migrate.request import MigrateRequest
from krmfn.workflows.migrate.stages import Stage

# On a HelmRelease: a token for each difference that the user has accepted.
ACCEPTED = annotations.PREFIX + "accepted-differences"


@dataclass(eq=False)
class _Case:
    move: Move
    applied: AppliedRoot
    record: Record
    is_named: bool  # the App is named by --accept
    accepted: set[str] = field(default_factory=set)  # in this run

    @property
    def namespace(self) -> str:
        return self.move.real(str(self.move.replacement[0].get("spec.targetNamespace", "")))

    def accepts(self, token: str) -> bool:
        if self.is_named:
            self.accepted.add(token)
        return self.is_named or token in _tokens(self.move.replacement[0])


class RenderProof:
    """`accept` names Apps of the plan."""

    def __init__(self, request: MigrateRequest, accept: Sequence[str]):
        live = ResourceList(given=request.settings.given)
        self._has_snapshot = request.has_snapshot
        self._renders = request.downloads_charts
        self._accept = accept
        self._kube_version = request.settings.repository.kube_version
        self._charts = handover.LiveCharts(live)
        self._clusters = snapshot.capabilities(live)
        self._applied: dict[Move, AppliedRoot] = {}

    def add(self, applied: AppliedRoot) -> None:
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

    def _rendered(self, cases: Sequence[_Case], progress: Progress) -> dict[_Case, Compared]:
        if not (self._renders and cases):
            return {}
        comparisons: dict[_Case, RenderComparison] = {}
        for case in cases:
            try:
                comparisons[case] = self._comparison(case)
            except KrmError as error:
                case.move.findings.caught(error)
        with Renderer() as renderer:
            work = {case: comparison.run() for case, comparison in comparisons.items()}
            found = _run_in_batches(work, renderer, progress)
            again: dict[_Case, Work[Compared]] = {}
            for group in _sharing_a_file(list(comparisons)):
                pins = {path for case in group for path in found[case].pinned}
                lacking = (case for case in group if set(found[case].pinned) != pins)
                again |= {case: comparisons[case].run(pins) for case in lacking}
            return found | _run_in_batches(again, renderer, progress)

    def _comparison(self, case: _Case) -> RenderComparison:
        move, applied, last = case.move, case.applied, case.record.platform
        cluster = self._clusters.get(case.record.cluster, snapshot.Capabilities())
        version, revision = self._kube_version or cluster.kube_version, last.number if last else 1
        platform = Job(applied.app(move), applied.context, version, cluster.api_versions, revision)

        flux = platform._replace(release=applied.release(move), revision=platform.revision + 1)

        def add(pins: list[Pin]) -> Job:
            pinning.set_pins(move, pins)
            return flux._replace(release=applied.release_with(move, move.replacement[-1]))

        can_pin = move.stage == Stage.UNTOUCHED and not applied.has(
            pinning.config_map_id(move), move
        )
        pin_for = partial(pinning.pin_for, move, flux=flux.release.effective)
        return RenderComparison(platform, flux, Pinner(pin_for, add) if can_pin else None)

    def _verdict(self, case: _Case, findings: Compared) -> RenderOutcome:
        verdict = render_findings.verdict_of(
            case.move,
            findings,
            knows_cluster=case.record.cluster in self._clusters,
            knows_helm=not case.applied.context.flux.is_assumed,
            kube_version=self._kube_version or ASSUMED_KUBE_VERSION,
        )
        if verdict.is_compared and (unread := _unread_variables(case.move)):
            verdict.add_limits([f"without the variables of {listed(unread)}"])
        if verdict.is_compared:
            verdict.add_limits(self._contradicted_versions(case))
        return verdict

    def _contradicted_versions(self, case: _Case) -> Iterator[str]:
        """A stated version is used, but proves nothing for a cluster that runs another."""
        context, cluster = case.applied.context, self._clusters.get(case.record.cluster)
        minor = installed_minor(context.resources)
        if minor and flux_of(context.resources).helm != context.flux.helm:
            yield f"for Flux {context.flux_version} as you state, while the cluster has 2.{minor}"
        stated, live = self._kube_version, cluster and cluster.kube_version.removeprefix("v")
        if stated and live and stated.split(".")[:2] != live.split(".")[:2]:
            yield f"for Kubernetes {stated} as you state, while the cluster has {live}"

    def _judge(self, case: _Case, findings: Compared) -> None:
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
        if not (names := helm_records.not_running(platform, case.record, case.namespace)):
            render_findings.withdraw(move, "values-empty")  # no earlier values are in effect
            return
        said = f"what runs is not what its chart and values give here, in {listed(names)}"
        # Helm claims to serve every built-in API, which a real cluster does not.
        is_exact = helm_records.is_complete(platform) and not platform.uses_capabilities
        if not is_exact or _unread_variables(move):
            message = f"{said}; assumed that this comes from what rendering cannot see"
            move.findings.warning(message, code="render-not-live")
        elif case.accepts(helm_records.token("live", case.record, names)):
            move.findings.warning(f"you accepted that {said}", code="render-accepted")
        else:
            move.findings.error(
                f"{said}, so adoption would change that. Deploy git first, or look with "
                f"'helm get manifest' and pass --accept {move.name}",
                code="render-not-live",
            )

    def _judge_adoption(self, case: _Case, findings: Compared | None) -> None:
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
        if not (names := helm_records.unexpected(record, flux, accepted, case.namespace)):
            return
        pods = "restarted pods" if set(names) & set(record.restarted) else "restarted no pod"
        said = f"adoption (revision {record.flux.number}) changed {listed(names)}, which {pods}"
        if case.accepts(helm_records.token("adoption", record, names)):
            move.findings.warning(f"you accepted that {said}", code="render-accepted")
        else:
            move.findings.error(
                f"{said}, and that was not accepted. Check that the release works, and then pass "
                f"--accept {move.name}; or back out",
                code="adoption-differs",
            )


def _run_in_batches(
    comparisons: dict[_Case, Work[Compared]], renderer: Renderer, progress: Progress
) -> dict[_Case, Compared]:
    done: dict[_Case, Compared] = {}
    asked = {case: next(comparison) for case, comparison in comparisons.items()}
    while asked:
        outcomes = iter(renderer.render([job for jobs in asked.values() for job in jobs], progress))
        answers: dict[_Case, list[Outcome]] = {
            case: [next(outcomes) for _ in jobs] for case, jobs in asked.items()
        }
        asked = {}
        for case, answer in answers.items():
            try:
                asked[case] = comparisons[case].send(answer)
            except StopIteration as stop:
                done[case] = stop.value
    return done


def _unread_variables(move: Move) -> Sequence[str]:
    """The root's unread variable sources, if the App's values still have a placeholder."""
    values = move.installation.effective.values if move.installation else {}
    return move.build.root.unread_variables if has_placeholder(str(values)) else ()


def _tokens(release: Resource) -> set[str]:
    return set(release.annotations.get(ACCEPTED, "").split())


def _sharing_a_file(cases: Sequence[_Case]) -> list[list[_Case]]:
    """Group the cases that share an overlay's file, and so need the same pins and tokens."""
    by_file: dict[object, list[_Case]] = {}
    for case in cases:
        by_file.setdefault(case.move.overlay_key, []).append(case)
    return list(by_file.values())


def _record_acceptance(cases: Sequence[_Case]) -> None:
    for group in _sharing_a_file(cases):
        if new := {token for case in group for token in case.accepted}:
            for case in group:
                release = case.move.replacement[0]
                release.annotations[ACCEPTED] = " ".join(sorted(new | _tokens(release)))
