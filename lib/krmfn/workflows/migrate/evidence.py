"""What the cluster says, through a snapshot, about whether an App may take the next stage."""

from collections.abc import Callable, Sequence

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease
from krmfn.flux.sources import objects_named_by
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import handover, idle
from krmfn.helm.versions import bare
from krmfn.live import snapshot
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stages import Stage


class Evidence:
    """`confirmed` makes up for missing evidence, but never overrides what a snapshot shows."""

    def __init__(self, given: Sequence[Resource], *, confirmed: bool) -> None:
        self._live = ResourceList(given=given)
        self._charts = handover.LiveCharts(self._live)
        self._confirmed = confirmed
        self._coverage = snapshot.coverage(self._live)

    def check(self, moves: Sequence[Move], goal: Stage) -> None:
        self._check_namesakes(moves, lambda move: move.stage == goal - 1 != Stage.UNTOUCHED)
        for move in moves:
            if move.stage == Stage.UNTOUCHED:
                self._check_deployed(move)
                self._check_apis(move)
            elif move.stage == goal - 1:
                self._check_cordon(move)
                if goal == Stage.FINISHED and not move.is_bundle:
                    self._check_ready(move)

    def check_never_ran(self, moves: Sequence[Move]) -> None:
        """Taking a live App out of its build uninstalls its release."""
        for move in moves:
            if move.stage > Stage.UNTOUCHED:
                message = f"its handover has begun; go on with {Stage(move.stage + 1).flag}"
                move.findings.error(message, code="app-running")
            elif self._app(move) or self._charts_of(move):
                move.findings.error(
                    "the cluster has this App, and --fresh would uninstall it; use --write",
                    code="app-running",
                )
            elif apps.KIND in self._coverage.kinds:
                self._check_apis(move)
            elif self._confirmed:
                self._missing(move, "no cluster has this App")
            else:
                move.findings.warning(
                    "assumed that no cluster has this App. If one does, this commit uninstalls "
                    "its release; give a snapshot to be sure",
                    code="fresh-assumed",
                )

    def check_backwards(self, moves: Sequence[Move]) -> None:
        """For --back-out: the last commit must be deployed, and the cordon still in place."""
        self._check_namesakes(moves, lambda _: True)
        for move in moves:
            if move.stage > Stage.SUSPENDED and not move.is_bundle:
                self._check_protected(move)
            elif move.is_bundle and move.stage == Stage.ADOPTED:
                self._check_cordon(move)
            elif not move.is_bundle:
                self._check_suspended(move)
            if move.stage == Stage.FINISHED and self._charts_of(move):
                self._check_cordon(move)

    def check_gone(self, moves: Sequence[Move]) -> None:
        """For --tidy, after which nothing can write the cleanup script any more."""
        self._check_namesakes(moves, lambda _: True)
        for move in moves:
            if self._app(move) or self._charts_of(move):
                move.findings.error(
                    "the cluster still has its App or its Chart. Run the cleanup script, which "
                    "--finish writes again, and take a new snapshot",
                    code="app-not-gone",
                )
            elif not self.is_gone(move):
                self._missing(move, "its App is gone from the cluster")

    def is_gone(self, move: Move) -> bool:
        """Whether a snapshot shows that both the App and its Chart are gone."""
        is_covered = move.is_bundle or self._release(move) is not None
        is_listed = apps.KIND in self._coverage.kinds and is_covered
        return is_listed and not self._app(move) and not self._charts_of(move)

    def is_left_cordoned(self, move: Move) -> bool:
        """Whether the cluster still has marks of a handover that git no longer has."""
        is_cordoned = any(map(handover.is_cordoned_by_us, self._charts_of(move)))
        return is_cordoned or Stage.of(self._release(move)) > Stage.UNTOUCHED

    def objects_of(self, move: Move) -> list[Resource]:
        """The App's live HelmRelease, and the live objects that it refers to."""
        release = self._release(move)
        identities = objects_named_by(release) if release else ()
        found = (self._live.find(i.kind, i.name, i.namespace, group=i.group) for i in identities)
        return list(filter(None, found))

    def chart_name(self, move: Move) -> str | None:
        return next((chart.name for chart in self._charts_of(move)), None)

    def _check_namesakes(self, moves: Sequence[Move], is_due: Callable[[Move], bool]) -> None:
        """Staging and production often have Apps of one name, and a snapshot is of one cluster."""
        namesakes: dict[tuple[str, str], list[Move]] = {}
        for move in moves:
            namesakes.setdefault((move.namespace, move.name), []).append(move)
        for group in namesakes.values():
            if len(group) == 1 or not (self._app(group[0]) or self._charts_of(group[0])):
                continue
            roots = sorted({move.build.root.path for move in group})
            shares_files = len({move.entry for move in group}) == 1
            clusters = {move.build.root.cluster for move in group}
            for move in group:
                if not shares_files:
                    move.findings.error(
                        f"{listed(roots)} each have an App of this name, and the snapshot can "
                        "speak for only one; choose its root with --root",
                        code="evidence-ambiguous",
                    )
                elif len(clusters) > 1 and is_due(move):
                    self._missing(move, "every cluster that deploys these files is as far on")

    def _check_deployed(self, move: Move) -> None:
        live = self._app(move)
        if live is None:
            if apps.KIND in self._coverage.kinds:
                is_open = has_placeholder(str(move))
                remedy = "set the option vars" if is_open else "deploy it first, or use --root"
                message = f"the snapshot has no such App; {remedy}"
                move.findings.error(message, code="app-not-deployed")
            return
        state = str(live.get("status.release.status", "")) or "unknown"
        running = bare(str(live.get("status.version", "")))
        wanted = move.installation and move.installation.version
        wanted = str(move.app.get("spec.version", "")) if move.is_bundle else wanted
        wanted = bare(move.real(wanted)) if wanted else None
        if annotation := idle.frozen_by(live):
            fault = f"has the annotation {annotation}"
        elif state.lower() != "deployed":
            fault = f"has the status {state}"
        elif wanted and wanted != running and not has_placeholder(wanted):
            fault = f"runs {running or 'no known version'}, but git asks for {wanted}"
        else:
            return
        move.findings.error(
            f"the live App {fault}, so what runs may not be what git says; mend that first, and "
            "take a new snapshot",
            code="app-not-deployed",
        )

    def _check_apis(self, move: Move) -> None:
        served = self._coverage.api_versions
        if served and (missing := sorted({item.api_version for item in move.replacement} - served)):
            message = f"the cluster does not serve {listed(missing)}; install Flux 2.6 or later"
            move.findings.error(message, code="flux-missing")

    def _check_cordon(self, move: Move) -> None:
        charts = self._charts_of(move)
        if not charts:
            self._missing(move, "its live Chart carries both cordon annotations")
        elif not all(map(idle.is_cordoned, charts)) and not move.findings.failed:
            message = (
                "its live Chart does not carry the cordon; deploy stage 1, and take a new snapshot"
            )
            move.findings.error(message, code="chart-not-cordoned")

    def _check_ready(self, move: Move) -> None:
        live = self._release(move)
        if live is None:
            self._missing(move, "its live HelmRelease is resumed and Ready")
            return
        ready = live.get("status.conditions[type=Ready]", {})
        if live.get("spec.suspend"):
            fault = "is still suspended"
        elif ready.get("status") != "True":
            fault = f"is not Ready ({ready.get('reason', 'no reason given')})"
        elif live.get("status.observedGeneration") != live.get("metadata.generation"):
            fault = "has changed since it was last Ready"
        else:
            return
        message = f"its live HelmRelease {fault}; take a new snapshot once it is Ready"
        move.findings.error(message, code="release-not-ready")

    def _check_protected(self, move: Move) -> None:
        """For stages 2 and 3. The live HelmRelease may be at git's stage or the one before it."""
        live = self._release(move)
        if live is None:
            self._missing(move, f"the cluster has its HelmRelease at stage {move.stage:d}")
        elif (stage := Stage.of(live)) and stage not in (move.stage, move.stage - 1):
            move.findings.error(
                f"git has it at stage {move.stage:d}, but the snapshot at stage {stage:d}; deploy "
                "the last commit, and take a new snapshot",
                code="stage-not-deployed",
            )

    def _check_suspended(self, move: Move) -> None:
        live = self._release(move)
        if live is None:
            self._missing(move, "its live HelmRelease is suspended")
        elif not live.get("spec.suspend"):
            move.findings.error(
                "its live HelmRelease is not suspended, so removing it could uninstall the "
                "release; deploy the last commit, and take a new snapshot",
                code="release-not-suspended",
            )

    def _missing(self, move: Move, fact: str) -> None:
        if self._confirmed:
            move.findings.warning(f"you confirmed that {fact}", code="evidence-confirmed")
        else:
            move.findings.error(
                f"nothing shows that {fact}; give a new 'krmfn snapshot' that covers its cluster, "
                "or look yourself and pass --confirmed",
                code="evidence-missing",
            )

    def _app(self, move: Move) -> Resource | None:
        return apps.live_app(move.name, move.namespace, self._live)

    def _release(self, move: Move) -> Resource | None:
        return self._live.find(helmrelease.KIND, move.name, move.namespace, group=helmrelease.GROUP)

    def _charts_of(self, move: Move) -> list[Resource]:
        name = helmrelease.identity(move.release, None).release_name if move.release else None
        return self._charts.of(move.app, name, move.build.root.variables)
