"""What Flux Operator makes. The expected objects are those of `flux-operator build resourceset`."""

import pytest

from krmfn.repo.model import Repository
from support.diffs import Outcome, changed, cluster, helm_release, note
from support.files import documents, write
from support.repositories import dynamic_set, flux, krmfn, resource_set, thing

OPERATOR = "fluxcd.controlplane.io"


def made(folder, *objects):
    repository = Repository(write(folder, cluster(*objects)))
    found = {i.name: i.value for b in repository.builds if b.root.made for i in b.applied}
    return found, [(each.severity, each.code, each.message) for each in repository.findings]


def provider(name, kind="Static", **values):
    spec = {"type": kind, "defaultValues": values}
    return thing(f"{OPERATOR}/v1", "ResourceSetInputProvider", name, "default", spec=spec)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("<< inputs.name | upper | quote >>", "BLUE TEAM"),
        ("<< inputs.name | slugify >>", "blue-team"),
        ("<< inputs.size >>", 3),
        ('<< get inputs "absent" | default "none" >>', "none"),
        ("<< range $n := inputs.list >>-<< $n >><< end >>", "-a-b"),
        ("'{{ .Values }} << inputs.provider.kind >>'", "{{ .Values }} ResourceSet"),
    ],
)
def test_a_template_is_expanded(tmp_path, template, expected):
    text = f"apiVersion: a.example/v1\nkind: A\nmetadata: {{name: a}}\nspec: {template}\n"
    inputs = [{"name": "Blue Team", "size": 3, "list": ["a", "b"]}]
    found, findings = made(tmp_path, resource_set("s", resourcesTemplate=text, inputs=inputs))
    assert (found["a"]["spec"], findings) == (expected, [])


def test_static_providers_are_flattened_or_permuted(tmp_path):
    named = [{"kind": "ResourceSetInputProvider", "name": name} for name in ("east", "west")]
    flat = resource_set("flat", [note("<< inputs.zone >>")], inputsFrom=named)
    both = [note("<< inputs.mixed.team >>-<< inputs.east.zone >>")]
    mixed = resource_set("mixed", both, inputsFrom=named[:1], inputs=[{"team": "a"}, {"team": "b"}])
    mixed["spec"]["inputStrategy"] = {"name": "Permute"}
    found, _ = made(tmp_path, flat, mixed, provider("east", zone="e"), provider("west", zone="w"))
    assert sorted(found) == ["a-e", "b-e", "e", "w"]


@pytest.mark.parametrize(
    ("objects", "severity", "cause"),
    [
        ([dynamic_set(), provider("pulls", "GitHubPullRequest")], "warning", "GitHubPullRequest"),
        ([resource_set("s", [note("a", "<< now >>")])], "warning", "uses now"),
        ([resource_set("s", [note("<< inputs.b >>")], inputs=[{"a": 1}])], "error", "uses b"),
    ],
)
def test_what_is_not_expanded_is_said(tmp_path, objects, severity, cause):
    found, ((level, _, message),) = made(tmp_path, *objects)
    assert (found, level, cause in message) == ({}, severity, True)


def test_a_fault_in_a_made_object_points_into_the_template(tmp_path):
    typo = flux("child", "child", prnue=True)
    files = cluster(resource_set("s", [typo])) | {"child/a.yaml": note("a")}
    done = krmfn("check", write(tmp_path, files), "--offline")
    lines = (tmp_path / "apps/all.yaml").read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "prnue" in line)
    assert f"apps/all.yaml:{number}: error: Kustomization default/child" in done.stdout
    assert "\n  made by ResourceSet default/s\n" in done.stdout


def test_a_copy_of_an_unseen_config_map_leaves_its_variables_unknown(tmp_path):
    copy = thing("v1", "ConfigMap", "words", "default", None, {f"{OPERATOR}/copyFrom": "far/words"})
    taken = {"substituteFrom": [{"kind": "ConfigMap", "name": "words"}]}
    files = cluster(resource_set("s", [copy, flux("child", "child", postBuild=taken)]))
    done = krmfn(
        "check", write(tmp_path, files | {"child/a.yaml": note("a", "${word}")}), "--offline"
    )
    assert (done.exit_code, "[variables-unchecked]" in done.stdout) == (0, True)


def tenants(*names, **annotations):
    kept = note("<< inputs.name >>-kept", annotations={f"{OPERATOR}/prune": "disabled"})
    resources = [kept, note("<< inputs.name >>"), helm_release("<< inputs.name >>")]
    found = resource_set("tenants", resources, inputs=[{"name": name} for name in names])
    found["metadata"]["annotations"] = {f"{OPERATOR}/{k}": v for k, v in annotations.items()}
    return found


@pytest.mark.parametrize("after", [[tenants("red")], []])
def test_the_operator_prunes_what_it_no_longer_makes(tmp_path, after):
    before = cluster(note("other"), tenants("red", "blue"))
    found = Outcome(changed(tmp_path, before, cluster(note("other"), *after)), "--offline")
    assert found.effects["HelmRelease/blue"] == ["uninstall", "prune"]
    assert found.effects["ConfigMap/blue"] == ["prune"]
    assert "prune: disabled" in found.said("ConfigMap/blue-kept")
    assert ("ConfigMap/red" in found.effects) == (not after)


def test_a_disabled_set_prunes_nothing(tmp_path):
    sides = (cluster(tenants(*names, reconcile="disabled")) for names in ("ab", "a"))
    assert Outcome(changed(tmp_path, *sides), "--offline").effects == {}


def test_a_set_that_fails_is_an_error_and_prunes_nothing(tmp_path):
    broken = tenants("red")
    broken["spec"]["inputs"] = [{"nmae": "red"}]
    found = Outcome(changed(tmp_path, cluster(tenants("red")), cluster(broken)), "--offline")
    assert (found.exit_code, set(found.codes), found.effects) == (
        1,
        {"build-failed", "update-untried"},
        {},
    )


def test_the_other_commands_take_made_objects(tmp_path):
    write(tmp_path, cluster(tenants("red")) | {"apps/more.yaml": documents(note("more"))})
    for command in (["build", "--format=json"], ["graph"], ["explain", "red"]):
        assert "red" in krmfn(*command, tmp_path).stdout, command
