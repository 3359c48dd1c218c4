"""What the cluster says, through a snapshot, about whether an App may take the next stage."""

from collections.abc import Sequence

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import handover
from krmfn.live import snapshot
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stages import Stage


class Evidence:
    """`confirmed` stands in for what is missing, and never for what speaks against."""

    def __init__(self, given: Sequence[Resource], *, confirmed: bool) -> None:
        self._live = ResourceList(given=given)
        self._charts = handover.LiveCharts(self._live)
        self._confirmed = confirmed
        self._coverage = snapshot.coverage(self._live)

    def check(self, moves: Sequence[Move], goal: Stage) -> None:
        self._check_namesakes(moves, goal)
        for move in moves:
            if move.stage == Stage.UNTOUCHED:
                self._check_deployed(move)
                self._check_apis(move)
            elif move.stage == goal - 1:
                self._check_cordon(move)
                if goal == Stage.FINISHED:
                    self._check_ready(move)

    def is_gone(self, release: Resource) -> bool:
        """Whether a snapshot shows that neither the App nor the Chart of a release is left."""
        is_listed = apps.KIND in self._coverage.kinds and self._release(
            release.name, release.namespace
        )
        app = apps.live_app(release.name, release.namespace, self._live)
        name = helmrelease.identity(release, None).release_name
        return bool(is_listed) and not app and not self._charts.of(release, name, {})

    def _check_namesakes(self, moves: Sequence[Move], goal: Stage) -> None:
        """Staging and production often have Apps of one name, and a snapshot is of one cluster."""
        namesakes: dict[tuple[str, str], list[Move]] = {}
        for move in moves:
            namesakes.setdefault((move.namespace, move.name), []).append(move)
        for group in namesakes.values():
            if len(group) == 1 or not (self._app(group[0]) or self._charts_of(group[0])):
                continue
            roots = sorted({move.build.root.path for move in group})
            shares_files = len({move.entry for move in group}) == 1
            sites = {move.build.root.site for move in group}
            for move in group:
                if not shares_files:
                    move.findings.error(
                        f"{listed(roots)} each have an App of this name, and the snapshot can "
                        "speak for only one; choose its root with --root",
                        code="evidence-ambiguous",
                    )
                elif len(sites) > 1 and move.stage == goal - 1 != Stage.UNTOUCHED:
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
        running = str(live.get("status.version", "")).removeprefix("v")
        wanted = move.installation and move.installation.version
        wanted = move.real(wanted).removeprefix("v") if wanted else None
        if annotation := handover.frozen_by(live):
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
        elif not all(map(handover.is_cordoned, charts)) and not move.findings.failed:
            message = (
                "its live Chart does not carry the cordon; deploy stage 1, and take a new snapshot"
            )
            move.findings.error(message, code="chart-not-cordoned")

    def _check_ready(self, move: Move) -> None:
        live = self._release(move.name, move.namespace)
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

    def _release(self, name: str, namespace: str) -> Resource | None:
        return self._live.find(helmrelease.KIND, name, namespace, group=helmrelease.GROUP)

    def _charts_of(self, move: Move) -> list[Resource]:
        release = move.build.by_id.get(move.release_id)
        name = helmrelease.identity(release, None).release_name if release else None
        return self._charts.of(move.app, name, move.build.root.variables)
