"""What a change does to Helm releases, with charts from loopback and the real Helm."""

import signal

import pytest

from support.charts import WebServer, repository
from support.diffs import SWITCH, Outcome, changed, cluster, helm_release, helm_repository
from support.files import documents, write
from support.hosts import PATH, call
from support.repositories import CORDON, catalog, config_map, flux, local_app, thing

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }} }
spec:
  replicas: {{ .Values.replicas | default 1 }}
  selector: {matchLabels: {app: {{ .Values.app | default "web" }} }}
  template:
    metadata:
      labels:
        app: {{ .Values.app | default "web" }}
        {{ if .Values.labelled }}helm.sh/chart: web-{{ .Chart.Version }}{{ end }}
    spec: {containers: [{name: web, image: "web:{{ .Values.tag | default 1 }}"}]}
{{- range .Values.claims }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: {{ . }}, annotations: {helm.sh/resource-policy: {{ . }} }}
{{- end }}
{{- with .Values.password }}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: {{ . }} }
{{- end }}
"""
ROLLING = WEB.replace("    spec: {", "      annotations: {roll: {{ randAlpha 9 }} }\n    spec: {")
KEEPING = ROLLING.replace(
    "roll: {{ randAlpha 9 }}",
    'checksum/secret: {{ (lookup "v1" "Secret" "a" "b").data | default (randAlpha 9) }}',
)
HOOK = """\
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {containers: [{name: m, image: "migrate:{{ .Chart.Version }}"}]}}}
"""
BUNDLE = """\
{{- range .Values.apps }}
---
{apiVersion: application.giantswarm.io/v1alpha1, kind: App, metadata: {name: {{ . }} }}
{{- end }}
"""
ADOPTED = {"releaseName": "adopted", "targetNamespace": "kube-system"}
ADOPTED |= {"storageNamespace": "kube-system"}
CHARTS = [
    *(("web", version, {"templates/all.yaml": WEB}) for version in ("1.0.0", "2.0.0")),
    *(("hooked", version, {"templates/all.yaml": HOOK}) for version in ("1.0.0", "2.0.0")),
    ("bundle", "1.0.0", {"templates/all.yaml": BUNDLE}),
    ("other", "1.0.0", {"templates/all.yaml": WEB}),
    ("rolling", "1.0.0", {"templates/all.yaml": ROLLING}),
    ("keeping", "1.0.0", {"templates/all.yaml": KEEPING}),
]
SEALED = {"sops": {"mac": "ENC[AES256_GCM,data:m]"}}


def secret(name, text, **more):
    return thing("v1", "Secret", name, "default", stringData={"values.yaml": text}, **more)


def taking(name, kind):
    return helm_release(name, valuesFrom=[{"kind": kind, "name": name}])


def app(name, annotations=None, **spec):
    made = local_app(name, **spec)
    made["spec"]["name"] = spec.get("chart", "web")
    made["spec"].pop("chart", None)
    made["metadata"] |= {"annotations": annotations} if annotations else {}
    return made


def both(name, before=(), after=()):
    return helm_release(name, **dict(before)), helm_release(name, **dict(after))


def retagged(tag):
    return {"postRenderers": [{"kustomize": {"images": [{"name": "web", "newTag": tag}]}}]}


IN_PLACE = {"upgrade": {"chartNameChangeStrategy": "InPlaceUpdate"}}
LABELLED = {"values": {"labelled": True}}
OBJECTS = [
    both("same"),
    both("interval", after={"interval": "2m"}),
    both("scaled", after={"values": {"replicas": 2}}),
    both("tagged", after={"values": {"tag": 2}}),
    both("selected", after={"values": {"app": "other"}, "upgrade": {"force": True}}),
    both("bumped", after={"version": "2.0.0"}),
    both("labelled", LABELLED, LABELLED | {"version": "2.0.0"}),
    both("rolling", {"chart": "rolling"}, {"chart": "rolling", "values": {"unused": 1}}),
    both("hooked", {"chart": "hooked"}, {"chart": "hooked", "version": "2.0.0"}),
    both("claims", {"values": {"claims": ["keep", "drop"]}}),
    both("renamed", after={"releaseName": "another"}),
    both("spelled", after={"releaseName": "spelled", "storageNamespace": "default"}),
    both("targeted", {"releaseName": "t"}, {"releaseName": "t", "targetNamespace": "other"}),
    both("stored", after={"storageNamespace": "other"}),
    both("swapped", after={"chart": "other"}),
    both("in-place", after={"chart": "other"} | IN_PLACE),
    both("remote", after={"kubeConfig": {"secretRef": {"name": "far"}}}),
    both("held", after={"suspend": True, "releaseName": "held-2", "values": {"tag": 2}}),
    both("resumed", {"suspend": True}, {"values": {"tag": 2}}),
    both("keeping", {"chart": "keeping"}, {"chart": "keeping", "values": {"unused": 1}}),
    both("ranged", {"chart": "rolling"}, {"chart": "rolling", "version": "1.x"}),
    both(
        "bundle", *({"chart": "bundle", "values": {"apps": apps}} for apps in (["a", "b"], ["a"]))
    ),
    (app("adopted", CORDON),) * 2,
    both("adopted", ADOPTED, ADOPTED | {"releaseName": "mistyped"}),
    both("missing", after={"version": "9.0.0"}),
    (helm_release("removed"), None),
    (helm_release("suspended", suspend=True), None),
    (helm_release("protected", annotations={SWITCH + "prune": "disabled"}), None),
    (helm_release("old-name", releaseName="kept"), helm_release("new-name", releaseName="kept")),
    (None, helm_release("added")),
    (thing("v1", "Namespace", "doomed"), None),
    both("tenant", {"targetNamespace": "doomed"}, {"targetNamespace": "doomed"}),
    both("recorded", {"storageNamespace": "doomed"}, {"storageNamespace": "doomed"}),
    both("patched", retagged("1"), retagged("2")),
    (taking("secretive", "Secret"),) * 2,
    (secret("secretive", "password: hunter2"), secret("secretive", "password: hunter3")),
    (taking("sealed", "Secret"),) * 2,
    tuple(secret("sealed", f"ENC[AES256_GCM,data:{each}]", **SEALED) for each in "ab"),
    (app("app-removed"), None),
    (app("app-cordoned", CORDON), None),
    (app("app-operator", CORDON, chart="chart-operator"), None),
    (app("app-frozen", CORDON | {"app-operator.giantswarm.io/cordon-until": "2999-01-01"}), None),
    (app("app-moved"), app("app-moved", namespace="other")),
    (app("app-held"), app("app-held", CORDON, chart="rolling")),
    (app("app-swapped"), app("app-swapped", chart="other")),
]


@pytest.fixture(scope="module")
def charts():
    server = WebServer(repository(*CHARTS))
    yield server
    server.stop()


def sources(charts):
    storage = {"type": "helm", "URL": charts.url}
    return helm_repository(charts.url), catalog(storage=storage, repositories=[storage])


@pytest.fixture(scope="module")
def found(tmp_path_factory, charts):
    before, after = (
        cluster(*filter(None, side), *sources(charts)) for side in zip(*OBJECTS, strict=True)
    )
    return Outcome(changed(tmp_path_factory.mktemp("repo"), before, after))


@pytest.mark.parametrize(
    ("release", "effects"),
    {
        "interval": {},
        "scaled": {},
        "tagged": {"Deployment": ["restart"]},
        "selected": {"Deployment": ["immutable-field"]},
        "bumped": {},
        "labelled": {"Deployment": ["restart"]},
        "rolling": {"Deployment": ["restart"]},
        "hooked": {},
        "claims": {"PersistentVolumeClaim": ["prune"]},
        "renamed": {"HelmRelease": ["uninstall"]},
        "spelled": {},
        "targeted": {"HelmRelease": ["uninstall"]},
        "stored": {"HelmRelease": ["uninstall"]},
        "swapped": {"HelmRelease": ["uninstall"]},
        "in-place": {},
        "remote": {},
        "ranged": {},
        "bundle": {"App": ["uninstall", "prune"]},
        "adopted": {"HelmRelease": ["uninstall"]},
        "held": {},
        "resumed": {"Deployment": ["restart"]},
        "removed": {"HelmRelease": ["uninstall", "prune"]},
        "suspended": {"HelmRelease": ["prune"]},
        "protected": {},
        "old-name": {"HelmRelease": ["uninstall", "prune"]},
        "added": {},
        "tenant": {"HelmRelease": ["uninstall"]},
        "recorded": {"HelmRelease": ["uninstall"]},
        "patched": {"Deployment": ["restart"]},
        "app-removed": {"App": ["uninstall", "prune"]},
        "app-cordoned": {"App": ["prune"]},
        "app-operator": {"App": ["uninstall", "prune"]},
        "app-frozen": {"App": ["prune"]},
        "app-moved": {"App": ["uninstall", "immutable-field"]},
        "app-held": {},
        "app-swapped": {},
    }.items(),
)
def test_the_effects_on_a_release(found, release, effects):
    assert any(change["release"] == release for change in found.json["changes"])
    assert found.of(release) == effects


def test_an_image_that_changes_is_named(found):
    assert found.changes["Deployment/tagged"]["images"] == [{"old": "web:1", "new": "web:2"}]
    assert found.changes["Job/migrate"]["images"][0]["new"] == "migrate:2.0.0"


def test_noise_is_folded_and_the_restart_that_it_causes_is_said(found):
    assert "Deployment/bumped" not in found.changes
    assert found.fields("Deployment/labelled") == found.fields("Deployment/rolling") == {}
    assert "label helm.sh/chart" in found.said("Deployment/labelled")
    assert "annotations.roll is random" in found.said("Deployment/rolling")


def test_a_checksum_that_lookup_may_keep_is_said_to_be_unknown(found):
    assert found.changes["Deployment/keeping"]["effects"] == []
    assert "krmfn cannot tell" in found.said("Deployment/keeping")


def test_helm_keeps_what_its_policy_says(found):
    assert "PersistentVolumeClaim/keep" not in found.effects
    assert "resource-policy: keep" in found.said("PersistentVolumeClaim/keep")


def test_what_is_held_back_is_said(found):
    assert "uninstall, because its release name changes" in found.said("HelmRelease/held")
    assert "Once it is: restart" in found.said("Deployment/app-held")
    assert "nothing uninstalls it" in found.said("HelmRelease/remote")
    assert "earlier changes" in found.said("HelmRelease/resumed")


def test_the_objects_of_a_release_come_and_go_with_it(found):
    assert found.changes["Deployment/removed"]["change"] == "removed"
    assert found.changes["Deployment/added"]["change"] == "added"
    assert not {"Deployment/suspended", "Deployment/protected"} & found.changes.keys()


def test_that_a_secret_changed_shows_and_its_value_does_not(found):
    assert found.fields("Secret/login") == {"data.password": ("***", "***")}
    assert list(found.fields("Secret/sealed")) == ['data["values.yaml"]']
    assert not any(word in str(found.json) for word in ("hunter", "aHVudGVy", "ENC["))


def test_what_is_not_known_is_never_passed_as_unchanged(found):
    assert found.findings("missing") == {"not-rendered": "warning"}
    assert found.findings("sealed") == {"values-unseen": "warning"}
    assert (found.json["complete"], found.exit_code) == (False, 0)


def test_a_change_reaches_the_releases_of_other_roots_and_no_further(tmp_path, charts):
    """The far root does not build, and its chart does not exist."""

    def files(tag):
        roots = ("values", "releases", "sources", "far")
        return {
            "prod/flux.yaml": documents(*(flux(name, name, {"team": "shop"}) for name in roots)),
            "values/all.yaml": documents(
                thing(
                    "v1", "ConfigMap", "shop-web", "default", data={"values.yaml": f"tag: {tag}"}
                ),
                config_map("for-all", f"tag: {tag}", "default"),
            ),
            "releases/all.yaml": documents(
                taking("${team}-web", "ConfigMap"), helm_release("idle", "absent")
            ),
            "releases/app.yaml": app("dns"),
            "sources/all.yaml": documents(source, served),
            "far/all.yaml": documents(*[helm_release("far")] * 2),
        }

    source, served = sources(charts)
    served["spec"]["config"] = {"configMap": {"name": "for-all", "namespace": "default"}}
    found = Outcome(changed(tmp_path, files(1), files(2)))
    assert found.effects == {"Deployment/shop-web": ["restart"], "Deployment/dns": ["restart"]}
    assert found.codes == []


def in_git(image, name):
    source = {"kind": "GitRepository", "name": "fleet"}
    made = cluster(*(helm_release(n, f"./charts/{n}", source=source) for n in "abc"))
    for folder, chart, text in (("a", "a", image), ("b", name, "web"), ("c", "c", "web")):
        made[f"charts/{folder}/Chart.yaml"] = {
            "apiVersion": "v2",
            "name": chart,
            "version": "1.0.0",
        }
        made[f"charts/{folder}/templates/all.yaml"] = WEB.replace('"web:', f'"{text}:')
    return made


def test_a_chart_in_git_is_taken_from_each_side(tmp_path):
    found = Outcome(changed(tmp_path / "repo", in_git("web", "b"), in_git("shop", "renamed")))
    assert found.effects == {"Deployment/a": ["restart"], "HelmRelease/b": ["uninstall"]}
    assert found.codes == ["chart-version-unchanged"]


def test_a_name_from_a_secret_does_not_show(tmp_path):
    def files(word):
        words = thing("v1", "Secret", "words", "default", stringData={"name": word})
        taken = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
        made = cluster(helm_release("web", releaseName="${name}"), postBuild=taken)
        return made | {"prod/words.yaml": words}

    found = Outcome(changed(tmp_path, files("hunter2"), files("hunter3")), "--offline")
    assert found.effects == {"HelmRelease/web": ["uninstall"]}
    assert "hunter" not in str(found.json)


def test_a_signal_leaves_no_copy_of_a_chart(tmp_path):
    """Helm sends it, so it comes while the copy is in use."""
    folder = changed(tmp_path / "repo", in_git("web", "b"), in_git("shop", "b"))
    scratch, shims = tmp_path / "scratch", tmp_path / "bin"
    scratch.mkdir()
    script = f"#!/bin/sh\nls {scratch} >> {tmp_path}/seen\nkill -TERM $PPID\n"
    for name in ("helm", "helm3"):
        (write(shims, {name: script}) / name).chmod(0o755)
    env = {"PATH": f"{shims}:{PATH}", "TMPDIR": str(scratch)}
    done = call("krmfn", "diff", folder, "--base=HEAD", env=env, check=False)
    assert done.returncode == -signal.SIGTERM
    assert (tmp_path / "seen").read_text()
    assert list(scratch.iterdir()) == []
