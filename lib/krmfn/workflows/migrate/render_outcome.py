"""What rendering has shown about one App's handover."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from krmfn.core.results import Result
from krmfn.kube.manifests import ABSENT, Change, digest
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.migrate.random_fields import RandomField
from krmfn.workflows.migrate.release_settings import Setting
from krmfn.yaml import Steps, dump, format_path

Cause = Literal[
    "values",
    "integers",
    "chart",
    "version",
    "helm",
    "upgrade",
    "lookup",
    "unseen-object",
    "hook",
    "post-rendering",
    "unknown",
]
Effect = Literal["delete", "refuse", "restart", "unknown", "update", "keep", "default", "reformat"]
Word = Literal["proven", "repaired", "random", "accepted", "differs", "unproven"]

# What makes a difference, and what the user can do about it.
CAUSES: dict[Cause, tuple[str, str]] = {
    "values": ("Flux is given other values", "Compare them with 'krmfn explain --diff'"),
    "integers": (
        "Flux hands Helm a whole number as a float",
        "Cast it with int in the chart, or set it from a ConfigMap before --write, which pins it",
    ),
    "chart": (
        "the HelmRelease has another version of the chart",
        "Give it the version that runs, and change that after the handover",
    ),
    "version": (
        "Flux shows the chart another version: an OCIRepository adds its digest",
        "Use a HelmRepository (source: helm) with the App's version",
    ),
    "helm": ("Flux 2.8 and later render with Helm 4, and chart-operator with Helm 3", ""),
    "upgrade": ("adoption is an upgrade, which the chart renders otherwise", ""),
    "lookup": (
        "its chart uses lookup, which now finds what the install has made",
        "",
    ),
    "unseen-object": (
        "its chart uses lookup, and does that only if it finds an object that is not in view",
        "See whether the cluster has that object",
    ),
    "hook": (
        "Helm deletes a hook's object before it makes it again, in any upgrade",
        "To keep it, set upgrade.disableHooks in the HelmRelease until it is adopted",
    ),
    "post-rendering": ("a post-renderer or commonMetadata changes it", "Add that after --finish"),
    "unknown": ("no single cause was found", ""),
}

# What a difference does in the cluster, the worst first. The last three change nothing that runs.
EFFECTS: dict[Effect, str] = {
    "delete": "Helm deletes an object that leaves the release",
    "refuse": "Kubernetes refuses that change, so the upgrade fails while the object exists",
    "restart": "Pods would restart or stop",
    "unknown": "Nothing here shows what that does to those who use the object",
    "update": "No pod would restart",
    "keep": "The object leaves the release, and Helm keeps it in the cluster",
    "default": "The API server has already given the field that value",
    "reformat": "The text holds the same data",
}


class Difference(NamedTuple):
    change: Change
    cause: Cause
    effect: Effect

    @property
    def blocks(self) -> bool:
        return self.effect not in ("keep", "default", "reformat")

    @property
    def consequence(self) -> str:
        return EFFECTS[self.effect]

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
    hangs_on_lookup: bool = False  # the manifests may be others in the real cluster
    pins: list[Steps] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    hooks: list[str] = field(default_factory=list)  # those that adoption runs
    random: list[RandomField] = field(default_factory=list)  # those that adoption draws again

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
    def blocking(self) -> list[Difference]:
        """The differences that the user has to accept, the worst first."""
        found = (each for each in self.differences if each.blocks)
        return sorted(found, key=lambda each: list(EFFECTS).index(each.effect))

    @property
    def is_in_place(self) -> bool:
        """Whether the differences are shown to restart and delete nothing."""
        is_sure = self.is_compared and not self.hangs_on_lookup
        return is_sure and all(each.effect == "update" for each in self.blocking)

    @property
    def word(self) -> Word:
        if self.blocking or self.fails:
            return "accepted" if self.is_accepted else "differs"
        if not self.is_compared or self.hangs_on_lookup:
            return "unproven"
        return "random" if self.random else "repaired" if self.pins or self.settings else "proven"

    @property
    def is_partial(self) -> bool:
        """Whether no difference was found, but one could hide in what was not covered."""
        return bool(self.limits) and self.word in ("proven", "repaired")

    @property
    def token(self) -> str:
        """A digest of the differences, so that an acceptance covers only these."""
        changes = {digest([c.object, c.path, c.old, c.new]) for c, *_ in self.differences}
        return "diff-" + digest(sorted(changes))[:12]

    @property
    def random_token(self) -> str:
        return "random-" + digest(sorted(str(each) for each in self.random if each.blocks))[:12]

    def to_json(self) -> dict[str, Any]:
        differences = [
            {"object": str(change.object), "field": change.path, "old": change.old}
            | {"new": change.new, "restarts": change.restarts, "cause": cause, "effect": effect}
            for change, cause, effect in self.differences
        ]
        return {
            "result": self.word,
            "differences": differences,
            "pins": list(map(format_path, self.pins)),
            "settings": list(map(str, self.settings)),
            "limits": self.limits,
            "hooks": self.hooks,
            "random": list(map(str, self.random)),
        }
