"""The verdict on values, and the values themselves, against real `helm template`."""

import json
import random
import re

import pytest

from krmfn.giantswarm.chart_schema import ChartValues
from krmfn.helm.values.layers import leaves, merge
from krmfn.yaml import format_path, load_values
from krmfn_functions.validate_app.chart import Chart
from support.hosts import data
from support.validation import chart_schema, chart_values, helm_template, rejections, write_chart

REAL_CHARTS = [
    "aws-efs-csi-driver-3.3.0",
    "cert-manager-app-3.13.0",
    "external-dns-app-3.5.0",
    "falco-0.11.2",
    "hello-world-3.0.2",
    "ingress-nginx-3.0.0",
    "ingress-nginx-4.3.4",
    "karpenter-1.1.1",
    "kyverno-0.24.2",
    "nginx-ingress-controller-app-2.30.1",
    "trivy-0.14.2",
    "trivy-0.17.0",
]
MUTATIONS_PER_CHART = 25
REPLACEMENTS = [
    None,
    None,
    True,
    0,
    -1,
    3,
    1.5,
    "",
    "text",
    "10",
    [],
    ["a"],
    [{"a": 1}],
    {},
    {"a": None},
]


def nested(path, value):
    for key in reversed(path):
        value = {key: value}
    return value


def mutation(defaults, chance):
    """One or two values replaced, deleted or misspelled, at any depth."""
    values = {}
    for _ in range(chance.choice([1, 1, 2])):
        path, value = chance.choice(list(leaves(defaults)))
        match chance.choice(["replace", "replace", "parent", "misspell", "alike"]):
            case "replace":
                value = chance.choice(REPLACEMENTS)
            case "parent":
                path, value = path[: chance.randint(1, len(path))], chance.choice(REPLACEMENTS)
            case "misspell":
                path = (*path[:-1], path[-1] + "x")
            case "alike":
                value = chance.choice([v for v in REPLACEMENTS if type(v) is type(value)])
        values = merge(values, nested(path, value))
    return values


def paths_blamed_by(stderr):
    """The paths in Helm's top-level complaints, written as we write them."""
    for pointer in re.findall(r"^- at '([^']*)'", stderr, re.M):
        steps = [step.replace("~1", "/") for step in pointer.split("/")[1:]]
        yield format_path([int(step) if step.isdecimal() else step for step in steps])


@pytest.mark.parametrize("name", REAL_CHARTS)
def test_real_schemas_give_helms_verdict(name, tmp_path):
    folder = data(f"chart-repo/{name}.tgz-meta")
    schema, defaults = ((folder / f).read_text() for f in ("values.schema.json", "values.yaml"))
    recorded = chart_schema(schema, defaults)
    chart = write_chart(tmp_path, recorded["spec"])
    chance, parsed = random.Random(name), load_values(defaults)
    cases = [{}, *(mutation(parsed, chance) for _ in range(MUTATIONS_PER_CHART))]
    verdicts = set()
    for values, errors in zip(cases, rejections(recorded, cases), strict=True):
        helm = helm_template(chart, values)
        assert helm.returncode == 0 or "don't meet the specifications" in helm.stderr
        assert bool(errors) == bool(helm.returncode), (values, errors, helm.stderr)
        for path in paths_blamed_by(helm.stderr):
            assert any(f", {path}" in error for error in errors), (path, errors)
        verdicts.add(bool(errors))
    assert verdicts == {True, False}


DRAFT_4, DRAFT_6, DRAFT_7 = (f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 6, 7))
DRAFT_2019, DRAFT_2020 = (
    f"https://json-schema.org/draft/{d}/schema" for d in ("2019-09", "2020-12")
)
VERSIONLESS = "http://json-schema.org/schema#"
LETTERS = {"patternProperties": {r"^\pL+$": {"type": "integer"}}}
KEYS = [{"é": 1}, {"é": "a"}, {"1": 1}]
BESIDE_REF = {"$ref": "#/definitions/any", "type": "string"}

# The draft, the schema of the key v, and values for it.
# fmt: off
KEYWORDS = {
    "go-digits": (DRAFT_7, {"pattern": r"^\d+$"}, ["12", "\u0661", "12\n"]),
    "go-classes": (DRAFT_7, {"pattern": r"^[[:alpha:]]\z"}, ["a", ":"]),
    "go-lookahead": (DRAFT_7, {"pattern": "^(?!x)"}, ["a"]),
    "go-pattern-properties": (DRAFT_7, LETTERS | {"additionalProperties": False}, KEYS),
    "go-unevaluated": (DRAFT_2020, {"allOf": [LETTERS], "unevaluatedProperties": False}, KEYS),
    "unevaluated-2019": (DRAFT_2019, {"if": {"required": ["a"]}, "then": {"properties": {"a": True, "b": True}}, "unevaluatedProperties": False}, [{"a": 1, "b": 1}, {"b": 1}]),
    "nested-dialect": (DRAFT_2020, {"$schema": DRAFT_2020, "pattern": r"^\pL$"}, ["é", "1"]),
    "recursive": (DRAFT_7, {"anyOf": [{"pattern": r"^\pL$", "type": "string"}, {"type": "object", "$ref": "#"}]}, [{"v": "é"}, {"v": "1"}]),
    "draft-4-exclusive": (DRAFT_4, {"minimum": 1, "exclusiveMinimum": True, "const": 9}, [1, 2]),
    "draft-6-no-if": (DRAFT_6, {"if": True, "then": False, "exclusiveMaximum": 2}, [1, 2]),
    "ref-siblings-7": (DRAFT_7, BESIDE_REF, [1]),
    "ref-siblings-versionless": (VERSIONLESS, BESIDE_REF, [1, "a"]),
    "no-dialect": (None, {"prefixItems": [{"type": "string"}], "items": False}, [["a"], [1], ["a", "b"]]),
    "tuple-7": (DRAFT_7, {"items": [{"type": "string"}], "additionalItems": False}, [["a"], ["a", 1]]),
    "tuple-versionless": (VERSIONLESS, {"items": [{"type": "string"}]}, [["a"]]),
    "dependencies": (DRAFT_2020, {"dependencies": {"a": ["b"]}}, [{"a": 1}, {"a": 1, "b": 1}]),
    "mixed-dependencies": (DRAFT_7, {"dependencies": {"a": {"required": ["b"]}, "b": ["c"]}}, [{"a": 1}, {"b": 1, "c": 1}]),
    "dangling": (DRAFT_7, {"$ref": "#/definitions/nothing"}, [1]),
    "unused-bad-type": (DRAFT_7, {"definitions": {"x": {"type": "int"}}}, [1]),
    "unused-lookahead": (VERSIONLESS, {"definitions": {"x": {"pattern": "(?!x)"}}}, [1]),
    "unused-dangling": (DRAFT_2020, {"$defs": {"x": {"$ref": "#/nothing"}}}, [1]),
    "unknown-library": (DRAFT_7, {"$defs": {"x": {"type": "int"}}}, [1]),
    "null-description": (DRAFT_2020, {"description": None}, [1]),
    "text-examples": (DRAFT_7, {"examples": "x"}, [1]),
    "repeated-enum-6": (DRAFT_6, {"enum": [1, 1]}, [1]),
    "repeated-enum-7": (DRAFT_7, {"enum": [1, 1]}, [1]),
    "repeated-enum-2020": (DRAFT_2020, {"enum": [1, 1]}, [1]),
    "go-large-pattern": (DRAFT_7, {"pattern": r"^\pL{1,600}$"}, ["a"]),
    "bad-type": (DRAFT_7, {"type": "int"}, [1]),
    "false": (DRAFT_7, {"properties": {"a": False}, "anyOf": [False, {"required": ["b"]}]}, [{"a": 1, "b": 1}, {"b": 1}, {}]),
    "decimals": (DRAFT_7, {"multipleOf": 0.1}, [0.3, 0.35]),
    "integers": (DRAFT_4, {"type": "integer"}, [2.0, 1e10, True]),
    "one-of": (DRAFT_7, {"oneOf": [{"minimum": 1}, {"maximum": 5}]}, [0, 3]),
    "key-names": (DRAFT_7, {"propertyNames": {"maxLength": 1}}, [{"a": 1}, {"ab": 1}]),
    "format-2020": (DRAFT_2020, {"format": "ipv4"}, ["x"]),
    "ipv4": (DRAFT_7, {"format": "ipv4"}, ["10.0.0.1", "10.0.0.01"]),
    "ipv6": (DRAFT_7, {"format": "ipv6"}, ["::1", "fe80::1%eth0"]),
    "uri": (DRAFT_7, {"format": "uri"}, ["https://a.example/b c", "a.example", "https://a b"]),
    "email": (DRAFT_4, {"format": "email"}, ["a@b", "a..b@c"]),
    "hostname": (DRAFT_7, {"format": "hostname"}, ["a.example.", "a_b"]),
    "date-time": (DRAFT_7, {"format": "date-time"}, ["2024-02-29T10:00:00Z", "2023-02-29T10:00:00Z"]),
    "duration": (DRAFT_7, {"format": "duration"}, ["PT5M", "5m"]),
    "semver": (DRAFT_7, {"format": "semver"}, ["1.2.3-rc.1", "v1.2.3"]),
}
# fmt: on


@pytest.mark.parametrize("case", KEYWORDS)
def test_keywords_mean_what_they_mean_to_helm(case, tmp_path):
    draft, of_key, samples = KEYWORDS[case]
    schema = {"properties": {"v": of_key}, "definitions": {"any": {}}}
    recorded = chart_schema(schema | ({"$schema": draft} if draft else {}))
    chart = write_chart(tmp_path, recorded["spec"])
    cases = [{"v": sample} for sample in samples]
    for values, errors in zip(cases, rejections(recorded, cases), strict=True):
        helm = helm_template(chart, values)
        assert bool(errors) == bool(helm.returncode), (values, errors, helm.stderr)


STRICT = {"required": ["size"], "properties": {"size": {"type": "integer"}, "global": {"properties": {"zone": {"type": "string"}}}}}  # fmt: skip
LEAF = chart_values(STRICT, {"size": 1, "gone": None}, name="leaf", condition="leaf.enabled")
UMBRELLA = chart_values(
    {"properties": {"shared": {"type": "object", "required": ["port"]}}},
    {"global": {"zone": "a", "net": {"v6": False}}, "db": {"size": 2, "opts": {"b": None}}, "none": None},
    [
        chart_values(STRICT, {"size": 1, "opts": {"a": 1, "b": 2}, "global": {"own": 1}}, [LEAF], name="db", condition="db.on,db.enabled"),
        chart_values(STRICT, {"size": 3, "out": {"port": 80}}, name="cache", alias="kv", tags=["extras"], importValues=[{"child": "out", "parent": "shared"}]),
    ],
)  # fmt: skip
PLACES = "db db.size db.enabled db.opts db.opts.a db.opts.b db.leaf.size db.leaf.enabled db.global.zone kv kv.size kv.gone tags.extras global global.zone global.net global.net.v6 shared shared.port none"


def test_subcharts_get_helms_values_and_verdict(tmp_path):
    folder, chart = write_chart(tmp_path, UMBRELLA), Chart(ChartValues.model_validate(UMBRELLA))
    chance, verdicts = random.Random(7), set()
    for count in [0, *[1, 2, 3] * 25]:
        values = {}
        for place in chance.sample(PLACES.split(), count):
            value = chance.choice([None, None, False, False, True, 5, "b", {}])
            values = merge(values, nested(place.split("."), value))
        helm = helm_template(folder, values)
        faults = chart.verdict(values).faults
        assert bool(faults) == bool(helm.returncode), (values, faults, helm.stderr)
        if not faults:
            assert chart.final_values(values)[1] == json.loads(
                helm.stdout.rpartition("values: ")[2]
            ), values
        verdicts.add(bool(faults))
    assert verdicts == {True, False}
