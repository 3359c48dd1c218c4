"""The harm that the other scenarios must not show does happen here, and the lab sees it."""

from lab.controllers import HELM_4, on_one_lab
from lab.fleet import ROOT, App, Fleet, codes
from support.files import documents, write
from support.repositories import thing


@on_one_lab
def test_deleting_an_app_without_a_cordon_uninstalls_its_release(lab):
    apps = [App("doomed"), App("doomed-too", remote=True)]
    fleet = Fleet(lab, "uncordoned", apps).install()
    assert all(fleet.workloads().values())

    write(fleet.folder, {f"{ROOT}/kustomization.yaml": {"resources": []}})
    fleet.deploy("Remove the Apps")

    lab.wait("the Charts are gone", lambda: not any(map(fleet.chart, apps)))
    assert [(fleet.workload(app), fleet.history(app)) for app in apps] == [(None, [])] * 2


def test_equal_values_alone_do_not_keep_the_pods_and_the_proof_foresees_it(lab):
    apps = _, label, port, size, nulls, workers, twice = [
        App("raw-plain", {"replicas": 2}),
        App("raw-label", {"showChart": True}),
        App("raw-port", {"port": 8080}),
        App("raw-size", {"maxBytes": 10000000}),
        App("raw-nulls", chart="checksum"),
        App("raw-workers", {"workers": 4}),
        App("raw-twice", chart="repeated-key"),
    ]
    restarting = [label, port, size] + ([nulls] if lab.helm_controller == HELM_4 else [])
    failing = [workers, twice]
    fleet = Fleet(lab, "unrepaired", apps).install()
    before = fleet.workloads()
    config = fleet.folder.with_name("oci.yaml")
    config.write_text(
        documents(thing("krmfn.dev/v1alpha1", "AppToHelmRelease", "oci", spec={"source": "oci"}))
    )

    fleet.cordon("--no-render", "--config", config)
    foreseen = fleet.plan("--adopt")
    fleet.migrate("--adopt", "--no-render")
    fleet.deploy("Let Flux adopt the releases")
    verdicts = {app: fleet.verdict(app) for app in apps}
    after = fleet.workloads()

    assert [app for app in apps if verdicts[app]["status"] != "True"] == failing
    assert "incompatible types for comparison" in verdicts[workers]["message"]
    assert "already defined" in verdicts[twice]["message"]
    assert [app for app in apps if after[app] != before[app]] == restarting
    assert after[label].pod_template["metadata"]["labels"]["helm.sh/chart"].startswith("web-1.0.0_")
    assert before[port].environment["LISTEN"] == ":8080"
    assert after[port].environment["LISTEN"] == ":%!d(float64=8080)"
    assert before[size].environment["MAX_BYTES"] == "10000000"
    assert after[size].environment["MAX_BYTES"] == "1e+07"

    blocked = {app.name: ["render-differs"] for app in restarting}
    assert errors(foreseen) == blocked | {app.name: ["render-fails"] for app in failing}
    for app in restarting:
        (difference,) = foreseen[app.name]["rendering"]["differences"]
        assert difference["restarts"]
        assert repr(difference["old"]) in repr(before[app].pod_template)
        assert repr(difference["new"]) in repr(after[app].pod_template)

    blocked = {app.name: ["adoption-differs"] for app in restarting}
    blocked |= {app.name: ["release-not-ready"] for app in failing}
    assert errors(fleet.plan("--finish")) == blocked


def errors(plan):
    return {name: found for name, entry in plan.items() if (found := codes(entry, "error"))}
