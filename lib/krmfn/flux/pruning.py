"""What kustomize-controller deletes, and what it does not apply."""

from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux.kustomization import is_switched

_DELETING_POLICIES = ("Delete", "WaitForTermination")
_SKIPPING = (("reconcile", "disabled"), ("ssa", "ignore"))


class Fate(NamedTuple):
    is_deleted: bool
    cause: str


def skipping_switch(item: Resource, *, exists: bool) -> str | None:
    """The switch, such as "ssa: ignore", that keeps Flux from applying an object."""
    switches = (*_SKIPPING, *([("ssa", "ifnotpresent")] if exists else []))
    return next((f"{key}: {text}" for key, text in switches if is_switched(item, key, text)), None)


def why_not_pruned(item: Resource) -> str | None:
    if is_switched(item, "prune", "disabled"):
        return "it has Flux's switch prune: disabled"
    if switch := skipping_switch(item, exists=False):
        # Flux skips such an object, and so never puts the switch on the live one.
        return f"it has Flux's switch {switch}. Check that the live object does too"
    return None


def fate_with_owner(owner: Resource) -> Fate:
    """What becomes of a Kustomization's objects when the Kustomization is deleted."""
    policy = owner.get("spec.deletionPolicy") or "MirrorPrune"
    if owner.get("spec.suspend") is True:
        return Fate(False, f"{owner} is suspended when it is deleted")
    if policy in _DELETING_POLICIES or (
        policy == "MirrorPrune" and owner.get("spec.prune") is True
    ):
        return Fate(True, f"{owner} is deleted, and deletes what it applied")
    setting = "prune: false" if policy == "MirrorPrune" else f"deletionPolicy: {policy}"
    return Fate(False, f"{owner} has {setting}")


def waits_for_same_commit(waiting: Resource, other: Resource) -> bool:
    """Flux waits for a dependency to apply the same commit only if the two have one source."""

    def place(holder: Resource, reference: object) -> tuple[object, object]:
        fields = reference if isinstance(reference, dict) else {}
        return fields.get("namespace") or holder.namespace, fields.get("name")

    ours, theirs = (place(each, each.get("spec.sourceRef")) for each in (waiting, other))
    needed = [place(waiting, entry) for _, entry in waiting.find("spec.dependsOn[*]")]
    is_same_kind = waiting.get("spec.sourceRef.kind") == other.get("spec.sourceRef.kind")
    return ours == theirs and is_same_kind and (other.namespace, other.name) in needed
