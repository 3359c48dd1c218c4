import json

import pytest
from click.testing import CliRunner

from krmfn.cli.main import main
from krmfn.testing import run
from krmfn.yaml import dump
from krmfn_functions.app_to_helmrelease.function import app_to_helmrelease
from support.catalogs import GROUP, app, catalog, helm_source, oci_source
from support.charts import repository
from support.files import contents, documents, objects_in, write
from support.hosts import ROOT

URL = "oci://registry.example/charts"


def entry(version, **restrictions):
    metadata = {
        "name": f"acme-web-{version}",
        "namespace": "default",
        "annotations": {"io.giantswarm.application.team": "blue"},
    }
    spec = {
        "appName": "web",
        "version": version,
        "catalog": {"name": "acme", "namespace": "default"},
        "restrictions": restrictions,
    }
    return {
        "apiVersion": f"{GROUP}/v1alpha1",
        "kind": "AppCatalogEntry",
        "metadata": metadata,
        "spec": spec,
    }


KNOWN = documents(
    catalog(URL), *map(entry, ["1.0.0", "1.0.1", "1.0.2", "1.1.0", "1.2.0-rc.1", "2.0.0"])
)


def upgrades(*arguments, stdin=None, exit_code=0):
    done = CliRunner().invoke(
        main, ["upgrades", *map(str, arguments)], input=stdin, catch_exceptions=False
    )
    assert done.exit_code == exit_code, done.output
    return done


def rows(*objects, flags=()):
    found = json.loads(upgrades("--format=json", *flags, stdin=documents(KNOWN, *objects)).stdout)
    return [
        tuple(row[key] for key in ("version", "patch", "minor", "major", "known")) for row in found
    ]


def test_the_table_is_the_one_in_the_docs():
    table = upgrades(stdin=documents(KNOWN, app())).stdout
    assert f"prod\n{table}```" in (ROOT / "docs" / "upgrades.md").read_text()


def test_what_is_newer():
    assert rows(app(version="v1.0.1")) == [("v1.0.1", "1.0.2", "1.1.0", "2.0.0", True)]
    assert rows(app(), flags=["--prereleases"]) == [("1.0.0", "1.0.2", "1.2.0-rc.1", "2.0.0", True)]
    assert rows(*helm_source(URL, "~1.0")) == [("~1.0", None, "1.1.0", "2.0.0", True)]
    assert rows(*oci_source(URL, {"tag": "2.0.0"})) == [("2.0.0", None, None, None, True)]


@pytest.mark.parametrize(
    "item",
    [
        app("other"),
        app(version="${version}"),
        app(version=""),
        app() | {"spec": {"version": "1.0.0"}},
        oci_source(URL)[1],
    ],
)
def test_what_is_not_known_is_not_called_current(item):
    done = upgrades(stdin=documents(KNOWN, item))
    assert done.stdout.splitlines()[1].split()[-4:-1] == ["?"] * 3
    assert "[upgrades-unknown]" in done.stderr


def test_markdown_and_prometheus_keep_text_as_text():
    owned = app()
    owned["metadata"]["annotations"] = {f"{GROUP}/team": 'a|<b>"\n'}
    stdin = documents(KNOWN, owned, owned)
    assert (
        upgrades("--format=markdown", stdin=stdin).stdout.splitlines()[2]
        == r'| App | giantswarm | web | acme | web | 1.0.0 | 1.0.2 | 1.1.0 | 2.0.0 | a\|\<b\>"  |'
    )
    labels = r'kind="App",namespace="giantswarm",name="web",catalog="acme",chart="web",version="1.0.0",team="a|<b>\"\n"'
    assert [
        line
        for line in upgrades("--format=prometheus", stdin=stdin).stdout.splitlines()
        if line[0] != "#"
    ] == [
        f"krmfn_upgrades_known{{{labels}}} 1",
        *(
            f'krmfn_upgrade_available{{{labels},level="{level}",newest="{newest}"}} 1'
            for level, newest in [("patch", "1.0.2"), ("minor", "1.1.0"), ("major", "2.0.0")]
        ),
    ]


@pytest.mark.parametrize(
    ("level", "version"), [("patch", "1.0.2"), ("minor", "1.1.0"), ("major", "2.0.0")]
)
def test_apply_changes_only_the_version(tmp_path, level, version):
    texts = {
        "app.yaml": "\ufeff# Ours.\r\n"
        + dump(app()).replace("1.0.0", "'v1.0.0'   # pinned").replace("\n", "\r\n"),
        "helm.yaml": documents(*helm_source(URL)),
        "oci.yml": dump({"apiVersion": "v1", "kind": "List", "items": list(oci_source(URL))}),
    }
    write(tmp_path, texts | {"known.yaml": KNOWN, "values.yaml": "version: 1.0.0\n"})
    upgrades(tmp_path, "--apply", level)
    assert {name: (tmp_path / name).read_bytes().decode() for name in texts} == {
        name: text.replace("1.0.0", version) for name, text in texts.items()
    }
    assert "upgraded" not in upgrades(tmp_path, "--apply", level).stderr


def applied(folder, *objects, flags=()):
    write(folder, {"all.yaml": documents(*objects)})
    done = upgrades(folder, "--apply=major", *flags)
    return objects_in((folder / "all.yaml").read_text()), done.stderr


@pytest.mark.parametrize(
    ("restrictions", "others", "flags", "version"),
    [
        ({"fixedNamespace": "kube-system"}, [], [], "2.0.0"),
        ({"fixedNamespace": "web"}, [], [], "3.0.0"),
        ({"compatibleProviders": ["aws"]}, [], ["--provider=azure"], "2.0.0"),
        ({"compatibleProviders": ["aws"]}, [], ["--provider=aws"], "3.0.0"),
        ({"compatibleProviders": ["aws"]}, [], [], "2.0.0"),
        ({"clusterSingleton": True}, [], [], "3.0.0"),
        ({"clusterSingleton": True}, [app(name="second", namespace="other")], [], "2.0.0"),
        ({"namespaceSingleton": True}, [app(name="second", namespace="other")], [], "3.0.0"),
        ({"namespaceSingleton": True}, oci_source(URL), [], "2.0.0"),
    ],
)
def test_apply_skips_what_restrictions_exclude(tmp_path, restrictions, others, flags, version):
    items, findings = applied(
        tmp_path, app(), *others, KNOWN, entry("3.0.0", **restrictions), flags=flags
    )
    assert items[0].get("spec.version") == version
    assert ("[upgrade-restricted]" in findings) == (version == "2.0.0")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (documents(*helm_source(URL, "1.0.x")), "is a range"),
        (documents(*oci_source(URL, {"tag": "1.0.0", "digest": "sha256:abc"})), "pins a digest"),
        (dump(app()).replace("1.0.0", '1.0.0 # {"$imagepolicy": "a:b:tag"}'), "image automation"),
        (dump(app() | {"sops": {"mac": "x"}}), "is encrypted"),
    ],
)
def test_apply_leaves_alone(tmp_path, text, cause):
    _, findings = applied(tmp_path, text, KNOWN)
    assert contents(tmp_path) == {"all.yaml": documents(text, KNOWN)}
    assert cause in findings


@pytest.mark.parametrize(
    ("options", "versions"),
    [
        ({}, ("1.0.0", "1.0.0")),
        ({"adopt": True}, ("2.0.0", "2.0.0")),
        ({"apps": "local"}, ("2.0.0", "1.0.0")),
    ],
    ids=["stage 1", "adopted", "following"],
)
def test_apply_to_a_converted_app(tmp_path, options, versions):
    items, _ = applied(tmp_path, run(app_to_helmrelease, documents(app(), KNOWN), options).stdout)
    by_kind = {item.kind: item for item in items}
    assert (
        by_kind["App"].get("spec.version"),
        by_kind["OCIRepository"].get("spec.ref.tag"),
    ) == versions


def test_each_folder_has_its_own_source(tmp_path):
    files = {"known.yaml": documents(KNOWN, entry("1.1.1+build.2"))}
    for folder, tag in (("prod", "1.0.0"), ("staging", "1.1.0")):
        files[f"{folder}/sources/web.yaml"], files[f"{folder}/web.yaml"] = oci_source(
            URL, {"tag": tag}
        )
    upgrades(write(tmp_path, files), "--apply=patch")
    after = contents(tmp_path)
    assert [
        objects_in(after[f"{folder}/sources/web.yaml"])[0].get("spec.ref.tag")
        for folder in ("prod", "staging")
    ] == ["1.0.2", "1.1.1_build.2"]


def test_no_file_is_written_if_one_cannot_be_edited(tmp_path):
    before = contents(
        write(tmp_path, {"a.yaml": documents(app(), KNOWN), "b.json": json.dumps(app(name="b"))})
    )
    assert "[unsupported-layout]" in upgrades(tmp_path, "--apply=patch", exit_code=1).stderr
    assert contents(tmp_path) == before
    upgrades("--apply=patch", stdin=KNOWN, exit_code=2)


def test_a_patch_that_trimming_hides_comes_from_the_listing(serve, discover, tmp_path):
    server = serve(repository(("web", "1.0.0"), ("web", "1.0.9"), ("web", "2.0.0")))
    write(tmp_path / "package", {"all.yaml": discover(catalog(server.url), app(), keep=1).stdout})
    done = upgrades(tmp_path / "package", "--apply=patch")
    assert done.stdout.splitlines()[1].split()[5:9] == ["1.0.9", "-", "-", "2.0.0"]
    assert "[upgrade-unchecked]" in done.stderr


@pytest.mark.parametrize(
    ("listed", "tag", "new"), [("v3.0.0", "1.0.0", "3.0.0"), ("3.0.0", "v1.0.0", "v3.0.0")]
)
def test_a_tag_keeps_its_spelling_whatever_the_catalogs_index_has(tmp_path, listed, tag, new):
    items, _ = applied(tmp_path, *oci_source(URL, {"tag": tag}), KNOWN, entry(listed))
    assert items[0].get("spec.ref.tag") == new


def test_each_clusters_bundle_is_a_singleton_of_its_own(tmp_path):
    bundles = {cluster: app(name=cluster, namespace="org-acme") for cluster in ("c1", "c2")}
    for cluster, bundle in bundles.items():
        bundle["metadata"]["namespace"] = "org-acme"
        bundle["metadata"]["labels"]["giantswarm.io/cluster"] = cluster
    items, _ = applied(tmp_path, *bundles.values(), KNOWN, entry("3.0.0", clusterSingleton=True))
    assert [item.get("spec.version") for item in items[:2]] == ["3.0.0", "3.0.0"]


def test_fetch_asks_the_repository_and_beats_saved_entries(serve):
    url = serve(repository(("web", "1.0.0"), ("web", "1.0.7"), ("web", "1.3.0"))).url
    for objects in ([catalog(url), entry("2.0.0"), app()], helm_source(url)):
        assert "--fetch" in upgrades(stdin=documents(*objects[:1], objects[-1])).stderr
        done = upgrades("--fetch", stdin=documents(*objects))
        assert (done.stdout.split()[-4:-1], done.stderr) == (["1.0.7", "1.3.0", "-"], "")


@pytest.mark.parametrize("is_built", [False, True])
def test_fetch_applies_and_writes_nothing_but_the_version(serve, dead, tmp_path, is_built):
    url = serve(repository(("web", "1.0.0"), ("web", "1.3.0"))).url
    files = {"all.yaml": documents(catalog(f"http://{dead}", url), *helm_source(f"http://{dead}"))}
    folder = write(tmp_path / "repo", files | ({"kustomization.yaml": "resources: [all.yaml]"} if is_built else {}))  # fmt: skip
    before = contents(folder)
    upgrades(folder, "--fetch", "--apply=minor")
    assert contents(folder) == before | {"all.yaml": before["all.yaml"].replace("1.0.0", "1.3.0")}


def test_fetch_fails_if_no_repository_answers(dead):
    done = upgrades("--fetch", stdin=documents(*helm_source(f"http://{dead}")), exit_code=1)
    assert "[catalog-unreachable]" in done.stderr


def test_fetch_asks_only_for_the_selected_charts(serve, dead):
    url = serve(repository(("web", "1.0.0"), ("web", "1.3.0"))).url
    stdin = documents(catalog(url), app(), *helm_source(f"http://{dead}", chart="other"))
    assert "1.3.0" in upgrades("--fetch", "--only=web", stdin=stdin).stdout


def test_an_index_that_is_cut_short_leaves_the_upgrades_unknown(serve):
    files = repository(("web", "1.0.0"), ("web", "2.0.0"))
    files["index.yaml"] = files["index.yaml"].partition(b"generated:")[0]
    done = upgrades("--fetch", stdin=documents(*helm_source(serve(files).url)))
    assert done.stdout.split()[-4:-1] == ["?"] * 3


def test_a_version_that_a_kpt_setter_owns_is_left_alone(tmp_path):
    owned = dump(app()).replace("version: 1.0.0", "version: 1.0.0 # kpt-set: ${web}")
    folder = write(tmp_path, {"known.yaml": KNOWN, "app.yaml": owned})
    assert "a kpt setter sets it" in upgrades(folder, "--apply=patch").stderr
    assert (folder / "app.yaml").read_text() == owned
