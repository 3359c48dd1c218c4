"""A bundle App and its surroundings, for the tests of expand-bundle."""

from krmfn.yaml import dump
from support.hosts import ROOT

CHART = ROOT / "lib/tests/expand_bundle/charts/tools-bundle"
API_VERSION = "application.giantswarm.io/v1alpha1"


def _thing(api_version, kind, name, namespace, **fields):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def catalog(url="oci://registry.invalid/charts"):
    spec = {"title": "", "description": "", "logoURL": "", "storage": {"type": "helm", "URL": url}}
    return _thing(API_VERSION, "Catalog", "acme", "default", spec=spec)


def bundle(values=None, secret=None, *, cluster="c1", namespace="org-acme", **spec):
    """The App, its ConfigMap and perhaps its Secret."""
    name = f"{cluster}-tools"
    reference = {"name": f"{name}-config", "namespace": namespace}
    app = _thing(API_VERSION, "App", name, namespace)
    app["metadata"]["labels"] = {"app-operator.giantswarm.io/version": "0.0.0"}
    app["spec"] = {
        "catalog": "acme",
        "name": "tools-bundle",
        "version": "1.0.0",
        "namespace": namespace,
        "kubeConfig": {"inCluster": True},
        "userConfig": {"configMap": reference} | ({"secret": reference} if secret else {}),
    } | spec
    text = dump({"clusterID": cluster} | (values or {}))
    objects = [app, _thing("v1", "ConfigMap", **reference, data={"values": text})]
    if secret:
        objects.append(_thing("v1", "Secret", **reference, stringData={"values": dump(secret)}))
    return objects


def live_chart(name, *, cordoned):
    chart = _thing(API_VERSION, "Chart", name, "giantswarm")
    keys = ("cordon-reason", "cordon-until") if cordoned else ()
    chart["metadata"]["annotations"] = {f"chart-operator.giantswarm.io/{key}": "x" for key in keys}
    return chart
