"""The chart that a release gets, and what the cache keeps of it."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from krmfn import Resource, ResourceList
from krmfn.flux.sources import chart_source
from krmfn.helm.fetch import index
from krmfn.helm.fetch.errors import FetchError, NoSuchChartError, NotCachedError
from krmfn.releases.repositories import Repositories
from support.catalogs import helm_source, oci_source
from support.charts import registry_files, repository

VERSIONS = ("1.0.0", "1.1.0", "1.2", "2.0.0+a", "2.0.0+b", "v3.0.0", "4.0.0-rc.1", "4.0.0-test.1")
FILES = repository(*(("web", version) for version in VERSIONS))
REGISTRY = registry_files({"latest": "1.1.0"} | {version: version for version in VERSIONS})
DIGEST = "sha256:" + hashlib.sha256(REGISTRY["v2/charts/web/manifests/1.0.0"]).hexdigest()


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def view(*objects):
    return ResourceList([Resource.from_value(each) for each in objects])


def of_source(objects, **options):
    resources = view(*objects)
    with Repositories(resources, **options) as repositories:
        release = resources.in_view("HelmRelease", group="helm.toolkit.fluxcd.io")[0]
        return repositories.of_source(chart_source(release, resources))


def of_catalog(urls, version, chart="web", **options):
    with Repositories(view(), **options) as repositories:
        return repositories.of_catalog(urls, chart, version)


def outcome(fetch, *arguments, **options):
    """The chart's version, or the exact kind of error."""
    try:
        return fetch(*arguments, **options).version
    except FetchError as error:
        return type(error)


def test_a_helm_repository_as_source_controller_reads_it(serve):
    url, registry = serve(FILES).url, f"oci://{serve(REGISTRY).host}/charts"
    for wanted, in_index, in_registry in [
        ("1.0.0", "1.0.0", "1.0.0"),
        ("1.x", "1.1.0", "1.1.0"),
        ("1.2", "1.2", NoSuchChartError),
        ("2.0.0", "2.0.0+b", NoSuchChartError),
        ("2.0.0+a", "2.0.0+a", "2.0.0+a"),
        ("3.0.0", "v3.0.0", NoSuchChartError),
        (">2.5", "v3.0.0", NoSuchChartError),
        (">=1.0.0-0", "4.0.0-test.1", "4.0.0-test.1"),
        ("newest", NoSuchChartError, NoSuchChartError),
        ("${version}", FetchError, FetchError),
    ]:
        found = [outcome(of_source, helm_source(each, wanted)) for each in (url, registry)]
        assert found == [in_index, in_registry], wanted


def test_an_oci_repository_as_source_controller_reads_it(serve):
    url = f"oci://{serve(REGISTRY).host}/charts"
    for ref, expected in [
        ({"tag": "2.0.0_a"}, "2.0.0+a"),
        ({"tag": ""}, "1.1.0"),
        ({"tag": "1.0.0", "semver": "*"}, "v3.0.0"),
        ({"tag": "1.1.0", "semver": "*", "digest": DIGEST}, "1.0.0"),
        ({"semver": ">=1.0.0-0", "semverFilter": "-rc"}, "4.0.0-rc.1"),
        ({"semver": "*", "semverFilter": "("}, NoSuchChartError),
        ({"tag": "3.0.0"}, NoSuchChartError),
        ({"digest": "sha256:" + "0" * 64}, NoSuchChartError),
    ]:
        assert outcome(of_source, oci_source(url, ref)) == expected, ref
    chart = of_source(oci_source(url))
    assert (chart.archive, *chart[2:]) == (FILES["web-1.0.0.tgz"], "1.0.0", "1.0.0", DIGEST)
    other_layer = oci_source(url, layerSelector={"mediaType": "application/zip"})
    assert outcome(of_source, other_layer) is NoSuchChartError


def test_the_digest_is_the_one_that_a_real_registry_gives(oci):
    import httpx

    url = f"http://{oci.split('/')[2]}/v2/charts/web/manifests/1.1.0_build.7"
    reply = httpx.get(url, headers={"Accept": "application/vnd.oci.image.manifest.v1+json"})
    expected = "1.1.0+build.7", "1.1.0_build.7", reply.headers["Docker-Content-Digest"]
    assert of_catalog([oci], "v1.1.0+build.7")[2:] == expected


def test_a_helm_chart_between_release_and_repository(serve):
    source, release = helm_source(serve(FILES).url, "1.x")
    chart = source | {"kind": "HelmChart", "spec": release["spec"].pop("chart")["spec"]}
    release["spec"]["chartRef"] = {"kind": "HelmChart", "name": "charts"}
    assert outcome(of_source, (source, chart, release)) == "1.1.0"
    assert outcome(of_source, (chart, release)) is FetchError


def test_a_catalog_as_app_operator_reads_it(serve, dead):
    url, down = serve(FILES).url, f"http://{dead}"
    assert outcome(of_catalog, [down, url], "v1.0.0") == "1.0.0"
    assert outcome(of_catalog, [url], "v3.0.0") == "v3.0.0"
    assert outcome(of_catalog, [url], "3.0.0") is NoSuchChartError
    assert outcome(of_catalog, [url], "2.0.0") is NoSuchChartError
    assert outcome(of_catalog, [url], "1.0.0", "typo") is NoSuchChartError
    for unsure in (down, serve({"index.yaml": 401}).url, serve().url, f"oci://{serve().host}"):
        assert outcome(of_catalog, [url, unsure], "9.0.0") is FetchError


@pytest.mark.parametrize("kind", ["index", "index without digests", "registry"])
def test_offline_gives_what_was_last_fetched(serve, kind):
    files = {
        "index": FILES,
        "index without digests": repository(("web", "1.1.0", None, {"digest": ""})),
        "registry": REGISTRY,
    }
    server = serve(files[kind])
    url = f"oci://{server.host}/charts" if kind == "registry" else server.url
    assert outcome(of_source, helm_source(url, "1.x"), offline=True) is NotCachedError
    online = of_source(helm_source(url, "1.x"))
    server.requests.clear()
    assert of_source(helm_source(url, "1.x"), offline=True) == online
    assert of_catalog([url], "1.1.0", offline=True) == online
    for other in ("1.0.0", "9.0.0"):
        assert outcome(of_catalog, [url], other, offline=True) is NotCachedError
    assert server.requests == []


def test_offline_reads_a_folder_but_follows_no_link_from_it(serve, tmp_path, monkeypatch):
    server = serve(FILES)
    files = repository(
        ("web", "1.0.0"), ("web", "1.1.0", None, {"urls": [f"{server.url}/web-1.1.0.tgz"]})
    )
    for name in ("index.yaml", "web-1.0.0.tgz"):
        (tmp_path / name).write_bytes(files[name])
    assert outcome(of_catalog, [tmp_path.as_uri()], "1.0.0", offline=True) == "1.0.0"
    assert outcome(of_catalog, [tmp_path.as_uri()], "1.1.0", offline=True) is FetchError
    monkeypatch.delattr(index, "_parsed")
    assert outcome(of_catalog, [tmp_path.as_uri()], "9.0.0", offline=True) is NoSuchChartError
    assert server.requests == []


def test_a_warm_run_parses_no_index_and_yet_sees_each_change(serve, monkeypatch):
    server = serve(repository(("web", "1.0.0")))
    cold = of_source(helm_source(server.url, "1.x"))
    with monkeypatch.context() as patch:
        patch.delattr(index, "_parsed")
        assert of_source(helm_source(server.url, "1.x")) == cold
    assert [path for path, _ in server.requests] == ["/index.yaml", "/web-1.0.0.tgz", "/index.yaml"]
    for changed in (("web", "1.0.0", {"values.yaml": "a: 1"}), ("web", "1.1.0")):
        server.files = repository(changed)
        archive = server.files[f"web-{changed[1]}.tgz"]
        assert of_source(helm_source(server.url, "1.x")).archive == archive


def test_a_tag_that_moves_or_goes(serve):
    server = serve(REGISTRY)
    objects = oci_source(f"oci://{server.host}/charts", {"tag": "latest"})
    assert outcome(of_source, objects) == "1.1.0"
    server.files = registry_files({"latest": "1.0.0"})
    assert outcome(of_source, objects) == outcome(of_source, objects, offline=True) == "1.0.0"
    server.files = registry_files({})
    assert outcome(of_source, objects) is NoSuchChartError
    assert outcome(of_source, objects, offline=True) is NotCachedError


def test_no_credential_enters_the_cache(serve):
    server = serve()
    link = f"http://ada:CANARY@{server.host}/web-1.0.0.tgz?sig=CANARY"
    server.files = repository(("web", "1.0.0", None, {"urls": [link]}))
    of_source(helm_source(f"http://ada:CANARY@{server.host}?sig=CANARY"))
    stored = [file.read_bytes() for file in Path(os.environ["XDG_CACHE_HOME"]).glob("*/*/*")]
    assert len(stored) == 3
    assert not any(b"CANARY" in content for content in stored)


def test_clusters_and_threads_share_one_download(serve):
    server = serve(FILES)

    def fetch(version):
        cluster = view(*helm_source(server.url, "${version}"))
        release = cluster.in_view("HelmRelease", group="helm.toolkit.fluxcd.io")[0]
        here = repositories.for_cluster(cluster, {"version": version})
        return here.of_source(chart_source(release, cluster)).version

    with Repositories(view()) as repositories, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fetch, ["1.0.0", "1.1.0"] * 8)) == ["1.0.0", "1.1.0"] * 8
    assert len(server.requests) == 3
