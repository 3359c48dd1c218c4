import base64
import functools
import hashlib
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import ANY

import pytest

from krmfn.core.variables import substitute
from krmfn.giantswarm import handover, idle
from krmfn.testing import run
from krmfn.yaml import dump, load
from krmfn_functions.app_to_helmrelease.function import app_to_helmrelease
from krmfn_functions.expand_bundle.function import expand_bundle
from support import hosts
from support.bundles import CHART, bundle, catalog, live_chart
from support.files import documents, objects_in, write
from support.hosts import call, program

PASSWORD = "hunter2"
FOR_DNS = {"userConfig": {"dns": {"secret": {"password": PASSWORD}}}}


@pytest.fixture
def expand(tmp_path, monkeypatch):
    program("helm")
    monkeypatch.setenv("PATH", hosts.PATH)

    def expanded(*objects, given=(), **options):
        folder = write(tmp_path / "given", {"all.yaml": documents(*given, catalog())})
        options = {"charts": {"tools-bundle": str(CHART)}} | options
        outcome = run(expand_bundle, documents(*objects), options, given=[folder])
        assert PASSWORD not in outcome.stderr
        return outcome

    return expanded


def deployed(outcome):
    return sorted(i.name for i in outcome.items if i.kind == "App" and not i.is_local_config)


def test_the_children_wait_for_the_cordon(expand):
    values = {
        "apps": {"logs": {"version": "2.1.0"}},
        "userConfig": {"dns": {"configMap": {"a": 1}}},
    }
    first = expand(*bundle(values))
    assert (first.codes(), deployed(first)) == (["bundle-stage"], ["c1-tools"])
    app = first.item("App", "c1-tools")
    assert idle.is_cordoned(app)
    assert app.is_skipped
    assert handover.PROTECTION.items() <= app.annotations.items()
    assert expand(first.stdout, charts={}).stdout == first.stdout

    refused = expand(first.stdout, adopt=True, given=[live_chart("c1-tools", cordoned=False)])
    assert refused.codes("error") == ["chart-not-cordoned"]
    assert expand(first.stdout, adopt=True).codes("warning") == ["cordon-assumed"]
    second = expand(first.stdout, adopt=True, given=[live_chart("c1-tools", cordoned=True)])
    assert (second.codes(), deployed(second)) == (
        ["bundle-stage"],
        ["c1-dns", "c1-logs", "c1-tools"],
    )
    logs, config = second.item("App", "c1-logs"), second.item("ConfigMap", "c1-dns-values")
    assert (logs.get("spec.version"), logs.is_skipped) == ("2.1.0", False)
    assert handover.PROTECTION.items() <= logs.annotations.items()
    assert (config.namespace, config.get("data.values")) == ("org-acme", "a: 1\n")
    assert dict(config.labels) == {"krmfn.dev/bundle": "c1-tools", "giantswarm.io/cluster": "c1"}

    assert expand(second.stdout).stdout == second.stdout
    without_bundle = [item.text for item in second.items if item.name != "c1-tools"]
    assert expand(*without_bundle).stdout == documents(*without_bundle)


def test_held_children_whose_bundle_is_gone(expand):
    rest = [item.text for item in expand(*bundle()).items if item.name != "c1-tools"]
    assert expand(*rest).codes() == ["handover-unfinished"]
    assert deployed(expand(*rest, adopt=True)) == ["c1-dns", "c1-logs"]


def test_a_later_change_to_the_bundle_is_reported(expand):
    text = expand(*bundle()).stdout.replace("  version: 1.0.0", "  version: 1.1.0")
    assert expand(text).codes("warning") == ["bundle-differs"]


def nesting(cluster, inner):
    app = {"chart": "tools-bundle", "version": "1.0.0", "inCluster": True}
    config = {"configMap": {"clusterID": cluster} | inner}
    return {"apps": {"inner": app}, "userConfig": {"inner": config}}


def test_a_cordon_of_the_owners_is_warned_about(expand):
    app, values = bundle()
    app["metadata"]["annotations"] = dict.fromkeys(handover.CORDON, "ours")
    assert "already-cordoned" in [result.code for result in expand(app, values).results]


def test_nested_bundles_go_one_level_at_a_time(expand):
    first = expand(*bundle(nesting("c2", {})))
    assert deployed(first) == ["c1-tools"]
    assert first.item("App", "c2-dns").labels["krmfn.dev/bundle"] == "c1-inner"

    second = expand(first.stdout, adopt=True)
    assert deployed(second) == ["c1-dns", "c1-inner", "c1-logs", "c1-tools"]
    inner = second.item("App", "c1-inner")
    assert idle.is_cordoned(inner)
    assert inner.is_skipped
    assert expand(second.stdout, adopt=True).stdout == second.stdout

    uncordoned = [live_chart("c1-inner", cordoned=False)]
    assert expand(second.stdout, adoptNested=True, given=uncordoned).exit_code == 1
    assert {"c2-dns", "c2-logs"} < set(deployed(expand(second.stdout, adoptNested=True)))
    assert deployed(expand(first.stdout, adoptNested=True)) == ["c1-tools"]


ITSELF = """\
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: "{{ .Release.Name }}SUFFIX"}
spec: """ + str(bundle()[0]["spec"])


@pytest.mark.parametrize("suffix", ["", "-again"])
def test_a_loop(suffix, expand):
    extra = ITSELF.replace("SUFFIX", suffix).replace("}}}", "} } }").replace("'}}", "'} }")
    outcome = expand(*bundle({"extra": extra}))
    assert outcome.codes("error") == ["bundle-loop"]
    assert f"c1-tools (tools-bundle) > c1-tools{suffix} (tools-bundle)" in outcome.stderr


def test_helm_releases_pass_and_hooks_do_not(expand):
    spec = {"chartRef": {"kind": "OCIRepository", "name": "a"}, "values": {"on": "1.10"}}
    hook = {"name": "j", "annotations": {"helm.sh/hook": "pre-upgrade"}}
    extra = documents(
        {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "a"}, "spec": spec},
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": hook},
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "r"}},
        {"apiVersion": "iam.example.com/v1", "kind": "Role", "metadata": {"name": "r"}},
    )  # fmt: skip
    outcome = expand(*bundle({"apps": None, "extra": extra}), adopt=True)
    assert outcome.codes("warning") == ["hooks-dropped", "render-assumed", "cordon-assumed"]
    assert outcome.item("HelmRelease").get("spec") == spec
    assert [outcome.item(kind).namespace for kind in ("HelmRelease", "ClusterRole")] == [
        "org-acme",
        "",
    ]
    assert "Job" not in [item.kind for item in outcome.items]


def test_a_chart_without_releases_is_no_bundle(expand):
    objects = bundle({"apps": None})
    outcome = expand(*objects)
    assert (outcome.codes(), outcome.stdout) == (["not-a-bundle"], documents(*objects))


def test_a_secrets_values_reach_only_secrets(expand, tmp_path, monkeypatch):
    spy = write(tmp_path / "bin", {"helm": f'#!/bin/sh\n{{ echo "$@"; env; }} >>{tmp_path}/seen\nexec {program("helm3")} "$@"\n'})  # fmt: skip
    (spy / "helm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy}:{hosts.PATH}")
    outcome = expand(*bundle(secret=FOR_DNS | {"clusterID": "c1"}))
    holders = [str(item) for item in outcome.items if PASSWORD in item.text]
    assert holders == ["Secret org-acme/c1-dns-values", "Secret org-acme/c1-tools-config"]
    seen = (tmp_path / "seen").read_text()
    assert "template" in seen
    assert PASSWORD not in seen


def test_a_given_secret_is_written_only_on_request(expand):
    *objects, secret = bundle(secret=FOR_DNS)
    assert expand(*objects, given=[secret]).codes() == ["secret-exposed"]
    assert PASSWORD in expand(*objects, given=[secret], copySecrets=True).item("Secret").text


def config_map(template):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: x}}\ndata:\n  a: {template}\n"


@pytest.mark.parametrize(
    ("extra", "secret", "code"),
    [
        ("", {"userConfig": {"dns": {"configMap": {"password": PASSWORD}}}}, "secret-exposed"),
        ("", {"clusterID": PASSWORD}, "secret-exposed"),
        (config_map("{{ b64enc .Values.p }}"), {"p": PASSWORD}, "secret-exposed"),
        (config_map("{{ quote .Values.p }}"), {"p": 4711}, "secret-exposed"),
        ("{{ fail .Values.p }}", {"p": PASSWORD}, "render-failed"),
        ('{{ if hasPrefix "h" .Values.p }}{{ fail .Values.p }}{{ end }}', {"p": PASSWORD}, "render-failed"),
    ],
)  # fmt: skip
def test_a_secret_that_would_get_out(extra, secret, code, expand):
    outcome = expand(*bundle({"extra": extra}, secret), copySecrets=True)
    assert (outcome.codes(), outcome.stdout) == ([code], "")


@pytest.mark.parametrize("change", [None, {"sops": {"mac": "x"}}])
def test_a_layer_that_cannot_be_read_is_not_guessed(change, expand):
    *objects, secret = bundle(secret=FOR_DNS)
    outcome = expand(*objects, *([secret | change] if change else []))
    assert outcome.codes() == ["values-unknown"]
    assert "Secret org-acme/c1-tools-config" in outcome.stderr


def test_a_decrypted_copy_stands_in_for_an_encrypted_secret(expand):
    *objects, secret = bundle(secret=FOR_DNS)
    objects.append(secret | {"stringData": {"values": "ENC[x]"}, "sops": {"mac": "x"}})
    assert expand(*objects, given=[secret]).codes() == ["secret-exposed"]
    outcome = expand(*objects, given=[secret], copySecrets=True)
    assert [item.name for item in outcome.items if PASSWORD in item.text] == ["c1-dns-values"]


def test_a_real_bundles_output_converts(expand, tmp_path):
    rendered = hosts.data("apps/security-bundle.yaml").read_text()
    chart = write(tmp_path / "chart", {"Chart.yaml": (CHART / "Chart.yaml").read_text()})
    write(chart, {"templates/apps.yaml": rendered})
    outcome = expand(*bundle(cluster="demo01"), charts={"tools-bundle": str(chart)}, adopt=True)
    children = {item.id: item for item in outcome.items if "krmfn.dev/bundle" in item.labels}
    assert children.keys() == {item.id for item in objects_in(rendered)}
    for item in objects_in(rendered):
        assert children[item.id].value == item.value | {"metadata": ANY}

    converted = run(app_to_helmrelease, outcome.stdout, given=[hosts.data("catalogs.yaml")])
    releases = {item.name for item in converted.items if item.kind == "HelmRelease"}
    assert releases == {name for _, kind, _, name in children if kind == "App"}


def test_placeholders_survive(expand):
    variables = {"cluster_name": "c1", "organization": "acme"}
    values = {"userConfig": {"dns": {"configMap": {"zone": "${cluster_name}.example.com"}}}}
    objects = bundle(values, cluster="${cluster_name}", namespace="org-${organization}")
    plain = expand(substitute(documents(*objects), variables))
    for options, warnings in (({}, ["render-assumed"]), ({"vars": variables}, [])):
        outcome = expand(*objects, **options)
        assert outcome.codes("warning") == warnings
        assert outcome.item("App", "${cluster_name}-dns").namespace == "org-${organization}"
        assert substitute(outcome.stdout, variables) == plain.stdout


@pytest.mark.parametrize(
    ("template", "variables"),
    [
        ("{{ upper .Values.clusterID }}", {}),
        ("{{ b64enc .Values.clusterID }}", {}),
        ('x{{ eq .Values.clusterID "c1" }}', {"id": "c1"}),
    ],
)
def test_a_placeholder_that_the_chart_computes_with(template, variables, expand):
    outcome = expand(*bundle({"extra": config_map(template)}, cluster="${id}"), vars=variables)
    assert outcome.codes() == ["placeholder-lost"]


def test_what_only_looks_like_a_placeholder_in_base64_is_kept(expand):
    extra = "apiVersion: v1\nkind: Secret\nmetadata: {name: x}\ndata:\n  a: {{ b64enc .Values.p }}"
    *objects, secret = bundle({"extra": extra}, {"p": f"${{{PASSWORD}}}"})
    secret["data"] = {
        "values": base64.b64encode(secret.pop("stringData")["values"].encode()).decode()
    }
    written = expand(*objects, secret).item("Secret", "x").get("data.a")
    assert base64.b64decode(written).decode() == f"${{{PASSWORD}}}"


def test_a_chart_that_reads_the_cluster(expand, tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "my chart")
    write(chart, {"templates/a.yaml": config_map("{{ .Capabilities.KubeVersion.Version }}")})
    charts = {"tools-bundle@1.0.0": str(chart)}
    assert expand(*bundle(), charts=charts).codes("warning") == ["render-assumed"]
    outcome = expand(*bundle(), charts=charts, kubeVersion="1.30.2")
    assert (outcome.codes("warning"), outcome.item("ConfigMap", "x").get("data.a")) == (
        [],
        "v1.30.2",
    )


def test_an_archive_from_a_file_or_the_catalog(expand, tmp_path):
    served = tmp_path / "served"
    call("helm", "package", CHART, "--destination", served)
    archive = served / "tools-bundle-1.0.0.tgz"
    entry = {"name": "tools-bundle", "version": "1.0.0", "urls": [archive.name]}
    entry["digest"] = hashlib.sha256(archive.read_bytes()).hexdigest()
    write(served, {"index.yaml": {"apiVersion": "v1", "entries": {"tools-bundle": [entry]}}})
    expected = expand(*bundle()).stdout
    assert expand(*bundle(), charts={"tools-bundle": str(archive)}).stdout == expected

    handler = functools.partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            given = [catalog(f"http://127.0.0.1:{server.server_port}")]
            assert expand(*bundle(), given=given, charts={}).stdout == expected
            missing = expand(*bundle(version="9.0.0"), given=given, charts={})
        finally:
            server.shutdown()
    assert missing.codes() == ["fetch-failed"]


def annotated(objects, notes):
    app = load(dump(objects[0]))
    app["metadata"]["annotations"] = notes
    return [app, *objects[1:]]


TWIN = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "c1-tools", "namespace": "org-acme"}}  # fmt: skip
CLASH = {"apiVersion": "application.giantswarm.io/v1alpha1", "kind": "App", "metadata": {"name": "c1-dns", "namespace": "org-acme"}}  # fmt: skip


@pytest.mark.parametrize(
    ("objects", "options", "code", "words"),
    [
        (bundle({"clusterID": ""}), {}, "render-failed", "clusterID is required"),
        (bundle({"extra": "a: b"}), {}, "render-failed", "without an apiVersion"),
        (bundle(version="2.0.0"), {}, "chart-unavailable", "is tools-bundle 1.0.0"),
        (bundle(version="${v}"), {}, "chart-unavailable", "option vars"),
        (bundle(), {"charts": {"tools-bundle": "nowhere"}}, "chart-unavailable", "No such file"),
        (bundle(catalog="giantswarm"), {"charts": {}}, "chart-unavailable", "is not fetched"),
        (bundle(kubeConfig={"inCluster": False}), {"cluster": "c1"}, "handover-refused", "remote"),
        (annotated(bundle(), {"app-operator.giantswarm.io/paused": "true"}), {}, "handover-refused", "paused"),
        ([*bundle(), TWIN], {}, "handover-refused", "render its children again"),
        ([*bundle(), CLASH], {}, "name-clash", "App org-acme/c1-dns"),
    ],
)  # fmt: skip
def test_refusals(objects, options, code, words, expand):
    outcome = expand(*objects, **options)
    assert (outcome.codes("error"), outcome.stdout) == ([code], "")
    assert words in outcome.stderr


def test_without_helm(expand, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "helm is not on the PATH" in expand(*bundle()).stderr


def test_other_apps_are_left_alone(expand):
    for objects in (bundle(name="dns"), annotated(bundle(), {"krmfn.dev/skip": "true"})):
        outcome = expand(*objects)
        assert (outcome.codes(), outcome.stdout) == ([], documents(*objects))


def test_whole_numbers_reach_the_chart_as_integers(expand, tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    printed = '{{ .Values.big }} {{ index .Values.odd "a.b,c=d[0]" | printf "%d" }} {{ .Values.half }} {{ .Values.later }}'
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: numbers}}\ndata:\n  text: |-\n    {printed}\n"
    write(chart, {"templates/numbers.yaml": template})
    app, values = bundle({"big": 123456789012, "odd": {"a.b,c=d[0]": 3}, "half": 0.5})
    values["data"]["values"] += "later: ${later}\n"
    outcome = expand(app, values, charts={"tools-bundle": str(chart)}, vars={"later": "10000000"})
    assert outcome.item("ConfigMap", "numbers").get("data.text") == "123456789012 3 0.5 ${later}"


def test_a_whole_number_from_a_secret_reaches_the_chart_as_an_integer(expand, tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    template = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pin: '{{ .Values.pin }}'}}"
    write(chart, {"templates/number.yaml": template})
    outcome = expand(*bundle(secret={"pin": 1000000}), charts={"tools-bundle": str(chart)})
    assert outcome.item("Secret", "s").get("stringData.pin") == "1000000"
