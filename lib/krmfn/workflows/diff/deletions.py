"""Which objects a change makes Flux delete.

Flux goes by the live object, which is taken to be as the base has it. So protection that comes in
the same commit as the removal protects nothing.
"""

from krmfn.core.resource import Resource, ResourceId
from krmfn.flux.groups import OPERATOR_GROUP
from krmfn.flux.pruning import (
    Fate,
    fate_with_owner,
    is_suspended,
    skipping_switch,
    waits_for_same_commit,
    why_not_pruned,
    why_operator_keeps,
)
from krmfn.giantswarm import handover
from krmfn.helm.output import RESOURCE_POLICY, is_kept
from krmfn.kube.crds import CRD, defined_kind
from krmfn.releases.view import is_release, is_uninstalled_with
from krmfn.repo.workspace import Workspace
from krmfn.workflows.diff.before_and_after import AppliedObject, ClusterPair, RootPair


class Deletions:
    def __init__(self, head: Workspace) -> None:
        self._head = head
        self._fates: dict[tuple[ClusterPair, ResourceId], Fate | None] = {}
        self._crds: dict[ClusterPair, dict[tuple[object, object], ResourceId]] = {}

    def fate(self, cluster: ClusterPair, name: ResourceId) -> Fate | None:
        """Whether an object of the base is deleted, and why. None if it is still applied."""
        if (cluster, name) not in self._fates and name in cluster.old.objects:
            self._fates[cluster, name] = None  # stops recursion if a Kustomization applies itself
            own = self._by_owner(cluster.changed.get(name, (None,))[0] or cluster.old.objects[name])
            self._fates[cluster, name] = (
                own if own and own.is_deleted else self._by_cascade(cluster, name) or own
            )
        return self._fates.get((cluster, name))

    def is_deleted(self, cluster: ClusterPair, name: ResourceId) -> bool:
        fate = self.fate(cluster, name)
        return bool(fate and fate.is_deleted)

    def _by_cascade(self, cluster: ClusterPair, name: ResourceId) -> Fate | None:
        """Kubernetes deletes an object with its Namespace or CRD. No annotation prevents that."""
        if cluster not in self._crds:
            crds = (applied for each, applied in cluster.old.objects.items() if each.kind == CRD)
            self._crds[cluster] = {defined_kind(crd.item.value): crd.id for crd in crds}
        for holder in (namespace_id(name.namespace), self._crds[cluster].get(name[:2])):
            if holder and holder != name and self.is_deleted(cluster, holder):
                return Fate(True, f"it goes with {holder}, which is deleted")
        return None

    def _by_owner(self, applied: AppliedObject) -> Fate | None:
        item, pair, build = applied
        owner = build.root.declaration
        new_owners = [each.pair for each in pair.cluster.new.holders.get(applied.id, ())]
        fate: Fate | None
        if owner and owner.id == item.id and pair.new is None:
            is_pruned = owner.get("spec.prune") is True and self._head.is_folder(build.root.path)
            fate = Fate(is_pruned, "it prunes itself" if is_pruned else "its path is gone too")
        elif owner and pair.parent and self.is_deleted(pair.parent.cluster, owner.id):
            fate = _with_release(owner) if is_release(owner) else fate_with_owner(owner)
        elif owner and pair.new is None:
            fate = Fate(False, f"{owner} is not deleted from this cluster")
        else:
            fate = None if pair in new_owners else _when_removed(pair)
        if fate and fate.is_deleted and (protection := _protection(item, owner)):
            return Fate(False, protection)
        is_moved = new_owners and pair not in new_owners
        # Helm deletes an object even if something else has taken it over.
        if fate and fate.is_deleted and is_moved and not (owner and is_release(owner)):
            return _when_moved(pair, new_owners[0], fate)
        return fate


def why_helm_keeps(item: Resource) -> str | None:
    return f"of {RESOURCE_POLICY}: keep" if is_kept(item.value) else None


def namespace_id(name: str) -> ResourceId:
    return ResourceId("", "Namespace", "", name)


def why_not_applied(new: AppliedObject, exists: bool) -> str | None:
    """Why Flux does not apply the working tree's version of an object."""
    if _is_suspended(new.pair):
        return f"{new.build.root.declaration} is suspended"
    switch = skipping_switch(new.item, exists=exists) if new.build.root.made is None else None
    return switch and f"it has Flux's switch {switch}"


def _is_suspended(pair: RootPair) -> bool:
    """Only if suspended on both sides: Flux may apply a commit before it sees a new `suspend`."""
    return bool(pair.declarations) and all(map(is_suspended, pair.declarations))


def _with_release(owner: Resource) -> Fate:
    if is_uninstalled_with(owner):
        return Fate(True, f"{owner} is uninstalled")
    return Fate(False, f"{owner} stays installed")


def _when_removed(pair: RootPair) -> Fate:
    owner = pair.old and pair.old.root.declaration
    if not owner:
        return Fate(True, "it is no longer in git; assumed that what applies this folder prunes")
    if _is_suspended(pair):
        return Fate(False, f"{owner} is suspended")
    if pair.root.made is not None:
        return Fate(True, f"{owner} no longer makes it")
    if True not in (prunes := pair.settings("prune")):
        return Fate(False, f"{owner} has prune: false")
    cause = f"it is no longer in {owner}, which prunes"
    if prunes[-1] is not True or pair.settings("suspend")[-1] is True:
        cause += " if it gets this commit before its own new settings; commit those first"
    return Fate(True, cause)


def _when_moved(pair: RootPair, new_owner: RootPair, fate: Fate) -> Fate:
    """An object that moves is not pruned if its new Kustomization has labelled it by then."""
    before, after = pair.old and pair.old.root.declaration, new_owner.root.declaration
    if before and after and pair.new and pair.root.flux and waits_for_same_commit(before, after):
        return Fate(False, f"{before} depends on {after}, which applies it first")
    if after and pair.new is None and new_owner is pair.parent:
        return Fate(False, f"{after} applies it before it prunes {before}")
    return Fate(
        True,
        f"{fate.cause}, unless {after or new_owner.root} applies it first. Turn pruning off in an "
        "earlier commit",
    )


def _protection(item: Resource, owner: Resource | None) -> str | None:
    """Without a Flux Kustomization, any tool's annotation against pruning counts."""
    if owner and owner.group == OPERATOR_GROUP:
        return why_operator_keeps(item, owner)
    if owner and is_release(owner):
        return why_helm_keeps(item)
    for key, text in handover.PROTECTION.items() if owner is None else ():
        if text in map(str.strip, item.annotations.get(key, "").split(",")):
            return why_not_pruned(item) or f"it has the annotation {key}: {text}"
    return why_not_pruned(item)
