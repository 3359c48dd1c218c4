"""Where clusters start, which folder a source holds, and which Flux builds them."""

import json

import pytest

from krmfn.core import programs
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.flux.installed import flux_of
from krmfn.repo.model import Repository
from support.diffs import Outcome, changed, cluster, commit, deployment, git, note
from support.files import documents, write
from support.repositories import flux, krmfn, thing

OCI = {"kind": "OCIRepository", "name": "fleet"}


def instance(version="2.x", **spec):
    spec |= {"distribution": {"version": version}}
    return thing("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "default", spec=spec)


def checked(folder, *arguments):
    return json.loads(krmfn("check", folder, "--offline", "--format=json", *arguments).stdout)


def test_the_printed_guesses_settle_them_once_they_are_pasted(tmp_path):
    files = {"k8s/prod/flux.yaml": flux("apps", "teams/a/prod", sourceRef=OCI)}
    write(tmp_path, files | {"k8s/teams/a/prod/a.yaml": note("a"), "k8s/spare/a.yaml": note("b")})
    first = krmfn("check", tmp_path, "--offline", "--strict")
    assert (first.exit_code, "[not-examined]" in first.stdout) == (1, True)
    assert checked(tmp_path)["guesses"] == {
        "clusters": ["k8s/prod"],
        "sources": {"OCIRepository/fleet": "k8s"},
        "kubeVersion": "1.34",
    }
    write(tmp_path, {".krmfn.yaml": first.stderr.partition("\n")[2]})
    second = krmfn("check", tmp_path, "--offline")
    assert (second.stderr, "1 unused file" in second.stdout) == ("", True)
    assert "[not-examined]" not in second.stdout


def test_a_stated_cluster_must_be_a_folder(tmp_path):
    config = thing("krmfn.dev/v1alpha1", "RepositoryConfig", "a", spec={"clusters": ["prdo"]})
    done = krmfn("check", write(tmp_path, cluster(note("a")) | {".krmfn.yaml": config}))
    assert (done.exit_code, "names prdo, which is no folder" in done.stderr) == (1, True)


def test_an_instance_starts_a_cluster_wherever_its_own_file_is(tmp_path):
    sync = {"kind": "GitRepository", "url": "https://git.example/a/b", "path": "clusters/prod"}
    files = {"bootstrap/flux.yaml": instance(sync=sync), "clusters/prod/a.yaml": note("a")}
    repository = Repository(write(tmp_path, files))
    assert (repository.starts, repository.guesses) == ([("clusters/prod", "synced")], {})
    assert "a" in [item.name for item in repository.clusters[0].objects]


def test_loose_files_are_one_cluster_even_if_one_makes_the_source_of_another(tmp_path):
    copy = [{"from": "@own/crds/**", "to": "@artifact/"}]
    spec = {"sources": [{"alias": "own", "kind": "GitRepository", "name": "fleet"}]}
    spec["artifacts"] = [{"name": "crds", "copy": copy}]
    generator = thing("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "a", "default", spec=spec)  # fmt: skip
    write(tmp_path, {
        "clusters/prod/crds.yaml": flux("crds", "./", sourceRef={"kind": "ExternalArtifact", "name": "crds"}),
        "clusters/prod/flux/generators.yaml": flux("generators", "generators"),
        "generators/a.yaml": generator,
        "crds/more.yaml": flux("more", "more"),
        "more/a.yaml": note("a"),
    })  # fmt: skip
    assert [each.folder for each in Repository(tmp_path).starts] == ["clusters/prod"]


@pytest.mark.parametrize("folder", ["prod", "apps", "base"])
def test_a_folder_inside_a_checkout_is_read_as_a_part_of_it(tmp_path, folder):
    def files(text):
        own = {"apps/kustomization.yaml": {"resources": ["../base/a.yaml"]}}
        return own | {"prod/flux.yaml": flux("apps", "apps", {"a": text}), "base/a.yaml": note("a", "${a}")}  # fmt: skip

    found = Outcome(changed(tmp_path, files("old"), files("new")) / folder)
    assert found.fields("ConfigMap/a") == {"data.text": ("old", "new")}


def test_a_folder_whose_paths_count_from_it_stays_a_repository(tmp_path):
    commit(write(tmp_path / "example", cluster(note("a"))).parent)
    done = krmfn("check", tmp_path / "example", "--offline")
    assert (done.exit_code, "is part of" in done.stderr) == (0, False)


def test_diff_compares_with_the_merge_base_unless_told_otherwise(tmp_path):
    commit(write(tmp_path, cluster(note("a"))))
    git(tmp_path, "branch", "topic")
    commit(write(tmp_path, {"apps/newer.yaml": note("newer")}))
    git(tmp_path, "tag", "target")
    git(tmp_path, "checkout", "-q", "topic")
    said = krmfn("diff", tmp_path, "--base=target").stdout
    assert ("Nothing changes." in said, "the merge base with target" in said) == (True, True)
    assert (
        "ConfigMap default/newer" in krmfn("diff", tmp_path, "--base=target", "--exact-base").stdout
    )


@pytest.mark.parametrize(
    ("version", "helm", "post_renders_hooks", "is_strict"),
    [("2.6.4", 3, False, False), ("2.8.5", 4, True, False), ("2.8.x", 4, False, False), ("2.x", 4, True, True)],
)  # fmt: skip
def test_the_version_in_view_decides_what_flux_does(version, helm, post_renders_hooks, is_strict):
    found = flux_of(ResourceList([Resource.from_value(instance(version))]))
    assert (found.helm, found.post_renders_hooks, found.is_strict) == (helm, post_renders_hooks, is_strict)  # fmt: skip
    assert not found.is_assumed


@pytest.mark.parametrize(
    ("version", "text", "severity"),
    [("2.9", "${other}", "error"), ("2.8", "${other}", "warning"), ("2.8", "${regoin}", "error")],
)
def test_an_unset_variable_is_an_error_if_flux_is_strict_or_it_is_a_slip(tmp_path, version, text, severity):  # fmt: skip
    write(tmp_path, cluster(note("a", f"a{text}"), variables={"region": "east"}))
    found = checked(tmp_path, f"--flux-version={version}")["findings"]
    assert [each["severity"] for each in found if each["code"] == "variable-undefined"] == [
        severity
    ]


@pytest.mark.parametrize(
    ("flags", "effects", "codes"),
    [
        (["--flux-version=2.9.2"], {}, []),
        (["--flux-version=2.9.3"], {"Deployment/web": ["restart"]}, []),
        ([], {}, ["flux-version-assumed"]),
    ],
)
def test_images_are_merged_by_a_new_flux_and_replaced_by_an_old_one(
    tmp_path, flags, effects, codes
):
    def files(tag):
        own = {"resources": ["all.yaml"], "images": [{"name": "web", "newTag": tag}]}
        mirrored = [{"name": "web", "newName": "mirror/web"}]
        return cluster(deployment("web"), images=mirrored) | {"apps/kustomization.yaml": own}

    found = Outcome(changed(tmp_path, files("2"), files("3")), *flags)
    assert (found.effects, found.codes) == (effects, codes)


def test_a_warm_search_runs_no_kustomize_although_the_cluster_has_a_plain_secret(tmp_path, monkeypatch):  # fmt: skip
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    secret = thing("v1", "Secret", "login", "default", stringData={"password": "hunter2"})
    files = cluster(flux("child", "child")) | {"child/a.yaml": note("a")}
    write(tmp_path / "repo", files | {"apps/secret.yaml": documents(secret)})
    cold = Repository(tmp_path / "repo")
    monkeypatch.setattr(programs, "kustomize", None)
    warm = Repository(tmp_path / "repo")
    assert [b.root.path for b in warm.builds] == [b.root.path for b in cold.builds]
    assert "child" in [build.root.path for build in warm.builds]
