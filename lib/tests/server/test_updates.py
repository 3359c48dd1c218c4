"""What diff learns from the API server. test_against_flux.py has the common kinds."""

import pytest

from krmfn.yaml import copied, dump
from support.common_kinds import DISKS
from support.diffs import Outcome, changed
from support.one_cluster import UNSEEN, files, workload
from support.repositories import thing


def outcome(folder, old, new, *arguments, beside=(DISKS,), **spec):
    sides = (files(*beside, *filter(None, [each]), **spec) for each in (old, new))
    return Outcome(changed(folder, *sides), "--offline", *arguments)


def disk(zone):
    return thing("storage.example/v1", "Disk", "data", "shop", spec={"zone": zone})


def secret(word):
    return thing("v1", "Secret", "a", "shop", stringData={"word": word}, immutable=True)


@pytest.mark.parametrize(
    ("old", "new", "effect", "words"),
    [
        (disk("a"), disk("b"), "prune", "zone is immutable), so Flux's force deletes it and makes it again"),
        (workload(), workload(spec="strategy: {type: Recreate},"), "restart", "makes it again"),
        (workload(), workload("imagePullPolicy: always"), "prune", "and cannot make it again"),
        (workload(), workload("env: [{name: A, value: 1}]"), "immutable-field", "so the apply fails"),
    ],
)  # fmt: skip
def test_what_force_makes_of_a_refusal(tmp_path, old, new, effect, words):
    found = outcome(tmp_path, old, new, force=True)
    ((name, effects),) = found.effects.items()
    assert (effects, words in found.said(name)) == ([effect], True)


def test_a_changed_secret_is_seen_without_its_values(tmp_path):
    found = outcome(tmp_path, secret("hunter2"), secret("hunter3"))
    assert (found.effects, "hunter" in str(found.json)) == (
        {"Secret/a": ["immutable-field"]},
        False,
    )


@pytest.mark.parametrize(
    ("words", "is_shown"), [(("hunter2", "hunter3"), False), (("$(OLD)", "$(NEW)"), True)]
)
def test_another_password_in_a_url_restarts_the_pods(tmp_path, words, is_shown):
    found = outcome(tmp_path, *(workload(f"args: ['amqp://ada:{word}@queue']") for word in words))
    assert found.effects == {"Deployment/web": ["restart"]}
    assert (words[1] in str(found.json)) == is_shown


def test_a_field_that_flux_drops_restarts_nothing(tmp_path):
    found = outcome(tmp_path, workload(), workload(pod="imagePullPolicy: Always,"))
    assert (found.effects, found.json["complete"]) == ({}, True)


def test_a_fault_that_the_base_has_too_is_not_an_effect_of_the_change(tmp_path):
    old, new = (workload(f"imagePullPolicy: always, args: [{each}]") for each in "ab")
    found = outcome(tmp_path, old, new)
    assert (found.effects, found.codes) == ({"Deployment/web": ["restart"]}, ["update-untried"])
    assert not found.json["complete"]


def test_an_unknown_value_that_stays_hides_no_refusal(tmp_path):
    old, new = (disk(zone) | {"spec": {"zone": zone, "size": "${N}"}} for zone in "ab")
    assert outcome(tmp_path, old, new, **UNSEEN).effects == {"Disk/data": ["immutable-field"]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"size": "1Gi"}, {"size": "${SIZE}"}),
        ({"name": "a"}, {"name": "${CLASS}"}),
        ({}, {"name": "a"}),
    ],
)
def test_an_update_that_hangs_on_an_unknown_value_is_a_gap_and_no_effect(tmp_path, old, new):
    def claim(size="1Gi", name=None):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        return thing(
            "v1", "PersistentVolumeClaim", "a", "shop", spec=spec | {"storageClassName": name}
        )

    found = outcome(tmp_path, claim(**old), claim(**new), force=True, **UNSEEN)
    assert (found.effects, found.codes, found.json["complete"]) == ({}, ["update-untried"], False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("replicas: 0,", "replicas: 2,"),
        ("replicas: 2,", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 2}},"),
    ],
)
def test_no_pod_restarts_if_none_runs_or_is_updated(tmp_path, old, new):
    before, after = (
        workload(spec=old, kind="StatefulSet"),
        workload("args: [a]", spec=new, kind="StatefulSet"),
    )
    assert outcome(tmp_path, before, after).effects == {}


def test_a_crd_that_no_longer_takes_an_object_leaves_the_diff_incomplete(tmp_path):
    found = outcome(tmp_path, DISKS, dump(DISKS).replace("zone", "area"), beside=[disk("a")])
    assert (found.findings("data"), found.json["complete"]) == (
        {"invalid-object": "warning"},
        False,
    )


def test_a_crd_may_not_lose_the_version_that_is_stored(tmp_path):
    found = outcome(tmp_path, DISKS, dump(DISKS).replace("name: v1", "name: v2"), beside=())
    assert "must remain in spec.versions" in found.said(
        "CustomResourceDefinition/disks.storage.example"
    )


def test_a_new_object_that_is_refused_leaves_the_diff_incomplete(tmp_path):
    found = outcome(tmp_path, None, workload("env: [{name: A, value: 1}]"))
    assert (found.codes, found.json["complete"]) == (["invalid-object"], False)


@pytest.mark.parametrize("force", [False, True])
def test_an_update_without_its_crd_is_a_gap_if_force_may_delete_the_object(tmp_path, force):
    found = outcome(tmp_path, disk("a"), disk("b"), beside=(), force=force)
    assert (found.codes, found.json["complete"]) == (["update-untried"], not force)


def test_without_the_server_the_rules_run_and_the_diff_is_incomplete(tmp_path):
    found = outcome(tmp_path, workload(), workload().replace("app: web", "app: b"), "--no-server")
    assert found.effects == {"Deployment/web": ["immutable-field"]}
    assert (found.codes, found.json["complete"]) == (["server-unasked"], False)


def test_the_namespace_of_a_cluster_scoped_object_is_no_part_of_its_name(tmp_path):
    crd = copied(DISKS)
    crd["spec"]["scope"] = "Cluster"
    moved = disk("a") | {"metadata": {"name": "data", "namespace": "other"}}
    assert outcome(tmp_path / "a", disk("a"), moved, beside=[crd]).effects == {}
    assert outcome(tmp_path / "b", disk("a"), moved).effects == {"Disk/data": ["prune"]}
