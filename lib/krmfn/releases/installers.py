"""The objects that install others: Apps, HelmReleases, Flux Kustomizations and Applications."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results, listed
from krmfn.flux import helmrelease, kustomization, sources
from krmfn.flux.groups import FLUX_INSTANCE, RESOURCE_SET, is_flux_group
from krmfn.giantswarm import app
from krmfn.kube.kinds import is_built_in_group
from krmfn.releases import clusters
from krmfn.yaml.data import mapping

APP = (app.GROUP, app.KIND)
HELM_RELEASE = (helmrelease.GROUP, helmrelease.KIND)
KUSTOMIZATION = (kustomization.GROUP, kustomization.KIND)
APPLICATION = ("argoproj.io", "Application")
APPLICATION_SET = ("argoproj.io", "ApplicationSet")
RELEASES = (APP, HELM_RELEASE, KUSTOMIZATION, APPLICATION)

_NAMESPACE_FIELDS = {
    APP: "spec.namespace",
    HELM_RELEASE: "spec.targetNamespace",
    KUSTOMIZATION: "spec.targetNamespace",
    APPLICATION: "spec.destination.namespace",
}
_ARGO = "this command reads only Apps and Flux's objects, so it passes over what Argo CD deploys"
_ARGO_CODE = "argocd-passed-over"
_ARGO_OWN_CLUSTER = ("", "in-cluster", "https://kubernetes.default.svc")


def type_of(node: object) -> tuple[str, str]:
    """The group and kind of an object; empty for any other node of a graph."""
    return (node.group, node.kind) if isinstance(node, Resource) else ("", "")


def is_installer(node: object) -> bool:
    return type_of(node) in _NAMESPACE_FIELDS


def deploys_objects(item: Resource) -> bool:
    """Whether its controller deploys other objects, from a source, a chart or a template."""
    if type_of(item) in (*RELEASES, APPLICATION_SET, FLUX_INSTANCE, RESOURCE_SET):
        return True
    return any(
        # A claim is only a pod's volume.
        node["kind"] != "PersistentVolumeClaim"
        if _is_object(node)
        else "chart" in node or _names_source(node)
        for node in _custom_settings(item)
    )


def reads_repository(item: Resource) -> bool:
    """Whether it is another tool's object, such as a Terraform, and takes files from a source."""
    return type_of(item) != RESOURCE_SET and any(map(_names_source, _custom_settings(item)))


def _custom_settings(item: Resource) -> Iterator[dict[str, Any]]:
    """Each mapping in the spec of an object that is not Kubernetes' or Flux's, or an App."""
    is_known = is_built_in_group(item.group) or is_flux_group(item.group) or item.group == app.GROUP
    pending = [] if is_known else [item.value.get("spec")]
    for node in pending:
        if isinstance(node, dict):
            yield node
            pending += () if _is_object(node) else node.values()
        elif isinstance(node, list):
            pending += node


def _is_object(node: dict[str, Any]) -> bool:
    return node.keys() >= {"apiVersion", "kind", "metadata"}


def _names_source(node: dict[str, Any]) -> bool:
    return "repoURL" in node or mapping(node.get("sourceRef")).get("kind") in sources.OF_MANIFESTS


def target_namespace(release: Resource) -> str:
    return helmrelease.text_at(release, _NAMESPACE_FIELDS[type_of(release)])


def remote_cluster(release: Resource) -> str:
    """The cluster that it installs into, or "" for its own."""
    if type_of(release) == APPLICATION:
        name = release.get("spec.destination.name") or release.get("spec.destination.server", "")
        return "" if str(name).rstrip("/") in _ARGO_OWN_CLUSTER else str(name)
    return clusters.remote_cluster(release) or ""


def created_namespace(release: Resource) -> str:
    """The namespace that it creates before it installs, if any."""
    if type_of(release) == APPLICATION:
        options = release.get("spec.syncPolicy.syncOptions")
        creates = isinstance(options, list) and "CreateNamespace=true" in options
    else:
        creates = type_of(release) == APP or release.get("spec.install.createNamespace") is True
    name = target_namespace(release) if creates else ""
    # The release's own namespace must exist before it does, so the release cannot create that.
    return "" if name == release.namespace and not remote_cluster(release) else name


def report_passed_over(objects: Iterable[Resource], results: Results) -> None:
    """Say once that a command for Apps and HelmReleases leaves out what Argo CD deploys."""
    found = [item for item in objects if type_of(item) in (APPLICATION, APPLICATION_SET)]
    if found:
        names = listed(list(dict.fromkeys(map(str, found))), 3)
        results.warning(f"{_ARGO}: {names}", related=tuple(found), code=_ARGO_CODE)


def not_followed(item: Resource) -> Result:
    """The finding for an object that `deploys_objects`, where no more exact reason is known."""
    if type_of(item) in (APPLICATION, APPLICATION_SET):
        return Result("warning", _ARGO_CODE, _ARGO, item)
    return Result("warning", "not-followed", "krmfn does not follow what it deploys", item)


def source_paths(release: Resource) -> list[str]:
    """The folders that it applies, from the top of a repository."""
    paths: list[Any] = []
    if type_of(release) == KUSTOMIZATION:
        paths = [release.get("spec.path")]
    elif type_of(release) == APPLICATION:
        paths = [release.get("spec.source.path")]
        paths += [path for _, path in release.find("spec.sources[*].path")]
    return [posixpath.normpath(path.strip("/")) for path in paths if isinstance(path, str)]
