"""What migrate has found out, and what it means to change."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.core.variables import substitute
from krmfn.core.writer import FileChange
from krmfn.giantswarm.installation import Installation
from krmfn.releases.dependencies import successor_id
from krmfn.repo.builds import Build
from krmfn.workflows.migrate.stages import Stage
from krmfn.workflows.migrate.verdict import Verdict

Status = Literal["ready", "assumed", "blocked"]


class Change(NamedTuple):
    """One object of a build, as it is and as it should be. None is "not there"."""

    before: Resource | None
    after: Resource | None

    @property
    def item(self) -> Resource:
        item = self.before or self.after
        assert item is not None
        return item


@dataclass(eq=False)
class Move:
    """One App, as one root deploys it, on its way to Flux."""

    build: Build
    app: Resource
    is_selected: bool = True
    findings: Results = field(default_factory=Results)
    installation: Installation | None = None
    replacement: list[Resource] = field(default_factory=list)  # the HelmRelease first
    changes: list[Change] = field(default_factory=list)  # what the next stage would be
    needs: list["Move"] = field(default_factory=list)
    verdict: Verdict | None = None  # None if it was not rendered

    def __str__(self) -> str:
        return "/".join(filter(None, (self.namespace, self.name)))

    @cached_property
    def name(self) -> str:
        """As the cluster knows it."""
        return self.real(self.app.name)

    @cached_property
    def namespace(self) -> str:
        return self.real(self.app.namespace)

    @cached_property
    def release_id(self) -> ResourceId:
        return successor_id(self.app.id)

    @cached_property
    def live_id(self) -> ResourceId:
        return self.app.id._replace(namespace=self.namespace, name=self.name)

    @cached_property
    def stage(self) -> Stage:
        """Before this run. An App that is in the build is not finished, whatever the mark says."""
        return min(Stage.of(self.build.by_id.get(self.release_id)), Stage.ADOPTED)

    @property
    def entry(self) -> str | None:
        return self.build.places[self.app].entry

    @property
    def status(self) -> Status:
        severities = {finding.severity for finding in self.findings}
        if "error" in severities:
            return "blocked"
        return "assumed" if "warning" in severities else "ready"

    def real(self, text: str) -> str:
        return substitute(text, self.build.root.variables)

    def advances_to(self, goal: Stage) -> bool:
        return self.is_selected and self.stage == goal - 1 and not self.findings.failed

    def stage_after(self, goal: Stage) -> Stage:
        return goal if self.advances_to(goal) else self.stage


@dataclass
class Plan:
    goal: Stage
    roots: int = 0
    moves: list[Move] = field(default_factory=list)  # the selected ones
    findings: Results = field(default_factory=Results)  # about no single App
    files: list[FileChange] = field(default_factory=list)
    is_written: bool = False
    commands: str = ""

    @property
    def failed(self) -> bool:
        return self.findings.failed or any(move.findings.failed for move in self.moves)

    def stage_of(self, move: Move) -> Stage:
        """In the repository, now."""
        return move.stage_after(self.goal) if self.is_written else move.stage
