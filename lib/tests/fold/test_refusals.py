"""A definition whose fold would change a cluster, or break a folder, stays. The rest go on."""

import pytest

from krmfn.repo.builds import Builder
from krmfn.repo.edit_proof import EditProof
from krmfn.repo.root import Root
from krmfn.repo.workspace import Workspace
from krmfn.yaml import dump
from support.files import contents, documents, write
from support.folding import (
    COMPONENT,
    edit,
    finished,
    fleet,
    fold,
    json_patch,
    leftovers,
    shared_app,
)
from support.repositories import app, catalog, config_map, given, live_app, migrate

FILES = {
    "base/kustomization.yaml": {"resources": ["app.yaml", "mesh.yaml"]},
    "base/mesh.yaml": shared_app("mesh"),
    "flux/catalog.yaml": catalog(),
}
# krmfn does not follow transformers, so only the builds can show what they do.
TRANSFORMER = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "t"}}


@pytest.fixture(scope="module")
def stage_3(tmp_path_factory):
    return contents(finished(fleet(tmp_path_factory.mktemp("fleet"), FILES, a={}, b={})))


def transformer(operation):
    target = {"kind": "HelmRelease", "name": ".*-dns"}
    return {
        "base/t.yaml": TRANSFORMER | {"target": target, "patch": dump([operation])},
        "base/kustomization.yaml": FILES["base/kustomization.yaml"] | {"transformers": ["t.yaml"]},
    }


CASES = {
    "renamed": (
        transformer({"op": "replace", "path": "/metadata/name", "value": "other"}),
        "clusters/a would lose HelmRelease org-acme/${id}-dns",
    ),
    "root broken": (
        transformer({"op": "test", "path": "/spec/interval", "value": "never"}),
        "clusters/a would no longer build",
    ),
    "encrypted": (
        {"base/app.yaml": shared_app() | {"sops": {"mac": "ENC[...]"}}},
        "a file cannot be edited",
    ),
    "other folder broken": (
        {
            "old/kustomization.yaml": {"resources": ["../base", "release.yaml"]},
            "old/release.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
            "metadata: {name: '${id}-dns', namespace: org-acme}\n",
        },
        "old would no longer build",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_proof_keeps_one_definition_and_lets_the_other_go(tmp_path, stage_3, case):
    files, reason = CASES[case]
    write(tmp_path, stage_3 | files)
    for name, interval in (("a", "1m"), ("b", "2m")):  # so that the other needs a patch somewhere
        edit(tmp_path / f"clusters/{name}/helmreleases/mesh.helmrelease.yaml", "5m", interval)
    before = contents(tmp_path)
    [message] = fold(tmp_path, refused=1).said("fold-refused")
    assert message.startswith(f"App ${{id}}-dns in base/app.yaml is not folded: {reason}")
    after = contents(tmp_path)
    assert "kind: HelmRelease" in after["base/mesh.yaml"]
    for name in ("base/app.yaml", "clusters/b/helmreleases/dns.helmrelease.yaml"):
        assert after[name] == before[name]
    assert migrate(tmp_path, "--fold").json["files"] == []


def test_a_folder_that_was_broken_before_is_no_obstacle(tmp_path, stage_3):
    write(tmp_path, stage_3 | {"old/kustomization.yaml": {"resources": ["../base", "gone.yaml"]}})
    fold(tmp_path)
    assert leftovers(tmp_path) == []


def test_a_root_that_does_not_build_holds_back_what_it_uses(tmp_path, stage_3):
    write(tmp_path, stage_3)
    edit(tmp_path / "clusters/b/kustomization.yaml", "- ../../base", "- gone.yaml\n- ../../base")
    outcome = migrate(tmp_path, "--fold", "--root=clusters/a")
    assert outcome.json["files"] == []
    assert "clusters/b uses it and does not build" in outcome.said("fold-waiting")[0]


def test_a_release_that_was_deleted_does_not_come_back(tmp_path, stage_3):
    write(tmp_path, stage_3)
    edit(tmp_path / "clusters/b/kustomization.yaml", "- helmreleases/dns.helmrelease.yaml\n", "")
    [message] = fold(tmp_path, refused=1).said("fold-refused")
    assert "clusters/b takes it out of the build, but has no finished HelmRelease" in message


def test_releases_with_two_kinds_of_source_stay(tmp_path):
    repository = finished(
        fleet(tmp_path, {"flux/catalog.yaml": catalog()}, a={}, b={}),
        "--root=clusters/a",
        source="oci",
    )
    [message] = fold(finished(repository), refused=1).said("fold-refused")
    assert "OCIRepository in clusters/a and HelmRepository in clusters/b" in message


@pytest.mark.parametrize(
    ("after", "fault"),
    [
        ([config_map("a")], "would lose ConfigMap org-acme/b"),
        ([config_map(name) for name in "abc"], "would gain ConfigMap org-acme/c"),
        ([config_map("a"), config_map("b", "other")], "would have ConfigMap org-acme/b changed at data.values"),
        ([config_map("b"), config_map("a")], None),
    ],
)  # fmt: skip
def test_any_difference_in_a_deployed_build_is_a_fault(tmp_path, after, fault):
    files = {
        "kustomization.yaml": {"resources": ["all.yaml"]},
        "all.yaml": documents(*map(config_map, "ab")),
    }
    builder = Builder(Workspace(write(tmp_path, files)))
    old, said = builder.build(Root(".")), []

    class Proof(EditProof):
        def edit(self, parts, builds):
            if "change" in parts:
                builder.workspace.write("all.yaml", documents(*after).encode())

        def refuse(self, part, faults):
            said.extend(f"{part}: {each}" for each in faults)

    parts = ["idle", "change", "also idle"]
    assert Proof(builder, [old]).run(parts) == [
        each for each in parts if each != "change" or not fault
    ]
    assert said == ([f"change: . {fault}"] if fault else [])
    assert bool(builder.workspace.changes()) == (not fault)
    assert Proof(builder, [], [old]).run(parts) == parts


def test_a_release_whose_app_was_deleted_stays_in_its_overlay(tmp_path, stage_3):
    write(tmp_path, stage_3 | {"base/kustomization.yaml": {"resources": ["mesh.yaml"]}})
    (tmp_path / "base/app.yaml").unlink()
    [message] = fold(tmp_path).said("fold-waiting")
    assert message.startswith("clusters/a/helmreleases/dns.helmrelease.yaml, clusters/b/")


def test_an_app_that_runs_is_not_converted_just_because_nothing_here_deploys_it(tmp_path, stage_3):
    files = {"spare/kustomization.yaml": {"resources": ["app.yaml"]}, "spare/app.yaml": app("web")}
    repository = write(tmp_path / "repository", stage_3 | files)
    [message] = fold(repository, *given(repository, live_app(app("web")))).said("fold-waiting")
    assert message.endswith("the snapshot shows it running")
    assert leftovers(repository) == ["spare/app.yaml"]


def test_a_component_whose_only_patch_means_nothing_to_flux_still_builds(tmp_path, stage_3):
    patch = json_patch("/spec/kubeConfig/context", {"name": "admin"}, "add")
    write(tmp_path, stage_3 | {"part/kustomization.yaml": COMPONENT | {"patches": [patch]}})
    edit(
        tmp_path / "clusters/a/kustomization.yaml",
        "resources:",
        "components: [../../part]\nresources:",
    )
    fold(tmp_path)
    assert leftovers(tmp_path) == []
