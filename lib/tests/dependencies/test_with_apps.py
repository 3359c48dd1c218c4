"""What these functions write must not change what earlier ones do on the next render."""

import pytest

from support.dependencies import LOCAL, obj, provision, requirement
from support.files import contents, documents, kptfile, objects_in, write
from support.hosts import kpt_render

GROUP = "application.giantswarm.io/v1alpha1"


def app(name, notes=None):
    spec = {
        "catalog": "charts",
        "name": name,
        "namespace": name,
        "version": "1.0.0",
        "kubeConfig": {"inCluster": True},
    }
    item = obj(GROUP, "App", name, "giantswarm", notes, spec=spec)
    item["metadata"]["labels"] = {"app-operator.giantswarm.io/version": "0.0.0"}
    return item


@pytest.mark.parametrize("apps", ["local", "handover"])
def test_the_pipeline_settles_in_one_render(tmp_path, apps):
    db, dns, late = app("db"), app("dns"), app("late")
    web = app("web", {"app-operator.giantswarm.io/depends-on": "dns"})
    location = {"type": "oci", "URL": "oci://charts.example.com"}
    catalog = {
        "storage": location,
        "repositories": [location],
        "config": {"configMap": {"name": "shared", "namespace": "default"}},
    }
    patch = [
        {"op": "remove", "path": "/spec/values/db"},
        {"op": "replace", "path": "/spec/interval", "value": "1m"},
    ]
    values = [{"from": "host", "to": {"helmValue": "db.host"}}]
    write(tmp_path, {
        "Kptfile": kptfile(
            {"exec": "app-to-helmrelease", "configMap": {"apps": apps}},
            "inject-catalog-config",
            "resolve-bindings",
            {"exec": "order-rollout", "configMap": {"phase": "bootstrap"}},
        ),
        "apps.yaml": documents(db, dns, web, late),
        "catalog.yaml": documents(
            obj(GROUP, "Catalog", "charts", "default", LOCAL, spec=catalog),
            obj("v1", "ConfigMap", "shared", "default", LOCAL, data={"values": "region: west\n"}),
        ),
        "needs.yaml": documents(
            provision("db", db, capability="db", values={"host": "db.svc"}),
            requirement("web", web, capability="db", values=values),
            requirement("dns", dns, capability="db", values=values, bootstrap={"patch": patch}),
            requirement("sign-off", late, manual="Ask first."),
        ),
    })  # fmt: skip
    kpt_render(tmp_path)
    rendered = contents(tmp_path)
    releases = {
        item.name: item
        for text in rendered.values()
        for item in objects_in(text)
        if item.kind == "HelmRelease"
    }
    assert releases["web"].get("spec.dependsOn") == [{"name": "dns"}, {"name": "db"}]
    assert releases["web"].get("spec.values.db") == {"host": "db.svc"}
    assert (releases["dns"].get("spec.values.db"), releases["dns"].get("spec.interval")) == (
        None,
        "1m",
    )
    assert releases["late"].annotations["krmfn.dev/held-by"] == "sign-off"
    kpt_render(tmp_path)
    assert contents(tmp_path) == rendered
