"""What discover-catalog generates from repositories that work."""

import json

import pytest

from krmfn.yaml import dump
from support.catalogs import GROUP, app, catalog, helm_source, oci_source, public_repository
from support.charts import pack, repository
from support.files import documents, write
from support.hosts import call, data

LOCAL = "config.kubernetes.io/local-config"


def entries(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return {item.name: item for item in outcome.items if item.kind == "AppCatalogEntry"}


@pytest.fixture
def public(serve):
    elsewhere = serve()
    server = serve(public_repository(data("chart-repo"), elsewhere.url))
    server.elsewhere = elsewhere
    return server


def test_a_mirror_of_the_public_repository_is_enough(public, discover):
    folders = [meta for meta in data("chart-repo").glob("*.tgz-meta") if "0.17.0" not in meta.name]
    used = [meta.name.removesuffix(".tgz-meta").rsplit("-", 1) for meta in folders]
    apps = [app(chart, version, name=f"app{n}") for n, (chart, version) in enumerate(used)]
    outcome = discover(catalog(public.url), *apps, keep=0)

    found = entries(outcome)
    for meta, (chart, version) in zip(folders, used, strict=True):
        spec = outcome.item("ChartSchema", f"acme-{chart}-{version}").get("spec")
        assert spec == {
            "catalog": "acme", "chart": chart, "version": version,
            "schema": (meta / "values.schema.json").read_bytes().decode(),
            "defaults": (meta / "values.yaml").read_bytes().decode(),
        }  # fmt: skip
        file = f"/{chart}-{version}.tgz"
        assert any(path.endswith(file) for path, _ in public.elsewhere.requests), "asked first"
    efs = found["acme-aws-efs-csi-driver-3.3.0"]
    assert efs.get("spec.restrictions") == {
        "clusterSingleton": True,
        "compatibleProviders": ["aws"],
    }
    assert efs.get("spec.chart.upstreamChartVersion") == "2.3.0"
    assert efs.annotations[f"{GROUP}/team"] == "phoenix"
    assert found["acme-ingress-nginx-3.0.0"].get("spec.dateCreated") == "2023-08-28T12:22:11Z"
    assert discover(outcome.stdout, keep=0).stdout == outcome.stdout


@pytest.mark.xdist_group("apiserver")
def test_kubectl_lists_the_published_entries(public, discover, api_server):
    outcome = discover(catalog(public.url), charts="all", publish=True)
    found = entries(outcome)
    versions = outcome.item("CatalogStatus").get("spec.versions")
    assert (len(versions), sum(map(len, versions.values()))) == (127, 3361)
    assert not any(entry.is_local_config for entry in found.values())
    latest = [entry.text for entry in found.values() if entry.labels["latest"] == "true"]
    assert len(latest) == 127

    api_server.kubectl("create", "--validate=strict", "-f=-", stdin=documents(*latest))
    try:
        table = api_server.kubectl("get", "appcatalogentries", "-n=default").stdout.splitlines()
    finally:
        api_server.kubectl(
            "delete", f"--raw=/apis/{GROUP}/v1alpha1/namespaces/default/appcatalogentries"
        )
    assert len(table) == 1 + 127
    assert ["acme-agent-sandbox-0.1.1", "acme", "agent-sandbox", "0.1.1", "0.1.1"] in [
        row.split()[:5] for row in table
    ]


@pytest.mark.xdist_group("apiserver")
def test_any_version_makes_a_valid_entry(serve, discover, api_server):
    notes = {
        "annotations": {
            f"{GROUP}/restrictions/clusterSingleton": "true",
            "config.kubernetes.io/function": "exec: {}",
        }
    }
    versions = ["1.0.0+a", "1.0.0+b", "1.0.0-RC.1", "v2.0.0", "3.0.0-" + "a" * 300]
    server = serve(repository(*(("web", version, None, notes) for version in versions)))
    found = entries(discover(catalog(server.url), charts="all", publish=True))
    assert sorted(entry.get("spec.version") for entry in found.values()) == sorted(versions)
    assert not any("config.kubernetes.io/function" in entry.annotations for entry in found.values())
    assert api_server.accepts(documents(*(entry.text for entry in found.values()))) == 5


def test_entries_are_trimmed_and_labelled_as_the_platform_does(serve, discover):
    by_age = ["0.9.0", "1.0.0", "3.0.0", "3.0.0-abc", "1.0.1", "1.0.2", "1.0.3"]
    server = serve(repository(*(("web", version) for version in by_age), ("db", "1.0.0")))
    outcome = discover(catalog(server.url), app(version="v1.0.0"), keep=2)
    found = entries(outcome)
    assert set(found) == {
        "acme-web-1.0.0",
        "acme-web-1.0.2",
        "acme-web-1.0.3",
        "acme-web-3.0.0-abc",
    }
    assert dict(found["acme-web-3.0.0-abc"].labels) == {
        "app.kubernetes.io/name": "web", "app.kubernetes.io/version": "3.0.0-abc", "latest": "true",
        f"{GROUP}/catalog": "acme", f"{GROUP}/catalog-type": "stable", "giantswarm.io/managed-by": "app-operator-unique",
    }  # fmt: skip
    assert found["acme-web-1.0.0"].get("spec") == {
        "appName": "web", "appVersion": "", "version": "1.0.0", "catalog": {"name": "acme", "namespace": "default"},
        "chart": {"apiVersion": "v2"}, "dateCreated": "2024-01-02T10:00:00Z", "dateUpdated": "2024-01-02T10:00:00Z",
    }  # fmt: skip
    assert all(
        item.is_local_config for item in outcome.items if item.kind not in ("App", "Catalog")
    )
    assert outcome.item("CatalogStatus").get("spec.versions") == {
        "web": ["3.0.0", "3.0.0-abc", "1.0.3", "1.0.2", "1.0.1", "1.0.0", "0.9.0"]
    }
    assert outcome.results == []


@pytest.mark.parametrize(
    ("charts", "labels", "names", "codes"),
    [
        ("used", {}, ["web-1.0.0", "web-2.0.0"], []),
        ("all", {}, ["db-1.0.0", "web-1.0.0", "web-2.0.0"], []),
        (["db", "typo"], {}, ["db-1.0.0", "web-1.0.0"], ["chart-unlisted"]),
        ("all", {f"{GROUP}/catalog-type": "community"}, ["web-1.0.0"], []),
    ],
)
def test_the_option_charts(serve, discover, charts, labels, names, codes):
    server = serve(repository(("web", "1.0.0"), ("web", "2.0.0"), ("db", "1.0.0")))
    outcome = discover(catalog(server.url, **labels), app(), charts=charts)
    assert (sorted(entries(outcome)), outcome.codes()) == (
        [f"acme-{name}" for name in names],
        codes,
    )


def test_a_rerun_follows_the_package_and_the_options(serve, discover):
    server = serve(repository(("web", "1.0.0"), ("web", "2.0.0")))
    first = discover(catalog(server.url), app(), keep=0)
    second = discover(
        first.stdout.replace("version: 1.0.0\n  kubeConfig", "version: 2.0.0\n  kubeConfig"),
        keep=0,
        publish=True,
    )
    assert list(entries(second)) == ["acme-web-2.0.0"]
    assert LOCAL not in second.item("AppCatalogEntry").annotations
    assert second.item("ChartSchema").get("spec.version") == "2.0.0"
    without_app = discover(*(item.text for item in second.items if item.kind != "App"))
    assert [item.kind for item in without_app.items] == ["Catalog"]


ALL = {
    "clusterSingleton": True,
    "gpuInstances": True,
    "fixedNamespace": "kube-system",
    "compatibleProviders": ["aws", "azure"],
}
TAG = "!!python/object/new:build.consts.BlockLiteralStr"


@pytest.mark.parametrize(
    ("notes", "main"),
    [
        ({}, dump({"restrictions": ALL | {"namespaceSingleton": False}})),
        ({}, dump({"annotations": {f"{GROUP}/restrictions/{key}": text for key, text in zip(ALL, ["true", "True", "kube-system", "aws,azure"], strict=True)}})),
        ({f"io.giantswarm.application.restrictions.{key}": text for key, text in [("cluster-singleton", "true"), ("namespace-singleton", "false"), ("gpu-instances", "true"), ("fixed-namespace", "kube-system"), ("compatible-providers", "aws, azure")]}, "{}"),
        ({}, f"annotations:\n  {GROUP}/restrictions/compatibleProviders: {TAG}\n  - \"aws\\nazure\\n\"\nrestrictions: {{clusterSingleton: true, gpuInstances: true, fixedNamespace: kube-system}}\n"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("link", [f"{GROUP}/metadata", "io.giantswarm.application.metadata"])
def test_restrictions_in_every_spelling(serve, discover, notes, main, link):
    elsewhere = serve({"main.yaml": main.encode()})
    server = serve(
        repository(
            ("web", "1.0.0", None, {"annotations": notes | {link: f"{elsewhere.url}/main.yaml"}})
        )
    )
    outcome = discover(catalog(server.url), charts="all")
    assert (outcome.item("AppCatalogEntry").get("spec.restrictions"), outcome.results) == (ALL, [])


def test_the_public_python_tagged_file(serve, discover):
    main = (data("chart-repo") / "trivy-0.17.0.tgz-meta" / "main.yaml").read_bytes()
    server = serve(repository(("trivy", "0.17.0")) | {"trivy-0.17.0.tgz-meta/main.yaml": main})
    entry = discover(catalog(server.url), app("trivy", "0.17.0")).item("AppCatalogEntry")
    assert (entry.annotations[f"{GROUP}/team"], entry.get("spec.dateCreated")) == (
        "shield",
        "2026-08-05T17:00:10Z",
    )


def test_subcharts_are_those_that_helm_would_use(serve, discover, tmp_path):
    def chart(name, **more):
        return {"values.yaml": f"from: {name}\n"} | more

    inner = pack(
        "redis",
        "2.1.0",
        chart("redis")
        | {
            "values.schema.json": "{}",
            "charts/common/Chart.yaml": "{apiVersion: v2, name: common, version: 1.0.0}",
        },
    )
    dependencies = [
        {
            "name": "redis",
            "version": "2.x",
            "alias": "cache",
            "condition": "cache.enabled",
            "tags": ["state"],
        },
        {
            "name": "redis",
            "version": "2.1.0",
            "alias": "queue",
            "import-values": ["data", {"child": "a", "parent": "b"}],
        },
        {"name": "old", "version": "9.x", "alias": "unused"},
    ]
    files = {
        "Chart.yaml": dump(
            {"apiVersion": "v2", "name": "web", "version": "1.0.0", "dependencies": dependencies}
        ),
        "charts/redis-2.1.0.tgz": inner,
        "charts/old/Chart.yaml": "apiVersion: v1\nname: old\nversion: 1.0.0\n",
        "charts/old/requirements.yaml": "dependencies: [{name: deep, version: 1.0.0, alias: deeper}]",
        "charts/old/charts/deep/Chart.yaml": "apiVersion: v2\nname: deep\nversion: 1.0.0\n",
        "charts/zone/Chart.yaml": "apiVersion: v2\nname: zone\nversion: 1.0.0\n",
        "charts/_ignored/Chart.yaml": "name: ignored",
        "templates/values.yaml": "kind: Values\nvalues: {{ toJson .Values }}",
    }
    server = serve(repository(("web", "1.0.0", files)))
    subcharts = discover(catalog(server.url), app()).item("ChartSchema").get("spec.subcharts")

    empty = {"schema": "", "defaults": ""}
    deep = {"name": "deep", "alias": "deeper"} | empty
    redis = {
        "name": "redis",
        "schema": "{}",
        "defaults": "from: redis\n",
        "subcharts": [{"name": "common", "unlisted": True} | empty],
    }
    assert subcharts == [
        {"name": "old", "unlisted": True, "subcharts": [deep]} | empty,
        {"name": "zone", "unlisted": True} | empty,
        redis | {"alias": "cache", "condition": "cache.enabled", "tags": ["state"]},
        redis | {"alias": "queue", "importValues": ["data", {"child": "a", "parent": "b"}]},
    ]
    (tmp_path / "web.tgz").write_bytes(server.files["web-1.0.0.tgz"])
    values = json.loads(
        call("helm", "template", tmp_path / "web.tgz").stdout.partition("values: ")[2]
    )
    assert set(values) - {"b"} == {each.get("alias", each["name"]) for each in subcharts}


def test_a_folder_is_a_repository(tmp_path, discover):
    folder = tmp_path / "air gap"
    folder.mkdir()
    (folder / "web-1.0.0.tgz").write_bytes(pack("web", "1.0.0", {"values.yaml": "a: 1\n"}))
    for flags in ([], ["--json"]):
        call("helm", "repo", "index", folder, "--url", "http://127.0.0.1:1/gone", *flags)
        outcome = discover(catalog(folder.as_uri()), app())
        assert (outcome.item("ChartSchema").get("spec.defaults"), outcome.results) == ("a: 1\n", [])


def test_a_registry(oci, discover):
    outcome = discover(catalog(oci + "/"), app(version="1.1.0+build.7"), keep=1)
    found = {entry.get("spec.version"): entry for entry in entries(outcome).values()}
    assert set(found) == {"1.1.0+build.7", "1.10.0"}
    assert found["1.10.0"].labels["latest"] == "true"
    assert found["1.10.0"].get("spec.restrictions") == {"clusterSingleton": True}
    assert (
        found["1.10.0"].get("spec.appVersion"),
        found["1.10.0"].annotations[f"{GROUP}/team"],
    ) == ("7.1", "blue")
    assert outcome.item("ChartSchema").get("spec.version") == "1.1.0+build.7"
    assert outcome.results == []
    assert "acme-db-2.0.0" in entries(discover(catalog(oci), charts="all"))


def test_hand_written_sources_stand_for_catalogs(serve, oci, discover):
    server = serve(repository(("db", "1.0.0"), ("db", "1.4.0"), ("db", "2.0.0")))
    outcome = discover(
        *helm_source(server.url + "/", "1.x", chart="db"),
        *oci_source(oci, {"tag": "1.1.0_build.7"}),
    )
    schemas = [
        (item.namespace, *(item.get(f"spec.{key}") for key in ("catalog", "chart", "version")))
        for item in outcome.items
        if item.kind == "ChartSchema"
    ]
    assert sorted(schemas) == [
        ("web", "charts", "db", "1.4.0"),
        ("web", "ocirepository-charts", "web", "1.1.0+build.7"),
    ]


def test_a_source_with_a_catalogs_url_belongs_to_it(serve, discover, tmp_path):
    server = serve(repository(("web", "1.0.0")))
    given = write(tmp_path / "given", {"catalog.yaml": catalog(server.url)})
    assert list(entries(discover(*helm_source(server.url), given=[given]))) == ["acme-web-1.0.0"]


def test_two_catalogs_do_not_share_a_name(serve, discover):
    server = serve(repository(("test-web", "1.0.0"), ("web", "1.0.0")))
    objects = (
        catalog(server.url),
        catalog(server.url, name="acme-test"),
        app("test-web"),
        app(catalog="acme-test"),
    )
    outcome = discover(*objects)
    assert len(entries(outcome)) == 2
    assert discover(outcome.stdout).stdout == outcome.stdout


def test_placeholders_need_vars(serve, discover):
    server = serve(repository(("web", "1.0.0")))
    objects = catalog("${mirror}"), app(version="${version}")
    filled = discover(*objects, vars={"mirror": server.url, "version": "1.0.0"})
    assert filled.item("ChartSchema").get("spec.version") == "1.0.0"
    assert filled.item("App").get("spec.version") == "${version}"
    partly = discover(*objects, vars={"mirror": server.url})
    assert (list(entries(partly)), partly.codes()) == (["acme-web-1.0.0"], ["version-unknown"])


def test_nothing_is_fetched_for_a_catalog_that_is_not_used(serve, discover):
    server = serve()
    assert discover(catalog(server.url)).results == server.requests == []


def test_a_release_that_cannot_be_read_is_not_passed_over_in_silence(discover):
    outcome = discover(app(version=1.1), oci_source("oci://registry.example")[1])
    assert outcome.codes() == ["version-unknown"] * 2


def test_a_cluster_charts_version_is_the_one_that_is_given(serve, discover):
    objects = (
        catalog(serve(repository(("cluster-aws", "1.0.0"))).url, name="cluster"),
        app("cluster-aws", "", "cluster"),
    )
    assert discover(*objects).codes() == ["version-unknown"]
    assert (
        discover(*objects, versions={"cluster-aws": "1.0.0"})
        .item("ChartSchema")
        .get("spec.version")
        == "1.0.0"
    )


def test_a_release_says_which_of_two_namesakes_is_its_catalog(serve, discover):
    url = serve(repository(("web", "1.0.0"))).url
    namesake, (source, release) = catalog(url), helm_source(url)
    namesake["metadata"]["namespace"] = "org-a"
    release["metadata"] |= {
        "labels": {f"{GROUP}/catalog": "acme"},
        "annotations": {"krmfn.dev/catalog-namespace": "org-a"},
    }
    assert (
        discover(catalog(url), namesake, source, release).item("ChartSchema").namespace == "org-a"
    )
