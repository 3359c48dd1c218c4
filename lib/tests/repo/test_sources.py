"""Which files a Flux Kustomization gets, and what is said of those that cannot be followed."""

import json

import pytest

from krmfn.core.results import Results
from krmfn.repo.model import Repository
from krmfn.repo.sourceignore import Matcher, rules_in
from krmfn.repo.unread_files import UnreadFiles
from support.files import documents, write
from support.hosts import call
from support.repositories import config_map, dynamic_set, flux, thing

SOURCES = "source.toolkit.fluxcd.io/v1"


def names(repository):
    built = (build for build in repository.builds if not build.root.is_bootstrap)
    return {build.root.path: build.error or [i.name for i in build.applied] for build in built}


def said(repository):
    results = Results()
    results.extend(repository.findings)
    repository.finish(repository.builds, results)
    for build in repository.builds:
        build.check_variables(results)
    return {result.code: result for result in results}


@pytest.mark.parametrize(
    ("patterns", "kept", "left_out"),
    [
        ("", ["a.yaml"], ["a/.sops.yaml", ".github/a.yaml", "a/b.png", ".gitignore"]),
        ("x", [".sops.yaml", ".github/a.yaml", "xy"], ["x", "a/x/b", ".gitignore"]),
        ("/*\n!/a/b/", ["a/b/c.yaml"], ["a/c.yaml", "a/b", "d"]),
        ("a/", ["a", "b/a"], ["a/b", "b/a/c"]),
        ("a/*.md", ["b/a/c.md", "a/b/c.md"], ["a/c.md"]),
        ("**/t/*.yaml\r\n# c\r\n", ["t/a/b.yaml", "# c"], ["t/a.yaml", "a/b/t/c.yaml"]),
        ("a/**", ["b/a/c"], ["a/b/c"]),
        ("[a-c]?.yaml  \n!b1.yaml", ["b1.yaml", "d1.yaml"], ["x/a1.yaml"]),
        ("[a\n[!b]", ["[a", "c"], ["!", "b"]),
    ],
)
def test_ignore_patterns(patterns, kept, left_out):
    matcher = Matcher(rules_in(patterns, "file"))
    assert [file for file in (*kept, *left_out) if matcher.excluding(file)] == left_out


def test_links_and_ignored_files_are_not_deployed_and_a_build_that_needs_one_says_why(tmp_path):
    source = thing(SOURCES, "GitRepository", "fleet", "default", spec={"ignore": "by-spec.yaml"})
    write(tmp_path, {
        "flux/all.yaml": documents(source, *(flux(n, n) for n in ("loose", "linked", "ignored"))),
        "loose/kept.yaml": config_map("kept"),
        "loose/.hidden/too.yaml": config_map("too"),
        "loose/by-spec.yaml": config_map("by-spec"),
        "loose/deep/.sourceignore": "near.yaml",
        "loose/deep/near.yaml": config_map("near"),
        "library/a.yaml": config_map("linked"),
        "linked/kustomization.yaml": {"resources": ["a.yaml"]},
        "ignored/kustomization.yaml": "# Ours.\nresources:\n- ../loose/deep/near.yaml\n",
    })  # fmt: skip
    (tmp_path / "loose/a.yaml").symlink_to("../library/a.yaml")
    (tmp_path / "loose/folder").symlink_to("../library")
    (tmp_path / "linked/a.yaml").symlink_to("../library/a.yaml")
    repository = Repository(tmp_path)
    found = names(repository)
    assert found["loose"] == ["kept", "too"]
    assert "Flux leaves symbolic links out" in found["linked"]
    assert "loose/deep/.sourceignore, line 1 leaves it out" in found["ignored"]
    fault = next(build.fault for build in repository.builds if build.root.path == "ignored")
    assert (fault.file, fault.line) == (str(tmp_path / "ignored/kustomization.yaml"), 3)


def test_plain_kustomize_follows_links_and_finds_bases_outside_the_folder(tmp_path):
    write(tmp_path, {
        "base/kustomization.yaml": {"resources": ["a.yaml"]},
        "base/a.yaml": config_map("a"),
        "prod/kustomization.yaml": {"resources": ["../base", "linked"]},
        "prod/real/kustomization.yaml": {"resources": ["b.yaml"]},
        "prod/real/b.yaml": config_map("b"),
        "thief/kustomization.yaml": {"configMapGenerator": [{"name": "c", "files": ["../base/a.yaml"]}]},
    })  # fmt: skip
    (tmp_path / "prod/linked").symlink_to("real")
    assert names(Repository(tmp_path / "prod")) == {".": ["a", "b"]}
    assert "outside the repository" in names(Repository(tmp_path / "thief"))["."]


def test_the_files_that_a_plugin_names_are_part_of_the_build(tmp_path):
    plugin = thing("builtin", "PatchTransformer", "p", path="patch.yaml", target={"name": "a"})
    write(tmp_path, {
        "kustomization.yaml": {"resources": ["a.yaml"], "transformers": ["plugins/p.yaml"]},
        "plugins/p.yaml": plugin,
        "patch.yaml": "- {op: replace, path: /metadata/name, value: patched}",
        "a.yaml": config_map("a"),
    })  # fmt: skip
    assert names(Repository(tmp_path)) == {".": ["patched"]}


@pytest.mark.parametrize(
    ("copies", "path", "expected"),
    [
        ([("apps/**", "")], "prod", {"apps/prod": ["a", "b"]}),
        ([("apps/prod/", "x/")], "x/prod", {"apps/prod": ["a", "b"]}),
        ([("apps/prod/*.yaml", "")], "apps/prod", {"apps/prod": ["a", "b"]}),
        ([("apps/prod/**", "", "{a,z}.yaml")], ".", {"apps/prod": ["b"]}),
        ([("apps/prod/**", "x/"), ("apps/c.yaml", "x/a.yaml")], "x", {"apps": ["b", "c"]}),
    ],
)
def test_a_generators_copies_are_followed(tmp_path, copies, path, expected):
    copy = [
        {"from": f"@git/{a}", "to": f"@artifact/{b}", "exclude": rest} for a, b, *rest in copies
    ]
    spec = {
        "sources": [{"alias": "git", "kind": "GitRepository", "name": "fleet"}],
        "artifacts": [{"name": "apps", "copy": copy}],
    }
    generator = thing(
        "source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g", "default", spec=spec
    )
    write(tmp_path, {
        "flux/generator.yaml": generator,
        "flux/apps.yaml": flux("apps", path, sourceRef={"kind": "ExternalArtifact", "name": "apps"}),
        **{f"apps/{file}.yaml": config_map(file[-1]) for file in ("prod/a", "prod/b", "c")},
    })  # fmt: skip
    assert names(Repository(tmp_path)) == expected


def test_what_cannot_be_followed_is_named(tmp_path):
    write(tmp_path, {
        "flux/all.yaml": documents(
            flux("apps", "apps"),
            flux("charts", "charts"),
            flux("vendor", "./", sourceRef={"kind": "OCIRepository", "name": "vendor"}),
        ),
        "dev/flux.yaml": documents(flux("dev", "apps")).replace("  prune", "\tprune"),
        "apps/set.yaml": dynamic_set("tenants"),
        "apps/argo.yaml": thing("argoproj.io/v1alpha1", "Application", "shop"),
        "charts/kustomization.yaml": {"helmCharts": [{"name": "web"}]},
    })  # fmt: skip
    found = said(Repository(tmp_path))
    assert "OCIRepository vendor, which is not this repository" in found["root-elsewhere"].message
    assert found["root-unreadable"].position.file == str(tmp_path / "dev/flux.yaml")
    assert "helmCharts needs kustomize's --enable-helm" in found["build-failed"].message
    assert found["not-followed"].item.name == "tenants"
    assert "argocd-passed-over" in found


@pytest.mark.parametrize(("source", "is_error"), [("fleet", True), ("other", False)])
def test_an_absent_path_is_an_error_only_in_a_source_that_is_known_to_be_this_one(
    tmp_path, source, is_error
):
    lost = flux("lost", "nowhere", sourceRef={"kind": "GitRepository", "name": source})
    write(
        tmp_path,
        {"flux/all.yaml": documents(lost, flux("apps", "apps")), "apps/a.yaml": config_map("a")},
    )
    (finding,) = Repository(tmp_path).findings
    assert (finding.cause and finding.cause.code) == ("path-missing" if is_error else None)


def test_a_repository_that_is_pushed_as_an_oci_artifact_is_followed(tmp_path):
    pushed = flux("apps", "apps", sourceRef={"kind": "OCIRepository", "name": "fleet"})
    write(tmp_path, {"flux/all.yaml": pushed, "apps/a.yaml": config_map("a")})
    assert names(Repository(tmp_path)) == {"apps": ["a"]}


def variables_from(tmp_path, holders, text, **post_build):
    references = [{"kind": each["kind"], "name": each["metadata"]["name"]} for each in holders]
    post_build = {"substituteFrom": references} | post_build
    write(tmp_path, {
        "flux/all.yaml": documents(flux("apps", "apps", postBuild=post_build), flux("late", "late")),
        "late/all.yaml": documents(*holders),
        "apps/a.yaml": config_map("a", text),
    })  # fmt: skip
    repository = Repository(tmp_path)
    return repository, next(build for build in repository.builds if build.root.path == "apps")


def test_later_variables_win_and_a_secrets_stay_placeholders_until_asked_for(tmp_path):
    holders = [
        thing("v1", "ConfigMap", "first", "default", data={"a": "1", "b": "1", "c": "1", "d": "1"}),
        thing("v1", "Secret", "second", "default", stringData={"b": "s", "c": "s", "d": "s"}),
        thing("v1", "ConfigMap", "third", "default", data={"c": "3\n"}),
    ]
    _, build = variables_from(tmp_path, holders, "${a} ${b} ${c} ${d} $$", substitute={"d": "4"})
    assert build.applied[0].get("data.values") == "1 ${b} 3 4 $"
    assert build.substituted(Results(), show_secrets=True)[0].get("data.values") == "1 s 3 4 $"


@pytest.mark.parametrize(
    ("text", "variables", "code", "file", "line"),
    [
        ("a: 1\nb: ${unset}\n", {"a": "1"}, "variable-undefined", "apps/a.yaml", 9),
        ("a: 1\nb: ${x:=${unset}}\n", {"a": "1"}, "variable-undefined", "apps/a.yaml", 9),
        ("a: 1\nb: ${a-b}\n", {"a": "1"}, "variable-invalid", "apps/a.yaml", 9),
        ("a: 1\n", {"a-b": "1"}, "variable-invalid", "flux/all.yaml", 16),
        ("${a}", {"a": "'"}, "variable-invalid", "apps/a.yaml", 1),
    ],
)
def test_a_variable_that_flux_fails_on_or_leaves_empty(tmp_path, text, variables, code, file, line):
    repository, _ = variables_from(tmp_path, [], text, substitute=variables)
    assert {c: result.position for c, result in said(repository).items()} == {
        code: (str(tmp_path / file), line)
    }


def test_nothing_is_called_unset_while_a_source_of_variables_is_out_of_view(tmp_path):
    unseen = [{"kind": "ConfigMap", "name": "unseen"}]
    repository, build = variables_from(tmp_path, [], "${a} ${b:=1}", substituteFrom=unseen)
    assert (said(repository), build.applied[0].get("data.values")) == ({}, "${a} ${b:=1}")


def source(name="fleet", **spec):
    return thing(SOURCES, "GitRepository", name, "default", spec=spec)


@pytest.mark.parametrize(("recurses", "expected"), [(False, ["a"]), (True, ["a", "b"])])
def test_a_submodule_is_deployed_only_if_the_source_asks_for_it(tmp_path, recurses, expected):
    write(tmp_path, {
        ".gitmodules": '[submodule "v"]\r\n\tpath = apps/vendor\r\n',
        "flux/all.yaml": documents(source(recurseSubmodules=recurses), flux("apps", "apps")),
        "apps/a.yaml": config_map("a"),
        "apps/vendor/b.yaml": config_map("b"),
    })  # fmt: skip
    assert names(Repository(tmp_path)) == {"apps": expected}


def test_what_a_source_includes_from_another_is_named_as_not_fetched(tmp_path):
    include = [
        {"repository": {"name": "shared"}},
        {"repository": {"name": "b"}, "toPath": "loose/b"},
    ]
    write(tmp_path, {
        "flux/all.yaml": documents(source(include=include), flux("apps", "apps"), flux("loose", "loose")),
        "apps/kustomization.yaml": {"resources": ["../shared/base"]},
        "loose/a.yaml": config_map("a"),
    })  # fmt: skip
    found = said(repository := Repository(tmp_path))
    assert repository.builds[0].fault.code == "offline"
    assert "../shared/base comes from the source's spec.include" in found["build-failed"].message
    assert "copies into loose/b" in found["not-followed"].message


def test_a_cluster_that_was_bootstrapped_from_a_mirror_is_a_cluster_all_the_same(tmp_path):
    for name, owner in (("dev", "acme"), ("prod", "mirror")):
        own = {"kind": "GitRepository", "name": "flux-system"}
        sync = flux("flux-system", f"clusters/{name}", sourceRef=own)
        pulled = source("flux-system", url=f"https://git.example/{owner}/fleet")
        write(tmp_path, {f"clusters/{name}/sync.yaml": documents(pulled, sync)})
    call("git", "init", tmp_path)
    call("git", "-C", tmp_path, "remote", "add", "origin", "git@git.example:acme/fleet.git")
    repository = Repository(tmp_path)
    assert repository.starts == [("clusters/dev", "synced"), ("clusters/prod", "synced")]
    assert not repository.findings


def test_kustomizations_in_json_and_in_utf_16_are_followed(tmp_path):
    write(tmp_path, {
        "flux/a.json": json.dumps(flux("apps", "apps")),
        "apps/a.yaml": "",
        "child/a.yaml": config_map("a"),
    })  # fmt: skip
    (tmp_path / "apps/a.yaml").write_text(documents(flux("child", "child")), encoding="utf-16")
    assert names(Repository(tmp_path)) == {"apps": ["child"], "child": ["a"]}


def test_a_kubeconfig_whose_name_starts_like_its_parents_is_another_cluster(tmp_path):
    write(tmp_path, {
        "flux/a.yaml": flux("hub", "hub", kubeConfig={"secretRef": {"name": "prod-hub"}}),
        "hub/a.yaml": flux("apps", "apps", kubeConfig={"secretRef": {"name": "prod"}}),
        "apps/a.yaml": config_map("a"),
    })  # fmt: skip
    assert len(Repository(tmp_path).clusters) == 3


def listing(text):
    return {"kustomization.yaml": {"resources": ["a.yaml"]}, "a.yaml": text}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"kustomization.yaml": {"patches": 5}}, "kustomize: "),
        (dict.fromkeys(("kustomization.yaml", "kustomization.yml"), "namespace: a"), "only one"),
        (listing("replicas: 2"), "a.yaml holds YAML that is no Kubernetes object"),
        (listing("{kind: ConfigMap, metadata: {name: a}}"), "ConfigMap a has no apiVersion"),
    ],
)
def test_a_kustomization_that_cannot_be_applied_fails_its_root(tmp_path, files, cause):
    assert cause in names(Repository(write(tmp_path, files)))["."]


def cluster_names(folder, files):
    repository = Repository(write(folder, files | {"apps/a.yaml": config_map("a")}))
    return [cluster.name for cluster in repository.clusters]


@pytest.mark.parametrize(
    ("second", "expected"), [("two", ["prod"]), ("one", ["prod", "prod/a", "prod/b"])]
)
def test_a_folder_takes_in_its_subfolders_unless_a_name_repeats(tmp_path, second, expected):
    names = {"prod/top.yaml": "top", "prod/a/a.yaml": "one", "prod/b/b.yaml": second}
    assert cluster_names(tmp_path, {file: flux(n, "apps") for file, n in names.items()}) == expected


def test_an_app_that_no_overlay_lists_is_switched_off(tmp_path):
    files = {
        "clusters/prod/all.yaml": flux("all", "overlay"),
        "overlay/kustomization.yaml": {"resources": ["../base/web/ks.yaml"]},
    }
    for folder in ("base/web", "base/off", "clusters/dev"):
        files[f"{folder}/ks.yaml"] = flux(folder[-3:], f"./{folder}/app")
        files[f"{folder}/app/a.yaml"] = config_map("a")
    assert cluster_names(tmp_path, files) == ["clusters/dev", "clusters/prod"]
    assert "base/off/ks.yaml" in UnreadFiles(Repository(tmp_path)).manifests()


def test_another_branch_is_built_only_where_its_path_is_here(tmp_path):
    own, team = ({"kind": "GitRepository", "name": name} for name in ("flux-system", "team"))
    url = "https://git.example/acme/fleet"
    write(tmp_path, {
        "flux/all.yaml": documents(
            source("flux-system", url=url, ref={"branch": "trunk"}),
            source("team", url=url, ref={"branch": "team"}),
            flux("flux-system", "flux", sourceRef=own),
            *(flux(f"k{n}", path, sourceRef=team) for n, path in enumerate(("./", "absent", "apps"))),
        ),
        "apps/a.yaml": config_map("a"),
    })  # fmt: skip
    repository = Repository(tmp_path)
    assert list(names(repository)) == ["apps", "flux"]
    assert [(each.severity, each.cause) for each in repository.findings] == [("info", None)] * 2
