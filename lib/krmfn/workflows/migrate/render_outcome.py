"""What rendering has shown about one App's handover."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from krmfn.core.results import Result
from krmfn.kube.manifests import ABSENT, Change, digest
from krmfn.workflows.account import Account, Subject
from krmfn.yaml import Steps, dump, format_path

Cause = Literal["values", "integers", "version", "helm", "upgrade", "post-rendering", "unknown"]
Word = Literal["proven", "repaired", "random", "accepted", "differs", "unproven"]

# What makes a difference, and what the user can do about it.
CAUSES: dict[Cause, tuple[str, str]] = {
    "values": ("Flux is given other values", "Compare them with 'krmfn explain --diff'"),
    "integers": (
        "Flux hands Helm a whole number as a float",
        "Cast it with int in the chart, or set it from a ConfigMap before --write, which pins it",
    ),
    "version": (
        "Flux shows the chart another version: an OCIRepository adds its digest",
        "Use a HelmRepository (source: helm) with the App's version",
    ),
    "helm": ("Flux 2.8 and later render with Helm 4, and chart-operator with Helm 3", ""),
    "upgrade": ("adoption is an upgrade, which the chart renders otherwise", ""),
    "post-rendering": ("a post-renderer or commonMetadata changes it", "Add that after --finish"),
    "unknown": ("no single cause was found", ""),
}


class Difference(NamedTuple):
    change: Change
    cause: Cause

    @property
    def reason(self) -> str:
        return CAUSES[self.cause][0]

    @property
    def texts(self) -> list[str]:
        """The old and the new value as YAML. One that is not there is empty."""
        return ["" if value is ABSENT else dump(value).rstrip() for value in self.change[2:4]]


@dataclass
class RenderOutcome:
    """Secret values are masked in every field, so all are safe to show."""

    account: Account
    subject: Subject  # the App's manifests
    fails: bool = False  # on Flux's side alone
    differences: list[Difference] = field(default_factory=list)
    is_accepted: bool = False
    pins: list[Steps] = field(default_factory=list)
    hooks: list[str] = field(default_factory=list)  # those that adoption runs
    random: list[str] = field(default_factory=list)  # random fields, which adoption regenerates

    @property
    def is_compared(self) -> bool:
        return self.account.is_examined(self.subject)

    @property
    def limits(self) -> list[str]:
        """What the comparison did not cover."""
        return list(dict.fromkeys(each.message for each in self.account.reasons(self.subject)))

    def add_limits(self, limits: Iterable[str]) -> None:
        for limit in limits:
            self.account.pass_over(self.subject, Result("warning", "render-unproven", limit))

    @property
    def word(self) -> Word:
        if self.differences or self.fails:
            return "accepted" if self.is_accepted else "differs"
        if not self.is_compared:
            return "unproven"
        return "random" if self.random else "repaired" if self.pins else "proven"

    @property
    def is_partial(self) -> bool:
        """Whether no difference was found, but one could hide in what was not covered."""
        return bool(self.limits) and self.word in ("proven", "repaired")

    @property
    def token(self) -> str:
        """A digest of the differences, so that an acceptance covers only these."""
        changes = {digest([c.object, c.path, c.old, c.new]) for c, _ in self.differences}
        return "diff-" + digest(sorted(changes))[:12]

    def to_json(self) -> dict[str, Any]:
        differences = [
            {"object": str(change.object), "field": change.path, "old": change.old}
            | {"new": change.new, "restarts": change.restarts, "cause": cause}
            for change, cause in self.differences
        ]
        return {
            "result": self.word,
            "differences": differences,
            "pins": list(map(format_path, self.pins)),
            "limits": self.limits,
            "hooks": self.hooks,
            "random": self.random,
        }
