"""Trying a fold, and leaving out whichever parts the proof refuses."""

from collections.abc import Sequence

from krmfn.core.progress import Progress
from krmfn.errors import KrmError
from krmfn.repo.builds import Build
from krmfn.workflows.fold.bundles import Bundle
from krmfn.workflows.fold.proof import Fault, faults
from krmfn.workflows.fold.rewrite import Part, Rewrite
from krmfn.workflows.fold.shares import Shares
from krmfn.workflows.fold.survey import Survey
from krmfn.workflows.fold.watching import Watched


class Rehearsal:
    """It leaves the workspace with just the edits that it has proved."""

    def __init__(self, survey: Survey, progress: Progress) -> None:
        self._survey = survey
        self._progress = progress
        self.refused: dict[Part, Fault] = {}

    def proved(self, parts: list[Part]) -> list[Part]:
        """Each round leaves out at least one part. Only the last has to build everything."""
        builds = [*self._survey.deployed, *self._survey.spare]
        while parts and (failing := self._try(parts, builds)):
            count = len(parts)
            for build, found in failing.items():
                found = found if len(parts) == count else self._try(parts, [build]).get(build, [])
                while found:
                    parts = self._without_culprits(parts, build, found)
                    found = self._try(parts, [build]).get(build, []) if parts else []
        if not parts:
            self._survey.builder.workspace.reset()
        return parts

    def _try(self, parts: Sequence[Part], builds: Sequence[Build]) -> dict[Build, list[Fault]]:
        try:
            after = Rewrite(self._survey, parts).write(builds, self._progress)
        except KrmError as error:
            if error.code == "program-missing":
                raise
            return {builds[0]: [Fault(None, f"a file cannot be edited ({error.message})")]}
        deployed = set(self._survey.deployed)
        found = {b: list(faults(b, after[b], is_deployed=b in deployed)) for b in builds}
        return {build: each for build, each in found.items() if each}

    def _without_culprits(self, parts: list[Part], build: Build, found: list[Fault]) -> list[Part]:
        blamed = {
            part: fault
            for fault in reversed(found)
            for part in parts
            if fault.subject in _subjects(part, build)
        }
        if not blamed:
            # The first part with which it fails, found by halving.
            holds, fails = 0, len(parts)
            while fails - holds > 1:
                middle = (holds + fails) // 2
                if earlier := self._try(parts[:middle], [build]).get(build):
                    fails, found = middle, earlier
                else:
                    holds = middle
            blamed = {parts[fails - 1]: found[0]}
        self.refused |= blamed
        return [part for part in parts if part not in blamed]


def _subjects(part: Part, build: Build) -> set[object]:
    if isinstance(part, Shares):
        uses = (use for use in part.definition.uses if use.build is build)
        return {t.id for use in uses for t in (use.app, *use.copies.values(), *use.companions)}
    if isinstance(part, Bundle):
        return {trace.id for trace in part.members}
    return {trace.id for trace in part.traces} if isinstance(part, Watched) else set()
