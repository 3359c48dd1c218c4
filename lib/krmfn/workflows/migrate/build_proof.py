"""The proof that a stage's files build to the earlier builds plus exactly the intended change."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from krmfn.core.positions import Location
from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.errors import KrmError, Position
from krmfn.giantswarm import handover
from krmfn.helm.values.layers import differences
from krmfn.repo.builds import Build, Builder
from krmfn.repo.edit_proof import EditProof, Fault, unexpected
from krmfn.repo.root import Root
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.overlay_files import is_own_file
from krmfn.yaml import Steps
from krmfn.yaml.data import without_nulls

Edit = Callable[[Builder, Sequence[Move]], None]
_REMEDY = (
    "Narrow the patch, replacement or transformer that does it. If several Flux "
    "Kustomizations need different files here, give each its own overlay"
)


class StageProof(EditProof[Move]):
    """A refused Move gets an error. `spread_blocks` then blocks the Moves that depend on it."""

    def __init__(
        self,
        builder: Builder,
        builds: Sequence[Build],
        write: Edit,
        spread_blocks: Callable[[], None] = lambda: None,
        progress: Progress = silent,
    ) -> None:
        # An overlay that nothing deploys may include one that is edited.
        entries, kustomizations = {e for b in builds for e in b.entries}, builder.kustomizations
        includers = (
            builder.build(Root(folder))
            for folder in kustomizations.folders
            if folder not in entries and not entries.isdisjoint(kustomizations.inputs(folder))
        )
        super().__init__(builder, builds, list(includers), progress)
        self._write = write
        self._spread_blocks = spread_blocks
        self._by_build: dict[Build, list[Move]] = {}

    def remaining(self, parts: Sequence[Move]) -> Sequence[Move]:
        count = None
        while count != (count := len(parts)):
            self._spread_blocks()
            parts = [move for move in parts if not move.findings.failed]
        return parts

    def edit(self, parts: Sequence[Move], builds: Sequence[Build]) -> None:
        self._by_build = {}
        for move in parts:
            self._by_build.setdefault(move.build, []).append(move)
        self._write(self.builder, parts)

    def rebuilt(self, builds: Sequence[Build], parts: Sequence[Move]) -> dict[Build, Build]:
        """A build that should have changed, and has not, is compared too."""
        return {build: build for build in builds if build in self._by_build} | super().rebuilt(
            builds, parts
        )

    def compare(self, before: Build, after: Build, parts: Sequence[Move]) -> Iterable[Fault]:
        moves = self._by_build.get(before, [])
        changes = {change.item.id: (move, change) for move in moves for change in move.changes}
        wanted = {**before.by_id, **{name: change.after for name, (_, change) in changes.items()}}
        # An overlay's common labels and annotations may appear on new objects. The Apps show which
        # those are.
        common = {
            (("metadata", section, key), text)
            for move in moves
            for section in ("labels", "annotations")
            for key, text in getattr(move.app, section).items()
            if key not in (*handover.CORDON, handover.STAGE)
        }

        def changed_paths(old: Resource, new: Resource) -> Iterator[Steps]:
            if old.id not in changes:
                return differences(old.value, new.value)
            return (
                path
                for path in differences(
                    _without_null_fields(old.value), _without_null_fields(new.value)
                )
                if path not in changes[old.id][0].uncovered
                and (old.has(path) or (path, str(new.get(path))) not in common)
            )

        expected = {name: item for name, item in wanted.items() if item}
        faults = list(unexpected(before, after, expected, after.by_id, changed_paths))
        # A renamed object is both lost and gained. Prefer the loss, which identifies its App.
        return [fault for fault in faults if fault.subject in wanted] or faults

    def suspects(self, fault: Fault, parts: Sequence[Move]) -> Iterable[Move]:
        if fault.kind == "not-edited":
            return ()
        own = self._by_build.get(fault.before, [])
        found = [move for move in own if any(c.item.id == fault.subject for c in move.changes)]
        if found := found or [move for move in parts if move.entry in fault.before.recipe.inputs]:
            return found
        raise KrmError(
            f"{fault.before.root.path} builds differently though it was not edited, so nothing "
            f"can be proved or written: {_described(fault)}. Pin its remote bases",
            code="proof-failed",
        )

    def refuse(self, part: Move, faults: Sequence[Fault]) -> None:
        for fault in faults:
            root = fault.before.root
            if fault.before in self.undeployed:
                part.findings.error(
                    f"{root.path} includes its overlay, and would no longer build "
                    f"({fault.error}); mend or remove that first",
                    code="base-shared",
                )
                continue
            message = f"with the new files, {_described(fault)}"
            if part.build is not fault.before:
                message += f" in {root.flux_name or root.path}"
            causes = _causes(fault)
            remedy = f"Narrow the patch or replacement at {listed(causes)}" if causes else _REMEDY
            first = next(iter(causes), None)
            part.findings.error(f"{message}. {remedy}", code="overlay-interferes", written_at=first)


def _described(fault: Fault) -> str:
    if fault.subject is None:
        return f"the build fails ({fault.error})"
    if fault.kind == "changed":
        return f"{fault.subject} comes out changed at {fault.fields}"
    if fault.kind == "lost":
        return f"{fault.subject} is missing or renamed"
    is_old = fault.subject in fault.before.by_id
    return f"{fault.subject} {'is still built' if is_old else 'appears unasked'}"


def _causes(fault: Fault) -> list[Position]:
    """The user's lines that set the changed fields. For a removed field, the object's patches."""
    if not (fault.subject and fault.paths):
        return []
    item = fault.after.by_id[fault.subject]
    definition = fault.after.definition(item)
    setters = [Location(item, path).position for path in fault.paths if item.has(path)]
    steps = (step for step in definition.steps("patch") if not is_own_file(step.file or ""))
    for places in (setters, [step.location.position for step in steps if step.location]):
        others = (each for each in places if each.file not in (None, definition.place.file))
        if theirs := [each for each in others if not is_own_file(str(each.file))]:
            return list(dict.fromkeys(theirs))
    return []


def _without_null_fields(value: dict[str, Any]) -> dict[str, Any]:
    """A patch drops null fields, as the API server would."""
    plain: dict[str, Any] = without_nulls(value)
    return plain | {"metadata": {"labels": {}, "annotations": {}} | plain["metadata"]}
