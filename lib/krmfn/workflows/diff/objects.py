"""The changes to the objects that Flux applies from git."""

from krmfn.core.resource import ResourceId
from krmfn.flux.kustomization import is_flux_kustomization, is_switched
from krmfn.flux.pruning import Fate
from krmfn.kube.crds import CRD
from krmfn.kube.manifests import Manifest
from krmfn.kube.server.questions import Question
from krmfn.releases.view import is_release
from krmfn.workflows.diff import fields
from krmfn.workflows.diff.before_and_after import AppliedObject, ClusterPair
from krmfn.workflows.diff.changes import Change, Difference
from krmfn.workflows.diff.deletions import Deletions, why_not_applied
from krmfn.workflows.diff.updates import Updates

CASCADE_NOTES = {
    "Namespace": "All that is in it goes too.",
    CRD: "Every object of its kind goes too.",
}


def object_changes(
    cluster: ClusterPair, deletions: Deletions, updates: Updates
) -> dict[ResourceId, Change]:
    """The change to each object, including unchanged ones that are deleted along with another."""
    versions = dict(cluster.changed)
    for name, old in cluster.old.objects.items():
        if name not in versions and deletions.is_deleted(cluster, name):
            versions[name] = old, cluster.new.objects[name]
    renamed = _regenerated(cluster)
    replaced = {old.item.id for old in renamed.values()}
    changes = {}
    for name, (before, after) in versions.items():
        if after and name in renamed:
            changes[name] = _renamed(renamed[name], after)
        elif name not in replaced:
            changes[name] = _change(before, after, deletions.fate(cluster, name), updates)
    return changes


def blank_change(applied: AppliedObject) -> Change:
    name = applied.id
    return Change(
        applied.pair.cluster.name,
        applied.build.root,
        name,
        name if is_release(applied.item) else None,
    )


def _change(
    old: AppliedObject | None, new: AppliedObject | None, fate: Fate | None, updates: Updates
) -> Change:
    change = blank_change(next(applied for applied in (new, old) if applied))
    before, after = old and old.manifest, new and new.manifest
    differing = fields.compare(change, before, after)
    if old and new and before and after:
        is_forced = True in new.pair.settings("force")[-1:] or any(
            is_switched(applied.item, "force", "enabled") for applied in (old, new)
        )
        question = _question(new)._replace(old=before)
        updates.add_effects(change, question, new.pair.cluster.id, differing, is_forced=is_forced)
        if is_flux_kustomization(new.item) and old.item.get("spec.suspend") is True:
            resumed = "It is resumed, and applies all that changed in git while it was suspended."
            change.notes += [] if new.item.get("spec.suspend") else [resumed]
    elif new:
        updates.try_creation(change, _question(new), new.pair.cluster.id)
    if new and (cause := why_not_applied(new, exists=old is not None)):
        change.hold(cause)
    if old and new and old.pair is not new.pair:
        change.notes.append(f"It moves here from {old.build.root}.")
    if fate and fate.is_deleted:
        change.effects["prune"] = fate.cause
        change.notes += [CASCADE_NOTES[change.id.kind]] if change.id.kind in CASCADE_NOTES else []
    elif fate:
        change.notes.append(f"It stays in the cluster, because {fate.cause}.")
    return change


def _question(new: AppliedObject) -> Question:
    return Question(new.manifest, "flux", new.build.root.default_namespace)


def _regenerated(cluster: ClusterPair) -> dict[ResourceId, AppliedObject]:
    """The old version of each generated object whose name now ends in another hash."""
    stems: dict[tuple[object, ...], list[AppliedObject | None]] = {}
    for name, (old, new) in cluster.changed.items():
        applied = old or new
        if applied and not (old and new) and name.kind in ("ConfigMap", "Secret"):
            written = applied.build.as_written(applied.item)
            if hashed := written.name.removeprefix(applied.build.unhashed_name(written)):
                stem = applied.pair, name._replace(name=name.name.removesuffix(hashed))
                stems.setdefault(stem, [None, None])[old is None] = applied
    return {new.item.id: old for old, new in stems.values() if old and new}


def _renamed(old: AppliedObject, new: AppliedObject) -> Change:
    """A generated object with a new hash suffix is shown as one change, with no prune effect."""
    change, name = blank_change(new), {"name": new.item.name}
    before = (each | {"metadata": each["metadata"] | name} for each in old.manifest[:2])
    fields.compare(change, Manifest(next(before), next(before)), new.manifest)
    change.differences.append(Difference("metadata.name", old.item.name, new.item.name))
    if cause := why_not_applied(new, exists=False):
        change.hold(cause)
    return change
