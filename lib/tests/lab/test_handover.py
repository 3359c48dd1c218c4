"""The three stages and the cleanup, run as the guide says and with no other flag."""

from lab.fleet import App, Fleet, codes


def test_apps_that_flux_would_render_differently_keep_their_pods(lab):
    apps = [
        App("plain", {"replicas": 2}),
        App("label", {"showChart": True}),
        App("port", {"port": 8080}),
        App("size", {"maxBytes": 10000000}),
        App("workers", {"workers": 4}),
    ]
    hand_over(Fleet(lab, "five", apps).install())


def test_remote_apps_dependants_and_tenants_keep_their_pods(lab):
    database = App("database", {"port": "${port}", "showChart": True}, remote=True)
    shop = App(
        "shop", {"workers": 4}, remote=True, depends_on=database, secret_values={"token": "hunter2"}
    )
    tenant = App("tenant", {"maxBytes": 10000000}, tenant=True)
    fleet = Fleet(lab, "mixed", [database, shop, tenant]).install({"port": "5432"})
    assert fleet.leftovers(shop) == ["App", "Chart", "ConfigMap", "Secret"]

    hand_over(fleet)

    assert fleet.workload(database).environment["LISTEN"] == ":5432"
    assert fleet.live("helmreleases", shop)["spec"]["dependsOn"] == [{"name": database.name}]
    assert fleet.live("helmreleases", tenant)["spec"]["serviceAccountName"] == "automation"


def hand_over(fleet):
    before = fleet.workloads()
    assert all(before.values())
    for entry in fleet.plan().values():
        assert codes(entry, "warning") == [], entry

    fleet.cordon()
    assert all(fleet.revisions(app) == ["platform"] for app in fleet.apps)
    fleet.adopt()
    fleet.finish()
    fleet.run_script()

    assert fleet.workloads() == before
    for app in fleet.apps:
        assert fleet.revisions(app) == ["platform", "flux"]
        assert fleet.leftovers(app) == []
