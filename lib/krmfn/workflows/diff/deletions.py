"""What kustomize-controller deletes, and what it leaves alone.

It goes by the live object, which is taken to be as the base has it. So protection that comes in
the same commit as the removal protects nothing.
"""

from typing import NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.flux.kustomization import is_switched
from krmfn.giantswarm import handover
from krmfn.kube.crds import CRD
from krmfn.repo.workspace import Workspace
from krmfn.workflows.diff.sites import Held, Pair, Site

_DELETING_POLICIES = ("Delete", "WaitForTermination")
_SKIPPING = (("reconcile", "disabled"), ("ssa", "ignore"))


class Fate(NamedTuple):
    is_deleted: bool
    cause: str


class Deletions:
    def __init__(self, head: Workspace) -> None:
        self._head = head
        self._fates: dict[tuple[Site, ResourceId], Fate | None] = {}
        self._crds: dict[Site, dict[tuple[object, object], ResourceId]] = {}

    def fate(self, site: Site, name: ResourceId) -> Fate | None:
        """Of an object of the base. None if it simply goes on being applied."""
        if (site, name) not in self._fates and name in site.old.objects:
            self._fates[site, name] = None  # for a Kustomization that applies itself
            own = self._by_owner(site.changed.get(name, (None,))[0] or site.old.objects[name])
            self._fates[site, name] = (
                own if own and own.is_deleted else self._along(site, name) or own
            )
        return self._fates.get((site, name))

    def is_deleted(self, site: Site, name: ResourceId) -> bool:
        fate = self.fate(site, name)
        return bool(fate and fate.is_deleted)

    def _along(self, site: Site, name: ResourceId) -> Fate | None:
        """Kubernetes does this, so no annotation prevents it."""
        if site not in self._crds:
            crds = (held.item for each, held in site.old.objects.items() if each.kind == CRD)
            self._crds[site] = {
                (str(crd.get("spec.group")), str(crd.get("spec.names.kind"))): crd.id
                for crd in crds
            }
        for holder in (namespace_id(name.namespace), self._crds[site].get(name[:2])):
            if holder and holder != name and self.is_deleted(site, holder):
                return Fate(True, f"it goes with {holder}, which is deleted")
        return None

    def _by_owner(self, held: Held) -> Fate | None:
        item, pair, build = held
        owner = build.root.declaration
        takers = [each.pair for each in pair.site.new.holders.get(item.id, ())]
        fate: Fate | None
        if owner and owner.id == item.id and pair.new is None:
            is_pruned = owner.get("spec.prune") is True and self._head.is_folder(build.root.path)
            fate = Fate(is_pruned, "it prunes itself" if is_pruned else "its path is gone too")
        elif owner and pair.parent and self.is_deleted(pair.parent.site, owner.id):
            fate = _when_finalized(owner)
        elif owner and pair.new is None:
            fate = Fate(False, f"{owner} is not deleted from this cluster")
        else:
            fate = None if pair in takers else _when_removed(pair)
        if fate and fate.is_deleted and (protection := _protection(item, owner)):
            return Fate(False, protection)
        if fate and fate.is_deleted and takers and pair not in takers:
            return _when_moved(pair, takers[0], fate)
        return fate


def namespace_id(name: str) -> ResourceId:
    return ResourceId("", "Namespace", "", name)


def why_not_applied(new: Held, exists: bool) -> str | None:
    """Why Flux does not apply the working tree's version of an object."""
    if _is_suspended(new.pair):
        return f"{new.build.root.declaration} is suspended"
    for switch, setting in (*_SKIPPING, *([("ssa", "ifnotpresent")] if exists else [])):
        if is_switched(new.item, switch, setting):
            return f"it has Flux's switch {switch}: {setting}"
    return None


def _is_suspended(pair: Pair) -> bool:
    """One that is only now suspended may fetch this commit before it learns of that."""
    return set(map(str, pair.settings("suspend"))) == {"True"}


def _when_removed(pair: Pair) -> Fate:
    owner = pair.old and pair.old.root.declaration
    if not owner:
        return Fate(True, "it is no longer in git; assumed that what applies this folder prunes")
    if _is_suspended(pair):
        return Fate(False, f"{owner} is suspended")
    if True not in (prunes := pair.settings("prune")):
        return Fate(False, f"{owner} has prune: false")
    cause = f"it is no longer in {owner}, which prunes"
    if prunes[-1] is not True or pair.settings("suspend")[-1] is True:
        cause += " if it gets this commit before its own new settings; commit those first"
    return Fate(True, cause)


def _when_finalized(owner: Resource) -> Fate:
    policy = owner.get("spec.deletionPolicy") or "MirrorPrune"
    if owner.get("spec.suspend") is True:
        return Fate(False, f"{owner} is suspended when it is deleted")
    if policy in _DELETING_POLICIES or (
        policy == "MirrorPrune" and owner.get("spec.prune") is True
    ):
        return Fate(True, f"{owner} is deleted, and deletes what it applied")
    setting = "prune: false" if policy == "MirrorPrune" else f"deletionPolicy: {policy}"
    return Fate(False, f"{owner} has {setting}")


def _when_moved(pair: Pair, taker: Pair, fate: Fate) -> Fate:
    """Flux spares an object that has another Kustomization's labels by then."""
    before, after = pair.old and pair.old.root.declaration, taker.root.declaration
    if before and after and pair.new and _waits(before, after):
        return Fate(False, f"{before} depends on {after}, which applies it first")
    if after and pair.new is None and taker is pair.parent:
        return Fate(False, f"{after} applies it before it prunes {before}")
    return Fate(
        True,
        f"{fate.cause}, unless {after or taker.root} applies it first. Turn pruning off in an "
        "earlier commit",
    )


def _waits(waiting: Resource, other: Resource) -> bool:
    """For the same commit, which Flux does only if the two have one source."""

    def place(holder: Resource, reference: object) -> tuple[object, object]:
        fields = reference if isinstance(reference, dict) else {}
        return fields.get("namespace") or holder.namespace, fields.get("name")

    ours, theirs = (place(each, each.get("spec.sourceRef")) for each in (waiting, other))
    needed = [place(waiting, entry) for _, entry in waiting.find("spec.dependsOn[*]")]
    return ours == theirs and (other.namespace, other.name) in needed


def _protection(item: Resource, owner: Resource | None) -> str | None:
    if is_switched(item, "prune", "disabled"):
        return "it has Flux's switch prune: disabled"
    for switch, setting in _SKIPPING:
        if is_switched(item, switch, setting):
            # Flux skips such an object, and so never puts the switch on the live one.
            return f"it has Flux's switch {switch}: {setting}. Check that the live object does too"
    for key, text in handover.PROTECTION.items() if owner is None else ():
        if text in map(str.strip, item.annotations.get(key, "").split(",")):
            return f"it has the annotation {key}: {text}"
    return None
