"""Small Apps, Catalogs and HelmReleases to build test cases from."""

from krmfn.core.registry import load_function
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.flux.values import release_values
from krmfn.testing import run
from support.files import documents

LOCAL = {"config.kubernetes.io/local-config": "true"}
OCI_URL, HTTP_URL = "oci://registry.example.com/charts/", "https://charts.example.com/"


def thing(api_version, kind, name, namespace, labels=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def ref(name, namespace="org-a", **more):
    return {"name": name, "namespace": namespace, **more}


def app(name="c1-web", namespace="org-a", labels=None, annotations=None, **spec):
    """A remote App. `target` stands for spec.namespace, and `chart` for spec.name."""
    spec = {
        "catalog": "acme",
        "name": spec.pop("chart", "web"),
        "namespace": spec.pop("target", "web"),
        "version": "1.2.3",
        "kubeConfig": {"inCluster": False},
    } | spec
    labels = {"giantswarm.io/cluster": "c1"} if labels is None else labels
    group = "application.giantswarm.io/v1alpha1"
    return thing(group, "App", name, namespace, labels, annotations, spec=spec)


def local_app(name="web", namespace="giantswarm", **fields):
    labels = {"app-operator.giantswarm.io/version": "0.0.0"}
    return app(name, namespace, **{"labels": labels, "kubeConfig": {"inCluster": True}} | fields)


def catalog(name="acme", namespace="default", urls=(HTTP_URL, OCI_URL), **config):
    spec = {"repositories": [{"type": "helm", "URL": url} for url in urls], "config": config}
    group = "application.giantswarm.io/v1alpha1"
    return thing(group, "Catalog", name, namespace, annotations=LOCAL, spec=spec)


def config_map(name, values="a: 1\n", namespace="org-a", key="values", **metadata):
    return thing("v1", "ConfigMap", name, namespace, **metadata, data={key: values})


def secret(name, values="token: hunter2\n", namespace="org-a", key="values", **metadata):
    return thing("v1", "Secret", name, namespace, **metadata, stringData={key: values})


def helm_release(name="web", namespace="org-a", labels=None, annotations=None, **spec):
    spec = {"interval": "5m", "chartRef": {"kind": "OCIRepository", "name": name}} | spec
    group = "helm.toolkit.fluxcd.io/v2"
    return thing(group, "HelmRelease", name, namespace, labels, annotations, spec=spec)


def oci_repository(name="web", namespace="org-a", url=OCI_URL + "web"):
    spec = {"interval": "5m", "url": url, "ref": {"tag": "1.2.3"}}
    return thing("source.toolkit.fluxcd.io/v1", "OCIRepository", name, namespace, spec=spec)


CLUSTER = [
    config_map("c1-cluster-values", "cluster: c1\n", annotations=LOCAL),
    secret("c1-kubeconfig", "", key="value", annotations=LOCAL),
]


def convert(*objects, **options):
    """Run app-to-helmrelease on the objects, with a Catalog and a cluster unless they have one."""
    names = {(item["kind"], item["metadata"]["name"]) for item in objects}
    missing = [item for item in CLUSTER if (item["kind"], item["metadata"]["name"]) not in names]
    has_catalog = any(kind == "Catalog" for kind, _ in names)
    return rerun(documents(*objects, *missing, *[catalog()] * (not has_catalog)), **options)


def rerun(text, **options):
    return run(load_function("app-to-helmrelease"), text, options)


def edited(outcome, kind, change, name=None):
    """The outcome's documents, with one of them changed in place."""
    items = outcome.items
    change(next(item for item in items if item.kind == kind and name in (None, item.name)))
    return documents(*(item.text for item in items))


def without(outcome, *kinds):
    return documents(*(item.text for item in outcome.items if item.kind not in kinds))


def layer_names(release):
    return [name for _, name in release.find("spec.valuesFrom[*].name")]


def flux_values(outcome, name=None):
    results = Results()
    release = outcome.item("HelmRelease", name)
    effective = release_values(release, ResourceList(outcome.items).find, results)
    assert not results.failed
    assert not effective.gaps
    return effective.values
