"""What migrate has found out, and what it means to change."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

from krmfn.flux import helmrelease
from krmfn.generated import generator_of
from krmfn.giantswarm import handover
from krmfn.giantswarm.installation import Installation
from krmfn.migration.builds import Build
from krmfn.migration.workspace import FileChange
from krmfn.resource import Resource, ResourceId
from krmfn.results import Results
from krmfn.variables import substitute

CONVERTER = "app-to-helmrelease"
Status = Literal["ready", "assumed", "blocked"]


class Stage(IntEnum):
    """How far an App has come. Each stage is one commit."""

    UNTOUCHED = 0
    SUSPENDED = 1
    ADOPTED = 2
    FINISHED = 3

    @classmethod
    def of(cls, release: Resource | None) -> "Stage":
        if release is None or generator_of(release) != CONVERTER:
            return cls.UNTOUCHED
        mark = release.annotations.get(handover.STAGE, "")
        return cls.__members__.get(mark.upper(), cls.UNTOUCHED)

    @property
    def flag(self) -> str:
        """What brings an App here."""
        return ("", "--write", "--adopt", "--finish")[self]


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
        return ResourceId(helmrelease.GROUP, helmrelease.KIND, self.app.namespace, self.app.name)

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
