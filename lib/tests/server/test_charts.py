"""Charts' objects on the API server, and the APIs that charts see."""

import json

import pytest

from krmfn.yaml import dump
from support.common_kinds import DISKS
from support.diffs import Outcome, changed
from support.files import objects_in, write
from support.hosts import call
from support.one_cluster import UNSEEN, Checked, chart, files, release, workload
from support.repositories import krmfn, thing

# For each way in which Flux runs Helm: its version, the HelmRelease's setting, and the same by hand.
SENDERS = {
    "Helm 3": ("2.7", {}, ["helm3"]),
    "Helm 3, no validation": ("2.7", {"disableOpenAPIValidation": True}, ["helm3", "--disable-openapi-validation"]),
    "Helm 4": ("2.8", {}, ["helm"]),
    "Helm 4, client-side": ("2.8", {"serverSideApply": False}, ["helm", "--server-side=false"]),
}  # fmt: skip
DISK = "apiVersion: storage.example/v1\nkind: Disk\nmetadata: {name: web}\nspec: {zone: a, MORE}\n"
INSTALLS = {
    "an unknown field": workload(pod="imagePullPolicy: Always,"),
    "an env name twice": workload("env: [{name: A, value: a}, {name: A, value: b}]"),
    "a container twice": workload().replace(
        "containers: [", "containers: [{name: web, image: a}, "
    ),
    "a number as text": workload("env: [{name: A, value: 1}]"),
    "a null in a custom object": DISK.replace("MORE", "size: null"),
    "an unknown custom field": DISK.replace("MORE", "odd: 1"),
    "a Secret that is not encoded": dump(thing("v1", "Secret", "web", data={"word": "hunter2"})),
}
JOB = """{apiVersion: batch/v1, kind: Job, metadata: {name: web, labels: {tier: TIER}}, spec: {template: {
  spec: {restartPolicy: Never, containers: [{name: a, image: a, env: [{name: A}, {name: A}]}]}}}}"""
FROZEN = "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nimmutable: true\nstringData:\n  a: a{{ randAlphaNum 9 }}\n"
HOOK = """{apiVersion: batch/v1, kind: CronJob, metadata: {name: web, annotations: {helm.sh/hook: pre-upgrade}},
  spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: POLICY, containers: [{name: a, image: a}]}}}}}}"""
UPGRADES = {
    "Recreate": (workload(), workload(spec="strategy: {type: Recreate},")),
    "OnDelete": (workload(kind="StatefulSet"), workload(kind="StatefulSet", spec="updateStrategy: {type: OnDelete},")),
    "a random, immutable Secret": (FROZEN, FROZEN.replace("name: web", "name: web, labels: {a: b}")),
    "a hook": (HOOK.replace("POLICY", "Never"), HOOK.replace("POLICY", "Always")),
    "selector": (workload(), workload().replace("app: web", "app: other")),
}  # fmt: skip


@pytest.fixture
def helm(api_server, tmp_path):
    """Whether real Helm, on another server, takes each of these versions of a template in turn."""
    api_server.install_crds(write(tmp_path / "crds", {"disks.yaml": DISKS}))

    def succeeds(command, *templates):
        namespace = f"helm-{tmp_path.name}".lower().replace("_", "-")
        options = ("--install", "--create-namespace", f"--namespace={namespace}", *command[1:])
        for template in templates:
            own = template.replace("namespace: shop", f"namespace: {namespace}")
            folder = write(tmp_path / "by-hand", chart("web", {"templates/a.yaml": own}))
            access = f"--kubeconfig={api_server.kubeconfig}"
            done = call(
                command[0], "upgrade", "web", folder / "charts/web", access, *options, check=False
            )
        return done.returncode == 0

    return succeeds


@pytest.mark.parametrize("template", INSTALLS.values(), ids=INSTALLS)
@pytest.mark.parametrize(("version", "setting", "command"), SENDERS.values(), ids=SENDERS)
def test_check_fails_where_helm_does(helm, tmp_path, template, version, setting, command):
    contents = files(release("web", install=setting), DISKS) | chart(
        "web", {"templates/a.yaml": template}
    )
    found = Checked(tmp_path / "repo", contents, f"--flux-version={version}")
    assert (found.exit_code == 0) == helm(command, template), found.messages


@pytest.mark.parametrize("templates", UPGRADES.values(), ids=UPGRADES)
@pytest.mark.parametrize("sender", ["Helm 3", "Helm 4"])
def test_diff_refuses_the_upgrades_that_helm_is_refused(helm, tmp_path, templates, sender):
    version, _, command = SENDERS[sender]
    sides = (files(release("web")) | chart("web", {"templates/a.yaml": each}) for each in templates)
    found = Outcome(changed(tmp_path / "repo", *sides), "--offline", f"--flux-version={version}")
    is_taken = not found.effects and found.json["complete"]
    assert is_taken == helm(command, *templates), found.json


@pytest.mark.parametrize("force", [False, True])
def test_helm_3_patches_a_job_unless_force_makes_it_replace_the_job(helm, tmp_path, force):
    templates = [JOB.replace("TIER", tier) for tier in "ab"]
    own = release("web", upgrade={"force": force})
    sides = (files(own) | chart("web", {"templates/a.yaml": each}) for each in templates)
    found = Outcome(changed(tmp_path / "repo", *sides), "--offline", "--flux-version=2.7")
    assert found.effects == ({"Job/web": ["immutable-field"]} if force else {})
    assert helm(["helm3", f"--force={force}"], *templates) != force


@pytest.mark.parametrize(
    ("folder", "in_git", "codes"),
    [
        ("crds", False, []),
        ("templates", False, ["warning rollout-cycle"]),
        ("crds", True, ["warning rollout-cycle"]),
    ],
)
def test_a_crd_must_come_before_its_objects(tmp_path, folder, in_git, codes):
    disk = DISK.replace("MORE", "").replace("name: web", "name: web, namespace: shop")
    own = {f"{folder}/crd.yaml": DISKS} | ({} if in_git else {"templates/disk.yaml": disk})
    contents = files(release("web"), *[disk][:in_git]) | chart("web", own)
    assert Checked(tmp_path, contents).codes == codes


def test_a_refusal_names_the_template_and_points_at_the_value(tmp_path):
    template = "\n---\n---\n" + workload("imagePullPolicy: '{{ .Values.pull }}'")
    contents = files(release("web", values={"pull": "always"}))
    found = Checked(tmp_path, contents | chart("web", {"templates/pods.yaml": template}))
    assert (found.codes, found.line) == (["error invalid-object"], "pull: always")
    assert "makes Deployment shop/web in templates/pods.yaml, where spec.template" in found.messages


def test_one_fault_in_many_objects_is_one_finding(tmp_path):
    templates = {
        f"templates/{n}.yaml": thing("v1", "ConfigMap", n, labels={"a": "+"}) for n in "abc"
    }
    found = Checked(tmp_path, files(release("web")) | chart("web", templates))
    assert (len(found.codes), "and 2 other objects" in found.messages) == (1, True)


def test_a_value_that_is_computed_from_an_unknown_variable_is_no_error(tmp_path):
    template = workload("ports: [{containerPort: {{ int .Values.port }} }]")
    contents = files(release("web", values={"port": "${PORT}"}), **UNSEEN)
    found = Checked(tmp_path, contents | chart("web", {"templates/a.yaml": template}))
    assert found.codes == ["warning invalid-object"]


def test_the_crds_folder_is_checked(tmp_path):
    broken = dump(DISKS).replace("self == oldSelf", "self == odd")
    found = Checked(tmp_path, files(release("web")) | chart("web", {"crds/a.yaml": broken}))
    assert (found.codes, "compilation failed" in found.messages) == (["error invalid-object"], True)


ASKED = (
    "policy/v1/PodDisruptionBudget",
    "policy/v1beta1",
    "storage.example/v1/Disk",
    "other.example/v1",
)
ANSWERS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Chart.Name }} }
data:
  version: {{ .Capabilities.KubeVersion.GitVersion }} {{ .Capabilities.KubeVersion.Minor }}
  has: "{{ range (list NAMES) }}{{ if $.Capabilities.APIVersions.Has . }}{{ . }} {{ end }}{{ end }}"
""".replace("NAMES", " ".join(map(json.dumps, ASKED)))


def asking(answers=ANSWERS):
    inner = {"charts/inner/Chart.yaml": {"apiVersion": "v2", "name": "inner", "version": "1.0.0"}}
    own = chart(
        "web", inner | {"templates/a.yaml": answers, "charts/inner/templates/a.yaml": answers}
    )
    return own | chart("disks", {"crds/a.yaml": DISKS})


@pytest.mark.parametrize("version", ["2.7", "2.8"])
def test_a_chart_sees_the_apis_of_its_cluster_and_no_others(tmp_path, version):
    folder = write(tmp_path, files(release("web"), release("disks")) | asking())
    done = krmfn("build", folder, "--render", "--offline", f"--flux-version={version}")
    shown = {i.name: i.get("data") for i in objects_in(done.stdout) if i.kind == "ConfigMap"}
    answers = {"version": "v1.34.0 34", "has": f"{ASKED[0]} {ASKED[2]} "}
    assert shown == {"web": answers, "inner": answers}


def test_without_the_server_build_warns_of_such_a_chart(tmp_path):
    folder = write(tmp_path, files(release("web")) | asking())
    assert (
        "[server-unasked]" in krmfn("build", folder, "--render", "--offline", "--no-server").stderr
    )


def test_diff_sees_an_object_that_needs_the_crd_of_a_release_that_does_not_change(tmp_path):
    guarded = '{{ if .Capabilities.APIVersions.Has "storage.example/v1" }}\n' + DISK + "{{ end }}"
    guarded = guarded.replace("zone: a, MORE", "zone: {{ .Values.zone }} ")
    charts = chart("web", {"templates/a.yaml": guarded}) | chart("disks", {"crds/a.yaml": DISKS})
    sides = (
        files(release("web", values={"zone": zone}), release("disks")) | charts for zone in "ab"
    )
    found = Outcome(changed(tmp_path, *sides), "--offline")
    assert found.effects == {"Disk/web": ["immutable-field"]}
    assert "zone is immutable" in found.said("Disk/web")
