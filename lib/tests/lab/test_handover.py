"""The three stages and the cleanup, run as the guide says."""

from lab.fleet import App, Fleet


def test_remote_apps_and_their_dependants_keep_their_pods(lab):
    database = App("database", {"replicas": 2}, remote=True)
    shop = App("shop", remote=True, depends_on=database)
    fleet = Fleet(lab, "remote", [database, shop]).install()
    before = fleet.workloads()

    fleet.cordon()
    assert [fleet.revisions(app) for app in fleet.apps] == [["platform"]] * 2
    fleet.adopt()
    assert fleet.live("helmreleases", shop)["spec"]["dependsOn"] == [{"name": database.name}]
    fleet.run_script(fleet.finish()["commands"])

    assert fleet.workloads() == before
    for app in fleet.apps:
        assert fleet.revisions(app) == ["platform", "flux"]
        assert (fleet.live("apps", app), fleet.chart(app)) == (None, None)
