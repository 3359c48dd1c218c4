"""The one loop that edits files, builds them again, compares, and drops the edits that fail."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

from krmfn.core.progress import Progress, silent
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import listed
from krmfn.errors import KrmError
from krmfn.helm.values.layers import differences
from krmfn.repo.builds import Build, Builder
from krmfn.yaml import Steps, format_path

P = TypeVar("P")


class Fault(NamedTuple):
    """One way in which a build is not as intended after the edits."""

    kind: Literal["not-edited", "not-built", "lost", "gained", "changed"]
    before: Build
    after: Build
    subject: ResourceId | None = None
    paths: Sequence[Steps] = ()  # of the subject's fields that changed
    error: str = ""

    @property
    def fields(self) -> str:
        return listed([format_path(path) for path in self.paths])

    def __str__(self) -> str:
        if self.kind == "not-edited":
            return f"a file cannot be edited ({self.error})"
        outcome = {
            "not-built": f"no longer build ({self.error})",
            "lost": f"lose {self.subject}",
            "gained": f"gain {self.subject}",
            "changed": f"have {self.subject} changed at {self.fields}",
        }
        return f"{self.before.root.path} would {outcome[self.kind]}"


class EditProof(ABC, Generic[P]):
    """A change has parts, such as Apps. `run` leaves the edits of those that pass in the workspace.

    The `deployed` builds must come out as `compare` expects, by default unchanged. The `undeployed`
    ones only have to go on building.
    """

    def __init__(
        self,
        builder: Builder,
        deployed: Sequence[Build],
        undeployed: Sequence[Build] = (),
        progress: Progress = silent,
    ) -> None:
        self.builder = builder
        self.progress = progress
        self.undeployed = dict.fromkeys(undeployed)
        self._builds = [*deployed, *undeployed]
        self._start = builder.workspace.snapshot()

    @abstractmethod
    def edit(self, parts: Sequence[P], builds: Sequence[Build]) -> None:
        """Edit the workspace. Only these builds will be compared."""

    @abstractmethod
    def refuse(self, part: P, faults: Sequence[Fault]) -> None:
        """Tell the user that a part is left out."""

    def compare(self, before: Build, after: Build, parts: Sequence[P]) -> Iterable[Fault]:
        return unexpected(before, after, before.by_id, after.by_id)

    def suspects(self, fault: Fault, parts: Sequence[P]) -> Iterable[P]:
        """The parts that clearly cause the fault. If there are none, `run` bisects to find one."""
        return ()

    def remaining(self, parts: Sequence[P]) -> Sequence[P]:
        """The parts that can still be applied, given those that have been refused."""
        return parts

    def rebuilt(self, builds: Sequence[Build], parts: Sequence[P]) -> dict[Build, Build]:
        """The builds that have to be compared, each with what it has become."""
        after = {build: self.builder.build(build.root) for build in builds}
        return {old: new for old, new in after.items() if new.output is not old.output}

    def run(self, parts: Sequence[P]) -> Sequence[P]:
        while parts := self.remaining(parts):
            faults = self._try(parts, self._builds)
            if not faults and self.remaining(parts) == parts:
                return parts
            parts = self._without_culprits(parts, faults)
        self.undo()
        return []

    def undo(self) -> None:
        self.builder.workspace.restore(self._start)

    def _try(self, parts: Sequence[P], builds: Sequence[Build]) -> list[Fault]:
        self.undo()
        try:
            self.edit(parts, builds)
            # Editing may have refused a part, and then the builds would prove nothing.
            pairs = self.rebuilt(builds, parts) if self.remaining(parts) == parts else {}
        except KrmError as error:
            if error.code == "program-missing":
                raise
            return [Fault("not-edited", builds[0], builds[0], error=error.message)]
        deployed = (build for build in pairs if build not in self.undeployed)
        self.builder.finish([*deployed, *pairs.values()], "Proving", self.progress)
        faults: list[Fault] = []
        for before in list(pairs):
            after = pairs.pop(before)  # so that its objects are freed
            if after.error:
                faults += (
                    [] if before.error else [Fault("not-built", before, after, error=after.error)]
                )
            elif before not in self.undeployed and not before.error:
                faults += self.compare(before, after, parts)
        return faults

    def _without_culprits(self, parts: Sequence[P], faults: Sequence[Fault]) -> Sequence[P]:
        blamed: dict[P, list[Fault]] = {}
        for fault in faults:
            for part in self.suspects(fault, parts):
                blamed.setdefault(part, []).append(fault)
        for part, own in blamed.items():
            self.refuse(part, own)
        if blamed:
            return [part for part in parts if part not in blamed]
        if not faults:
            return parts
        # One build is much cheaper than all, so bisect with only the failed one if it fails alone.
        alone = [faults[0].before]
        builds = alone if self._try(parts, alone) else self._builds
        culprit, faults = self._first_failing(parts, builds, faults)
        self.refuse(culprit, faults)
        return [part for part in parts if part is not culprit]

    def _first_failing(
        self, parts: Sequence[P], builds: Sequence[Build], faults: Sequence[Fault]
    ) -> tuple[P, Sequence[Fault]]:
        holds, fails = 0, len(parts)
        while fails - holds > 1:
            middle = (holds + fails) // 2
            if earlier := self._try(parts[:middle], builds):
                fails, faults = middle, earlier
            else:
                holds = middle
        return parts[fails - 1], faults


def unexpected(
    before: Build,
    after: Build,
    expected: Mapping[ResourceId, Resource],
    actual: Mapping[ResourceId, Resource],
    changed_paths: Callable[[Resource, Resource], Iterable[Steps]] | None = None,
) -> Iterator[Fault]:
    """How the `actual` objects differ from the `expected` ones."""
    for name in {**expected, **actual}:
        old, new = expected.get(name), actual.get(name)
        if old is None or new is None:
            yield Fault("gained" if old is None else "lost", before, after, name)
            continue
        paths = changed_paths(old, new) if changed_paths else differences(old.value, new.value)
        if paths := list(paths):
            yield Fault("changed", before, after, name, paths)
