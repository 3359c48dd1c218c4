"""The harm that the other scenarios must not show does happen here, and the lab sees it."""

from lab.controllers import HELM_4
from lab.fleet import ROOT, App, Fleet
from support.files import write


def test_deleting_an_app_without_a_cordon_uninstalls_its_release(lab):
    apps = [App("doomed"), App("doomed-too", remote=True)]
    fleet = Fleet(lab, "uncordoned", apps).install()
    assert all(fleet.workloads().values())

    write(fleet.folder, {f"{ROOT}/kustomization.yaml": {"resources": []}})
    fleet.deploy("Remove the Apps")

    lab.wait("the Charts are gone", lambda: not any(map(fleet.chart, apps)))
    assert [(fleet.workload(app), fleet.history(app)) for app in apps] == [(None, [])] * 2


def test_equal_values_alone_do_not_keep_the_pods(lab):
    apps = plain, label, port, size, workers, nulls = [
        App("raw-plain", {"replicas": 2}),
        App("raw-label", {"showChart": True}),
        App("raw-port", {"port": 8080}),
        App("raw-size", {"maxBytes": 10000000}),
        App("raw-workers", {"workers": 4}),
        App("raw-nulls", chart="checksum"),
    ]
    fleet = Fleet(lab, "unrepaired", apps).install()
    before = fleet.workloads()
    fleet.cordon()
    fleet.migrate("--adopt")
    fleet.deploy("Let Flux adopt the releases")
    fleet.await_flux(plain, label, port, size, nulls)

    assert "incompatible types for comparison" in fleet.verdict(workers)["message"]
    after = fleet.workloads()
    assert after[plain.release] == before[plain.release]
    assert (
        after[label.release]
        .pod_template["metadata"]["labels"]["helm.sh/chart"]
        .startswith("web-1.0.0_")
    )
    assert environment(before[port.release])["LISTEN"] == ":8080"
    assert environment(after[port.release])["LISTEN"] == ":%!d(float64=8080)"
    assert environment(before[size.release])["MAX_BYTES"] == "10000000"
    assert environment(after[size.release])["MAX_BYTES"] == "1e+07"
    assert (after[nulls.release] != before[nulls.release]) == (lab.helm_controller == HELM_4)


def environment(workload):
    (container,) = workload.pod_template["spec"]["containers"]
    return {entry["name"]: entry["value"] for entry in container["env"]}
