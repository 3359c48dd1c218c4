"""What migrate has found out, and what it means to change."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.core.variables import substitute
from krmfn.core.writer import FileChange
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles
from krmfn.giantswarm.installation import Installation
from krmfn.releases.dependencies import successor_id
from krmfn.repo.builds import Build
from krmfn.repo.settings import EXPANDER
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.migrate.overlay import identity_in_overlay
from krmfn.workflows.migrate.render_outcome import RenderOutcome
from krmfn.workflows.migrate.stages import Stage, Step
from krmfn.yaml import Steps

Status = Literal["ready", "assumed", "blocked", "unexamined"]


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
    """One App, as one root deploys it, on its way to Flux or back."""

    build: Build
    app: Resource  # once it has left the build, only its name and namespace
    is_selected: bool = True
    is_bundle: bool = False  # a bundle gets no HelmRelease, only its children do
    successor: Resource | None = None  # once the App has left: its HelmRelease, or a child's
    findings: Results = field(default_factory=Results)
    installation: Installation | None = None
    replacement: list[Resource] = field(default_factory=list)  # the HelmRelease first
    changes: list[Change] = field(default_factory=list)  # what this run would do
    uncovered: set[Steps] = field(default_factory=set)  # fields that a removed patch had overridden
    needs: list["Move"] = field(default_factory=list)
    verdict: RenderOutcome | None = None  # None if it was not rendered
    reached: Stage | None = None  # with this run's edits, once they are proved
    account: Account = field(default_factory=Account)  # the run's

    @classmethod
    def finished(cls, build: Build, name: str, successor: Resource) -> "Move":
        metadata = {"name": name, "namespace": successor.namespace}
        app = {"apiVersion": apps.API_VERSION, "kind": apps.KIND, "metadata": metadata}
        is_bundle = name != successor.name
        return cls(build, Resource.from_value(app), is_bundle=is_bundle, successor=successor)

    def __str__(self) -> str:
        return "/".join(filter(None, (self.namespace, self.name)))

    @cached_property
    def name(self) -> str:
        """The App's name in the cluster, with variables substituted."""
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

    @property
    def release(self) -> Resource | None:
        """Its HelmRelease, as the build has it before this run."""
        return None if self.is_bundle else self.build.by_id.get(self.release_id)

    @cached_property
    def children(self) -> list[Resource]:
        """The objects in the build that were rendered from this bundle's chart."""
        return [
            item
            for item in self.build.items
            if item.annotations.get(annotations.ORIGIN) == origin_of(self.app)
            and generator_of(item) == EXPANDER
            and not item.is_local_config
        ]

    @cached_property
    def stage(self) -> Stage:
        """The stage before this run. An App still in the build is never FINISHED."""
        if self.successor:
            return Stage.FINISHED
        if bundles.is_handed_over(self.app) or bundles.is_expanded(self.app):
            return Stage.ADOPTED if self.children else Stage.SUSPENDED
        return min(Stage.of(self.release), Stage.ADOPTED)

    @property
    def entry(self) -> str | None:
        return self.build.places[self.successor or self.app].entry

    @property
    def overlay_key(self) -> tuple[str | None, ResourceId]:
        """Equal for the Apps that several Flux Kustomizations make of the same files."""
        return self.entry, identity_in_overlay(self.app, self.build.root)

    @property
    def status(self) -> Status:
        severities = {finding.severity for finding in self.findings}
        if "error" in severities:
            return "blocked"
        if not self.account.is_examined(self.subject):
            return "unexamined"
        has_gaps = self.account.reasons(self.subject) or (self.verdict and self.verdict.limits)
        return "assumed" if has_gaps or "warning" in severities else "ready"

    @property
    def subject(self) -> Subject:
        return Subject("App", self)

    def real(self, text: str) -> str:
        return substitute(text, self.build.root.variables)

    def advances_to(self, goal: Stage) -> bool:
        return self.is_selected and self.stage == goal - 1 and not self.findings.failed

    def stage_after(self, goal: Stage) -> Stage:
        return goal if self.advances_to(goal) else self.stage


@dataclass
class Plan:
    step: Step | None = None  # None is a dry run of --write
    roots: int = 0
    moves: list[Move] = field(default_factory=list)  # the selected Apps
    finished: list[Move] = field(default_factory=list)  # the selected releases that need no step
    findings: Results = field(default_factory=Results)  # about no single App
    files: list[FileChange] = field(default_factory=list)
    is_written: bool = False
    has_snapshot: bool = False
    commands: str = ""
    outcome: str = ""  # for a step that does not work App by App: what it did
    converts_undeployed: bool = False  # a fold also converts the Apps that no root reaches

    @property
    def goal(self) -> Stage:
        """The stage for which the Apps are converted."""
        return (self.step and self.step.reaches) or Stage.SUSPENDED

    @property
    def failed(self) -> bool:
        return self.findings.failed or any(move.findings.failed for move in self.moves)

    def stage_of(self, move: Move) -> Stage:
        """The App's stage on disk: this run's edits count only once they are written."""
        return move.reached if self.is_written and move.reached is not None else move.stage
