"""An edge is either honoured or reported."""

import pytest

from krmfn.testing import run
from krmfn_functions.order_rollout.function import order_rollout
from support.dependencies import obj, provision, requirement
from support.files import documents, write


def ordered(engine, *objects):
    return run(order_rollout, documents(*objects), {"engine": engine})


def release(name, **spec):
    return obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "default", spec=spec)


def job(name, namespace="default", **notes):
    return obj("batch/v1", "Job", name, namespace, notes=notes)


def needs(consumer, provider):
    names = consumer["metadata"]["name"], provider["metadata"]["name"]
    resource = {"apiVersion": "batch/v1", "kind": "Job", "name": names[1]}
    return requirement("-".join(names), consumer, resource=resource)


@pytest.mark.parametrize(
    ("after", "before", "codes"),
    [
        ({"argocd.argoproj.io/hook": "PreSync"}, {}, ["order-unenforced"]),
        ({"helm.sh/hook": "pre-install,pre-upgrade"}, {}, ["order-unenforced"]),
        ({}, {"argocd.argoproj.io/hook": "PostSync"}, ["order-unenforced"]),
        ({}, {"argocd.argoproj.io/hook": "PreSync"}, []),
    ],
)
def test_a_wave_cannot_overrule_a_sync_phase(after, before, codes):
    a, b = job("a", **after), job("b", **before)
    assert ordered("argocd", a, b, needs(a, b)).codes() == codes


def test_an_edge_that_kpt_cannot_write_implies_no_other():
    a, b, c = job("a"), job("b", None), job("c")
    outcome = ordered("kpt", a, b, c, needs(a, b), needs(b, c), needs(a, c))
    assert outcome.codes() == ["order-unenforced"]
    written = outcome.item("Job", "a").annotations["config.kubernetes.io/depends-on"]
    assert written == "batch/namespaces/default/Job/c"


def test_a_release_that_depends_on_itself_is_a_cycle():
    assert ordered("flux", release("a", dependsOn=[{"name": "a"}])).codes() == ["rollout-cycle"]


def test_a_requirement_that_orders_nothing_is_reported():
    db = release("db")
    declared = provision("db", db, capability="db"), requirement("db", capability="db")
    assert ordered("flux", db, release("web"), *declared).codes() == ["order-unenforced"]


def test_depends_on_is_enough_for_an_object_that_a_release_installs():
    db, web = release("db"), release("web")
    secret = {"apiVersion": "v1", "kind": "Secret", "name": "db", "namespace": "default"}
    declared = provision("db", db, resource=secret), requirement("db", web, resource=secret)
    outcome = ordered("flux", db, web, *declared)
    assert outcome.codes() == []
    assert outcome.item("HelmRelease", "web").get("spec.dependsOn") == [{"name": "db"}]


SETTINGS = obj("v1", "ConfigMap", "settings", "default")
MUTATION = "- sourceRef: {kind: ConfigMap, name: settings}"
CERTIFICATE = obj("cert-manager.io/v1", "Certificate", "c", "default", spec={"secretName": "s"})


@pytest.mark.parametrize(
    ("key", "text", "code"),
    [
        ("depends-on", "/namespaces/default/ConfigMap/settings", "external-dependency"),
        ("apply-time-mutation", MUTATION, "external-dependency"),
        ("depends-on", "/namespaces/default/Secret/s", "external-dependency"),
        ("depends-on", "/namespaces/default/ConfigMap/absent", "order-incomplete"),
    ],
)
def test_kpt_refuses_a_dependency_that_the_package_does_not_apply(tmp_path, key, text, code):
    objects = documents(job("a", **{f"config.kubernetes.io/{key}": text}), CERTIFICATE)
    outcome = run(order_rollout, objects, given=[write(tmp_path, {"given.yaml": SETTINGS})])
    assert outcome.codes() == [code]
