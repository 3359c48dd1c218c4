"""What kustomize-controller and Flux Operator delete, and what they do not apply."""

from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux.groups import FLUX_INSTANCE, OPERATOR_GROUP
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


def why_operator_keeps(item: Resource, owner: Resource) -> str | None:
    """Like `why_not_pruned`, for an object that a ResourceSet or a FluxInstance makes."""
    if (owner.group, owner.kind) == FLUX_INSTANCE:
        return "Flux Operator never prunes what it syncs with"
    key = f"{OPERATOR_GROUP}/prune"
    is_kept = "disabled" in (item.annotations.get(key), item.labels.get(key))
    return f"it has {key}: disabled" if is_kept else None


def is_suspended(owner: Resource) -> bool:
    if owner.group == OPERATOR_GROUP:
        return owner.annotations.get(f"{OPERATOR_GROUP}/reconcile", "").lower() == "disabled"
    return owner.get("spec.suspend") is True


def fate_with_owner(owner: Resource) -> Fate:
    """What becomes of the objects of a Kustomization or a ResourceSet when that is deleted."""
    policy = owner.get("spec.deletionPolicy") or "MirrorPrune"
    if is_suspended(owner):
        return Fate(False, f"{owner} is suspended when it is deleted")
    if (
        owner.group == OPERATOR_GROUP
        or policy in _DELETING_POLICIES
        or (policy == "MirrorPrune" and owner.get("spec.prune") is True)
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
