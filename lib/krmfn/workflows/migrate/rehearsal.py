"""Trying edits in memory until all that are left pass the proof."""

from collections.abc import Callable, Sequence

from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.repo.builds import Build, Builder
from krmfn.workflows.migrate.fleet import Fleet
from krmfn.workflows.migrate.overlay import identity_in_overlay
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.proof import prove

Edit = Callable[[Builder, Sequence[Move]], None]


class Rehearsal:
    """`is_due` says which Moves this run is to change, unless they are blocked."""

    def __init__(self, fleet: Fleet, is_due: Callable[[Move], bool]) -> None:
        self._fleet = fleet
        self._is_due = is_due
        self._moves = [*fleet.apps, *fleet.finished]
        self._earlier = fleet.builder.workspace.changes()
        self._includers: dict[str, list[str]] = {}
        for build in fleet.all_builds:
            for path in fleet.builder.inputs(build).keys() - build.entries:
                self._includers.setdefault(path, []).append(build.root.path)
        self._twins: dict[object, list[Move]] = {}
        for move in self._moves:
            key = move.entry, identity_in_overlay(move.app, move.build.root)
            self._twins.setdefault(key, []).append(move)

    def run(self, edit: Edit, spread_blocks: Callable[[], None] = lambda: None) -> list[Move]:
        """The Moves whose edits are now in the workspace. Each failure blocks at least one."""
        fleet = self._fleet
        self._check_files()
        while True:
            count = None
            while count != (count := len(self._going())):
                spread_blocks()
                for twins in self._twins.values():
                    self._check_twins(twins)
            if not (moves := self._going()):
                return []
            edit(fleet.builder, moves)
            if moves == self._going() and prove(
                fleet.builder, fleet.all_builds, moves, fleet.progress
            ):
                return moves
            self.undo()

    def undo(self) -> None:
        workspace = self._fleet.builder.workspace
        workspace.reset()
        for change in self._earlier:
            workspace.write(change.path, change.new)

    def _goes(self, move: Move) -> bool:
        return move.is_selected and self._is_due(move) and not move.findings.failed

    def _going(self) -> list[Move]:
        return list(filter(self._goes, self._moves))

    def _check_files(self) -> None:
        """Whether each App's overlay can be changed for its root alone."""
        for move in self._going():
            if move.entry is None:
                move.findings.error(
                    "migrate cannot tell which overlay holds it: it comes from a component of its "
                    "Flux Kustomization, or a patch there replaces its labels. Move that component "
                    "or patch into the repository",
                    code="overlay-interferes",
                )
            elif others := self._includers.get(move.entry):
                move.findings.error(
                    f"{move.entry} is deployed, and is also a base of {listed(others)}, which "
                    "would change too. Deploy it through a new overlay that only includes it",
                    code="base-shared",
                )
            move.changes = [
                change
                for change in move.changes
                if change.before is None or not self._is_shared_values(move.build, change.before)
            ]

    def _is_shared_values(self, build: Build, item: Resource) -> bool:
        """A values object in a shared base goes without the label that makes Flux watch it."""
        entry = build.places[item].entry
        return item.kind in ("ConfigMap", "Secret") and (entry is None or entry in self._includers)

    def _check_twins(self, twins: list[Move]) -> None:
        staying = [move for move in twins if not self._goes(move)]
        for move in filter(self._goes, twins) if staying else ():
            names = [f"{twin} ({twin.build.root.flux_name})" for twin in staying]
            move.findings.error(
                f"the same files also deploy {listed(names)}, which is blocked or not "
                "selected; take them together, or give each Kustomization its own overlay",
                code="base-shared",
            )
