"""Apps that can only go in order: those with dependencies, and a bundle after its children."""

from collections.abc import Sequence

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.kube import graph
from krmfn.releases.dependencies import dependants, loops
from krmfn.repo.builds import Build
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.substitution import filled
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stages import Stage


class Relations:
    def __init__(
        self, builds: Sequence[Build], moves: Sequence[Move], given: Sequence[Resource], goal: Stage
    ) -> None:
        self._moves = moves
        self._goal = goal
        self._live = ResourceList(given=given)
        self._link(builds)
        if goal < Stage.FINISHED:
            self._check_loops()
        waves = graph.waves({move: move.needs for move in moves})
        self._in_order = [move for wave in waves for move in wave]
        self._by_app = {move.app: move for move in moves}

    def _link(self, builds: Sequence[Build]) -> None:
        """Find each App's dependencies, in any root that goes to the same cluster."""
        by_name = {(m.build.root.cluster, m.namespace, m.name): m for m in self._moves}
        releases = {
            (build.root.cluster, item.namespace, item.name)
            for build in builds
            for item in build.applied
            if item.kind == helmrelease.KIND
        }
        for move in (move for move in self._moves if not move.is_bundle):
            for name in map(move.real, apps.dependencies(move.app)):
                key = move.build.root.cluster, move.namespace, name
                if key in by_name:
                    move.needs.append(by_name[key])
                elif key not in releases and self._goal < Stage.FINISHED:
                    _check_outside(move, name, self._live)

    def _check_loops(self) -> None:
        by_cluster: dict[ClusterId, dict[Resource, Move]] = {}
        for move in (move for move in self._moves if move.needs):
            applied = filled(move.app, move.build.root.variables)
            by_cluster.setdefault(move.build.root.cluster, {})[applied] = move
        for moves in by_cluster.values():
            for loop in loops(moves):
                for item in loop.items:
                    moves[item].findings.error(
                        f"the dependencies form a loop ({loop.text()}), on which Flux would wait "
                        "for ever; break it",
                        code="dependency-cycle",
                    )

    def spread_blocks(self) -> None:
        """Block each App whose dependencies, or a bundle's children, do not reach the stage."""
        for move in self._in_order:
            if move.advances_to(self._goal) and self._goal < Stage.FINISHED:
                self._check_needs(move)
            elif move.advances_to(self._goal) and move.is_bundle:
                self._check_children(move)

    def warn_of_dependants(self) -> None:
        """The platform pauses an App again and again once its dependency is not `deployed`."""
        in_git = {move.live_id for move in self._moves}
        live = self._live.in_view(apps.KIND, group=apps.GROUP)
        left = dependants(app for app in live if app.id not in in_git)
        waiting = {move: [app.name for app in left.get(move.live_id, ())] for move in self._moves}
        for move in self._moves:
            if move.stage_after(self._goal) == Stage.UNTOUCHED:
                for needed in move.needs:
                    waiting[needed].append(move.name)
        for move, names in waiting.items():
            if names and move.stage_after(self._goal) > Stage.UNTOUCHED:
                move.findings.warning(
                    f"it is needed by {listed(names)}, which the platform will pause again and "
                    "again once this App is cordoned; migrate those soon, or drop the dependency",
                    code="dependant-remains",
                )

    def _check_needs(self, move: Move) -> None:
        if bundles := [need.name for need in move.needs if need.is_bundle]:
            move.findings.error(
                f"it depends on the bundle {listed(bundles)}, which gets no HelmRelease, so Flux "
                f"would wait for ever. In {apps.DEPENDS_ON}, name the children that it needs",
                code="dependency-blocked",
            )
        elif blocked := [need.name for need in move.needs if _is_held_back(need, self._goal)]:
            message = f"it depends on {listed(blocked)}, which is blocked; mend that first"
            move.findings.error(message, code="dependency-blocked")
        elif behind := [n.name for n in move.needs if n.stage_after(self._goal) < self._goal]:
            move.findings.error(
                f"it depends on {listed(behind)}, for which Flux would wait for ever; take that "
                f"through {self._goal.flag} first or in the same run, or drop the dependency",
                code="dependency-blocked",
            )

    def _check_children(self, move: Move) -> None:
        children = filter(None, map(self._by_app.get, move.children))
        if behind := [
            child.name
            for child in children
            if child.stage_after(self._goal) < self._goal and not child.app.is_skipped
        ]:
            move.findings.error(
                f"a bundle is retired together with its last child, and {listed(behind)} is not "
                "ready for --finish. Take that through --adopt first",
                code="dependency-blocked",
            )


def _is_held_back(move: Move, goal: Stage) -> bool:
    return move.is_selected and move.stage < goal and move.findings.failed


def _check_outside(move: Move, name: str, live: ResourceList) -> None:
    if live.find(helmrelease.KIND, name, move.namespace, group=helmrelease.GROUP):
        return
    if apps.live_app(name, move.namespace, live):
        move.findings.error(
            f"it depends on {name}, an App that is not in this repository, and Flux would wait "
            "for ever for a HelmRelease of that name; migrate it first, or drop the dependency",
            code="dependency-blocked",
        )
    else:
        move.findings.warning(
            f"it depends on {name}, which is not in view; assumed that a HelmRelease of that name "
            "exists, or Flux waits for ever. A snapshot settles it",
            code="dependency-not-converted",
        )
