"""Editing an App's files only if every root that uses them goes through the stage too."""

from collections.abc import Callable

from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.repo.builds import Build
from krmfn.workflows.migrate.build_proof import Edit, StageProof
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.selection import Selection


def write_and_prove(
    selection: Selection,
    is_due: Callable[[Move], bool],
    write: Edit,
    spread_blocks: Callable[[], None] = lambda: None,
) -> list[Move]:
    """Returns the Moves whose edits are now in the workspace. Other due Moves get an error."""
    sharing = _SharedFiles(selection, is_due)
    sharing.check_overlays()

    def spread() -> None:
        spread_blocks()
        sharing.check_twins()

    proof = StageProof(selection.builder, selection.all_builds, write, spread, selection.progress)
    return list(proof.run(sharing.going()))


class _SharedFiles:
    def __init__(self, selection: Selection, is_due: Callable[[Move], bool]) -> None:
        self._is_due = is_due
        self._moves = [*selection.apps, *selection.finished]
        self._includers: dict[str, list[str]] = {}
        for build in selection.all_builds:
            for path in build.recipe.inputs.keys() - build.entries:
                self._includers.setdefault(path, []).append(build.root.path)
        # Twins are the Apps that several Flux Kustomizations make of the same files.
        self._twins: dict[object, list[Move]] = {}
        for move in self._moves:
            self._twins.setdefault(move.overlay_key, []).append(move)

    def going(self) -> list[Move]:
        return list(filter(self._goes, self._moves))

    def check_overlays(self) -> None:
        """Block each App whose overlay cannot be changed for its root alone."""
        for move in self.going():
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
        """Whether it is a values object in a shared base, which does not get the watch label."""
        entry = build.places[item].entry
        return item.kind in ("ConfigMap", "Secret") and (entry is None or entry in self._includers)

    def check_twins(self) -> None:
        for twins in self._twins.values():
            if len(twins) > 1:
                self._block_unless_all_go(twins)

    def _block_unless_all_go(self, twins: list[Move]) -> None:
        staying = [move for move in twins if not self._goes(move)]
        for move in filter(self._goes, twins) if staying else ():
            names = [f"{twin} ({twin.build.root.flux_name})" for twin in staying]
            move.findings.error(
                f"the same files also deploy {listed(names)}, which is blocked or not "
                "selected; take them together, or give each Kustomization its own overlay",
                code="base-shared",
            )

    def _goes(self, move: Move) -> bool:
        return move.is_selected and self._is_due(move) and not move.findings.failed
