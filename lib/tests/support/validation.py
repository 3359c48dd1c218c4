"""Inputs for validate-app, and real Helm's verdict on the same chart."""

import json

from krmfn import Resource, ResourceList
from krmfn.yaml import dump
from krmfn_functions.validate_app.function import validate_app
from support.files import write
from support.hosts import call


def chart_schema(schema="", defaults="", subcharts=()):
    """A ChartSchema for web 1.0.0. `schema` and `defaults` are text or data."""
    spec = {"catalog": "charts", "chart": "web", "version": "1.0.0"}
    return {
        "apiVersion": "krmfn.dev/v1alpha1",
        "kind": "ChartSchema",
        "metadata": {"name": "web", "annotations": {"config.kubernetes.io/local-config": "true"}},
        "spec": spec | chart_values(schema, defaults, subcharts),
    }


def chart_values(schema="", defaults="", subcharts=(), **dependency):
    return dependency | {
        "schema": schema if isinstance(schema, str) else json.dumps(schema),
        "defaults": defaults if isinstance(defaults, str) else dump(defaults),
        "subcharts": list(subcharts),
    }


def helm_release(name="web", **spec):
    source = {"kind": "HelmRepository", "name": "charts"}
    chart = {"spec": {"chart": "web", "version": "1.0.0", "sourceRef": source}}
    return {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": name, "namespace": "apps"},
        "spec": {"interval": "5m", "chart": chart} | spec,
    }


def values_object(kind, name, text):
    return {
        "apiVersion": "v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "apps"},
        "stringData" if kind == "Secret" else "data": {"values.yaml": text},
    }


def rejections(recorded, each_values, flux=None):
    """validate-app's errors for each set of values, from one run with a release for each."""
    releases = [helm_release(f"r{n}", values=values) for n, values in enumerate(each_values)]
    resources = ResourceList(map(Resource.from_value, [*releases, recorded]))
    config = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"fluxVersion": flux}}
    validate_app.run(resources, configs=[Resource.from_value(config)] if flux else [])
    errors = {release["metadata"]["name"]: [] for release in releases}
    for result in resources.results:
        if result.severity == "error":
            for name in [result.item.name] if result.item.kind == "HelmRelease" else errors:
                errors[name].append(result.message)
    return list(errors.values())


def write_chart(folder, recorded, name="web"):
    """The chart that a ChartSchema's spec stands for. It renders its final values."""
    dependencies = [
        {key: entry[key] for key in ("name", "alias", "condition", "tags") if key in entry}
        | {"version": "1.0.0", "import-values": entry.get("importValues", [])}
        for entry in recorded["subcharts"]
        if not entry.get("unlisted")
    ]
    metadata = {"apiVersion": "v2", "name": name, "version": "1.0.0"}
    files = {
        "Chart.yaml": metadata | ({"dependencies": dependencies} if dependencies else {}),
        "values.yaml": recorded["defaults"],
    }
    if name == "web":
        files["templates/values.yaml"] = "values: {{ toJson .Values }}\n"
    if recorded["schema"]:
        files["values.schema.json"] = recorded["schema"]
    for entry in recorded["subcharts"]:
        write_chart(folder / "charts" / entry["name"], entry, entry["name"])
    return write(folder, files)


def helm_template(chart, values, helm="helm"):
    return call(helm, "template", chart, "--values=-", stdin=json.dumps(values), check=False)
