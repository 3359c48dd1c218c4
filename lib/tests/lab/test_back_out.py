from lab.fleet import ROOT, App, Fleet


def test_apps_of_a_batch_go_back_to_the_platforms_own_manifest(lab):
    apps = stays, from_2, from_3, cleaned = [
        App("stays", {"port": 8080}, remote=True),
        App("from-2", {"port": 8080}, remote=True),
        App("from-3"),  # without values, its Chart has no checksum to remove
        App("cleaned", {"workers": 4}, remote=True),
    ]
    fleet = Fleet(lab, "back-out", apps).install()
    before = fleet.workloads()
    fleet.cordon()
    fleet.adopt()
    fleet.finish(*only(cleaned))
    fleet.run_script()
    fleet.finish(*only(stays, from_3))

    fleet.migrate("--back-out", *only(from_3, cleaned))
    fleet.deploy("Put the Apps back")
    fleet.await_cordon(cleaned)
    leaving = [from_2, from_3, cleaned]
    fleet.migrate("--back-out", *only(*leaving))
    fleet.deploy("Suspend the HelmReleases")
    fleet.migrate("--back-out", "--script", fleet.script, *only(*leaving))
    fleet.deploy("Take the HelmReleases out")
    fleet.run_script()
    lab.wait(
        "chart-operator has upgraded", lambda: all(len(fleet.history(app)) > 2 for app in leaving)
    )
    fleet.await_platform(*leaving)

    assert fleet.workloads() == before
    for app in leaving:
        assert fleet.revisions(app) == ["platform", "flux", "platform"]
        first, _, last = fleet.history(app)
        assert (last.status, last.manifest) == ("deployed", first.manifest)
        assert [fleet.live(plural, app) for plural in ("helmreleases", "helmrepositories")] == [
            None,
            None,
        ]
        assert not lab.management.get("helmcharts", app.namespace, f"{app.namespace}-{app.name}")
        assert not lab.management.get("configmaps", app.namespace, f"{app.name}-integers")
        assert not list((fleet.folder / ROOT).rglob(f"{app.name}*"))
    fleet.reconcile(stays)
    assert fleet.revisions(stays) == ["platform", "flux"]


def only(*apps):
    return [f"--only={app.name}" for app in apps]
