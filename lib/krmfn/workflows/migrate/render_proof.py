"""The proof that a handover changes no manifest: before adoption by rendering, and afterwards
from Helm's records. A difference blocks its App until the user accepts just that difference."""

from collections.abc import Iterator, Sequence
from functools import partial

from krmfn.core.progress import Progress
from krmfn.core.results import listed
from krmfn.flux.installed import flux_of, installed_minor
from krmfn.releases.rendered import Outcome, Rendered
from krmfn.releases.rendering import Renderer
from krmfn.workflows.migrate import helm_records, render_findings
from krmfn.workflows.migrate.acceptance import Acceptance
from krmfn.workflows.migrate.applied_root import AppliedRoot
from krmfn.workflows.migrate.fresh_install import InstallFault, install_faults
from krmfn.workflows.migrate.live_release import LiveRelease, LiveReleases
from krmfn.workflows.migrate.plan import Move, Plan
from krmfn.workflows.migrate.release_settings import CLIENT_SIDE, Setting
from krmfn.workflows.migrate.render_comparison import Compared, RenderComparison
from krmfn.workflows.migrate.render_outcome import RenderOutcome
from krmfn.workflows.migrate.request import MigrateRequest
from krmfn.workflows.migrate.running_release import Work
from krmfn.workflows.migrate.stages import FRESH, Stage


class RenderProof:
    def __init__(self, request: MigrateRequest, plan: Plan):
        self._request, self._plan = request, plan
        self._server = request.server
        self._live = LiveReleases(request.settings.given, request.server)
        self._kube_version = request.settings.repository.kube_version
        self._applied: dict[Move, AppliedRoot] = {}

    def add(self, applied: AppliedRoot) -> None:
        """Call it for each root, once its Apps are converted."""
        self._applied |= dict.fromkeys(applied.moves, applied)

    def run(self, progress: Progress) -> None:
        """Gives each Move that advances its verdict and findings, and repairs its HelmRelease."""
        plan, request, cases = self._plan, self._request, []
        for move in (
            move for move in plan.moves if move.advances_to(plan.goal) and move.replacement
        ):
            is_named = not {move.name, str(move)}.isdisjoint(request.accept)
            acceptance = Acceptance(move, is_named, request.accepts_in_place)
            with move.findings._guarding():
                cases.append(self._live.of(move, self._applied[move], acceptance))
        with Renderer(offline=request.settings.offline, server=self._server) as self._renderer:
            if plan.goal == Stage.FINISHED:
                found = self._compared([case for case in cases if case.record.changed], progress)
                for case in cases:
                    self._judge_adoption(case, found.get(case))
            else:
                self._judge_handovers(cases, progress)
        for group in _sharing_a_file(cases):
            for case in group:
                case.acceptance.record({token for each in group for token in each.acceptance.new})

    def _judge_handovers(self, cases: Sequence[LiveRelease], progress: Progress) -> None:
        if cases and not self._request.downloads_charts:
            self._plan.findings.info(
                "no chart was rendered, so only the values are proved equal, and pods may still "
                "restart; give a snapshot or pass --render to compare the manifests",
                code="not-rendered",
            )
        found = self._compared(cases, progress)
        faults = self._install_faults(found, progress)
        for group in _sharing_a_file(list(found)):
            settings = [setting for case in group for setting in found[case].settings]
            refused = [
                case for case in group if case in faults and faults[case].is_of_server_side_apply
            ]
            if refused and all(self._may_set(case, CLIENT_SIDE) for case in group):
                settings.append(CLIENT_SIDE)
            for case in group:
                found[case] = found[case]._replace(settings=list(dict.fromkeys(settings)))
                self._judge(case, found[case], faults.get(case))
        for case in cases if self._plan.step != FRESH else ():
            case.check_chart()

    def _compared(
        self, cases: Sequence[LiveRelease], progress: Progress
    ) -> dict[LiveRelease, Compared]:
        if not self._request.downloads_charts:
            return {}
        comparisons = {case: self._comparison(case) for case in cases}
        work = {case: comparison.run() for case, comparison in comparisons.items()}
        found = _run_in_batches(work, self._renderer, progress)
        again: dict[LiveRelease, Work[Compared]] = {}
        for group in _sharing_a_file(cases):
            pins = {path for case in group for path in found[case].pinned}
            settings = list(dict.fromkeys(each for case in group for each in found[case].settings))
            for case in group:
                if (set(found[case].pinned), len(found[case].settings)) != (pins, len(settings)):
                    again[case] = comparisons[case].run_again(pins, settings)
        return found | _run_in_batches(again, self._renderer, progress)

    def _comparison(self, case: LiveRelease) -> RenderComparison:
        may_set, is_fresh = partial(self._may_set, case), self._plan.step == FRESH
        return RenderComparison(case, self._kube_version, may_set, is_fresh=is_fresh)

    def _may_set(self, case: LiveRelease, setting: Setting) -> bool:
        context = case.applied.context
        in_view = flux_of(context.resources)
        return (
            self._plan.goal < Stage.FINISHED
            and setting.is_free_in(case.move.replacement[0])
            and setting.is_known_to(context.flux)
            and (in_view.is_assumed or setting.is_known_to(in_view))
        )

    def _install_faults(
        self, found: dict[LiveRelease, Compared], progress: Progress
    ) -> dict[LiveRelease, InstallFault]:
        jobs = {
            case: each.job
            for case, each in found.items()
            if each.job.context.flux.helm > 3 and isinstance(each.flux[-1], Rendered)
        }
        faults = install_faults(jobs, self._renderer, self._server, progress)
        if jobs and (cause := self._server.why_absent or self._server.failure):
            self._plan.findings.warning(
                "nothing shows that Flux can install these releases afresh, as it must in a "
                f"rebuilt cluster, because {cause}",
                code="server-unasked",
            )
        return faults

    def _verdict(self, case: LiveRelease, found: Compared) -> RenderOutcome:
        assumed = self._kube_version or self._renderer.assumed_kube_version
        why_no_server = self._server.why_absent or self._server.failure
        verdict = render_findings.verdict_of(
            case.move, found, None if case.capabilities else assumed, why_no_server
        )
        if verdict.is_compared:
            verdict.add_limits(self._limits(case))
        return verdict

    def _limits(self, case: LiveRelease) -> Iterator[str]:
        if case.unread_variables:
            yield f"without the variables of {listed(case.unread_variables)}"
        if case.is_version_assumed and self._plan.step != FRESH:
            yield "only the option versions says which version runs; a snapshot settles that"
        # A stated version is used, but proves nothing for a cluster that runs another.
        context = case.applied.context
        minor = installed_minor(context.resources)
        if minor and flux_of(context.resources).helm != context.flux.helm:
            yield f"for Flux {context.flux_version} as you state, while the cluster has 2.{minor}"
        stated = self._kube_version
        live = case.capabilities and case.capabilities.kube_version.removeprefix("v")
        if stated and live and stated.split(".")[:2] != live.split(".")[:2]:
            yield f"for Kubernetes {stated} as you state, while the cluster has {live}"

    def _judge(self, case: LiveRelease, found: Compared, fault: InstallFault | None) -> None:
        move, platform = case.move, found.platform
        move.verdict = self._verdict(case, found)
        for setting in found.settings:
            setting.write(move.replacement[0])
        render_findings.report(move.verdict, found, case.acceptance)
        if fault and not (fault.is_of_server_side_apply and CLIENT_SIDE in found.settings):
            remedy = f". {render_findings.offer(CLIENT_SIDE)}" * fault.is_of_server_side_apply
            report = move.findings.error if self._plan.step == FRESH else move.findings.warning
            said = "a new install with Flux 2.8 or later would fail, as in a rebuilt cluster"
            report(f"{said}: {fault.message}{remedy}", code="install-fails")
        if (
            self._request.has_snapshot
            and isinstance(platform, Rendered)
            and helm_records.check_what_runs(case, platform)
        ):
            render_findings.withdraw(move, "values-empty")  # no earlier values are in effect

    def _judge_adoption(self, case: LiveRelease, found: Compared | None) -> None:
        if case.record.flux:
            is_accepted = bool(
                found and self._verdict(case, found).token in case.acceptance.recorded
            )
            helm_records.check_adoption(case, found, is_accepted)
        elif self._request.has_snapshot:
            case.move.findings.warning(
                "the snapshot lacks Helm's records of the last revision of chart-operator and "
                "the first of Flux, so it is assumed that adoption changed nothing",
                code="record-missing",
            )


def _run_in_batches(
    comparisons: dict[LiveRelease, Work[Compared]], renderer: Renderer, progress: Progress
) -> dict[LiveRelease, Compared]:
    done: dict[LiveRelease, Compared] = {}
    asked = {case: next(comparison) for case, comparison in comparisons.items()}
    while asked:
        outcomes = iter(renderer.render([job for jobs in asked.values() for job in jobs], progress))
        answers: dict[LiveRelease, list[Outcome]] = {
            case: [next(outcomes) for _ in jobs] for case, jobs in asked.items()
        }
        asked = {}
        for case, answer in answers.items():
            try:
                asked[case] = comparisons[case].send(answer)
            except StopIteration as stop:
                done[case] = stop.value
    return done


def _sharing_a_file(cases: Sequence[LiveRelease]) -> list[list[LiveRelease]]:
    """Group the cases that share an overlay's file, and so need the same repairs and tokens."""
    by_file: dict[object, list[LiveRelease]] = {}
    for case in cases:
        by_file.setdefault(case.move.overlay_key, []).append(case)
    return list(by_file.values())
