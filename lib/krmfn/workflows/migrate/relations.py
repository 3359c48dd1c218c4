"""Apps that can only go together: dependencies, and roots that share files."""

from collections.abc import Sequence

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.kube import graph
from krmfn.releases.dependencies import dependants, loop_text
from krmfn.repo.builds import Build, Builder
from krmfn.workflows.migrate.overlay import identity_in_overlay
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stages import Stage


class Relations:
    def __init__(
        self,
        builder: Builder,
        builds: Sequence[Build],
        moves: Sequence[Move],
        given: Sequence[Resource],
        goal: Stage,
    ) -> None:
        self._builds = builds
        self._moves = moves
        self._goal = goal
        self._live = ResourceList(given=given)
        self._includers: dict[str, list[str]] = {}
        for build in builds:
            for path in builder.inputs(build).keys() - build.entries:
                self._includers.setdefault(path, []).append(build.root.path)
        self._twins: dict[object, list[Move]] = {}
        for move in moves:
            key = move.entry, identity_in_overlay(move.app, move.build.root)
            self._twins.setdefault(key, []).append(move)

    def check_files(self) -> None:
        """Whether each App's overlay can be changed for its root alone."""
        for move in self._advancing():
            if move.entry is None:
                move.findings.error(
                    "it comes from a component of its Flux Kustomization, or a patch there "
                    "replaces its labels, so no overlay can be told to hold it; move that "
                    "into the repository",
                    code="overlay-interferes",
                )
            elif others := self._includers.get(move.entry):
                move.findings.error(
                    f"{move.entry} is deployed, and is also a base of {listed(others)}, which "
                    "would change too; deploy an overlay of its own that only includes it",
                    code="base-shared",
                )
            move.changes = [
                change
                for change in move.changes
                if change.item is move.app or self._may_change(move.build, change.before)
            ]

    def _may_change(self, build: Build, item: Resource | None) -> bool:
        """A values object in a shared base goes without the label that makes Flux watch it."""
        if item is None or item.kind not in ("ConfigMap", "Secret"):
            return True
        entry = build.places[item].entry
        return entry is not None and entry not in self._includers

    def link(self) -> None:
        """Find each App's dependencies, in any root that goes to the same cluster."""
        by_name = {(_site(m.build), m.namespace, m.name): m for m in self._moves}
        releases = {
            (_site(build), item.namespace, item.name)
            for build in self._builds
            for item in build.applied
            if item.kind == helmrelease.KIND
        }
        for move in self._moves:
            for name in map(move.real, apps.dependencies(move.app)):
                key = _site(move.build), move.namespace, name
                if key in by_name:
                    move.needs.append(by_name[key])
                elif key not in releases and self._goal < Stage.FINISHED:
                    _check_outside(move, name, self._live)
        needs = {move: move.needs for move in self._moves}
        for loop in graph.cycles(needs) if self._goal < Stage.FINISHED else ():
            for move in loop:
                move.findings.error(
                    f"the dependencies form a loop ({loop_text([m.name for m in loop])}), "
                    "on which Flux would wait for ever; break it",
                    code="dependency-cycle",
                )

    def spread_blocks(self) -> None:
        """Until no App goes on without one that it needs."""
        in_order = [
            move for wave in graph.waves({m: m.needs for m in self._moves}) for move in wave
        ]
        count = None
        while count != (count := len(self._advancing())):
            for move in in_order if self._goal < Stage.FINISHED else ():
                self._check_needs(move)
            for twins in self._twins.values():
                self._check_twins(twins)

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
        behind = [need.name for need in move.needs if need.stage_after(self._goal) < self._goal]
        if behind and move.advances_to(self._goal):
            move.findings.error(
                f"it depends on {listed(behind)}, for which Flux would wait for ever; take that "
                f"through {self._goal.flag} first or in the same run, or drop the dependency",
                code="dependency-blocked",
            )

    def _check_twins(self, twins: list[Move]) -> None:
        staying = [move for move in twins if not move.advances_to(self._goal)]
        for move in twins if staying else ():
            if move.advances_to(self._goal):
                names = [f"{twin} ({twin.build.root.flux_name})" for twin in staying]
                move.findings.error(
                    f"the same files also deploy {listed(names)}, which is blocked or not "
                    "selected; take them together, or give each Kustomization its own overlay",
                    code="base-shared",
                )

    def _advancing(self) -> list[Move]:
        return [move for move in self._moves if move.advances_to(self._goal)]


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


def _site(build: Build) -> object:
    return build.root if build.root.site is None else build.root.site
