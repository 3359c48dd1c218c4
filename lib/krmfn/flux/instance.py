"""The source and the Kustomization that Flux Operator makes for a FluxInstance's `sync`."""

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.flux import kustomization, sources
from krmfn.flux.groups import FLUX_INSTANCE
from krmfn.flux.operator_templates import NotExpandedError
from krmfn.flux.post_render import PostRenderError, kustomized
from krmfn.helm.output import objects_in
from krmfn.kube.manifests import Object
from krmfn.yaml import dump
from krmfn.yaml.data import mapping, mappings


class Sync(Model):
    name: str = ""
    kind: str = sources.GIT_REPOSITORY
    url: str = ""
    ref: str = "refs/heads/main"
    path: str = "."
    interval: str = "1m"
    pull_secret: str = ""
    provider: str = ""


def has_sync(item: Resource) -> bool:
    return (item.group, item.kind) == FLUX_INSTANCE and bool(item.get("spec.sync"))


def sync_objects(item: Resource) -> list[Object]:
    """The two objects, after the instance's `kustomize.patches`."""
    sync = item.read(Sync, "spec.sync")
    metadata = {"name": sync.name or item.namespace, "namespace": item.namespace}
    source = {"interval": sync.interval, **_address(sync)}
    source |= {"secretRef": {"name": sync.pull_secret}} if sync.pull_secret else {}
    source |= {"provider": sync.provider} if sync.provider else {}
    spec = {"interval": "10m0s", "path": sync.path, "prune": True}
    spec["sourceRef"] = {"kind": sync.kind, "name": metadata["name"]}
    objects = [
        {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": own}
        for api_version, kind, own in (
            (sources.API_VERSION, sync.kind, source),
            (f"{kustomization.GROUP}/v1", kustomization.KIND, spec),
        )
    ]
    kinds = (sync.kind, kustomization.KIND)
    patches = [p for p in mappings(item.get("spec.kustomize.patches")) if _may_select(p, kinds)]
    if not patches:
        return objects
    try:
        return objects_in(kustomized(list(map(dump, objects)), {"patches": patches}))
    except PostRenderError:
        raise NotExpandedError("its kustomize.patches do not apply to what it syncs with") from None


def _address(sync: Sync) -> Object:
    if sync.kind == "Bucket":
        return {"endpoint": sync.url, "bucketName": sync.ref}
    field = "name" if sync.kind == sources.GIT_REPOSITORY else "tag"
    return {"url": sync.url, "ref": {field: sync.ref}}


def _may_select(patch: Object, kinds: tuple[str, ...]) -> bool:
    """Most patches are for the controllers, and kustomize refuses one that finds no object."""
    if target := mapping(patch.get("target")):
        return target.get("kind") not in ("Deployment", "CustomResourceDefinition")
    return any(f"kind: {kind}\n" in str(patch.get("patch")) for kind in kinds)
