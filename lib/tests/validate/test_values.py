"""Findings on values: where they point, what they leave open, and what they keep secret."""

import base64
import json
import socket

import pytest

from krmfn.testing import run
from krmfn_functions.validate_app.function import validate_app
from support.apps import local_app
from support.files import documents, resource_list
from support.validation import chart_schema, chart_values, helm_release, rejections, values_object

INTEGER = {"type": "integer"}


def reference(kind, name, **more):
    return {"kind": kind, "name": name, **more}


def findings(*objects, options=None):
    outcome = run(
        validate_app,
        documents(*objects),
        {"ignore": "source-missing,reference-missing"} | (options or {}),
    )
    return [
        (result.severity, result.code) for result in outcome.results if result.severity != "info"
    ]


@pytest.mark.parametrize(
    ("text", "absent_is", "severity"),
    [
        ("{port: x, host: a}", "above", "warning"),
        ("{port: x, host: a}", "below", "error"),
        ("{}", "below", "warning"),
        ("{host: null}", "below", "error"),
        ("{host: null}", "above", "warning"),
        ("{host: a, stray: 1}", "above", "error"),
        ("{host: a, users: [{}]}", "below", "error"),
        ("{host: a, users: [{}]}", "above", "warning"),
    ],
)
def test_a_finding_is_a_warning_only_if_the_absent_layer_could_cure_it(text, absent_is, severity):
    known = {
        "port": INTEGER,
        "host": {"type": "string"},
        "users": {"items": {"required": ["name"]}},
    }
    schema = chart_schema(
        {"required": ["host"], "properties": known, "additionalProperties": False}
    )
    layers = [reference("ConfigMap", "ours"), reference("Secret", "absent")]
    release = helm_release(valuesFrom=layers if absent_is == "above" else layers[::-1])
    assert findings(release, values_object("ConfigMap", "ours", text), schema) == [
        (severity, "values-rejected")
    ]


def test_an_optional_layer_cures_nothing_once_the_view_is_complete():
    objects = (
        helm_release(valuesFrom=[reference("Secret", "a", optional=True)]),
        chart_schema({"required": ["a"]}),
    )
    assert findings(*objects) == [("warning", "values-rejected")]
    assert findings(*objects, options={"complete": "true"}) == [("error", "values-rejected")]


@pytest.mark.parametrize(
    "of_key",
    [
        {"properties": {"a": {"anyOf": [INTEGER, {"type": "boolean"}]}}},
        {"enum": [{"a": 1}]},
        {"not": {"properties": {"a": {"type": "string"}}}},
        {"if": {"properties": {"a": {"const": 1}}}, "else": {"required": ["b"]}},
    ],
)
def test_a_placeholder_is_unchecked_and_never_a_fault(of_key):
    schema = chart_schema({"properties": {"v": of_key}})
    assert findings(helm_release(values={"v": {"a": "${a}"}}), schema) == [
        ("warning", "values-placeholder")
    ]
    assert (
        findings(helm_release(values={"v": {"a": "${a}"}}), schema, options={"vars": {"a": "1"}})
        == []
    )
    assert findings(helm_release(values={"v": {"a": "plain"}}), schema) == [
        ("error", "values-rejected")
    ]


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        remote = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/a.json"}
        schema = chart_schema({"properties": {"a": {"oneOf": [remote, remote]}, "b": INTEGER}})
        assert findings(helm_release(values={"a": 1, "b": "x"}), schema) == [
            ("error", "values-rejected"),
            ("warning", "schema-remote-ref"),
        ]
        with pytest.raises(BlockingIOError):
            listener.accept()


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {
    "d40": {}
}


@pytest.mark.parametrize(
    ("schema", "code"),
    [
        ({"$ref": "#"}, "limit-exceeded"),
        ({"unevaluatedProperties": False, "$ref": "#"}, "limit-exceeded"),
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING}, "limit-exceeded"),
        (
            {"unevaluatedProperties": False, "$ref": "#/$defs/d0", "$defs": DOUBLING},
            "limit-exceeded",
        ),
        ('{"not":' * 5000 + "{}" + "}" * 5000, "limit-exceeded"),
        ("{", "schema-invalid"),
        ("[]", "schema-invalid"),
        ({"properties": {"a": 1}}, "schema-invalid"),
        ({"required": True}, "schema-invalid"),
        ({"dependencies": {"a": 1}}, "schema-invalid"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unusable_schema_is_refused(schema, code):
    assert findings(helm_release(values={"a": 1}), chart_schema(schema)) == [("error", code)]


SECRET = "hunter2hunter2"
DEMANDS = [
    INTEGER,
    {"enum": ["a"]},
    {"const": "a"},
    {"pattern": "^a$", "maxLength": 1, "format": "ipv4"},
    {"not": {}},
    {"oneOf": [{}, {}]},
    {
        "anyOf": [
            {"additionalProperties": False, "maxLength": 1},
            {"additionalProperties": INTEGER, "maxLength": 2},
        ]
    },
    {"additionalProperties": False, "items": False, "uniqueItems": True},
    {"propertyNames": {"maxLength": 1}, "contains": INTEGER},
    {"additionalProperties": INTEGER, "items": {"additionalProperties": INTEGER}},
]


@pytest.mark.parametrize(
    "value", [SECRET, [SECRET, SECRET], {SECRET: SECRET}, [{SECRET: "${x}"}], {SECRET: "${x}"}]
)
def test_nothing_in_a_secret_reaches_a_message(value):
    keys = {f"k{n}": demand for n, demand in enumerate(DEMANDS)}
    secret = values_object("Secret", "login", "")
    text = json.dumps(dict.fromkeys(keys, value))
    secret["data"] = {
        secret.pop("stringData").popitem()[0]: base64.b64encode(text.encode()).decode()
    }
    schema = chart_schema(
        {"$schema": "http://json-schema.org/draft-07/schema#", "properties": keys}
    )
    stdin = resource_list(helm_release(valuesFrom=[reference("Secret", "login")]), secret, schema)
    outcome = run(validate_app, stdin)
    assert "set by Secret apps/login (line 1 of its key values.yaml)" in outcome.stderr
    assert SECRET not in outcome.stdout + outcome.stderr


def test_a_global_is_blamed_on_the_layer_that_set_it():
    subchart = chart_values(
        {"properties": {"global": {"properties": {"port": INTEGER}}}}, name="db"
    )
    ((error,),) = rejections(chart_schema(subcharts=[subchart]), [{"global": {"port": "x"}}])
    assert error.endswith("db.global.port must be an integer, but is text; set by spec.values")


def test_what_passed_for_one_release_is_judged_anew_for_the_next():
    recorded = chart_schema({"properties": {"a": {"properties": {"b": INTEGER}}}}, "a: {b: 1}")
    cases = [{}, {"a": {"b": True}}, {"a": {"b": 1}}, {"a": {"b": True}}]
    assert [len(errors) for errors in rejections(recorded, cases)] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("name", "text", "warned"),
    [
        ("own", "replica: 1", True),
        ("own", "db: {sizes: 1}", True),
        ("own", "global: {zones: a}", True),
        ("own", "users: [{nmae: a}, {names: a}]", True),
        ("own", "podLabels: {apps: a}", False),
        ("own", "env: {LEVELS: a}", False),
        ("own", "db: {size: 1}\nglobal: {zone: a}", False),
        ("c1-cluster-values", "replica: 1", False),
    ],
)
def test_near_misses_in_a_releases_own_layers(name, text, warned):
    known = {
        "env": {"additionalProperties": {"type": "string"}},
        "users": {"items": {"properties": {"name": {}}}},
    }
    defaults = {"replicas": 1, "podLabels": {"app": "a"}, "env": {"LEVEL": "a"}}
    subchart = chart_values(defaults={"size": 1, "global": {"zone": "a"}}, name="db")
    release = helm_release(valuesFrom=[reference("ConfigMap", name)])
    found = findings(
        release,
        values_object("ConfigMap", name, text),
        chart_schema({"properties": known}, defaults, [subchart]),
    )
    assert found == [("warning", "values-typo")] * warned


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_near_miss_in_a_secret_may_hold_the_value(is_closed):
    schema = chart_schema({"properties": {"password": {}}, "additionalProperties": not is_closed})
    secret = values_object("Secret", "login", "{password:qzx}")
    release = helm_release(valuesFrom=[reference("Secret", "login")])
    outcome = run(validate_app, resource_list(release, secret, schema))
    assert "(did you mean password?)" in outcome.stderr
    assert "qzx" not in outcome.stderr


def test_the_helm_is_that_of_the_app_platform_or_of_the_flux_in_view():
    """Only Helm 3 keeps the null, and only 3.17 enforces a format without a draft."""
    schema = {"properties": {"gone": INTEGER, "host": {"format": "ipv4"}}}
    recorded = chart_schema(schema, {"gone": None, "host": "x"})

    def rejected(*objects):
        results = run(validate_app, documents(*objects, recorded)).results
        return [result.code for result in results].count("values-rejected")

    def flux(version):
        spec = {"distribution": {"version": version}}
        return {"apiVersion": "fluxcd.controlplane.io/v1", "kind": "FluxInstance", "spec": spec}

    assert [rejected(helm_release(), flux(v)) for v in ("2.6.x", "2.7.1", "2.8.x", "2.x")] == [
        2,
        1,
        0,
        0,
    ]
    assert rejected(local_app(catalog="charts", version="1.0.0"), flux("2.6.x")) == 1


def test_a_key_that_helm_adds_is_not_blamed_on_the_user():
    strict = chart_values({"additionalProperties": False}, name="db")
    ((message,),) = rejections(chart_schema(subcharts=[strict]), [{}])
    assert "db.global is not a key that the schema allows; Helm itself adds" in message


@pytest.mark.parametrize(
    ("key", "is_typo"),
    [("check_for_plugin_updates", False), ("checkForUpdates", True), ("check_for_update", True)],
)
def test_a_key_with_one_more_word_is_another_setting(key, is_typo):
    recorded = chart_schema(defaults={"check_for_updates": True})
    assert (
        findings(helm_release(values={key: False}), recorded)
        == [("warning", "values-typo")] * is_typo
    )


def test_values_that_helm_has_accepted_are_checked_only_for_typos():
    recorded = chart_schema({"properties": {"replicas": INTEGER}})
    recorded["metadata"]["annotations"]["krmfn.dev/accepted"] = "true"
    release = helm_release(values={"replicas": "x", "replicsa": 1})
    assert findings(release, recorded) == [("warning", "values-typo")]


@pytest.mark.parametrize("schema", ["{", {"properties": 1}, {"patternProperties": {"(?!": {}}}])
def test_a_disabled_subcharts_schema_may_be_broken(schema):
    recorded = chart_schema(subcharts=[chart_values(schema, name="db", condition="db.use")])
    assert findings(helm_release(values={"db": {"use": False}}), recorded) == []
