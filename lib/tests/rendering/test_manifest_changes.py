"""Comparing two sets of manifests."""

import pytest

from krmfn.kube.manifests import Manifest, changes, normal


def workload(kind="Deployment", env=(), name="web", **spec):
    container = {"name": "web", "env": [{"name": key, "value": text} for key, text in env]}
    spec = {"template": {"spec": {"containers": [container]}}} | spec
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def compared(old, new, namespace=""):
    sides = ([Manifest(normal(value), normal(value)) for value in side] for side in (old, new))
    return [(str(c.object), c.path, c.old, c.new, c.restarts) for c in changes(*sides, namespace)]


def test_a_change_in_a_pod_template_restarts_and_one_beside_it_does_not():
    old, new = workload(env=[("A", "1")], replicas=1), workload(env=[("A", "2")], replicas=2)
    path = "spec.template.spec.containers[name=web].env[name=A].value"
    assert compared([old], [new]) == [
        ("Deployment web", path, "1", "2", True),
        ("Deployment web", "spec.replicas", 1, 2, False),
    ]


@pytest.mark.parametrize(("kind", "restarts"), [("DaemonSet", True), ("ConfigMap", False)])
def test_a_removed_workload_stops_pods(kind, restarts):
    value = workload(kind)
    assert compared([value], []) == [(f"{kind} web", "", value, None, restarts)]
    assert compared([], [value]) == [(f"{kind} web", "", None, value, False)]


def test_the_order_of_a_list_counts_and_that_of_objects_does_not():
    first, second = workload(env=[("A", "1"), ("B", "1")]), workload(env=[("B", "1"), ("A", "1")])
    assert [change[2:] for change in compared([first], [second])] == [
        ("A", "B", True),
        ("B", "A", True),
    ]
    other = workload(name="other")
    assert compared([first, other], [other, first]) == []


def test_spellings_that_mean_nothing_are_equal_and_true_is_not_one():
    old, new = workload(replicas=1e7, paused=None), workload(replicas=10_000_000)
    new["metadata"] |= {"annotations": {}, "labels": None}
    assert compared([old], [new]) == []
    assert compared([workload(paused=True)], [workload(paused=1)])


def test_an_object_without_a_namespace_is_in_the_releases():
    new = workload()
    new["metadata"]["namespace"] = "web"
    assert [change[1] for change in compared([workload()], [new], "web")] == ["metadata.namespace"]


def test_only_what_is_shown_names_a_field_or_a_value():
    def side(name, text):
        return [Manifest(workload(env=[(name, text)]), workload(env=[("***", "***")]))]

    (change,) = changes(side("hunter2", "old-secret"), side("hunter2", "new-secret"))
    assert change.path == "spec.template.spec.containers[name=web].env[0].value"
    assert (change.old, change.new) == ("***", "***")
    assert "hunter2" not in repr(side("hunter2", ""))
