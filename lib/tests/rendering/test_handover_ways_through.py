"""What migrate repairs with a setting, lets pass, or tells the user to do."""

import pytest

from krmfn.kube.manifests import Texts
from support.files import documents
from support.handovers import handover, lab_chart, snapshot
from support.repositories import built, catalog, krmfn

NOTE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: note}\ndata:\n  text: %s\n"
TWICE = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: job\n  annotations: {%s}\ndata: {a: b, a: c}\n"
RELEASE = "HelmRelease", "a"


@pytest.mark.parametrize(
    ("files", "field", "value"),
    [
        (lab_chart("hook-text"), "spec.postRenderStrategy", "nohooks"),
        ({"templates/a.yaml": TWICE % "helm.sh/hook: pre-upgrade"}, "spec.postRenderStrategy", "nohooks"),
        (lab_chart("required-null"), "spec.upgrade.disableSchemaValidation", True),
        (lab_chart("misplaced-field"), "spec.install.serverSideApply", False),
    ],
)  # fmt: skip
@pytest.mark.parametrize("stage", ["--write", "--adopt"])
def test_a_setting_is_added_with_its_reason(tmp_path, files, field, value, stage):
    with handover(tmp_path, files) as go:
        if stage == "--adopt":
            go("--write", "--no-render")
        outcome = go(stage, *["--confirmed"] * (stage == "--adopt"))
        assert (outcome.errors, outcome.rendering["result"]) == ({}, "repaired")
        assert built(go.apps)[RELEASE].get(field) == value
        assert outcome.said("setting-added", "a")
        (file,) = go.apps.glob("*/a.helmrelease.yaml")
        assert f"{field.rpartition('.')[2]}: {str(value).lower()} # " in file.read_text()
        if stage == "--write":
            assert go("--adopt", "--confirmed").rendering["result"] == "proven"


def test_a_field_that_the_cluster_may_not_know_is_only_offered(tmp_path):
    with handover(tmp_path, lab_chart("hook-text")) as go:
        (said,) = go("--write", flux=None).said("render-differs", "a")
        assert "postRenderStrategy: nohooks" in said
        assert go(flux="2.8.0").errors == {"a": ["render-differs"]}
    with handover(tmp_path / "other", lab_chart("misplaced-field")) as go:
        (said,) = go("--write", flux=None).said("install-fails", "a")
    assert "terminationGracePeriodSeconds of Deployment a in templates/deployment.yaml" in said
    assert not built(go.apps)[RELEASE].has("spec.install.serverSideApply")


def test_what_no_setting_repairs_names_its_template_and_object(tmp_path):
    with handover(tmp_path, {"templates/a.yaml": TWICE % "a: b"}) as go:
        (said,) = go().said("render-fails", "a")
    assert (
        'templates/a.yaml writes the key "a" twice in ConfigMap job. No HelmRelease setting' in said
    )


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ('{"a": 1}\n', '{"a": 1}', True),
        ("a: 1\nb: 2\n---\nc: 3\n", "b: 2 # two\na: 1\n---\nc: 3", True),
        ("a: 1000000\n", "a: 1e+06\n", False),
        ("a: |\n  b\n", "a: |\n  b", False),
        ("hunter2\n", "hunter2", False),
        ("a: null\nb: 1\n", "b: 1\n", False),
        ("{", "{\n", False),
    ],
)
def test_which_texts_hold_the_same_data(old, new, is_same):
    assert Texts(old, new).have_same_data() == is_same


@pytest.mark.parametrize(
    ("head", "effect"),
    [("kind: ConfigMap\ndata", "reformat"), ("kind: Secret\nstringData", "reformat"), ("kind: ConfigMap\nimmutable: true\ndata", "refuse")],
)  # fmt: skip
def test_a_text_with_the_same_data_is_a_note(tmp_path, head, effect):
    template = f"apiVersion: v1\nmetadata: {{name: a}}\n{head}:\n  config: |\n    level: info"
    with handover(tmp_path, {"templates/a.yaml": template}) as go:
        outcome = go("--accept-in-place")
    assert [each["effect"] for each in outcome.rendering["differences"]] == [effect]
    assert bool(outcome.errors) == (effect == "refuse")
    assert bool(outcome.said("text-reformatted", "a")) == (effect == "reformat")


def test_one_flag_accepts_what_restarts_and_deletes_nothing(tmp_path):
    with handover(tmp_path, {"templates/a.yaml": NOTE % "r{{ .Release.Revision }}"}) as go:
        assert "--accept a or --accept-in-place" in go().said("render-differs", "a")[0]
        given = "--given", tmp_path / "fleet-given.yaml", "--render", "--accept-in-place"
        assert krmfn("migrate", go.folder, *given).stdout.endswith("--accept-in-place --write\n")
        assert go("--write", "--accept-in-place").errors == {}
        assert go("--adopt", "--confirmed").errors == {}


def test_the_platforms_side_has_the_version_that_runs(tmp_path):
    files = {"templates/a.yaml": NOTE % "v{{ .Chart.Version }}"}
    runs_2 = snapshot({"platform": {"number": 1, "version": "2.0.0"}})
    with handover(tmp_path, files, **{"2.0.0": files}) as go:
        found = [go("versions={'*': 2.0.0}"), go(live=runs_2)]
        unrendered = go("versions={a: 2.0.0}", "--no-render")
    changes = [
        (d["old"], d["new"], d["cause"]) for each in found for d in each.rendering["differences"]
    ]
    assert changes == [("v1.0.0", "v2.0.0", "chart"), ("v2.0.0", "v1.0.0", "chart")]
    assert "it runs version 1.0.0" in unrendered.said("version-changed", "a")[0]


def test_a_catalog_that_has_moved_blocks_adoption(tmp_path):
    with handover(tmp_path, {"templates/a.yaml": NOTE % "a"}) as go:
        go("--write")
        go.storage = {"type": "helm", "URL": f"{go.server.url}/moved"}
        assert go("--adopt", "--confirmed", "--no-render").errors == {"a": ["catalog-url-differs"]}
        assert go("--adopt", "--confirmed", "--no-render", "--accept", "a").errors == {}


def test_the_live_catalog_beats_the_one_in_git(tmp_path):
    with handover(tmp_path, {"templates/a.yaml": NOTE % "a"}) as go:
        in_git = {"type": "helm", "URL": f"{go.server.url}/old"}
        file = go.apps / "a.yaml"
        file.write_text(documents(file.read_text(), catalog(storage=in_git, repositories=[in_git])))
        assert go("--no-render").errors == {"a": ["catalog-url-differs"]}


def test_offline_uses_only_the_cache(tmp_path):
    with handover(tmp_path, {"templates/a.yaml": NOTE % "a"}) as go:
        assert (go("--offline").rendering["result"], go.server.requests) == ("unproven", [])
        go()
        asked = len(go.server.requests)
        assert (go("--offline").rendering["result"], len(go.server.requests)) == ("proven", asked)


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("apps/v1, kind: Deployment, spec: {replicas: {{ sub 2 .Release.Revision }} }", "restart"),
        ("apps/v1, kind: Deployment, spec: {replicas: {{ .Release.Revision }} }", "update"),
        ("v1, kind: Secret, stringData: {password: a{{ .Release.Revision }} }", "unknown"),
        ("cluster.x-k8s.io/v1beta1, kind: MachineDeployment, spec: {template: {a: {{ .Release.Revision }} } }", "unknown"),
    ],
)  # fmt: skip
def test_the_flag_takes_only_what_is_shown_to_stop_nothing(tmp_path, text, effect):
    with handover(
        tmp_path, {"templates/a.yaml": "{metadata: {name: a}, apiVersion: " + text + " }"}
    ) as go:
        outcome = go("--accept-in-place")
    assert [each["effect"] for each in outcome.rendering["differences"]] == [effect]
    assert bool(outcome.errors) == (effect != "update")


def test_a_settled_warning_stays_away_and_an_app_past_the_step_is_not_ready(tmp_path):
    with handover(tmp_path, {"templates/a.yaml": NOTE % "a"}, "large: 20000000") as go:
        assert go("--no-render").said("values-large-number", "a")
        stages = ["--write"], [], ["--adopt", "--confirmed"], [], ["--finish", "--confirmed"]
        outcomes = [go(*stage) for stage in stages]
    assert not any(each.said("values-large-number", "a") for each in outcomes)
    assert [each.statuses["a"] for each in outcomes[:4]] == [
        "ready",
        "unexamined",
        "assumed",
        "unexamined",
    ]
