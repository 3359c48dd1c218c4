"""The result of a diff. Secret values are already masked, so all of it is safe to show."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from krmfn.core.resource import ResourceId
from krmfn.core.results import Result, Results
from krmfn.repo.root import Root
from krmfn.workflows.account import Account
from krmfn.workflows.server_use import ServerUse

Effect = Literal["uninstall", "prune", "immutable-field", "restart"]
EFFECTS: tuple[Effect, ...] = ("uninstall", "prune", "immutable-field", "restart")


class Difference(NamedTuple):
    field: str
    old: Any  # None if it is added
    new: Any  # None if it is removed


class ImageChange(NamedTuple):
    old: str | None
    new: str | None


@dataclass(eq=False)
class Change:
    """The change to one object in one cluster."""

    cluster: str
    root: Root
    id: ResourceId
    release: ResourceId | None = None  # the App or HelmRelease that it is, or whose chart makes it
    change: Literal["added", "removed", "changed"] = "changed"
    effects: dict[Effect, str] = field(default_factory=dict)  # each with its cause
    images: list[ImageChange] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    folded: list[str] = field(default_factory=list)  # fields that change, and are only noise
    content: dict[str, Any] | None = None  # the whole object, if it is added
    notes: list[str] = field(default_factory=list)
    doubt: Result | None = None  # why its effects may be others; a gap, unless it is only an info

    @property
    def is_rendered(self) -> bool:
        return self.release is not None and self.release != self.id

    @property
    def is_shown(self) -> bool:
        return bool(self.change != "changed" or self.effects or self.differences or self.notes)

    def hold(self, cause: str) -> None:
        """Notes that no controller applies the change yet, and clears its effects and images."""
        if self.is_shown:
            later = f" Once it is: {', '.join(self.effects)}." if self.effects else ""
            self.notes.append(f"Not applied, because {cause}.{later}")
        self.effects, self.images, self.doubt = {}, [], None


@dataclass
class Diff:
    base: str  # as the user named it
    commit: str
    changes: list[Change]
    findings: Results  # the reason for each gap in the account, and notes
    account: Account
    folded: int  # the objects in which only noise changes
    roots: int
    roots_compared: int
    is_merge_base: bool  # `commit` is where the branch began, and `base` has moved on since
    guesses: dict[str, object]
    server: ServerUse = field(default_factory=ServerUse)

    @property
    def is_complete(self) -> bool:
        """Whether everything that the change can affect was compared."""
        return self.account.is_complete
