"""expand-bundle under real kpt and kustomize, and beside a real Helm release."""

import pytest

from krmfn.giantswarm import idle
from krmfn.yaml import dump
from support.bundles import CHART, bundle, catalog
from support.files import contents, documents, kptfile, kustomize_plugin, objects_in, write
from support.hosts import call, kpt_render, kustomize_build

CHARTS = {"tools-bundle": str(CHART)}
VALUES = {"userConfig": {"dns": {"configMap": {"replicas": 3}}}}


def test_each_stage_under_kpt_with_app_to_helmrelease(tmp_path):
    def rendered(adopt):
        pipeline = kptfile(
            {"exec": "expand-bundle", "configMap": {"charts": dump(CHARTS), "adopt": adopt}},
            "app-to-helmrelease",
        )
        write(tmp_path, {"Kptfile": pipeline})
        renders = []
        for _ in range(2):
            kpt_render(tmp_path)
            renders.append({k: text for k, text in contents(tmp_path).items() if k != "Kptfile"})
        assert renders[0] == renders[1]
        items = (item for text in renders[0].values() for item in objects_in(text))
        return {(item.kind, item.name): item for item in items if not item.is_local_config}

    write(tmp_path, {"catalog.yaml": catalog(), "tools/bundle.yaml": documents(*bundle(VALUES))})
    first = rendered("false")
    assert [name for kind, name in first if kind in ("App", "HelmRelease")] == ["c1-tools"]
    assert idle.is_cordoned(first["App", "c1-tools"])
    assert (tmp_path / "tools/app_c1-dns.yaml").exists()

    second = rendered("true")
    assert sorted(name for kind, name in second if kind == "HelmRelease") == ["c1-dns", "c1-logs"]
    dns, logs = second["HelmRelease", "c1-dns"], second["HelmRelease", "c1-logs"]
    assert (dns.get("spec.releaseName"), dns.get("spec.suspend")) == ("dns", True)
    assert dns.get("spec.valuesFrom[-1].name") == "c1-dns-values"
    assert dns.labels["krmfn.dev/bundle"] == "c1-tools"
    assert logs.get("spec.dependsOn") == [{"name": "c1-dns"}]
    assert idle.is_cordoned(second["App", "c1-dns"])

    (tmp_path / "tools/bundle.yaml").unlink()
    gone = {("App", "c1-tools"), ("ConfigMap", "c1-tools-config")}
    assert rendered("true").keys() == second.keys() - gone


@pytest.mark.parametrize(
    ("adopt", "apps"), [(False, ["c1-tools"]), (True, ["c1-dns", "c1-logs", "c1-tools"])]
)
def test_under_kustomize(adopt, apps, tmp_path):
    plugin = kustomize_plugin("expand-bundle", "ExpandBundle", {"charts": CHARTS, "adopt": adopt})
    kustomization = {"resources": ["all.yaml"], "transformers": ["plugin.yaml"]}
    objects = documents(catalog(), *bundle())
    write(
        tmp_path, {"kustomization.yaml": kustomization, "plugin.yaml": plugin, "all.yaml": objects}
    )
    built = objects_in(kustomize_build(tmp_path).stdout)
    assert sorted(item.name for item in built if item.kind == "App") == apps


@pytest.mark.xdist_group("apiserver")
def test_the_children_take_over_from_a_real_release(api_server):
    namespace = "org-bundle"
    helm = ("helm", f"--kubeconfig={api_server.kubeconfig}", f"--namespace={namespace}")

    def live():
        listed = api_server.kubectl("get", "apps,configmaps", "-n", namespace, "-oyaml").stdout
        fields = ("metadata.uid", "spec", "data")
        return {item.id: [item.get(field) for field in fields] for item in objects_in(listed)}

    api_server.create_namespaces([namespace])
    objects = bundle(VALUES, namespace=namespace)
    call(*helm, "install", "c1-tools", CHART, "-f-", stdin=objects[1]["data"]["values"])
    before = live()
    assert len(before) == 3

    arguments = (f"charts={dump(CHARTS)}", "adopt=true", "--only-generated")
    children = call("expand-bundle", *arguments, stdin=documents(catalog(), *objects)).stdout
    api_server.kubectl("apply", "--server-side", "-f-", stdin=children)
    assert live() == before

    # What the page tells users to do, and then what it warns them of.
    record = api_server.kubectl("get", "secret", "-n", namespace, "-oyaml").stdout
    api_server.kubectl("delete", "secret", "-n", namespace, "-l", "owner=helm,name=c1-tools")
    assert call(*helm, "list", "--short").stdout == ""
    assert live() == before
    api_server.kubectl("create", "-f-", stdin=record)
    call(*helm, "uninstall", "c1-tools")
    assert live() == {}
