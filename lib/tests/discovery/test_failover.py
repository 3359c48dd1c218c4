"""Sources leave a repository that failed."""

import pytest

from krmfn.yaml import dump
from support.catalogs import GROUP, catalog, helm_source, oci_source
from support.charts import repository
from support.files import documents

GOOD = repository(("web", "1.0.0"), ("web", "1.1.0"))


@pytest.mark.parametrize(
    ("make", "old", "others", "make_new", "new"),
    [
        (helm_source, "dead http", ["oci", "http"], helm_source, "http"),
        (helm_source, "dead http", ["oci"], helm_source, "oci"),
        (helm_source, "dead oci", ["http"], helm_source, "http"),
        (oci_source, "dead oci", ["http", "oci"], oci_source, "oci"),
        (oci_source, "dead oci", ["http"], helm_source, "http"),
    ],
)
def test_a_source_moves(urls, discover, make, old, others, make_new, new):
    outcome = discover(catalog(urls[old], *(urls[name] for name in others)), *make(urls[old]))
    source, release = make_new(urls[new] + ("/" if new == "http" else ""))
    release["metadata"]["labels"] = {f"{GROUP}/catalog": "acme"}
    assert outcome.codes() == ["repository-failed", "source-moved"]
    assert [item.value for item in outcome.items if "fluxcd" in item.group] == [source, release]
    assert discover(outcome.stdout).stdout == outcome.stdout


@pytest.mark.xdist_group("apiserver")
def test_a_converted_source_is_valid_and_keeps_its_marker(urls, discover, each_flux):
    marker = '# {"$imagepolicy": "web:web:tag"}'
    source, release = oci_source(
        urls["dead oci"], insecure=True, layerSelector={"operation": "copy"}
    )
    outcome = discover(
        catalog(urls["dead oci"], urls["http"]),
        dump(source).replace("tag: 1.0.0", f"tag: 1.0.0 {marker}"),
        release,
    )
    assert f"version: 1.0.0 {marker}" in outcome.item("HelmRelease").text
    assert (
        each_flux.accepts(
            documents(outcome.item("HelmRepository").text, outcome.item("HelmRelease").text)
        )
        == 2
    )


@pytest.mark.parametrize(
    ("make", "old", "new", "settings", "cause"),
    [
        (
            helm_source,
            "dead http",
            "http",
            {"secretRef": {"name": "login"}},
            "credentials are not meant for",
        ),
        (helm_source, "dead http", "http", {"certSecretRef": {"name": "tls"}}, "are not meant for"),
        (helm_source, "dead http", "http", {"version": "1.2.0"}, "lacks web 1.2.0"),
        (helm_source, "dead http", "oci", {"version": "v1.0.0"}, "starts with v"),
        (oci_source, "dead oci", "oci", {"provider": "aws"}, "credentials are not meant for"),
        (oci_source, "dead oci", "http", {"verify": {"provider": "cosign"}}, "has no verify"),
        (
            oci_source,
            "dead oci",
            "http",
            {"ref": {"tag": "1.0.0", "digest": "sha256:abc"}},
            "has no ref.digest",
        ),
        (oci_source, "dead oci", "http", {"ref": {"tag": "latest"}}, "not a named tag"),
        (helm_source, "dead http", "folder", {}, "cannot pull from a folder"),
    ],
)
def test_what_cannot_move_is_said(urls, discover, tmp_path, make, old, new, settings, cause):
    for name, content in GOOD.items():
        (tmp_path / name).write_bytes(content)
    objects = make(urls[old], **settings)
    outcome = discover(catalog(urls[old], urls.get(new, tmp_path.as_uri())), *objects)
    assert tuple(item.value for item in outcome.items if "fluxcd" in item.group) == objects
    assert outcome.codes()[-1] == "source-stranded"
    assert cause in outcome.stderr


def test_no_source_moves_to_a_garbled_archive(serve, urls, discover):
    garbled = serve(GOOD | {"web-1.0.0.tgz": b"other"})
    outcome = discover(catalog(urls["dead http"], garbled.url), *helm_source(urls["dead http"]))
    assert "source-stranded" in outcome.codes()
    assert "source-moved" not in outcome.codes()


def test_a_source_that_another_catalog_shares_stays(serve, urls, discover):
    old = urls["dead http"]
    source, web = helm_source(old)
    db = helm_source(old, chart="db")[1]
    for release, name in ((web, "acme"), (db, "other")):
        release["metadata"]["labels"] = {f"{GROUP}/catalog": name}
    other = catalog(serve(repository(("db", "1.0.0"))).url, name="other")
    outcome = discover(catalog(old, urls["http"]), other, source, web, db)
    assert outcome.codes() == ["repository-failed", "source-stranded"]
    assert outcome.item("HelmRepository").value == source
