"""What `krmfn check` leaves in peace, what it admits to not checking, and how it reports."""

import base64
import json
import shlex

import pytest

from krmfn.yaml import load
from support.files import documents, write
from support.hosts import ROOT, call
from support.repositories import app, dynamic_set, krmfn, thing
from support.two_clusters import CHARTS, release

FLUX, TILL, BASE = "clusters/west/flux.yaml", "apps/west/till.yaml", "apps/base/web.yaml"
SECRET = "hunter2"
TENANT = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: tenant, namespace: flux-system}
spec: {interval: 5m, prune: true, sourceRef: {kind: GitRepository, name: tenant}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: tenant, namespace: flux-system}
spec: {interval: 1m, url: "https://git.example/acme/tenant"}
"""


def secret(name, namespace="shop", **data):
    return documents(thing("v1", "Secret", name, namespace, stringData=data))


def test_a_fault_in_a_base_is_one_finding_whatever_each_cluster_calls_it(fleet, monkeypatch):
    fleet.edit(BASE, "name: web", "name: web-${region}").edit(BASE, "", "  values: {replicas: a}\n")
    monkeypatch.chdir(fleet.folder)
    first, clusters, last = krmfn("check", ".").stdout.splitlines()
    assert first.startswith(f"{BASE}:13: error: HelmRelease shop/web-east spec.values.replicas: ")
    assert "must be an integer" in first
    assert clusters == "  in clusters/east, clusters/west, counting HelmRelease shop/web-west"
    assert last.startswith("1 error, 0 warnings. Checked: 2 clusters")
    assert "  also HelmRelease shop/web-west" in krmfn("check", ".", "--verbose").output

    annotation, summary = krmfn("check", ".", "--format=github").stdout.splitlines()
    assert annotation.startswith(f"::error file={BASE},line=13,title=values-rejected::")
    assert annotation.endswith(f"({clusters.strip()})")
    assert summary == last
    (result,) = json.loads(krmfn("check", ".", "--format=sarif").stdout)["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (BASE, 13)

    assert fleet.findings("--root=clusters/west")[1][0]["clusters"] == ["clusters/west"]


def test_two_faults_on_one_line_stay_two(fleet):
    fleet.edit(TILL, "", "  values: {dial: {level: 11, colour: red}}\n")
    assert fleet.codes() == (1, ["error invalid-object", "error unknown-field"])


def test_a_misspelled_value_is_a_warning_with_a_suggestion(fleet):
    fleet.edit(TILL, "", "  values:\n    replcias: 2 # here\n")
    status, (found,) = fleet.findings()
    assert (status, found["code"], [(found["file"], found["line"])]) == (
        0,
        "values-typo",
        fleet.marked(),
    )
    assert "did you mean replicas?" in found["message"]
    assert fleet.run("--strict").exit_code == 1


def test_a_code_can_be_ignored(fleet, tmp_path):
    fleet.edit(TILL, "", "  dependsOn: [{name: till}]\n  valeus: {}\n")
    assert fleet.codes("--ignore=unknown-field") == (1, ["error rollout-cycle"])
    options = {"ignore": "rollout-cycle, unknown-field", "strict": "true"}
    write(tmp_path, {"config.yaml": thing("v1", "ConfigMap", "check", data=options)})
    assert fleet.codes("--config", tmp_path / "config.yaml") == (0, [])
    note = "  annotations: {krmfn.dev/ignore: rollout-cycle}\n"
    fleet.edit(TILL, "metadata:\n", f"metadata:\n{note}")
    assert fleet.codes() == (1, ["error unknown-field"])


@pytest.mark.parametrize(
    ("slip", "meant"), [("rolout-cycle", "rollout-cycle"), ("values-tpyo", "values-typo")]
)
def test_an_unknown_code_is_refused(fleet, slip, meant):
    done = fleet.run("--ignore", slip)
    assert done.exit_code == 1
    assert f"did you mean '{meant}'?" in done.stderr


def test_a_repository_that_is_down_is_unchecked(fleet):
    fleet.edit("infra/source.yaml", fleet.url, f"{fleet.url}/down")
    done = fleet.run()
    assert done.exit_code == 0
    assert "16 objects, 0 releases. Not checked: 6 releases." in done.output
    assert fleet.run("--strict").exit_code == 1
    ignoring = fleet.run("--strict", "--ignore=chart-unchecked")
    assert (ignoring.exit_code, ignoring.stdout) == (0, done.stdout.splitlines(True)[-1])


def test_offline_uses_only_the_cache(fleet, charts, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    fleet.edit(TILL, "", "  values: {replicas: a}\n")
    charts.requests.clear()
    assert set(fleet.codes("--offline")[1]) == {"unchecked chart-unchecked"}
    assert charts.requests == []
    online = fleet.findings()
    charts.requests.clear()
    assert fleet.findings("--offline") == online
    assert (online[0], charts.requests) == (1, [])


@pytest.mark.parametrize("place", ["secretRef", "helm"])
def test_a_private_repository_takes_the_usual_logins(fleet, charts, tmp_path, monkeypatch, place):
    def private(content):
        login = "Basic " + base64.b64encode(f"ci:{SECRET}".encode()).decode()
        return lambda request: request.reply(
            *((200, content) if request.headers["Authorization"] == login else (401,))
        )

    charts.files |= {f"{place}/{path}": private(content) for path, content in CHARTS.items()}
    url = f"{fleet.url}/{place}"
    fleet.edit("infra/source.yaml", fleet.url, url)
    assert fleet.run("--strict").exit_code == 1
    if place == "helm":
        stored = {"repositories": [{"name": "a", "url": url, "username": "ci", "password": SECRET}]}
        write(tmp_path, {"repositories.yaml": stored})
        monkeypatch.setenv("HELM_REPOSITORY_CONFIG", str(tmp_path / "repositories.yaml"))
    else:
        fleet.edit("infra/source.yaml", "interval: 1h", "interval: 1h, secretRef: {name: login}")
        fleet.add("infra/source.yaml", secret("login", username="ci", password=SECRET))
    assert fleet.codes("--strict") == (0, [])


def test_a_secret_that_git_lacks_is_no_error(fleet):
    fleet.edit(
        TILL, "", "  valuesFrom: [{kind: Secret, name: keys}]\n  values: {replicas: '${n}'}\n"
    )
    fleet.edit(FLUX, "", "    substituteFrom: [{kind: Secret, name: sizes}]\n")
    unchecked = ["unchecked values-unchecked", "unchecked variables-unchecked"]
    assert fleet.codes() == (0, [*unchecked, *["warning reference-external"] * 2])


def test_no_secret_is_shown(fleet):
    fleet.edit(FLUX, "", "    substituteFrom: [{kind: Secret, name: words}]\n")
    fleet.add(FLUX, secret("words", "flux-system", word=SECRET))
    fleet.edit(BASE, "", "  values: {replicas: '${word:=x}'}\n")
    fleet.edit(TILL, "", "  valuesFrom: [{kind: Secret, name: keys}]\n")
    fleet.add(TILL, secret("keys", **{"values.yaml": f"dial: {{{SECRET}: {SECRET}}}"}))
    done = fleet.run("--verbose", "--root=clusters/west")
    assert "[values-rejected]" in done.output
    assert SECRET not in done.output


def test_what_a_root_elsewhere_may_hold_is_a_warning_but_a_slip_is_not(fleet):
    fleet.add(FLUX, TENANT).edit(TILL, "", "  dependsOn: [{name: db}]\n")
    assert fleet.codes() == (0, ["unchecked root-elsewhere", "warning dependency-missing"])
    fleet.edit(TILL, "name: db", "name: dails")
    assert fleet.codes() == (1, ["error dependency-missing", "unchecked root-elsewhere"])


def test_what_is_not_followed_is_said(fleet):
    fleet.add(TILL, documents(dynamic_set()))
    fleet.add(TILL, documents(thing("argoproj.io/v1alpha1", "Application", "a", "shop")))
    fleet.edit("apps/east/kustomization.yaml", "", "  - <URL>/base.yaml\n")
    codes = ["argocd-passed-over", "base-unfetched", "not-followed"]
    status, found = fleet.codes("--offline", "--ignore=chart-unchecked")
    assert (status, found) == (0, [f"unchecked {code}" for code in codes])


def test_a_file_that_hides_a_root_is_an_error(fleet):
    fleet.edit("clusters/north/flux.yaml", "", TENANT.replace("tenant}}", "tenant}"))
    assert fleet.codes() == (1, ["error root-unreadable"])


def test_equal_copies_of_a_namespace_are_a_warning(fleet):
    for file in (TILL, "infra/source.yaml"):
        fleet.add(file, documents(thing("v1", "Namespace", "shop")))
    assert fleet.codes() == (0, ["warning object-duplicate"])


@pytest.mark.parametrize(("interval", "status", "severity"), [("1m", 0, "warning"), ("2m", 1, "error")])  # fmt: skip
def test_copies_of_a_source_are_an_error_if_they_differ(fleet, interval, status, severity):
    for file, each in ((TILL, "1m"), ("infra/source.yaml", interval)):
        spec = {"interval": each, "url": "https://charts.example.com"}
        source = thing("source.toolkit.fluxcd.io/v1", "HelmRepository", "twice", "shop", spec=spec)
        fleet.add(file, documents(source))
    assert fleet.codes() == (status, [f"{severity} object-duplicate"])


def test_a_warning_does_not_hide_that_helm_fails(fleet):
    fleet.edit(TILL, "", "  futureField: true\n  values: {explode: true}\n")
    assert fleet.codes() == (1, ["error render-failed", "warning unknown-field"])


def test_a_remote_cluster_has_not_the_crds_of_the_one_that_manages_it(fleet):
    fleet.edit(TILL, "", "  kubeConfig: {secretRef: {name: far}}\n  values: {dial: {level: 11}}\n")
    fleet.add(TILL, secret("far", value="x"))
    assert fleet.codes() == (0, [])
    fleet.add(TILL, release("far", "dials") + "  kubeConfig: {secretRef: {name: far}}\n")
    status, (found,) = fleet.findings()
    assert (status, found["clusters"]) == (1, ["clusters/west via shop/far"])


def test_an_unlabelled_app_is_checked_as_its_neighbours_are(fleet):
    fleet.add(TILL, documents(app("dns"), app("ntp", labelled=False)))
    status, codes = fleet.codes("--offline")
    assert (status, "warning cluster-assumed" in codes) == (0, True)


@pytest.mark.parametrize(
    ("files", "need"),
    [
        ({"Chart.yaml": "kubeVersion: <1.30.0"}, "your cluster's version"),
        (
            {
                "a": '{{ if not (.Capabilities.APIVersions.Has "b.example/v1") }}{{ fail "" }}{{ end }}'
            },
            "an API",
        ),
        ({"a": '{{ (lookup "v1" "Secret" "a" "b").data.key }}'}, "an object that it looks up"),
    ],
)
def test_a_chart_that_needs_the_cluster_is_unchecked(fleet, files, need):
    described = "apiVersion: v2\nname: own\nversion: 1.0.0\n" + files.get("Chart.yaml", "")
    chart = {"Chart.yaml": described, "templates/a.yaml": files.get("a", "")}
    write(fleet.folder / "charts/own", chart)
    source = "GitRepository, name: flux-system, namespace: flux-system"
    fleet.edit(TILL, "chart: web", "chart: charts/own").edit(
        TILL, "HelmRepository, name: charts", source
    )
    status, (found,) = fleet.findings()
    assert (status, found["code"]) == (0, "chart-unchecked")
    assert f"It may need {need}" in found["message"]
    if "Chart.yaml" in files:
        assert fleet.codes("--kube-version=1.29") == (0, [])
        assert fleet.codes("--kube-version=1.31") == (1, ["error render-failed"])


def test_a_folder_without_objects_does_not_pass(tmp_path):
    done = krmfn("check", tmp_path)
    assert done.exit_code == 1
    assert done.stderr.endswith("name the top of the repository [empty-input]\n")


def test_the_hook_fails_on_a_fault(fleet):
    hooks = {hook["id"]: hook for hook in load((ROOT / ".pre-commit-hooks.yaml").read_text())}
    fleet.edit(TILL, "", "  valeus: {}\n")
    done = call(*shlex.split(hooks["krmfn-check"]["entry"]), cwd=fleet.folder, check=False)
    assert (done.returncode, done.stdout.partition(": ")[0]) == (1, f"{TILL}:13")
