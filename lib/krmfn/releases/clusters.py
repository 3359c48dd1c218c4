"""The cluster that an App, a HelmRelease or a Flux Kustomization installs into."""

from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux.helmrelease import kubeconfig_name, text_at
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.installation import Installation
from krmfn.giantswarm.target import stated_cluster

_USUAL_KEYS = ("", "value", "value.yaml", "kubeConfig")


class Kubeconfig(NamedTuple):
    """What tells one remote cluster from another."""

    namespace: str
    name: str
    key: str = ""


def kubeconfig_of(item: Resource, installation: Installation | None = None) -> Kubeconfig | None:
    """None if it installs into its own cluster. `installation` adds an App's admission defaults."""
    if item.kind != apps.KIND:
        name, key = kubeconfig_name(item), text_at(item, "spec.kubeConfig.secretRef.key")
        return Kubeconfig(item.namespace, name, "" if key in _USUAL_KEYS else key) if name else None
    if item.get("spec.kubeConfig.inCluster", True):
        return None
    if installation:
        secret, cluster = installation.spec.kube_config.secret, installation.target.cluster
        namespace, name = secret.namespace, secret.name
    else:
        namespace = text_at(item, "spec.kubeConfig.secret.namespace")
        name, cluster = text_at(item, "spec.kubeConfig.secret.name"), stated_cluster(item)
    usual = f"{cluster or item.namespace}{apps.KUBECONFIG_SUFFIX}"
    return Kubeconfig(namespace or item.namespace, name or usual)


def cluster_id(item: Resource) -> str | None:
    """The cluster's usual name. An in-cluster object has one only if it states which it serves."""
    stated = stated_cluster(item) if item.kind == apps.KIND else item.labels.get(apps.CLUSTER_LABEL)
    kubeconfig = kubeconfig_of(item)
    return stated or (kubeconfig.name.removesuffix(apps.KUBECONFIG_SUFFIX) if kubeconfig else None)


def remote_cluster(item: Resource) -> str | None:
    return cluster_id(item) if kubeconfig_of(item) else None


def served_cluster(item: Resource, kubeconfig: Kubeconfig | None) -> Kubeconfig | None:
    """The cluster that a release is for. In an organization's namespace, the cluster label counts.

    That namespace holds an in-cluster bundle for each of the organization's clusters.
    """
    label = item.labels.get(apps.CLUSTER_LABEL)
    if kubeconfig or not (label and item.namespace.startswith(apps.ORGANIZATION_PREFIX)):
        return kubeconfig
    return Kubeconfig(item.namespace, label)
