"""The HelmRelease, with the defaults that helm-controller applies."""

import hashlib
from typing import Literal, NamedTuple

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import has_placeholder

GROUP = "helm.toolkit.fluxcd.io"
API_VERSION = f"{GROUP}/v2"
KIND = "HelmRelease"
MAX_RELEASE_NAME = 53
DEFAULT_VALUES_KEY = "values.yaml"


class ValuesReference(Model):
    kind: Literal["ConfigMap", "Secret"]
    name: str
    values_key: str = DEFAULT_VALUES_KEY
    target_path: str = ""
    optional: bool = False
    literal: bool = False


class ReleaseIdentity(NamedTuple):
    """Flux uninstalls a release when any of these changes. None is "not known"."""

    release_name: str | None
    target_namespace: str | None
    storage_namespace: str | None
    chart: str | None


def releases(resources: ResourceList) -> list[Resource]:
    """The HelmReleases that this package deploys."""
    return [item for item in resources.select(kind=KIND, group=GROUP) if not item.is_local_config]


def identity(release: Resource, chart: str | None) -> ReleaseIdentity:
    target = text_at(release, "spec.targetNamespace")
    name = text_at(release, "spec.releaseName") or "-".join(filter(None, (target, release.name)))
    if len(name) > MAX_RELEASE_NAME and not has_placeholder(name):
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    storage = text_at(release, "spec.storageNamespace") or release.namespace
    return ReleaseIdentity(name, target or release.namespace, storage, chart)


def kubeconfig_name(release: Resource) -> str | None:
    """The name of the kubeconfig Secret or ConfigMap. None if it deploys to Flux's own cluster."""
    reference = release.get("spec.kubeConfig.secretRef.name")
    reference = reference or release.get("spec.kubeConfig.configMapRef.name")
    return str(reference) if reference else None


class _ValuesSpec(Model):
    values_from: tuple[ValuesReference, ...] = ()
    values: dict[str, object] | None = None


def values_references(release: Resource) -> tuple[ValuesReference, ...]:
    """Raises if `valuesFrom` or `values` is malformed."""
    return release.read(_ValuesSpec).values_from


def text_at(item: Resource, path: str) -> str:
    return str(item.get(path, ""))


def uninstalls_on_chart_rename(item: Resource) -> bool:
    """Whether it is a HelmRelease that Flux uninstalls when its chart gets another name."""
    return item.kind == KIND and item.get("spec.upgrade.chartNameChangeStrategy") != "InPlaceUpdate"
