"""migrate's proof on the manifests, with the real Helm and charts on loopback."""

import json

import pytest

from krmfn.core.registry import load_function
from krmfn.helm import template
from krmfn.helm.chart_files import ChartFiles
from krmfn.live import records
from krmfn.testing import run
from krmfn.yaml import dump
from support import repositories
from support.charts import WebServer, registry, repository
from support.files import documents, write
from support.helm_records import stored
from support.hosts import PATH, call, data, free_port, program
from support.repositories import built, config_map, flux, given, krmfn, migrate, thing

NAMESPACE = "giantswarm"
ACCEPTED = "krmfn.dev/accepted-differences"
FIVE = {
    "plain": "replicas: 2",
    "labelled": "showChart: true",
    "port": "port: 8080\nreplicas: 3",
    "large": "maxBytes: 10000000",
    "compared": "workers: 4\nreplicas: 3",
}


def manifest(name, *lines, kind="ConfigMap", notes=""):
    head = f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{notes}data:\n"
    return head + "".join(f"  {line}\n" for line in lines)


HOOK = "  annotations: {helm.sh/hook: pre-upgrade}\n"
OTHER_CHARTS = {
    "nulls": {
        "values.yaml": "unset: null\n",
        "templates/a.yaml": manifest(
            "a", "all: {{ toYaml .Values | quote }}", "end: |", "  a"
        ).rstrip(),
    },
    "counted": {
        "templates/a.yaml": manifest(
            "a", "revision: {{ .Release.Revision }} on {{ .Capabilities.KubeVersion.Minor }}"
        )
    },
    "twice": {"templates/a.yaml": manifest("a", "a: b", "a: c")},
    "lively": {
        "templates/hook.yaml": manifest(
            "job",
            'port: {{ printf "%d" .Values.db.port | quote }}',
            "new: {{ quote .Release.IsInstall }}",
            notes=HOOK,
        ),
        "templates/s.yaml": manifest(
            "s",
            '{{ $_ := lookup "v1" "Secret" "" "" }}key: {{ randAlpha 20 | b64enc }}',
            kind="Secret",
        ),
    },
}


@pytest.fixture(scope="module")
def web():
    folder = data("rendering/web")
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def server(web, tmp_path_factory):
    program("helm"), program("helm3")
    others = ((name, "1.0.0", files) for name, files in OTHER_CHARTS.items())
    running = WebServer(repository(("web", "1.0.0", web), *others))
    folder = tmp_path_factory.mktemp("registry")
    (folder / "web.tgz").write_bytes(running.files["web-1.0.0.tgz"])
    with registry(folder) as host:
        running.registry = f"oci://{host}/charts"
        push = "push", "--plain-http", folder / "web.tgz", running.registry
        call("helm", *push, env={"HOME": str(folder)})
        yield running
    running.stop()


def catalog(*urls):
    places = [{"type": "helm", "URL": url} for url in urls]
    return repositories.catalog(storage=places[0], repositories=places)


def installed_flux(minor):
    labels = {"app.kubernetes.io/version": f"v2.{minor}.0"}
    name = "helmreleases.helm.toolkit.fluxcd.io"
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, labels=labels)


def app(name, values, chart="web", secret=None, **spec):
    user = repositories.user_config(name, NAMESPACE)
    objects = [config_map(name, values, NAMESPACE)]
    if secret:
        user |= repositories.user_config(name, NAMESPACE, "secret")
        objects.append(thing("v1", "Secret", name, NAMESPACE, stringData={"values": secret}))
    written = repositories.local_app(name, userConfig=user, **spec)
    written["spec"]["name"] = chart
    return [written, *objects]


@pytest.fixture
def fleet(server, tmp_path):
    """Writes Apps, and gives a function that runs migrate on them."""

    def make(*apps, more=(), files=None):
        objects = documents(*(item for group in apps for item in group))
        layout = {"apps/kustomization.yaml": {"resources": ["a.yaml"]}, "apps/a.yaml": objects}
        folder = write(tmp_path / "fleet", layout | (files or {}))

        def run_migrate(*arguments, live=()):
            urls = catalog(server.url, server.registry)
            return migrate(folder, *given(folder, *live, *more, urls), *arguments)

        run_migrate.folder = folder / "apps"
        return run_migrate

    return make


def verdicts(outcome):
    return {each["name"]: each.get("rendering") for each in outcome.json["apps"]}


def causes(verdict):
    return [(each["field"], each["cause"], each["restarts"]) for each in verdict["differences"]]


def test_five_apps_keep_their_manifests(fleet):
    go = fleet(*(app(name, values) for name, values in FIVE.items()))
    first = go("--write", "--render")
    assert set(first.statuses.values()) == {"ready"}, first.json
    assert {name: (each["result"], each["pins"]) for name, each in verdicts(first).items()} == {
        "plain": ("proven", []),
        "labelled": ("proven", []),
        "port": ("repaired", ["port"]),
        "large": ("repaired", ["maxBytes"]),
        "compared": ("repaired", ["workers"]),
    }
    assert first.said("integers-pinned", "port")
    objects = built(go.folder)
    assert objects["HelmRelease", "port"].get("spec.valuesFrom") == [
        {"kind": "ConfigMap", "name": "port", "valuesKey": "values"},
        {"kind": "ConfigMap", "name": "port-integers", "valuesKey": "port", "targetPath": "port"},
    ]
    assert objects["ConfigMap", "port-integers"].get("data") == {"port": "8080"}
    assert objects["HelmRepository", "port"].get("spec.url").startswith("http://")
    assert "edit it here too" in "".join(f.read_text() for f in go.folder.glob("*/port.*"))

    second = go("--adopt", "--confirmed", "--render")
    assert [each["result"] for each in verdicts(second).values()] == ["proven"] * 5
    assert go("--finish", "--confirmed").errors == {}
    assert repositories.PRUNE not in built(go.folder)["ConfigMap", "port-integers"].annotations

    def stale_pins():
        text = documents(*(item.text for item in built(go.folder).values()))
        return run(load_function("validate-app"), text).codes("error")

    assert stale_pins() == []
    file = go.folder / "a.yaml"
    file.write_text(file.read_text().replace("8080", "9090"))
    assert stale_pins() == ["integer-pin-stale"]


def test_without_rendering_nothing_is_fetched_and_the_plan_says_so_once(fleet, server):
    go, asked = fleet(app("a", "port: 1"), app("b", "port: 2")), len(server.requests)
    head = thing("krmfn.dev/v1alpha1", "Snapshot", "snapshot", spec={})
    for outcome in (go(), go("--no-render", live=[head])):
        assert len(outcome.said("not-rendered")) == 1
        assert verdicts(outcome) == {"a": None, "b": None}
    assert len(server.requests) == asked


def test_an_acceptance_covers_one_difference(fleet, tmp_path):
    labelled = app("a", "showChart: true")
    labelled[0]["metadata"]["annotations"] = {"krmfn.dev/source": "oci"}
    go = fleet(labelled, more=[installed_flux(6)])
    blocked = go("--write", "--render", "--report", tmp_path / "review.html")
    assert (blocked.errors, blocked.json["files"]) == ({"a": ["render-differs"]}, [])
    label = 'spec.template.metadata.labels["helm.sh/chart"]'
    assert causes(verdicts(blocked)["a"]) == [(label, "version", True)]
    assert "Pods would restart" in blocked.said("render-differs", "a")[0]
    assert "<pre>web-1.0.0</pre>" in (tmp_path / "review.html").read_text()
    assert "no selected App" in krmfn("migrate", go.folder, "--accept", "b").stderr

    assert go("--write", "--render", "--accept", "a").said("render-accepted", "a")
    assert built(go.folder)["HelmRelease", "a"].annotations[ACCEPTED].startswith("diff-")
    file = go.folder / "a.yaml"
    text = file.read_text()
    file.write_text(text.replace("showChart: true", "{showChart: true, port: 1}"))
    assert go("--adopt", "--confirmed", "--render").errors == {"a": ["render-differs"]}
    file.write_text(text)
    (written,) = go.folder.glob("*/a.helmrelease.yaml")
    release = written.read_text()
    renamed = "- {op: replace, path: /spec/template/metadata/labels/helm.sh~1chart, value: other}"
    patches = [{"kustomize": {"patches": [{"target": {"name": "a"}, "patch": renamed}]}}]
    written.write_text(
        release.replace("\nspec:\n", "\nspec:\n" + dump({"postRenderers": patches}, 2), 1)
    )
    other = go("--adopt", "--confirmed", "--render")
    assert (other.errors, causes(verdicts(other)["a"])[0][0]) == ({"a": ["render-differs"]}, label)
    written.write_text(release)
    assert verdicts(go("--adopt", "--confirmed", "--render"))["a"]["result"] == "accepted"


def test_what_cannot_be_repaired_blocks_with_its_cause(fleet, tmp_path):
    go = fleet(
        app("hidden", "maxBytes: 20000000", secret="port: 47114711"),
        app("failing", "a: b", secret="workers: 47114711"),
        *(app(name, "a: b", name) for name in ("nulls", "counted", "twice")),
        app(
            "partial",
            "a: b",
            secret="workers: 2",
            extraConfigs=[{"name": "x", "namespace": NAMESPACE}],
        ),
        app("taken", "port: 1"),
        [config_map("taken-integers", namespace=NAMESPACE)],
        app("gone", "a: b", version="9.9.9"),
        more=[installed_flux(8)],
    )
    outcome = go("--render", "--accept", "failing", "--report", tmp_path / "review.html")
    assert outcome.errors == {
        **{name: ["render-differs"] for name in ("hidden", "nulls", "counted", "taken")},
        **{name: ["render-fails"] for name in ("failing", "twice", "partial", "gone")},
    }
    found = verdicts(outcome)
    listen = "spec.template.spec.containers[name=web].env[name=LISTEN].value"
    assert (causes(found["hidden"]), found["hidden"]["pins"]) == (
        [(listen, "integers", True)],
        ["maxBytes"],
    )
    assert found["failing"]["result"] == "differs"
    assert causes(found["nulls"]) == [("data.all", "helm", False), ("data.end", "helm", False)]
    assert causes(found["counted"]) == [("data.revision", "upgrade", False)]
    assert "needs workers as an integer" in outcome.said("render-fails", "failing")[0]
    everything = json.dumps(outcome.json) + (tmp_path / "review.html").read_text()
    assert "4711" not in everything.replace(".", "")


def test_a_live_secret_stands_in_for_one_that_is_encrypted_in_git(fleet):
    *written, secret = app("a", "a: b", secret="port: 4711")
    sealed = secret | {"stringData": {"values": "ENC[x]"}, "sops": {"mac": "ENC[y]"}}
    go = fleet([*written, sealed], more=[installed_flux(6)])
    assert "(encrypted)" in go("--render").said("render-unproven", "a")[0]
    outcome = go("--render", live=[secret])
    assert (outcome.errors, outcome.said("values-unproven", "a")) == ({"a": ["render-differs"]}, [])


def test_the_helm_that_counts_is_that_of_the_flux_in_view(fleet):
    go = fleet(app("a", "a: b", "nulls"))
    assert go("--render", live=[installed_flux(7)]).errors == {}
    assert go("--render").errors == {"a": ["render-differs"]}


def test_a_pin_follows_its_variable_and_stays_below_a_layer_that_cannot_be_read(fleet):
    extra = [{"name": "unseen", "namespace": NAMESPACE, "priority": 150}]
    roots = documents(flux("one", "./apps", {"port": "8080"}))
    go = fleet(app("a", "port: ${port}", extraConfigs=extra), files={"flux/roots.yaml": roots})
    outcome = go("--write", "--render")
    assert verdicts(outcome)["a"]["result"] == "repaired"
    assert "without ConfigMap giantswarm/unseen" in outcome.said("render-unproven", "a")[0]
    objects = built(go.folder)
    assert objects["ConfigMap", "a-integers"].get("data") == {"port": "${port},"}
    layers = objects["HelmRelease", "a"].get("spec.valuesFrom")
    assert [layer["name"] for layer in layers] == ["a", "a-integers", "unseen"]


def test_roots_that_share_an_overlay_share_its_pins_and_acceptances(fleet):
    variables = ({"id": "a", "size": "1"}, {"id": "b", "size": "20000000"})
    roots = documents(*(flux(each["id"], "./apps", each) for each in variables))
    written = app("${id}", "maxBytes: ${size}\nshowChart: true")
    written[0]["metadata"]["annotations"] = {"krmfn.dev/source": "oci"}
    go = fleet(written, more=[installed_flux(6)], files={"flux/roots.yaml": roots})
    outcome = go("--write", "--render", "--accept", "a", "--accept", "b")
    assert outcome.errors == {}
    assert [each["pins"] for each in verdicts(outcome).values()] == [["maxBytes"]] * 2
    assert len(built(go.folder)["HelmRelease", "${id}"].annotations[ACCEPTED].split()) == 2


def test_hooks_random_fields_and_what_was_not_covered_are_named(fleet):
    down = catalog(f"http://127.0.0.1:{free_port()}")
    down["metadata"]["name"] = "down"
    go = fleet(
        app("a", "db: {port: 5432}", "lively"),
        app("b", "a: b", catalog="down"),
        more=[down, installed_flux(8)],
    )
    outcome = go("--render")
    assert (outcome.errors, outcome.statuses["b"]) == ({"a": ["render-random"]}, "assumed")
    assert verdicts(outcome)["a"] == {
        "result": "random",
        "differences": [],
        "pins": ["db.port"],
        "settings": [],
        "limits": ["its chart looks up every Secret, and what your cluster has is not in view"],
        "hooks": ["ConfigMap job"],
        "random": ["Secret s data.key"],
    }
    assert outcome.said("hooks-run", "a")
    assert outcome.said("render-random", "a")
    assert verdicts(outcome)["b"]["result"] == "unproven"
    assert "cannot be fetched" in outcome.said("render-unproven", "b")[0]


@pytest.fixture
def snapshot(web, monkeypatch):
    """What a snapshot holds, given the values of the platform's revision and then of Flux's."""
    monkeypatch.setenv("PATH", PATH)

    def text_for(values):
        request = template.Request("a", "kube-system", values, template.whole_numbers(values))
        return template.nearest(3).template(ChartFiles(web), request)

    def take(platform=None, adopted=None):
        labels = dump({"labels": dict.fromkeys(records.ORIGIN_LABELS, "a")}, 2)
        secrets = [stored(4, text_for(platform))] if platform else []
        if adopted:
            labelled = text_for(adopted).replace("\nmetadata:\n", f"\nmetadata:\n{labels}")
            secrets += [stored(5, "broken: [", "failed"), stored(6, labelled, "deployed")]
        chart = repositories.chart("a", "a", namespace=NAMESPACE)
        chart[records.FIELD] = records.summarised(secrets, "kube-system", "c").model_dump(
            mode="json"
        )
        spec = {"clusters": {"c": {"kubeVersion": "v1.29.1", "apis": ["v1"]}}}
        return [thing("krmfn.dev/v1alpha1", "Snapshot", "snapshot", spec=spec), chart]

    return take


def test_the_plan_tells_whether_its_rendering_is_what_runs(fleet, snapshot):
    go = fleet(app("a", "port: 80"), more=[installed_flux(6)])
    assert go(live=snapshot({"port": 80})).statuses == {"a": "ready"}
    assert go(live=snapshot()).said("record-missing", "a")
    drifted = snapshot({"port": 81})
    assert go(live=drifted).errors == {"a": ["render-not-live"]}
    assert go("--write", "--accept", "a", live=drifted).errors == {}
    assert go("--adopt", live=snapshot({"port": 82})).errors == {"a": ["render-not-live"]}
    assert go("--adopt", live=drifted).errors == {}


def test_a_record_shows_that_an_app_without_values_reuses_none(fleet, snapshot):
    go = fleet(app("a", "{}"), more=[installed_flux(6)])
    assert go(live=snapshot({"replicas": 1})).statuses == {"a": "ready"}
    assert go(live=snapshot({"replicas": 2})).said("values-empty", "a")


def test_the_revision_and_the_cluster_are_the_snapshots(fleet, snapshot):
    go = fleet(app("a", "a: b", "counted"), more=[installed_flux(6)])
    (found,) = verdicts(go(live=snapshot({"port": 80})))["a"]["differences"]
    assert (found["old"], found["new"]) == ("4 on 29", "5 on 29")


def test_finish_blocks_if_adoption_changed_more_than_was_accepted(fleet, snapshot):
    patch = [{"op": "add", "path": "/spec/values", "value": {"replicas": 5}}]
    written = app("a", "replicas: 2")
    patches = dump([{"target": {"kind": "HelmRelease"}, "patch": patch}])
    written[0]["metadata"]["annotations"] = {"krmfn.dev/patches": patches}
    go = fleet(written, more=[installed_flux(6)])
    before = {"replicas": 2}
    first = go("--write", "--accept", "a", live=snapshot(before))
    assert causes(verdicts(first)["a"]) == [("spec.replicas", "values", False)]
    assert go("--adopt", live=snapshot(before)).errors == {}

    def finish(adopted, *arguments):
        return go("--finish", "--confirmed", *arguments, live=snapshot(before, adopted))

    restarted = finish({"replicas": 5, "port": 1})
    assert "Deployment.apps a, which restarted pods" in restarted.said("adoption-differs", "a")[0]
    assert finish({"replicas": 6}).errors == {"a": ["adoption-differs"]}
    assert finish({"replicas": 5}, "--no-render").errors == {"a": ["adoption-differs"]}
    (file,) = go.folder.glob("*/a.helmrelease.yaml")
    text = file.read_text()
    file.write_text(text.replace(ACCEPTED, "example.com/other"))
    assert finish({"replicas": 5}).errors == {"a": ["adoption-differs"]}
    file.write_text(text)
    done = finish({"replicas": 5})
    assert (done.errors, done.said("record-missing", "a")) == ({}, [])
    assert ("App", "a") not in built(go.folder)
