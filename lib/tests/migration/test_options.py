"""Options and selection."""

import pytest

from krmfn.repo.kustomize import run as kustomize
from support import charts
from support.files import contents, documents, write
from support.repositories import (
    app,
    built,
    catalog,
    config_map,
    flux,
    hand_over,
    local_app,
    migrate,
    user_config,
)


def two_clusters(folder):
    files = {
        "base/app.yaml": app(cluster="${id}"),
        "base/kustomization.yaml": {"resources": ["app.yaml"]},
    }
    for name in ("c1", "c2"):
        files[f"flux-{name}/all.yaml"] = flux("apps", f"./{name}", {"id": name})
        files[f"{name}/kustomization.yaml"] = (
            f"resources: [../base] # {folder.name}, so that no build is cached\n"
        )
    return write(folder, files)


def test_versions_go_by_the_printed_name_and_a_stray_key_is_reported(tmp_path):
    versions = "versions={c1-dns: 3.1.0, org-acme/c2-dns: 3.2.0, '${id}-dns': 9.0.0, c2-dsn: 1.0.0}"
    keys = "valuesKeys={c1-cluster-values: a, stray: b}"
    outcome = migrate(two_clusters(tmp_path), "--write", versions, keys)
    assert outcome.said("option-unmatched") == [
        "the option versions names c2-dsn, but no App has this name; did you mean c2-dns?",
        "the option valuesKeys names stray, but no App takes values from that",
    ]
    for name, version in (("c1", "3.1.0"), ("c2", "3.2.0")):
        assert (
            f"version: {version}" in contents(tmp_path)[f"{name}/helmreleases/dns.helmrelease.yaml"]
        )
    assert "did you mean 'interval'" in migrate(tmp_path, "intervall=1h").said("invalid-config")[0]


def test_root_builds_no_other_cluster(tmp_path, monkeypatch):
    built, run = [], kustomize.run
    monkeypatch.setattr(kustomize, "run", lambda recipe: built.append(recipe.inputs) or run(recipe))
    assert migrate(two_clusters(tmp_path), "--write", "--root=c1").errors == {}
    assert {("c1" in inputs, "c2" in inputs) for inputs in built} == {(True, False)}


def test_a_plan_counts_finished_releases_and_drops_what_adoption_has_settled(tmp_path):
    last = hand_over(write(tmp_path, {"all.yaml": documents(app(), app("mesh"))}), "--only=c1-dns")
    warnings = {f["code"] for f in last.json["apps"][0]["findings"] if f["severity"] == "warning"}
    assert warnings == {"evidence-confirmed"}
    plan = migrate(tmp_path).json
    assert plan["stages"] == {"0": 1, "1": 0, "2": 0, "3": 1}
    assert [[each["name"] for each in plan[key]] for key in ("apps", "finished")] == [
        ["c1-mesh"],
        ["c1-dns"],
    ]


def test_the_script_leaves_out_a_name_that_is_not_known(tmp_path):
    outcome = hand_over(write(tmp_path, {"app.yaml": app(namespace="org-${name}")}))
    assert (bool(outcome.said("cleanup-unknown")), outcome.json["commands"]) == (True, "")


@pytest.fixture(scope="module")
def served():
    template = (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: '{{ .Values.read }}'}\n"
    )
    server = charts.WebServer(charts.repository(("dns", "1.0.0", {"templates/a.yaml": template})))
    yield {"type": "helm", "URL": server.url}
    server.stop()


@pytest.mark.parametrize(
    ("values", "flags", "code"),
    [
        ("unread: 1", ["--render"], None),
        ("read: 1", ["--render"], "render-differs"),
        (None, ["--render"], "layer-drop-unproven"),
        ("unread: 1", [], "layer-drop-unproven"),
        (None, ["--accept=dns"], None),
    ],
)
def test_a_catalogs_layer_is_dropped_if_proved_or_accepted(tmp_path, served, values, flags, code):
    ours = catalog(storage=served, repositories=[served], config=user_config("shared", "default"))
    layer = [config_map("shared", values, "default")] if values else []
    write(tmp_path, {"all.yaml": documents(local_app(), ours, *layer)})
    outcome = migrate(tmp_path, "--write", "dropLayers=[shared]", *flags)
    assert outcome.errors == ({"dns": [code]} if code else {})
    assert code or "shared" not in contents(tmp_path)["dns.helmrelease.yaml"]


def test_a_pinned_number_is_not_warned_of_again(tmp_path, served):
    values = config_map("own", "read: 10000000", "giantswarm")
    reader = local_app(userConfig=user_config("own", "giantswarm"))
    ours = catalog(storage=served, repositories=[served])
    write(tmp_path, {"all.yaml": documents(reader, values, ours)})
    assert migrate(tmp_path, "--write", "--render").said("integers-pinned", "dns")
    findings = migrate(tmp_path).json["apps"][0]["findings"]
    assert [f["severity"] for f in findings if f["code"] == "values-large-number"] == ["info"]


def test_a_wildcard_names_many_and_yields_to_an_exact_name_and_to_a_real_key(tmp_path):
    repository = two_clusters(tmp_path)
    own = config_map("c2-cluster-values") | {"data": {"real": "a: 1"}}
    write(
        repository, {"c2/own.yaml": own, "c2/kustomization.yaml": "resources: [../base, own.yaml]"}
    )
    options = (
        "versions={'*': 2.0.0, 'c*-dns': 3.0.0, c2-dns: 4.0.0}",
        "valuesKeys={'*-cluster-values': all}",
    )
    outcome = migrate(repository, "--write", "--only=c*-dns", *options)
    assert (outcome.errors, outcome.said("option-unmatched")) == ({}, [])
    found = [built(repository / name)["HelmRelease", "${id}-dns"] for name in ("c1", "c2")]
    assert [each.get("spec.chart.spec.version") for each in found] == ["3.0.0", "4.0.0"]
    assert [each.get("spec.valuesFrom[0].valuesKey") for each in found] == ["all", "real"]
