"""Repositories that fail: another is used, or what was known stays."""

import gzip

import pytest

from krmfn.helm.fetch import limits
from support.catalogs import GROUP, app, catalog, helm_source, public_repository
from support.charts import pack, repository
from support.files import resource_list, write
from support.hosts import data

GOOD = repository(("db", "1.0.0"), ("web", "1.1.0"), ("web", "1.0.0"))
INDEX = GOOD["index.yaml"]


def hang(request):
    request.server.stopping.wait()


def trickle(request):
    request.reply(200, headers={"Content-Length": 10_000})
    while not request.server.stopping.wait(0.01):
        request.wfile.write(b" ")


def break_off(request):
    request.reply(200, INDEX[:200], {"Content-Length": len(INDEX)})
    request.close_connection = True


def redirect(target):
    return lambda request: request.reply(302, headers={"Location": target})


INDEX_FAULTS = {
    "500": (500, "answered 500"),
    "404": (404, "answered 404"),
    "401": (401, "credentials are missing or wrong"),
    "hang": (hang, "did not answer within"),
    "broken off": (break_off, "broke off"),
    "cut in an entry": (INDEX[: INDEX.rindex(b"    urls:")], "cut short"),
    "cut in a version": (INDEX[: INDEX.rindex(b".0\ngenerated")], "cut short"),
    "cut in a quote": (INDEX[: INDEX.rindex(b"T10:")], "cut short"),
    "empty": (b"", "empty"),
    "login page": (b"<html>Sign in</html>", "not a mapping"),
    "loop": (redirect("/index.yaml"), "redirects in a loop"),
    "huge": (
        lambda request: request.reply(200, headers={"Content-Length": 2**30}),
        "larger than the limit",
    ),
}
OTHER_FAULTS = {
    "cut between charts": ({"index.yaml": INDEX[: INDEX.index(b"  web:")]}, "cut short"),
    "lagging": (repository(("web", "0.9.0")), "lacks web 1.0.0"),
    "wrong digest": (
        {"web-1.0.0.tgz": pack("web", "1.0.0", {"values.yaml": "other: 1"})},
        "digest",
    ),
    "no archive": ({"web-1.0.0.tgz": 404}, "answered 404"),
}
FAULTS = {
    name: ({"index.yaml": content}, cause) for name, (content, cause) in INDEX_FAULTS.items()
} | OTHER_FAULTS


def patience(fault):
    return 0.5 if fault == "hang" else 10


def generated(outcome):
    return [item.text for item in outcome.items if item.kind in ("AppCatalogEntry", "ChartSchema")]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_next_repository_takes_over(serve, discover, fault):
    files, cause = FAULTS[fault]
    first, second = serve(GOOD | files), serve(GOOD)
    outcome = discover(catalog(first.url, second.url), app(), timeout=patience(fault))
    assert generated(outcome) == generated(discover(catalog(second.url), app()))
    assert outcome.item("CatalogStatus").get("spec.failedRepositories") == [first.url]
    assert outcome.codes() == ["repository-failed"]
    assert cause in outcome.stderr


@pytest.mark.parametrize("fault", [name for name in FAULTS if name != "lagging"])
def test_nothing_is_lost_when_the_only_repository_fails(serve, discover, fault):
    server = serve(GOOD)
    before = discover(catalog(server.url), app())
    server.files |= FAULTS[fault][0]
    after = discover(before.stdout, timeout=patience(fault))
    assert len(generated(after)) == 3
    assert generated(after) == generated(before)
    assert after.item("CatalogStatus").get("spec.versions") == {"web": ["1.1.0", "1.0.0"]}
    assert after.codes("warning") == after.codes() != []
    assert discover(after.stdout, timeout=patience(fault)).stdout == after.stdout
    server.files = GOOD
    assert discover(after.stdout).stdout == before.stdout


def test_the_public_index_behind_a_dead_and_a_truncated_mirror(serve, discover, dead):
    files = public_repository(data("chart-repo"), serve().url)
    cut, whole = serve({"index.yaml": files["index.yaml"][:2_000_000]}), serve(files)
    outcome = discover(catalog(f"http://{dead}", cut.url, whole.url), app("trivy", "0.14.2"))
    assert outcome.item("CatalogStatus").get("spec.failedRepositories") == [
        f"http://{dead}",
        cut.url,
    ]
    assert outcome.item("ChartSchema").name == "acme-trivy-0.14.2"


@pytest.mark.parametrize(
    "url",
    [
        "http://{}",
        "oci://{}/charts",
        "file:///no/such/folder",
        "s3://bucket",
        "http://[",
        "${{mirror}}",
    ],
)
def test_failure_without_entries_is_an_error(discover, dead, url):
    objects = catalog(url.format(dead)), app()
    outcome = discover(resource_list(*objects))
    assert (outcome.exit_code, outcome.codes()) == (1, ["catalog-unreachable"])
    assert [item.value for item in outcome.items] == list(objects)


def test_a_wrong_digest_without_entries_is_an_error(serve, discover):
    outcome = discover(catalog(serve(GOOD | FAULTS["wrong digest"][0]).url), app())
    assert (outcome.stdout, outcome.codes("error")) == ("", ["digest-mismatch"])


def test_a_registry_that_is_down_is_recorded_though_it_comes_second(serve, discover, dead):
    outcome = discover(catalog(serve(GOOD).url, f"oci://{dead}/charts"), app())
    assert outcome.item("CatalogStatus").get("spec.failedRepositories") == [f"oci://{dead}/charts"]


def test_a_version_that_none_has_fails_no_repository(serve, oci, discover, dead):
    outcome = discover(catalog(serve(GOOD).url, oci), app(version="9.9.9"), app("typo"))
    assert outcome.codes() == ["version-unlisted"] * 2
    assert outcome.item("CatalogStatus").get("spec") == {
        "failedRepositories": [],
        "versions": {"typo": [], "web": ["1.1.0", "1.0.0"]},
    }
    # The one that is down may have it, so this listing would prove nothing.
    partly = discover(catalog(f"http://{dead}", serve(GOOD).url), app(version="9.9.9"))
    assert partly.item("CatalogStatus").get("spec.versions") == {}


def test_a_version_in_use_that_is_withdrawn_keeps_its_entry_and_schema(serve, discover):
    server = serve(GOOD)
    before = discover(catalog(server.url), app())
    server.files = repository(("db", "1.0.0"), ("web", "1.1.0"))
    after = discover(before.stdout)
    assert (generated(after), after.codes()) == (generated(before), ["version-unlisted"])


def test_restrictions_stay_while_main_yaml_is_missing(serve, discover):
    fields = {"annotations": {f"{GROUP}/metadata": "web-1.0.0.tgz-meta/main.yaml"}}
    main = f"annotations: {{{GROUP}/team: blue}}\nrestrictions: {{compatibleProviders: [aws]}}\ndateCreated: '2020-01-01T00:00:00'"
    server = serve(
        repository(("web", "1.0.0", None, fields)) | {"web-1.0.0.tgz-meta/main.yaml": main.encode()}
    )
    before = discover(catalog(server.url), app())
    assert before.item("AppCatalogEntry").get("spec.restrictions") == {
        "compatibleProviders": ["aws"]
    }
    server.files["web-1.0.0.tgz-meta/main.yaml"] = 500
    after = discover(before.stdout)
    assert (after.stdout, after.codes()) == (before.stdout, ["listing-incomplete"])


def test_entries_stay_when_the_catalog_is_no_longer_given(serve, discover, tmp_path):
    given = write(tmp_path / "given", {"catalog.yaml": catalog(serve(GOOD).url)})
    before = discover(app(), given=[given])
    after = discover(before.stdout)
    assert (after.stdout, after.codes()) == (before.stdout, ["catalog-unlisted"])


def test_retries_are_bounded_and_cure_a_passing_fault(serve, discover):
    server = serve(GOOD)
    server.guard = lambda request: len(server.requests) < 3 and request.reply(503)
    assert discover(catalog(server.url), app()).results == []
    broken = serve({"index.yaml": 500})
    assert discover(catalog(broken.url), app()).exit_code == 1
    assert len(broken.requests) == 3


def test_a_trickle_is_cut_off(serve, discover, monkeypatch):
    monkeypatch.setattr(limits, "TIMEOUTS_PER_DOWNLOAD", 0.02)
    assert (
        "was not complete after"
        in discover(catalog(serve({"index.yaml": trickle}).url), app()).stderr
    )


def test_a_host_that_hangs_is_not_asked_for_every_file(serve, discover):
    elsewhere = serve({"main.yaml": hang})
    fields = {"annotations": {f"{GROUP}/metadata": f"{elsewhere.url}/main.yaml"}}
    server = serve(repository(*((f"chart{n}", "1.0.0", None, fields) for n in range(30))))
    assert discover(catalog(server.url), charts="all", timeout=0.5).codes() == [
        "listing-incomplete"
    ]
    assert len(elsewhere.requests) <= 2 * 16


def test_compression_in_transit_keeps_digests_and_limits(serve, discover, monkeypatch):
    def encoded(body):
        return lambda request: request.reply(200, body, {"Content-Encoding": "gzip"})

    server = serve(
        {
            "index.yaml": encoded(gzip.compress(INDEX)),
            "web-1.0.0.tgz": encoded(GOOD["web-1.0.0.tgz"]),
        }
    )
    assert discover(catalog(server.url), app()).results == []
    monkeypatch.setattr(limits, "MAX_INDEX_BYTES", len(INDEX) - 1)
    assert "larger than the limit" in discover(catalog(server.url), app()).stderr


def nested(depth):
    return {"charts/sub/" * level + "Chart.yaml": "name: sub" for level in range(1, depth + 1)}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"charts/big.tgz": pack("big", "1.0.0", {"blob": bytes(2**21)})},
            "larger than the limit of 1 MiB",
        ),
        (nested(11), "past the limit of 10"),
        ({"charts/sub.tgz": b"not gzip"}, "not a whole .tgz"),
        ({"Chart.yaml": "a: [b"}, "not YAML"),
    ],
    ids=["bomb", "deep", "garbled", "malformed"],
)
def test_an_unreadable_archive_gives_no_schema(serve, discover, monkeypatch, files, cause):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    outcome = discover(catalog(serve(repository(("web", "1.0.0", files))).url), app())
    assert outcome.codes() == ["schema-unavailable"]
    assert cause in outcome.stderr


def test_an_index_cannot_name_a_file_outside_its_folder(serve, discover, tmp_path):
    outside = tmp_path / "outside.tgz"
    outside.write_bytes(GOOD["web-1.0.0.tgz"])
    index = INDEX.replace(
        b"- web-1.0.0.tgz", f"- ../outside.tgz\n    - {outside.as_uri()}".encode()
    )
    folder = write(tmp_path / "repository", {"index.yaml": index.decode()})
    for url in (folder.as_uri(), serve({"index.yaml": index}).url):
        assert discover(catalog(url), app()).codes() == ["schema-unavailable"]


def test_a_range_keeps_its_schema_while_the_next_cannot_be_fetched(serve, discover):
    server = serve(GOOD)
    before = discover(*helm_source(server.url, "1.x"))
    server.files = repository(("web", "1.1.0"), ("web", "1.2.0")) | {"web-1.2.0.tgz": 500}
    after = discover(before.stdout)
    assert after.codes() == ["schema-unavailable"]
    assert after.item("ChartSchema").text == before.item("ChartSchema").text


def test_sources_with_one_url_fetch_each_file_once(serve, discover):
    server, objects = serve(GOOD), []
    for namespace in "abc":
        for item in helm_source(server.url):
            objects.append(item | {"metadata": item["metadata"] | {"namespace": namespace}})
    outcome = discover(*objects)
    assert [item.namespace for item in outcome.items if item.kind == "ChartSchema"] == list("abc")
    assert len(server.requests) == len(set(server.requests))


def test_build_metadata_may_be_left_out_for_flux_but_not_for_an_app(serve, discover):
    url = serve(repository(("web", "1.0.0+up2"))).url
    flux = discover(*helm_source(url))
    assert (flux.codes(), flux.item("ChartSchema").get("spec.version")) == ([], "1.0.0+up2")
    assert discover(catalog(url), app()).codes() == ["version-unlisted"]
