"""Generated inputs, shaped like real GitOps repositories. Each takes the number of its subjects."""

import json

from krmfn.yaml import dump

REGISTRIES = ("docker.io/library", "ghcr.io/acme", "quay.io/acme", "registry.k8s.io")
LOCAL = {"config.kubernetes.io/local-config": "true"}


def thing(api_version, kind, name, namespace, metadata=None, **fields):
    labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "platform"}
    own = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": own | (metadata or {}), **fields}


def resource_list(objects, kind, spec):
    """As kpt sends it: every object with its file."""
    for number, item in enumerate(objects):
        place = {"path": f"dir{number // 100}/object-{number}.yaml", "index": "0"}
        notes = {
            f"{prefix}config.kubernetes.io/{key}": value
            for prefix in ("", "internal.")
            for key, value in place.items()
        }
        item["metadata"]["annotations"] = item["metadata"].get("annotations", {}) | notes
    config = {"apiVersion": "krmfn.dev/v1alpha1", "kind": kind, "metadata": {"name": "bench"}}
    envelope = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList"}
    return dump(envelope | {"items": objects, "functionConfig": config | {"spec": spec}})


def values(number):
    resources = {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}}
    ingress = {"enabled": True, "hosts": [f"app-{number}.example.com"]}
    return dump({"replicas": number % 5 + 1, "resources": resources, "ingress": ingress})


def _container(name, number):
    return {
        "name": name,
        "image": f"{REGISTRIES[number % 4]}/{name}:1.{number % 30}.0",
        "args": ["--listen=:8080", "--log-level=info"],
        "env": [{"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(4)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}, "periodSeconds": 10},
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "securityContext": {"allowPrivilegeEscalation": False, "runAsNonRoot": True},
    }


def mixed(size):
    """A fifth are workloads."""
    objects = []
    for number in range(size // 5):
        name, namespace = f"service-{number}", f"team-{number % 50}"
        selector = {"app.kubernetes.io/name": name}
        pod = {"serviceAccountName": name, "containers": [_container(name, number)]}
        workload = {
            "selector": {"matchLabels": selector},
            "template": {"metadata": {"labels": selector}, "spec": pod},
        }
        ports = [{"name": "http", "port": 80, "targetPort": "http"}]
        rules = [
            {"apiGroups": [""], "resources": [kind], "verbs": ["get", "list", "watch"]}
            for kind in ("pods", "services", "configmaps", "endpoints", "events")
        ]
        objects += [
            thing("apps/v1", "Deployment", name, namespace, spec=workload),
            thing("v1", "Service", name, namespace, spec={"selector": selector, "ports": ports}),
            thing("v1", "ConfigMap", name, namespace, data={"config.yaml": values(number)}),
            thing("v1", "ServiceAccount", name, namespace),
            thing("rbac.authorization.k8s.io/v1", "Role", name, namespace, rules=rules),
        ]
    return objects


def _catalog():
    reference = {"name": "catalog-values", "namespace": "giantswarm"}
    repository = {"type": "oci", "URL": "oci://registry.example.com/charts/"}
    spec = {"title": "Acme", "description": "Acme", "logoURL": "/logo.png", "storage": repository}
    spec |= {"repositories": [repository], "config": {"configMap": reference}}
    data, local = {"values": "image:\n  registry: registry.example.com\n"}, {"annotations": LOCAL}
    return [
        thing("application.giantswarm.io/v1alpha1", "Catalog", "acme", "default", local, spec=spec),
        thing("v1", "ConfigMap", "catalog-values", "giantswarm", local, data=data),
    ]


def apps(size):
    """Remote Apps, 25 to a cluster, each with its ConfigMap, and every layer in view."""
    objects = _catalog()
    for number in range(size):
        cluster, namespace = f"c{number // 25}", f"org-{number // 250}"
        chart = f"chart-{number % 25}"
        name, local = f"{cluster}-{chart}", {"annotations": LOCAL}
        if number % 25 == 0:
            data = {"values": f"baseDomain: {cluster}.example.com\n"}
            objects += [
                thing("v1", "ConfigMap", f"{cluster}-cluster-values", namespace, local, data=data),
                thing(
                    "v1", "Secret", f"{cluster}-kubeconfig", namespace, local, data={"value": ""}
                ),
            ]
        spec = {"catalog": "acme", "name": chart, "namespace": chart, "version": "1.2.3"}
        spec["kubeConfig"] = {"inCluster": False}
        spec["userConfig"] = {"configMap": {"name": f"{name}-values", "namespace": namespace}}
        labelled = {"labels": {"giantswarm.io/cluster": cluster}}
        objects += [
            thing(
                "application.giantswarm.io/v1alpha1", "App", name, namespace, labelled, spec=spec
            ),
            thing("v1", "ConfigMap", f"{name}-values", namespace, data={"values": values(number)}),
        ]
    return objects


def apps_with_schemas(size):
    properties = {
        "replicas": {"type": "integer", "minimum": 1},
        "baseDomain": {"type": "string", "pattern": "^[a-z0-9.]+$"},
        "image": {"type": "object", "properties": {"registry": {"type": "string"}}},
        "ingress": {"type": "object", "properties": {"hosts": {"items": {"type": "string"}}}},
        "resources": {"type": "object"},
    }
    schema = json.dumps({"type": "object", "properties": properties})
    spec = {"catalog": "acme", "version": "1.2.3", "schema": schema, "defaults": values(0)}
    return apps(size) + [
        thing(
            "krmfn.dev/v1alpha1",
            "ChartSchema",
            f"acme-chart-{number}-1.2.3",
            "default",
            {"annotations": LOCAL},
            spec=spec | {"chart": f"chart-{number}"},
        )
        for number in range(min(size, 25))
    ]


def releases(size):
    """Hand-written HelmReleases, each with its source and its ConfigMap."""
    objects = _catalog()
    for number in range(size):
        name, namespace = f"release-{number}", f"team-{number // 100}"
        source = {"interval": "5m", "url": f"oci://registry.example.com/charts/{name}"}
        source["ref"] = {"tag": "1.2.3"}
        spec = {"interval": "5m", "chartRef": {"kind": "OCIRepository", "name": name}}
        spec["valuesFrom"] = [{"kind": "ConfigMap", "name": name, "valuesKey": "values"}]
        objects += [
            thing("source.toolkit.fluxcd.io/v1", "OCIRepository", name, namespace, spec=source),
            thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace, spec=spec),
            thing("v1", "ConfigMap", name, namespace, data={"values": values(number)}),
        ]
    return objects
