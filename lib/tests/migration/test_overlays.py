"""What is written into overlays, checked by what kustomize itself then builds."""

import pytest

from krmfn.yaml import dump, load
from support.files import contents, documents, objects_in, write
from support.repositories import (
    CORDON,
    PRUNE,
    app,
    built,
    catalog,
    config_map,
    flux,
    given,
    hand_over,
    local_app,
    migrate,
    user_config,
)

PIN = {"target": {"kind": "App"}, "patch": "- {op: replace, path: /spec/version, value: 2.0.0}"}
FOR_ANY_KIND = {"target": {"name": "c1-dns"}, "patch": "- {op: test, path: /spec/name, value: dns}"}
RELEASE, SOURCE, APP = (("HelmRelease", "c1-dns"), ("HelmRepository", "c1-dns"), ("App", "c1-dns"))


def repository(folder, base_objects=None, **overlay):
    return write(folder, {
        "base/kustomization.yaml": {"resources": ["app.yaml"]},
        "base/app.yaml": documents(*(base_objects or [app()])),
        "prod/kustomization.yaml": {"resources": ["../base"]} | overlay,
    })  # fmt: skip


def test_three_stages_change_only_the_chosen_overlay_and_each_only_once(tmp_path):
    repository(tmp_path, [app(userConfig=user_config("own")), config_map("own")], patches=[PIN])
    write(tmp_path, {"test/kustomization.yaml": {"resources": ["../base"]}})
    others = {name: text for name, text in contents(tmp_path).items() if "prod" not in name}

    def stage(*flags):
        assert migrate(tmp_path, "--root", "prod", *flags).json["files"]
        files = contents(tmp_path)
        again = migrate(tmp_path, "--root", "prod", *flags)
        assert (again.exit_code, again.json["files"], contents(tmp_path)) == (0, [], files)
        assert others.items() <= files.items()
        return built(tmp_path / "prod"), again

    first, _ = stage("--write")
    assert CORDON.items() <= first[APP].annotations.items()
    assert (first[RELEASE].get("spec.suspend"), first[RELEASE].get("spec.releaseName")) == (
        True,
        "dns",
    )
    assert first[RELEASE].get("spec.chart.spec.version") == "2.0.0"
    assert {first[key].annotations[PRUNE] for key in (APP, RELEASE, SOURCE)} == {"disabled"}
    assert first["ConfigMap", "own"].labels == {"reconcile.fluxcd.io/watch": "Enabled"}

    second, _ = stage("--adopt", "--confirmed")
    assert not second[RELEASE].has("spec.suspend")
    assert second[APP].value == first[APP].value
    assert second[RELEASE].annotations[PRUNE] == "disabled"

    third, rerun = stage("--finish", "--confirmed")
    assert APP not in third
    assert third[RELEASE].get("spec") == second[RELEASE].get("spec")
    assert [key for key, item in third.items() if PRUNE in item.annotations] == []
    assert rerun.said("patch-dead") == [
        "the App patch at prod/kustomization.yaml:5 no longer has any effect; --fold makes it a patch for the HelmRelease"
    ]
    assert 'retire org-acme c1-dns dns "${CONTEXT_c1:?}"' in rerun.json["commands"]


def test_a_patch_that_other_roots_or_apps_need_is_not_called_dead(tmp_path):
    for_mesh = PIN | {
        "target": {"kind": "App", "name": "c1-mesh"},
        "patch": PIN["patch"].replace("2.0", "3.0"),
    }
    repository(tmp_path, [app(), app("mesh")], patches=[for_mesh])
    write(tmp_path, {
        "base/kustomization.yaml": {"resources": ["app.yaml"], "patches": [PIN | {"target": {"kind": "App", "name": "c1-dns"}}]},
        "test/kustomization.yaml": {"resources": ["../base"]},
    })  # fmt: skip
    outcome = hand_over(tmp_path, "--root", "prod", "--only", "c1-dns")
    assert outcome.said("patch-dead") == [
        "the App patch at base/kustomization.yaml:4 no longer has any effect on prod; others use it"
    ]


def test_apps_share_one_patch_for_each_stage_whatever_the_batches(tmp_path):
    repository(tmp_path, [app(), app("mesh"), app("vault")])

    def targets():
        patches = load((tmp_path / "prod/kustomization.yaml").read_text())["patches"]
        assert {f"prod/{patch['path']}" for patch in patches} == {
            name for name in contents(tmp_path) if "-patch" in name
        }
        return {patch["path"].split("/")[1]: patch["target"]["name"] for patch in patches}

    migrate(tmp_path, "--write", "--only", "c1-dns")
    migrate(tmp_path, "--write")
    assert targets() == {"cordon.app-patch.yaml": "c1-dns|c1-mesh|c1-vault"}
    hand_over(tmp_path, "--only", "c1-mesh")
    assert targets() == {
        "cordon.app-patch.yaml": "c1-dns|c1-vault",
        "remove.app-patch.yaml": "c1-mesh",
    }
    hand_over(tmp_path)
    assert targets() == {"remove.app-patch.yaml": "c1-mesh|c1-dns|c1-vault"}


def test_names_survive_an_overlays_prefix_namespace_and_labels(tmp_path):
    labelled = local_app(namespace="monitoring", namespaceConfig={"labels": {"team": "a"}})
    common = {"pairs": {"app.kubernetes.io/managed-by": "us"}}
    repository(
        tmp_path,
        [labelled],
        namePrefix="prod-",
        nameSuffix="-eu",
        namespace="giantswarm",
        labels=[common],
    )
    live = given(
        tmp_path,
        catalog(config=user_config("shared", "default")),
        config_map("shared", namespace="default"),
    )
    hand_over(tmp_path, *live)
    objects = built(tmp_path / "prod")
    release = objects["HelmRelease", "prod-dns-eu"]
    assert release.get("spec.releaseName") == "prod-dns-eu"
    assert ("HelmRepository", release.get("spec.chart.spec.sourceRef.name")) in objects
    copy = objects["ConfigMap", release.get("spec.valuesFrom[0].name")]
    assert (copy.namespace, copy.annotations[PRUNE]) == ("giantswarm", "disabled")
    assert objects["Namespace", "monitoring"].annotations[PRUNE] == "disabled"


def test_a_hashed_name_keeps_following_its_values(tmp_path):
    references = {
        "nameReference": [
            {
                "kind": "ConfigMap",
                "fieldSpecs": [{"kind": "App", "path": "spec/userConfig/configMap/name"}],
            }
        ]
    }
    generator = {"name": "own", "namespace": "org-acme", "files": ["values=values.yaml"]}
    repository(
        tmp_path,
        [app(userConfig=user_config("own"))],
        namePrefix="c1-",
        configMapGenerator=[generator],
        configurations=["names.yaml"],
    )
    write(tmp_path, {"prod/names.yaml": references, "prod/values.yaml": "replicas: 1\n"})
    hand_over(tmp_path)
    write(tmp_path, {"prod/values.yaml": "replicas: 2\n"})
    objects = built(tmp_path / "prod")
    name = objects["HelmRelease", "c1-c1-dns"].get("spec.valuesFrom[-1].name")
    assert objects["ConfigMap", name].get("data.values") == "replicas: 2\n"


@pytest.mark.parametrize(
    ("overlay", "fault"),
    [
        (
            {
                "patches": [
                    {
                        "target": {"kind": "HelmRelease"},
                        "patch": "- {op: remove, path: /spec/suspend}",
                    }
                ]
            },
            "HelmRelease org-acme/c1-dns comes out changed at spec.suspend",
        ),
        (
            {"patches": [FOR_ANY_KIND]},
            "the build fails",
        ),
        (
            {
                "replacements": [
                    {
                        "source": {"kind": "App", "fieldPath": "spec.name"},
                        "targets": [
                            {
                                "select": {"kind": "HelmRelease"},
                                "fieldPaths": ["spec.storageNamespace"],
                            }
                        ],
                    }
                ]
            },
            "comes out changed at spec.storageNamespace",
        ),
    ],
)
def test_nothing_is_written_where_the_overlay_would_alter_the_new_objects(tmp_path, overlay, fault):
    before = contents(repository(tmp_path, **overlay))
    outcome = migrate(tmp_path, "--write")
    assert fault in outcome.said("overlay-interferes", "c1-dns")[0]
    assert (outcome.exit_code, contents(tmp_path)) == (1, before)


def test_only_the_app_that_fails_the_proof_is_held_back(tmp_path):
    patch = {
        "target": {"kind": "HelmRepository", "name": "c1-dns"},
        "patch": "- {op: remove, path: /spec/url}",
    }
    repository(tmp_path, [app(), app("mesh")], patches=[patch])
    assert migrate(tmp_path, "--write").errors == {"c1-dns": ["overlay-interferes"]}
    objects = built(tmp_path / "prod")
    assert [name for kind, name in objects if kind == "HelmRelease"] == ["c1-mesh"]
    assert objects[APP].value == app()


def test_a_deployed_base_is_not_changed_under_the_root_that_includes_it(tmp_path):
    repository(tmp_path, [app("dns", "${cluster_name}")], patches=[PIN])
    deployments = (
        flux("a", "./base", {"cluster_name": "c1"}),
        flux("b", "./prod", {"cluster_name": "c2"}),
    )
    write(tmp_path, {"flux.yaml": documents(*deployments)})
    outcome = migrate(tmp_path, "--write")
    assert (outcome.errors, outcome.statuses["c2-dns"]) == ({"c1-dns": ["base-shared"]}, "assumed")
    assert {path.split("/")[0] for path in outcome.json["files"]} == {"prod"}


def test_an_overlay_that_nothing_deploys_must_still_build(tmp_path):
    repository(tmp_path)
    unused = {"resources": ["../prod"], "patches": [FOR_ANY_KIND]}
    write(tmp_path, {"flux.yaml": flux("prod", "./prod"), "draft/kustomization.yaml": unused})
    assert migrate(tmp_path, "--write").errors == {"c1-dns": ["base-shared"]}
    write(tmp_path, {"draft/kustomization.yaml": {"resources": ["../prod", "broken-anyway.yaml"]}})
    assert migrate(tmp_path, "--write").errors == {}


class TestOnePathDeployedTwice:
    def repository(self, folder, **second):
        repository(folder, [app("dns", "${cluster_name}", labelled=False)])
        deployments = (
            flux("a", "./prod", {"cluster_name": "c1"}),
            flux("b", "./prod", {"cluster_name": "c2"}, **second),
        )
        return write(folder, {"flux.yaml": documents(*deployments)})

    def test_one_set_of_files_serves_both(self, tmp_path):
        outcome = hand_over(self.repository(tmp_path))
        release = built(tmp_path / "prod")["HelmRelease", "${cluster_name}-dns"]
        assert release.get("spec.kubeConfig.secretRef.name") == "${cluster_name}-kubeconfig"
        assert "retire org-acme c1-dns dns" in outcome.json["commands"]
        assert "retire org-acme c2-dns dns" in outcome.json["commands"]

    def test_neither_goes_without_the_other(self, tmp_path):
        outcome = migrate(self.repository(tmp_path), "--write", "--only", "c1-dns")
        assert (outcome.errors, outcome.json["files"]) == ({"c1-dns": ["base-shared"]}, [])

    def test_both_are_blocked_if_they_need_different_files(self, tmp_path):
        outcome = migrate(self.repository(tmp_path, patches=[PIN]), "--write")
        assert outcome.errors == {"c1-dns": ["base-shared"], "c2-dns": ["overlay-interferes"]}
        assert outcome.json["files"] == []


def test_plain_files_are_edited_in_place_and_keep_their_bytes(tmp_path):
    neighbour = "# Ours.\n" + dump(config_map("unrelated"))
    text = "\ufeff" + f"{neighbour}---\n{dump(app())}".replace(
        "version: 1.0.0", "version: '1.0.0' # why"
    )
    (tmp_path / "all.yml").write_bytes(text.replace("\n", "\r\n").encode())
    write(tmp_path, {"alone.yaml": app("mesh")})
    migrate(tmp_path, "--write")
    lines = (tmp_path / "all.yml").read_bytes().decode().split("\r\n")
    added = [line for line in lines if line not in text.split("\n")]
    assert [line for line in lines if line not in added] == text.split("\n")
    assert CORDON.items() <= load("\n".join(added))["annotations"].items()
    hand_over(tmp_path)
    assert (tmp_path / "all.yml").read_bytes().decode() == "\ufeff" + neighbour.replace(
        "\n", "\r\n"
    )
    assert sorted(contents(tmp_path)) == [
        "all.yml",
        "c1-dns.helmrelease.yaml",
        "c1-mesh.helmrelease.yaml",
    ]


def test_later_stages_keep_the_users_edits_and_own_protection(tmp_path):
    repository(tmp_path, [app(annotations={PRUNE: "disabled"})])
    migrate(tmp_path, "--write")
    file = tmp_path / "prod/helmreleases/c1-dns.helmrelease.yaml"
    file.write_text(file.read_text().replace("maxHistory: 10", "maxHistory: 3 # enough"))
    hand_over(tmp_path)
    assert "maxHistory: 3 # enough" in file.read_text()
    assert built(tmp_path / "prod")[RELEASE].annotations[PRUNE] == "disabled"


MARKER = '{"$imagepolicy": "default:dns:tag"}'


def marked(written):
    return dump(written).replace(
        f"version: {written['spec']['version']}",
        f"version: {written['spec']['version']} # {MARKER}",
    )


@pytest.mark.parametrize(
    ("base", "patch", "cause"),
    [
        (marked(app()), None, None),
        (app(), {"path": "pin.yaml"}, None),
        (marked(app()), PIN, "a later patch replaces the version"),
        (
            app(),
            PIN | {"patch": f"- op: replace\n  path: /spec/version\n  value: 2.0.0 # {MARKER}\n"},
            "inline or JSON patch",
        ),
    ],
)
def test_an_image_policy_comment_is_carried_over_or_warned_about(tmp_path, base, patch, cause):
    repository(tmp_path, [base, app("mesh")], patches=[patch] if patch else None)
    write(tmp_path, {"prod/pin.yaml": marked(app() | {"spec": {"version": "2.0.0"}})})
    outcome = migrate(tmp_path, "--write")
    files = contents(tmp_path / "prod/helmreleases")
    release, _ = objects_in(files["c1-dns.helmrelease.yaml"])
    assert release.comment("spec.chart.spec.version") == (None if cause else MARKER)
    assert [cause in message for message in outcome.said("imagepolicy-dropped", "c1-dns")] == (
        [True] if cause else []
    )
    assert MARKER not in files["c1-mesh.helmrelease.yaml"]
