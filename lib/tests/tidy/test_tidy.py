"""--tidy, judged by what kustomize builds before and after it."""

import pytest

from krmfn.workflows.tidy import source_groups
from support.diffs import Outcome, commit, git
from support.files import contents, documents, write
from support.folding import edit, finished, fleet, fold, json_patch, read, shared_app
from support.repositories import (
    app,
    built,
    catalog,
    config_map,
    given,
    live_app,
    local_app,
    migrate,
    thing,
    user_config,
)
from support.tidying import releases, sources, tidy

TWO = [shared_app(), shared_app("mesh")]


def folded(tmp_path, files=None, apps=TWO, arguments=(), **overlays):
    repository = finished(fleet(tmp_path, files, apps, **overlays), *arguments)
    fold(repository)
    return repository


def test_a_base_gets_one_source_and_nothing_of_krmfn_is_left(tmp_path):
    repository = commit(folded(tmp_path, a={}, b={}))
    tidy(repository)
    assert read(repository, "base/kustomization.yaml")["resources"] == [
        "helmrelease.yaml",
        "helmrepository-giantswarm.yaml",
    ]
    assert sources(repository, "a") == ["${id}-giantswarm"]
    assert "krmfn" not in git(repository, "grep", "--untracked", "")
    assert releases(repository, "a")["${id}-dns"].get("spec.install.remediation") == {"retries": -1}
    found = Outcome(repository, "--offline")
    assert found.json["complete"]
    assert {name.partition("/")[0] for name in found.effects} == {"HelmRepository"}
    assert migrate(repository, "--tidy", "--confirmed").json["files"] == []


def test_a_known_flux_retries_without_uninstalling_and_a_protected_release_never_uninstalls(
    tmp_path,
):
    apps = [
        shared_app(),
        shared_app("vault", annotations={"kustomize.toolkit.fluxcd.io/prune": "disabled"}),
    ]
    older, newer = (folded(tmp_path / name, apps=apps, a={}) for name in ("older", "newer"))
    assert "vault" in tidy(older).said("retries-left-out")[0]
    tidy(newer, "--flux-version=2.7")
    assert not releases(older, "a")["${id}-vault"].has("spec.install.remediation")
    for release in releases(newer, "a").values():
        assert release.get("spec.install.strategy") == {"name": "RetryOnFailure"}
    assert dict(releases(newer, "a")["${id}-vault"].annotations) == {
        "kustomize.toolkit.fluxcd.io/prune": "disabled"
    }


def test_an_overlay_that_adds_a_release_or_a_prefix_still_has_one_source(tmp_path):
    files = {"clusters/b/vault-app.yaml": shared_app("vault")}
    repository = folded(
        tmp_path, files, a={"namePrefix": "x-"}, b={"resources": ["../../base", "vault-app.yaml"]}
    )
    tidy(repository)
    assert (sources(repository, "a"), sources(repository, "b")) == (
        ["x-${id}-giantswarm"],
        ["${id}-giantswarm"],
    )
    assert (repository / "clusters/b/vault-helmrelease.yaml").exists()


def test_a_clusters_own_url_and_a_source_that_something_else_names_are_kept(tmp_path):
    repository = folded(tmp_path, apps=[*TWO, shared_app("vault")], a={}, b={})
    watched = [{"kind": "HelmRepository", "name": "${id}-vault"}]
    mirror = json_patch("/spec/url", "https://mirror.example/", kind="HelmRepository", name=".*")
    alert = thing(
        "notification.toolkit.fluxcd.io/v1beta3",
        "Alert",
        "a",
        "org-acme",
        spec={"eventSources": watched},
    )
    overlay = {"resources": ["../../base", "alert.yaml"], "patches": [mirror]}
    write(repository, {"clusters/b/kustomization.yaml": overlay, "clusters/b/alert.yaml": alert})
    tidy(repository)
    assert sources(repository, "b") == ["${id}-giantswarm", "${id}-vault"]


def test_roots_of_one_cluster_never_share_a_source(tmp_path):
    files = {
        f"clusters/{root}/apps.yaml": documents(app(f"{root}-dns"), app(f"{root}-mesh"))
        for root in "ab"
    }
    own = {"resources": ["apps.yaml"]}
    repository = folded(tmp_path, files, a=own, b=own)
    tidy(repository)
    assert (sources(repository, "a"), sources(repository, "b")) == (
        ["giantswarm"],
        ["c1-giantswarm"],
    )


def test_the_proof_refuses_a_source_that_two_roots_would_own(tmp_path, monkeypatch):
    monkeypatch.setattr(source_groups, "_name", lambda *_: "same")
    repository = folded(tmp_path, a={}, b={})
    assert (
        "would gain HelmRepository org-acme/same"
        in tidy(repository, refused=1).said("tidy-refused")[0]
    )
    assert sources(repository, "a") == ["${id}-dns", "${id}-mesh"]


def test_a_copy_loses_its_marks_and_the_user_is_told(tmp_path):
    outside = (
        catalog(config=user_config("defaults", "giantswarm")),
        config_map("defaults", "a: 1\n", "giantswarm"),
    )
    repository = folded(tmp_path, arguments=given(tmp_path / "x", *outside), a={}, b={})
    assert tidy(repository).said("copy-detached")
    assert [name for name, text in contents(repository).items() if "krmfn" in text] == []


@pytest.mark.parametrize(
    ("live", "arguments", "code"),
    [
        (None, (), "evidence-missing"),
        (live_app(app(cluster="a")), ("--confirmed",), "app-not-gone"),
    ],
)
def test_a_root_waits_until_its_apps_are_gone_from_the_cluster(tmp_path, live, arguments, code):
    repository = folded(tmp_path, a={}, b={})
    outcome = migrate(repository, "--tidy", *arguments, *(given(repository, live) if live else ()))
    assert (outcome.errors["a-dns"], outcome.json["files"]) == ([code], [])


def test_a_root_waits_for_the_fold_and_for_its_last_app(tmp_path):
    repository = finished(fleet(tmp_path, apps=TWO, a={}), "--only=a-dns")
    assert (
        "run --fold first" in migrate(repository, "--tidy", "--confirmed").said("tidy-waiting")[0]
    )
    fold(repository)
    outcome = migrate(repository, "--tidy", "--confirmed")
    assert ("App ${id}-mesh" in outcome.said("tidy-waiting")[0], outcome.json["files"]) == (
        True,
        [],
    )
    assert ("App", "${id}-mesh") in built(repository / "clusters/a")


def test_only_a_file_that_is_named_for_an_app_is_renamed(tmp_path):
    files = {
        "base/kong-app.yaml": shared_app("kong-app"),
        "base/dns.appcr.yaml": shared_app(),
        "README.md": "See dns.appcr.yaml",
    }
    files["base/kustomization.yaml"] = {"resources": ["kong-app.yaml", "./dns.appcr.yaml"]}
    repository = fleet(tmp_path, files, a={})
    (repository / "base/app.yaml").unlink()
    fold(finished(repository))
    assert "README.md" in tidy(commit(repository)).said("file-renamed")[0]
    assert read(repository, "base/kustomization.yaml")["resources"][:2] == [
        "kong-app.yaml",
        "./dns.helmrelease.yaml",
    ]


def test_what_the_user_wrote_on_a_source_is_kept(tmp_path):
    repository = folded(tmp_path, apps=[*TWO, shared_app("vault")], a={})
    edit(repository / "base/app.yaml", "  url: ", "  # Ask ops before you change this.\n  url: ")
    shard = json_patch(
        "/metadata/labels/sharding.fluxcd.io~1key",
        "one",
        "add",
        kind="HelmRepository",
        name=".*-vault",
    )
    write(
        repository,
        {"clusters/a/kustomization.yaml": {"resources": ["../../base"], "patches": [shard]}},
    )
    tidy(repository)
    assert sources(repository, "a") == ["${id}-giantswarm", "${id}-vault"]
    assert (repository / "base/helmrepository-giantswarm.yaml").read_text().count("# Ask ops") == 1


def test_the_clusters_own_sources_and_releases_are_respected(tmp_path):
    repository = folded(tmp_path, apps=[*TWO, shared_app("vault")], a={})
    theirs = thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "a-giantswarm", "org-acme")
    chart = {"spec": {"sourceRef": {"kind": "HelmRepository", "name": "a-vault"}}}
    user = thing(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", "other", "org-acme", spec={"chart": chart}
    )
    tidy(repository, *given(repository, theirs, user))
    assert sources(repository, "a") == ["${id}-vault", "giantswarm"]


def test_a_template_for_new_clusters_never_uninstalls_one(tmp_path):
    template = local_app("cluster-azure", catalog="cluster")
    files = {
        "template/kustomization.yaml": {"resources": ["cluster.yaml"]},
        "template/cluster.yaml": template,
    }
    repository = folded(tmp_path, files, a={})
    assert "cluster-azure in template" in tidy(repository).said("retries-left-out")[0]
    assert "remediation" not in (repository / "template/cluster.yaml").read_text()


def test_a_shared_file_says_that_it_waits_for_the_other_roots(tmp_path):
    outcome = migrate(folded(tmp_path, a={}, b={}), "--tidy", "--confirmed", "--root=clusters/a")
    assert outcome.said("tidy-waiting") == ["base/app.yaml waits for another root that uses it"]
