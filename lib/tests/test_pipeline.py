"""The functions together, under real kpt: they settle in one render."""

import json
import random

import pytest

from krmfn.core.directory import read_objects
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.flux.values import release_values
from support import bundles
from support.apps import CLUSTER, LOCAL, app, catalog, config_map, helm_release, ref, thing
from support.charts import WebServer, repository
from support.files import contents, documents, kptfile, write
from support.hosts import kpt_render

SCHEMA = {"type": "object", "properties": {"replicas": {"type": "integer"}}}
MIRROR = [{"from": "docker.io", "to": "mirror.example.com/hub"}]


def steps(apps):
    layers = [{"name": "site", "values": {"sidecar": {"image": "docker.io/library/envoy:1.30"}}}]
    return {
        "expand-bundle": {"adopt": "true"},
        "discover-catalog": {},
        "app-to-helmrelease": {"apps": apps},
        "inject-catalog-config": {"layers": json.dumps(layers)},
        "resolve-bindings": {},
        "order-rollout": {"engine": "flux"},
        "set-image": {"mirrors": json.dumps(MIRROR)},
        "validate-app": {},
    }


@pytest.fixture(scope="module")
def files():
    bundle = {
        str(path.relative_to(bundles.CHART)): path.read_text()
        for path in bundles.CHART.rglob("*.yaml")
        if path.name != "Chart.yaml"
    }
    checked = {"values.yaml": "replicas: 1\n", "values.schema.json": json.dumps(SCHEMA)}
    charts = [("web", "1.2.3", checked), ("db", "1.2.3"), ("dns", "1.2.3"), ("logs", "2.0.0")]
    server = WebServer(repository(("tools-bundle", "1.0.0", bundle), *charts))
    url = f"http://127.0.0.1:{server.server_port}/"

    acme = catalog(urls=[url], configMap=ref("settings", "default"))
    acme["spec"] |= {
        "title": "Acme",
        "description": "Acme",
        "logoURL": "/",
        "storage": {"type": "helm", "URL": url},
    }
    settings = config_map(
        "settings", "init: {image: docker.io/library/busybox:1}\n", "default", annotations=LOCAL
    )
    chart = {
        "chart": "db",
        "version": "1.2.3",
        "sourceRef": {"kind": "HelmRepository", "name": "acme"},
    }
    database = helm_release("db", chart={"spec": chart})
    del database["spec"]["chartRef"]
    binding = [
        {"from": "host", "to": {"kind": "ConfigMap", "name": "links", "path": "data.DB_HOST"}}
    ]

    def declared(kind, owner, **spec):
        spec |= {"capability": "postgres", "for": {"kind": owner[0], "name": owner[1]}}
        return thing("krmfn.dev/v1alpha1", kind, "db", "org-a", annotations=LOCAL, spec=spec)

    yield {
        "cluster.yaml": documents(acme, settings, *CLUSTER),
        "tools/bundle.yaml": documents(*bundles.bundle(namespace="org-a")),
        "web/app.yaml": documents(
            app(userConfig={"configMap": ref("web")}),
            config_map("web", "replicas: 2 # two\nimage: docker.io/library/nginx:1.27\n"),
            config_map("links", key="OTHER"),
            declared("Requirement", ("App", "c1-web"), values=binding),
        ),
        "db/release.yaml": documents(
            thing(
                "source.toolkit.fluxcd.io/v1",
                "HelmRepository",
                "acme",
                "org-a",
                spec={"interval": "5m", "url": url},
            ),
            database,
            declared(
                "Provision", ("HelmRelease", "db"), version="15.4.0", values={"host": "db.svc"}
            ),
        ),
    }
    server.stop()


def settled(folder, files, pipeline):
    entries = [
        {"exec": name} | ({"configMap": options} if options else {})
        for name, options in pipeline.items()
    ]
    package = write(folder, files | {"Kptfile": kptfile(*entries)})
    kpt_render(package)
    first = contents(package)
    kpt_render(package)
    assert contents(package) == first
    return ResourceList(read_objects([package]))


@pytest.mark.parametrize("apps", ["handover", "local", "remove"])
def test_the_whole_pipeline(tmp_path, files, apps):
    items = settled(tmp_path, files, steps(apps))
    assert {item.name for item in items.select(kind="HelmRelease")} == {
        "c1-dns",
        "c1-logs",
        "c1-web",
        "db",
    }
    (web,) = items.select(kind="HelmRelease", name="c1-web")
    assert release_values(web, items.find, Results()).values == {
        "init": {"image": "mirror.example.com/hub/library/busybox:1"},
        "sidecar": {"image": "mirror.example.com/hub/library/envoy:1.30"},
        "cluster": "c1",
        "replicas": 2,
        "image": "mirror.example.com/hub/library/nginx:1.27",
    }
    assert [name for _, name in web.find("spec.dependsOn[*].name")] == ["db"]
    assert items.find("ConfigMap", "links", "org-a").get("data.DB_HOST") == "db.svc"
    assert "web" in [item.get("spec.chart") for item in items.select(kind="ChartSchema")]


@pytest.mark.parametrize("seed", range(4))
def test_a_subset(tmp_path, files, seed):
    rng = random.Random(seed)
    pipeline = steps(rng.choice(["handover", "local"]))
    chosen = rng.sample(sorted(pipeline), 4)
    settled(
        tmp_path, files, {name: options for name, options in pipeline.items() if name in chosen}
    )
