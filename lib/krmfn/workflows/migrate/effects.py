"""What a difference between two renderings of a release does in the cluster."""

from collections.abc import Iterator

from krmfn.core.resource import ResourceId
from krmfn.helm.output import is_kept, outlives_hook
from krmfn.kube.immutable import refused_fields
from krmfn.kube.kinds import is_custom_group
from krmfn.kube.manifests import ABSENT, Change, Manifest, stored_id
from krmfn.releases.rendered import Rendered
from krmfn.releases.rendering import Job
from krmfn.workflows.migrate.render_outcome import Difference, Effect
from krmfn.yaml.path import value_at

# Deleting one of these loses data or pods, even if it is made again at once.
_STATEFUL = ("Namespace", "PersistentVolumeClaim", "Deployment", "StatefulSet", "DaemonSet")


def effect_of(change: Change, platform: Rendered, flux: Rendered, job: Job) -> Effect:
    namespace = job.release.identity.target_namespace or ""
    name = stored_id(change.object, namespace)
    old, new = (
        next((each for each in side.objects if stored_id(each.id, namespace) == name), None)
        for side in (platform, flux)
    )
    if old is None:  # a hook, or an object that is added
        return "reformat" if change.is_same_data else "update"
    if not change.field:
        return "keep" if is_kept(old.value) else "delete"
    # A chart may copy what the server has set, such as a Service's clusterIP.
    is_added = change.old is ABSENT and not change.restarts
    stored = job.existing.stored(old, namespace) if job.existing and is_added else None
    if stored and value_at(stored, change.field) == change.new:
        return "default"
    if new and change.path.startswith(tuple(refused_fields(old.value, new.value))):
        return "refuse"
    if change.restarts or (change.field == ("spec", "replicas") and not _scales_up(change)):
        return "restart"
    if change.is_same_data:
        return "reformat"
    return "unknown" if has_unknown_users(name) and change.field[0] != "metadata" else "update"


def has_unknown_users(name: ResourceId) -> bool:
    """A custom object's controller may restart pods, and a Secret may be someone's credential."""
    return is_custom_group(name.group) or name[:2] == ("", "Secret")


def hooks_to_run(flux: Rendered, job: Job) -> list[Manifest]:
    """The hooks that run when Flux adopts the release. A first install is no adoption."""
    runs_hooks = job.revision > 1 and not job.release.item.get("spec.upgrade.disableHooks")
    return flux.hooks_of("upgrade") if runs_hooks else []


def recreated(flux: Rendered, job: Job) -> Iterator[Difference]:
    """The upgrade hooks whose object is already in the cluster, and is worth keeping."""
    for hook in hooks_to_run(flux, job):
        if hook.id.kind in _STATEFUL and outlives_hook(hook.value):
            yield Difference(Change(hook.id, (), hook.shown, ABSENT, False), "hook", "delete")


def _scales_up(change: Change) -> bool:
    return isinstance(change.old, int) and isinstance(change.new, int) and change.new > change.old
