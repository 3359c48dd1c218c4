"""The proof that a fold changes nothing: the same objects from every root, and no broken folder."""

from collections.abc import Iterable, Sequence

from krmfn.core.progress import Progress
from krmfn.repo.builds import Build
from krmfn.repo.edit_proof import EditProof, Fault
from krmfn.workflows.fold.app_uses import AppUses
from krmfn.workflows.fold.bundles import Bundle
from krmfn.workflows.fold.field_owners import FieldOwners
from krmfn.workflows.fold.rewrite import Part, Rewrite
from krmfn.workflows.fold.watching import Watched


class FoldProof(EditProof[Part]):
    def __init__(self, app_uses: AppUses, progress: Progress) -> None:
        super().__init__(app_uses.builder, app_uses.deployed, app_uses.spare, progress)
        self._app_uses = app_uses
        self.refused: dict[Part, Fault] = {}

    def edit(self, parts: Sequence[Part], builds: Sequence[Build]) -> None:
        Rewrite(self._app_uses, parts).write(builds, self.progress)

    def refuse(self, part: Part, faults: Sequence[Fault]) -> None:
        self.refused[part] = faults[0]

    def suspects(self, fault: Fault, parts: Sequence[Part]) -> Iterable[Part]:
        return (part for part in parts if fault.subject in _subjects(part, fault.before))


def _subjects(part: Part, build: Build) -> set[object]:
    if isinstance(part, FieldOwners):
        uses = (use for use in part.definition.uses if use.build is build)
        return {t.id for use in uses for t in (use.app, *use.copies.values(), *use.companions)}
    if isinstance(part, Bundle):
        return {trace.id for trace in part.members}
    return {trace.id for trace in part.traces} if isinstance(part, Watched) else set()
