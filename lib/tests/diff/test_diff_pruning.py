"""What kustomize-controller deletes and applies. Each case is a Flux Kustomization of one cluster."""

import pytest

from krmfn import Resource
from krmfn.flux.pruning import waits_for_same_commit
from support.diffs import SWITCH, Outcome, changed, cluster, deployment, helm_release, note
from support.files import documents
from support.repositories import flux, thing

OFF = {SWITCH + "prune": "disabled"}
CRD = thing(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "dials.a.example",
    spec={"group": "a.example", "names": {"kind": "Dial"}},
)
STAYING = note("staying")


def losing(name, before, after):
    """The settings of a Kustomization that loses its object. With None, it goes itself."""
    return (before, [note(name), note(f"{name}-rest")]), after is not None and (
        after,
        [note(f"{name}-rest")],
    )


def job(name, image, **metadata):
    pods = {"spec": {"containers": [{"name": "job", "image": image}]}}
    return thing("batch/v1", "Job", name, "default", spec={"template": pods}, **metadata)


def claim(storage_class):
    return thing(
        "v1", "PersistentVolumeClaim", "data", "default", spec={"storageClassName": storage_class}
    )


FORCED = {"annotations": {SWITCH + "force": "Enabled"}}
ROOTS = {
    **{
        name: losing(name, *settings)
        for name, settings in {
            "not-pruning": ({"prune": False},) * 2,
            "now-pruning": ({"prune": False}, {}),
            "too-late": ({}, {"prune": False}),
            "suspended": ({"suspend": True},) * 2,
            "resumed": ({"suspend": True}, {}),
            "gone": ({}, None),
            "gone-not-pruning": ({"prune": False}, None),
            "gone-deleting": ({"prune": False, "deletionPolicy": "Delete"}, None),
            "gone-waiting": ({"prune": False, "deletionPolicy": "WaitForTermination"}, None),
            "gone-orphaning": ({"deletionPolicy": "Orphan"}, None),
            "gone-suspended": ({"suspend": True}, None),
        }.items()
    },
    "apps": (
        (
            {},
            [
                note("plain"),
                note("annotated", annotations=OFF),
                note("labelled", labels={SWITCH + "prune": "Disabled"}),
                note("unreconciled", annotations={SWITCH + "reconcile": "disabled"}),
                note("ignored", annotations={SWITCH + "ssa": "Ignore"}),
                note("moved"),
                note("moved-protected", annotations=OFF),
                thing("v1", "Namespace", "doomed"),
                thing("v1", "Namespace", "safe", annotations=OFF),
                CRD,
                deployment("rolled"),
                deployment("selected"),
                deployment("once"),
                deployment("scaled"),
                deployment("idle", replicas=0),
                deployment("manual", kind="StatefulSet", updateStrategy={"type": "OnDelete"}),
                job("refused", "job:1"),
                job("forced", "job:1"),
            ],
        ),
        (
            {},
            [
                deployment("rolled", "web:2"),
                deployment("selected", selector="other"),
                deployment("once", "web:2", annotations={SWITCH + "ssa": "IfNotPresent"}),
                deployment("scaled", replicas=3),
                deployment("idle", "web:2", replicas=0),
                deployment(
                    "manual", "web:2", kind="StatefulSet", updateStrategy={"type": "OnDelete"}
                ),
                job("refused", "job:2"),
                job("forced", "job:2", **FORCED),
            ],
        ),
    ),
    "taker": (
        ({}, [STAYING]),
        ({}, [STAYING, note("moved"), note("moved-protected"), note("waiting")]),
    ),
    "waiting": losing("waiting", *[{"dependsOn": [{"name": "taker"}]}] * 2),
    "forcing": (({"force": True}, [claim("slow")]), ({"force": True}, [claim("fast")])),
    "frozen": tuple(({"suspend": True}, [deployment("frozen", tag)]) for tag in ("a:1", "a:2")),
    "unchanged": (
        (
            {},
            [
                note("inside", namespace="doomed", annotations=OFF),
                note("outside", namespace="safe"),
                thing("a.example/v1", "Dial", "dial", "default"),
            ],
        ),
    )
    * 2,
    "parent": (({}, [flux("child", "nested")]), None),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    def files(side):
        roots = {name: both[side] for name, both in ROOTS.items() if both[side]}
        declared = (flux(name, name, **settings) for name, (settings, _) in roots.items())
        made = {f"{name}/all.yaml": documents(*objects) for name, (_, objects) in roots.items()}
        return made | {
            "prod/flux.yaml": documents(*declared),
            "nested/all.yaml": helm_release("deep"),
        }

    return Outcome(changed(tmp_path_factory.mktemp("repo"), files(0), files(1)), "--offline")


@pytest.mark.parametrize(
    ("name", "is_pruned", "cause"),
    [
        ("plain", True, "no longer in Kustomization default/apps"),
        ("annotated", False, "prune: disabled"),
        ("labelled", False, "prune: disabled"),
        ("unreconciled", False, "reconcile: disabled"),
        ("ignored", False, "ssa: ignore"),
        ("not-pruning", False, "prune: false"),
        ("now-pruning", True, "which prunes"),
        ("too-late", True, "before its own new settings"),
        ("suspended", False, "is suspended"),
        ("resumed", True, "which prunes"),
        ("gone", True, "deletes what it applied"),
        ("gone-not-pruning", False, "prune: false"),
        ("gone-deleting", True, "deletes what it applied"),
        ("gone-waiting", True, "deletes what it applied"),
        ("gone-orphaning", False, "deletionPolicy: Orphan"),
        ("gone-suspended", False, "suspended when it is deleted"),
        ("moved", True, "unless Kustomization default/taker applies it first"),
        ("moved-protected", False, "prune: disabled"),
        ("waiting", False, "depends on Kustomization default/taker"),
        ("inside", True, "goes with Namespace doomed"),
    ],
)
def test_what_is_pruned(found, name, is_pruned, cause):
    assert found.changes[f"ConfigMap/{name}"]["effects"] == ["prune"] * is_pruned
    assert cause in found.said(f"ConfigMap/{name}")


@pytest.mark.parametrize(
    ("source", "effects"),
    [
        ({"kind": "GitRepository", "name": "fleet", "namespace": "default"}, []),
        ({"kind": "GitRepository", "name": "twin"}, ["prune"]),
        ({"kind": "GitRepository", "name": "fleet", "namespace": "other"}, ["prune"]),
    ],
)
def test_depending_on_the_new_owner_spares_a_moved_object_only_with_one_source(
    tmp_path, source, effects
):
    old = flux("old", "old", dependsOn=[{"name": "new"}], sourceRef=source)
    files = {"prod/flux.yaml": documents(old, flux("new", "new"))}
    files |= {"old/rest.yaml": note("rest"), "new/rest.yaml": STAYING}
    before, after = (files | {f"{folder}/moved.yaml": note("moved")} for folder in ("old", "new"))
    found = Outcome(changed(tmp_path, before, after))
    assert found.changes["ConfigMap/moved"]["effects"] == effects


@pytest.mark.parametrize(("kind", "waits"), [("GitRepository", True), ("OCIRepository", False)])
def test_sources_of_one_name_and_different_kinds_are_two_sources(kind, waits):
    old = flux("old", "old", dependsOn=[{"name": "new"}], sourceRef={"kind": kind, "name": "fleet"})
    assert waits_for_same_commit(*map(Resource.from_value, (old, flux("new", "new")))) is waits


def test_a_deletion_takes_along_what_other_roots_apply(found):
    assert found.effects["Dial/dial"] == ["prune"]
    assert found.effects["HelmRelease/deep"] == ["uninstall", "prune"]
    assert "ConfigMap/outside" not in found.changes


@pytest.mark.parametrize(
    ("name", "effects"),
    {
        "Deployment/rolled": ["restart"],
        "Deployment/selected": ["immutable-field"],
        "Deployment/once": [],
        "Deployment/scaled": [],
        "Deployment/idle": [],
        "Deployment/frozen": [],
        "StatefulSet/manual": [],
        "Job/refused": ["immutable-field"],
        "Job/forced": ["restart"],
        "PersistentVolumeClaim/data": ["prune"],
    }.items(),
)
def test_what_an_update_does(found, name, effects):
    assert found.changes[name]["effects"] == effects


def test_a_generated_object_with_a_new_hash_is_one_change(tmp_path):
    def files(text):
        user = deployment("web")
        user["spec"]["template"]["spec"]["volumes"] = [{"name": "v", "configMap": {"name": "conf"}}]
        generator = {"name": "conf", "literals": [f"a={text}"], "options": {"immutable": True}}
        overlay = {
            "namespace": "default",
            "resources": ["all.yaml"],
            "configMapGenerator": [generator],
        }
        return cluster(user) | {"apps/kustomization.yaml": overlay}

    found = Outcome(changed(tmp_path, files("one"), files("two")))
    (name,) = (name for name in found.changes if name.startswith("ConfigMap"))
    assert found.fields(name)["data.a"] == ("one", "two")
    assert found.effects == {"Deployment/web": ["restart"]}


def test_a_variable_from_a_secret_restarts_what_uses_it(tmp_path):
    def files(text):
        data = {"tag": f"ENC[AES256_GCM,data:{text}]", "other": "ENC[AES256_GCM,data:o]"}
        sealed = thing("v1", "Secret", "words", "default", stringData=data, sops={"mac": text})
        taking = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
        users = deployment("web", "web:${tag}"), deployment("calm", "web:${other}")
        return cluster(*users, postBuild=taking) | {"prod/words.yaml": sealed}

    found = Outcome(changed(tmp_path, files("one"), files("two")))
    assert found.effects == {"Deployment/web": ["restart"]}
    assert list(found.fields("Secret/words")) == ["data.tag"]


def test_a_root_that_cannot_be_built_prunes_nothing(tmp_path):
    names = ("broken", "emptied", "mended", "remote", "foreign")
    before = {f"{name}/all.yaml": note(name) for name in names}
    before |= {"prod/flux.yaml": documents(*(flux(name, name) for name in names))}
    before |= {"broken/child.yaml": flux("child", "child"), "child/all.yaml": note("child")}
    after = before | {
        "broken/kustomization.yaml": {"resources": ["child.yaml", "absent.yaml"]},
        "remote/kustomization.yaml": {"resources": ["http://127.0.0.1:1/base.yaml"]},
    }
    foreign = flux("foreign", "foreign", sourceRef={"kind": "OCIRepository", "name": "vendor"})
    after["prod/flux.yaml"] = documents(*(flux(name, name) for name in names[:-1]), foreign)
    del after["emptied/all.yaml"]
    found = Outcome(changed(tmp_path, before | {"mended/more.yaml": "a: ["}, after), "--offline")
    assert (list(found.changes), found.effects) == (["Kustomization/foreign"], {})
    assert sorted(found.codes) == [
        "build-failed",
        *["not-compared"] * 3,
        "not-followed",
        "path-missing",
    ]
    assert (found.exit_code, found.json["complete"]) == (1, False)


def test_a_cluster_that_applies_itself_outlives_its_folder(tmp_path):
    def files(folder):
        return {f"{folder}/sync.yaml": flux("sync", folder), f"{folder}/web.yaml": note(folder[-1])}

    kept = files("clusters/a")
    found = Outcome(changed(tmp_path, kept | files("clusters/b"), kept))
    assert found.effects == {}
    assert found.changes["ConfigMap/b"]["change"] == "removed"


def test_a_renamed_folder_is_still_its_cluster(tmp_path):
    before = cluster(note("web"))
    after = {path.replace("prod/", "production/"): content for path, content in before.items()}
    found = Outcome(changed(tmp_path, before, after))
    assert (found.changes, found.codes) == ({}, ["cluster-renamed"])


def test_a_new_cluster_is_said_to_be_assumed(tmp_path):
    before = cluster(note("web"))
    found = Outcome(changed(tmp_path, before, before | {"test/flux.yaml": flux("apps", "apps")}))
    assert (found.changes["ConfigMap/web"]["cluster"], found.codes) == ("test", ["cluster-new"])


def test_without_flux_other_tools_protection_counts(tmp_path):
    argo = note("argo", annotations={"argocd.argoproj.io/sync-options": "Replace=true,Prune=false"})
    before, after = ({"all.yaml": documents(STAYING, *more)} for more in ([argo, note("a")], []))
    assert Outcome(changed(tmp_path, before, after)).effects == {"ConfigMap/a": ["prune"]}


def test_a_kustomization_that_is_no_longer_included_is_no_cluster_of_its_own(tmp_path):
    def files(included):
        made = cluster(STAYING) | {"apps/kustomization.yaml": {"resources": ["all.yaml", included]}}
        for name in ("off/ks.yaml", "on/ks.yaml"):
            folder = name.partition("/")[0] + "-app"
            made |= {f"apps/{name}": flux(folder, folder), f"{folder}/all.yaml": note(folder)}
        return made

    found = Outcome(changed(tmp_path, files("off/ks.yaml"), files("on/ks.yaml")))
    assert list(found.effects) == ["Kustomization/off-app", "ConfigMap/off-app"]
    assert {change["cluster"] for change in found.json["changes"]} == {"prod"}
