"""Accounting for each object that deploys others, and that a change may reach."""

from collections.abc import Mapping
from dataclasses import replace

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, listed
from krmfn.flux import sources
from krmfn.flux.groups import FLUX_INSTANCE
from krmfn.flux.installed import flux_of
from krmfn.releases.installers import deploys_objects, not_followed, type_of
from krmfn.releases.view import is_release
from krmfn.repo.manifests import secrets_in
from krmfn.repo.model import Cluster
from krmfn.workflows.account import Account, Subject
from krmfn.workflows.diff.before_and_after import ClusterPair
from krmfn.workflows.diff.changed_roots import changed_inputs, names_in
from krmfn.workflows.diff.changes import Change
from krmfn.workflows.diff.release_inputs import without
from krmfn.yaml.data import mapping

# These decide when a controller acts, and not what it deploys.
_TIMING = ("interval", "retryInterval", "timeout", "dependsOn", "wait", "healthChecks")


def record_objects(
    cluster: ClusterPair, changes: Mapping[ResourceId, Change], account: Account
) -> None:
    """An object that was not followed is a gap if it changes, or names an object that does."""
    inputs = changed_inputs(cluster)
    with_secret = {name.name for name in cluster.changed if _gets_other_secret(cluster, name)}
    if reason := _flux_upgrade(cluster):
        account.pass_over(Subject("cluster", cluster.name), reason)
    # Say nothing new of an object whose root is a gap already.
    gaps = (gap.reason for gap in account.gaps() if gap.subject.cluster == cluster.name)
    said = {each.item.id: each for each in gaps if each.item}
    for name, applied in (cluster.old.objects | cluster.new.objects).items():
        subject = Subject("object", applied.item, cluster.name)
        if name in changes and (doubt := _other_revision(cluster, name)):
            account.pass_over(subject, Result("warning", "not-followed", doubt, applied.item))
        if is_release(name) or not deploys_objects(applied.item):
            continue
        is_changed = name in changes and _deploys_otherwise(cluster, changes[name])
        read = sorted(inputs & names_in(applied.item.value.get("spec")))
        if not (is_changed or read):
            continue
        account.expect([subject])
        if reason := _why_unfollowed(cluster, name, is_changed, with_secret.intersection(read)):
            cause = "it changes" if is_changed else f"it refers to {listed(read)}, which changes"
            message = f"{cause}, and its effects are not known: {reason.message}"
            if reason.severity != "error":
                reason = Result("warning", "not-followed", message, applied.item)
            account.pass_over(subject, said.get(name, reason))
        else:
            account.examine(subject)


def _other_revision(cluster: ClusterPair, name: ResourceId) -> str | None:
    """The working tree stands for a source of this repository, whichever revision it names."""
    old, new = (side.objects.get(name) for side in (cluster.old, cluster.new))
    if not (old and new and cluster.before and cluster.after):
        return None
    before, after = (side.repository.sources.here for side in (cluster.before, cluster.after))
    specs = [mapping(each.manifest.value.get("spec")) for each in (old, new)]
    fields = ["url", "ref", "include"] if name in before and name in after else []
    was, now = before.get(_source_id(old.item)), after.get(_source_id(new.item))
    if was and now and was != now:
        fields += ["sourceRef", "chart"]
    for field in (field for field in fields if specs[0].get(field) != specs[1].get(field)):
        return f"its {field} changes, and krmfn takes this repository's files for both sources"
    return None


def _source_id(item: Resource) -> ResourceId:
    named = mapping(item.get("spec.sourceRef") or item.get("spec.chart.spec.sourceRef"))
    namespace = str(named.get("namespace") or item.namespace)
    return ResourceId(sources.GROUP, str(named.get("kind")), namespace, str(named.get("name")))


def _deploys_otherwise(cluster: ClusterPair, change: Change) -> bool:
    old, new = (side.objects.get(change.id) for side in (cluster.old, cluster.new))
    if not (old and new) or "prune" in change.effects:
        return True
    before, after = (without(each.manifest.value.get("spec"), _TIMING) for each in (old, new))
    return before != after


def _gets_other_secret(cluster: ClusterPair, name: ResourceId) -> bool:
    """Whether a variable from a Secret changes in it. The search for roots leaves those unset."""
    old, new = (side.objects.get(name) for side in (cluster.old, cluster.new))
    if not (old and new):
        return False
    text = str(new.item.value)
    before, after = (secrets_in(text, e.build.root.secret_fingerprints) for e in (old, new))
    return before != after


def _flux_upgrade(cluster: ClusterPair) -> Result | None:
    """Another Flux may make something else of roots and charts that do not change."""
    names = [name for name, (old, new) in cluster.changed.items() if old and new]
    before, after = (
        flux_of(ResourceList(given=[side.objects[name].item for name in names]))
        for side in (cluster.old, cluster.new)
    )
    if before._replace(is_assumed=False) == after._replace(is_assumed=False):
        return None
    message = (
        f"{cluster.name} gets a Flux that builds roots or renders charts in another way, and the "
        "diff does not show what that changes; run krmfn check"
    )
    return Result("warning", "not-compared", message)


def _why_unfollowed(
    cluster: ClusterPair, name: ResourceId, is_changed: bool, inputs_with_secret: set[str]
) -> Result | None:
    old, new = (side.objects.get(name) for side in (cluster.old, cluster.new))
    if new and (reason := _reason(cluster.after, new.item)):
        return reason.cause or reason
    # A path that is missing in the base deploys nothing there, which is no gap.
    if old and (reason := _reason(cluster.before, old.item)) and not reason.cause:
        return reason
    if new and (inputs_with_secret or (is_changed and _gets_other_secret(cluster, name))):
        message = "a variable from a Secret changes there, and krmfn does not pass that on"
        return replace(not_followed(new.item), message=message)
    applied = new or old
    if applied and is_changed and type_of(applied.item) == FLUX_INSTANCE:
        before, after = (each and without(each.item.get("spec"), ["sync"]) for each in (old, new))
        if before != after:
            message = "krmfn does not work out Flux's own controllers"
            return replace(not_followed(applied.item), message=message)
    return None


def _reason(cluster: Cluster | None, item: Resource) -> Result | None:
    return cluster.repository.why_unfollowed(cluster.id, item) if cluster else None
