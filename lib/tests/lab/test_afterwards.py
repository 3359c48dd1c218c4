"""One repository's life: the handover, the fold, and then edits. `krmfn diff` reviews each commit."""

from lab.controllers import on_one_lab
from lab.fleet import ROOT, App, Fleet, codes
from support.files import write
from support.repositories import config_map


@on_one_lab
def test_a_fold_makes_no_revision_and_diff_foresees_what_each_commit_does(lab):
    base = App("kept", {"port": 8080}, remote=True)
    apps = kept, edited, removed = [
        base,
        App("edited", {"showChart": True}, remote=True, depends_on=base),
        App("removed"),
    ]
    fleet = Fleet(lab, "afterwards", apps)
    version = "- {op: replace, path: /spec/version, value: 1.1.0}\n"
    fleet.install(patches=[{"target": {"kind": "App", "name": edited.name}, "patch": version}])
    before = fleet.workloads()

    stages = {
        "--write": fleet.await_cordon,
        "--adopt": fleet.await_flux,
        "--finish": fleet.await_flux,
    }
    for stage, settle in stages.items():
        fleet.migrate(stage)
        changes = fleet.diff()
        assert changes
        assert effects(changes) == {}, stage
        fleet.deploy(f"Migrate with {stage}")
        settle(*apps)

    fleet.migrate("--fold", "--script", fleet.script)
    assert fleet.diff() == {}
    fleet.deploy("Fold")
    assert fleet.run("git", "grep", "kind: App$", check=False).returncode == 1
    fleet.run_script()
    for app in apps:
        fleet.reconcile(app)
        assert (fleet.revisions(app), fleet.leftovers(app)) == (["platform", "flux"], [])
    assert fleet.workloads() == before

    values = config_map(f"{edited.name}-values", "showChart: false\n", edited.namespace)
    write(fleet.folder, {f"bases/{edited.release}/values.yaml": values})
    file = fleet.folder / ROOT / "kustomization.yaml"
    file.write_text(file.read_text().replace(f"- ../../bases/{removed.release}\n", ""))
    assert effects(fleet.diff()) == {
        "Deployment/edited": ["restart"],
        "HelmRelease/removed": ["uninstall", "prune"],
        "HelmRepository/removed": ["prune"],
    }
    fleet.deploy("Edit one release, and remove another")
    fleet.reconcile(kept)
    fleet.reconcile(edited)
    lab.wait("the HelmRelease is gone", lambda: not fleet.live("helmreleases", removed))
    lab.wait("its source is gone", lambda: not fleet.live("helmrepositories", removed))

    assert (fleet.workload(removed), fleet.history(removed)) == (None, [])
    assert fleet.workload(edited).pod_template != before[edited].pod_template
    assert fleet.workload(kept) == before[kept]


def effects(changes):
    return {name: found for name, found in changes.items() if found}


def test_tidy_makes_no_revision(lab):
    apps = [App("tidy-a", {"port": 8080}), App("tidy-b"), App("tidy-c", remote=True)]
    fleet = Fleet(lab, "tidy", apps).install()
    before = fleet.workloads()
    fleet.cordon()
    fleet.adopt()
    fleet.finish()
    fleet.migrate("--fold")
    fleet.deploy("Fold")
    assert {tuple(codes(entry, "error")) for entry in fleet.plan("--tidy").values()} == {
        ("app-not-gone",)
    }

    fleet.run_script()
    fleet.migrate("--tidy")
    assert set(map(tuple, effects(fleet.diff()).values())) == {("prune",)}
    fleet.deploy("Tidy")
    lab.wait(
        "the old sources are gone",
        lambda: not any(fleet.live("helmrepositories", app) for app in apps[:2]),
    )

    for app in apps:
        fleet.reconcile(app)
        assert fleet.revisions(app) == ["platform", "flux"]
    assert fleet.workloads() == before
    assert (
        fleet.live("helmreleases", apps[0])["spec"]["chart"]["spec"]["sourceRef"]["name"] == "acme"
    )
    assert fleet.run("git", "grep", "-h", "krmfn.dev").stdout.split() == [
        "krmfn.dev/integer-pins:",
        '"true"',
    ]
