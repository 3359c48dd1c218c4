"""Bundles and Apps that never ran, through migrate's own steps."""

import shutil

import pytest

from support import bundles, charts
from support.checkouts import BACK, Checkout
from support.files import documents, objects_in, write
from support.hosts import call
from support.repositories import (
    CORDON,
    PRUNE,
    app,
    built,
    chart,
    config_map,
    flux,
    given,
    krmfn,
    live_app,
    migrate,
    thing,
)

LOCAL = f"charts={{tools-bundle: {bundles.CHART}}}"
BUNDLE = bundles.bundle({"userConfig": {"dns": {"configMap": {"replicas": 3}}}})
CATALOG = bundles.catalog()  # never asked, since the chart is local
ADOPT, FINISH = ["--adopt", "--confirmed"], ["--finish", "--confirmed"]


def files(*objects, catalog=CATALOG, **overlay):
    return {
        "base/kustomization.yaml": {"resources": ["all.yaml"]},
        "base/all.yaml": documents(*(objects or BUNDLE), catalog),
        "prod/kustomization.yaml": {"resources": ["../base"]} | overlay,
    }


def stages(outcome):
    return {app["name"]: app["stage"] for app in outcome.json["apps"]}


def test_a_bundle_goes_through_the_stages_and_back(tmp_path):
    managed = {"labels": [{"pairs": {"giantswarm.io/managed-by": "flux"}}]}
    checkout = Checkout(tmp_path, files(**managed), LOCAL, "--only=c1-tools")
    folder, original = checkout.folder, checkout.bytes()

    def names(kind):
        return [name for found, name in built(folder / "prod") if found == kind]

    assert "c1-dns, c1-logs" in checkout.run("--write").said("bundle-stage", "c1-tools")[0]
    assert (names("App"), names("HelmRelease")) == (["c1-tools"], [])
    assert migrate(folder, "--adopt", LOCAL).errors == {"c1-tools": ["evidence-missing"]}

    opened = checkout.run("--adopt", *given(folder, chart("c1-tools", "c1-tools")))
    assert stages(opened) == {"c1-tools": 2, "c1-dns": 1, "c1-logs": 1}
    objects = built(folder / "prod")
    assert CORDON.items() <= objects["App", "c1-dns"].annotations.items()
    assert objects["HelmRelease", "c1-dns"].get("spec.suspend")
    assert objects["ConfigMap", "c1-dns-values"].get("data.values") == "replicas: 3\n"
    assert migrate(folder, *FINISH).errors["c1-tools"] == ["dependency-blocked"]

    checkout.run(*ADOPT)
    commands = checkout.run(*FINISH).json["commands"]
    assert (names("App"), names("HelmRelease")) == ([], ["c1-dns", "c1-logs"])
    assert '\nretire_bundle org-acme c1-tools c1-tools "${CONTEXT:?}" ||' in commands
    assert checkout.run("--finish").json["commands"] == commands

    went = [stages(checkout.run(*BACK)) for _ in range(5)]
    assert [(each["c1-tools"], each.get("c1-dns")) for each in went] == [
        (2, 2), (2, 1), (2, 0), (1, 0), (0, None),
    ]  # fmt: skip
    assert checkout.bytes() == original


def test_a_bundle_is_not_cordoned_if_its_children_would_not_fit_or_differ_from_what_runs(tmp_path):
    pin = {"target": {"kind": "App"}, "patch": "- {op: replace, path: /spec/version, value: 1.0.0}"}
    outcome = migrate(write(tmp_path / "patched", files(patches=[pin])), "--write", LOCAL)
    assert "prod/kustomization.yaml:" in outcome.said("overlay-interferes", "c1-tools")[0]
    assert outcome.json["files"] == []
    folder = write(tmp_path / "drifted", files())
    outcome = migrate(folder, LOCAL, *given(folder, live_app(app(version="1.2.2"))))
    assert "spec.version of App org-acme/c1-dns" in outcome.said("bundle-not-live", "c1-tools")[0]


def test_flux_cannot_wait_for_a_bundle(tmp_path):
    needing = app("web", annotations={"app-operator.giantswarm.io/depends-on": "c1-tools"})
    outcome = migrate(write(tmp_path, files(*BUNDLE, needing)), LOCAL)
    assert outcome.errors == {"c1-web": ["dependency-blocked"]}


def test_the_chart_is_downloaded_and_a_newer_one_for_flux_is_mentioned(tmp_path):
    def template(item):
        return {"templates/child.yaml": documents(item)}

    release = thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "c1-dns", "org-acme")
    versions = (("1.0.0", app()), ("2.0.0", release))
    served = charts.repository(*(("tools-bundle", v, template(item)) for v, item in versions))
    server = charts.WebServer(served)
    try:
        catalog = bundles.catalog(server.url)
        old = write(tmp_path / "old", files(catalog=catalog))
        assert migrate(old).errors == {"c1-tools": ["bundle-unexpanded"]}
        assert server.requests == []
        [line] = [
            each
            for each in krmfn("migrate", old, "--render").stdout.split("\n")
            if "[bundle-outdated]" in each
        ]
        assert "tools-bundle 2.0.0 renders HelmReleases" in line
        new = write(tmp_path / "new", files(*bundles.bundle(version="2.0.0"), catalog=catalog))
        assert migrate(new, "--write", "--render").errors == {}
    finally:
        server.stop()
    assert ("HelmRelease", "c1-tools") in built(new / "prod")


def test_what_expand_bundle_began_is_finished(tmp_path):
    def expanded(*arguments):
        text = call("expand-bundle", LOCAL, *arguments, stdin=documents(*BUNDLE, CATALOG)).stdout
        return write(tmp_path, {"all.yaml": text})

    assert "held back" in migrate(expanded()).said("app-skipped")[0]
    expanded("adopt=true")
    for flags in (["--write"], ADOPT, FINISH):
        outcome = migrate(tmp_path, *flags)
    assert stages(outcome) == {"c1-tools": 3, "c1-dns": 3, "c1-logs": 3}
    assert "\nretire_bundle " in outcome.json["commands"]


def test_fresh_converts_apps_and_bundles_in_one_step(tmp_path):
    checks = [{"kind": "App", "name": "c1-web", "namespace": "org-acme"}]
    write(tmp_path, {"flux/prod.yaml": flux("prod", "./prod", healthChecks=checks)})
    outcome = migrate(write(tmp_path, files(*BUNDLE, app("web"))), "--fresh", LOCAL)
    assert "kind: HelmRelease" in (tmp_path / "flux/prod.yaml").read_text()
    assert set(stages(outcome).values()) == {3}
    assert outcome.said("fresh-assumed", "c1-web")
    objects = built(tmp_path / "prod")
    releases = [item for item in objects.values() if item.kind == "HelmRelease"]
    assert [item.name for item in releases] == ["c1-dns", "c1-logs", "c1-web"]
    assert [
        item for item in releases if item.has("spec.suspend") or PRUNE in item.annotations
    ] == []
    assert "App" not in {kind for kind, _ in objects}


@pytest.mark.parametrize("live", [live_app(app()), chart(cordoned=False)])
def test_fresh_refuses_an_app_that_runs(tmp_path, live):
    write(tmp_path, files(app()))
    outcome = migrate(tmp_path, "--fresh", "--confirmed", *given(tmp_path, live))
    assert (outcome.errors, outcome.json["files"]) == ({"c1-dns": ["app-running"]}, [])


def test_a_nested_bundle_takes_its_stages_after_the_outer_one(tmp_path):
    inner, values = bundles.bundle(cluster="c2")
    outer = bundles.bundle({"apps": {"logs": None}, "extra": documents(inner, values)})
    checkout = Checkout(tmp_path, {"all.yaml": documents(*outer, CATALOG)}, LOCAL)
    original = checkout.bytes()
    went = [stages(checkout.run(*flags)) for flags in (["--write"], ADOPT, ADOPT, ADOPT, FINISH)]
    assert [[each.get(name) for name in ("c1-tools", "c2-tools", "c2-dns")] for each in went] == [
        [1, None, None], [2, 1, None], [2, 2, 1], [2, 2, 2], [3, 3, 3],
    ]  # fmt: skip
    for _ in range(7):
        checkout.run(*BACK)
    assert checkout.bytes() == original


def test_the_charts_own_dollars_reach_the_cluster_as_they_are(tmp_path):
    script = "echo ${HOME} $$ $x c1"
    template = config_map(
        "{{ .Values.clusterID }}-script", script.replace("c1", "{{ .Values.clusterID }}")
    )
    own = {"templates/script.yaml": template}
    option = (
        f"charts={{tools-bundle: {write(shutil.copytree(bundles.CHART, tmp_path / 'chart'), own)}}}"
    )
    root = {"flux/prod.yaml": flux("prod", "./prod", {"id": "c1"})}
    folder = write(tmp_path / "fleet", files(*bundles.bundle(cluster="${id}")) | root)
    live = given(folder, config_map("c1-script", script))
    for flags in (["--write"], ADOPT):
        assert migrate(folder, *flags, option, *live).errors == {}
    applied = objects_in(krmfn("build", folder).stdout)
    assert [item.get("data.values") for item in applied if item.name == "c1-script"] == [script]

    folder = write(tmp_path / "escaped", files(*bundles.bundle({"note": "$$"})) | root)
    assert migrate(folder, option).errors == {"c1-tools": ["placeholder-lost"]}
