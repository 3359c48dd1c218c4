from lab.controllers import CLUSTER, on_one_lab
from lab.fleet import App, Fleet


@on_one_lab
def test_a_bundle_goes_through_with_its_childrens_pods_untouched(lab):
    bundle = App(f"{CLUSTER}-web-bundle", {"clusterID": CLUSTER}, chart="web-bundle", tenant=True)
    api = App("bundled-api", remote=True)
    children = [api, App("bundled-page", remote=True, depends_on=api)]
    fleet = Fleet(lab, "bundle", [bundle]).install()
    fleet.await_platform(*children)
    before = [fleet.workload(child) for child in children]
    assert all(before)

    fleet.cordon()
    fleet.migrate("--adopt")
    fleet.deploy("Deploy the children from git, cordoned")
    fleet.await_cordon(*children)
    fleet.migrate("--adopt")
    fleet.deploy("Let Flux adopt the children's releases")
    fleet.await_flux(*children)
    fleet.migrate("--finish", "--script", fleet.script)
    fleet.deploy("Take the bundle and its Apps out")
    fleet.run_script()

    assert (fleet.leftovers(bundle), fleet.history(bundle)) == ([], [])
    for child in children:
        fleet.reconcile(child)
        assert fleet.revisions(child) == ["platform", "flux"]
        assert fleet.leftovers(child) == []
    assert [fleet.workload(child) for child in children] == before
