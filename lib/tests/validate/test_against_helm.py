"""The verdict on values, and the values themselves, against real `helm template`."""

import json
import random
import re

import pytest

from krmfn.giantswarm.chart_defaults import Helm
from krmfn.giantswarm.chart_schema import ChartValues
from krmfn.helm.values.layers import leaves, merge
from krmfn.kube.schema.formats import FORMATS, OLD_FORMATS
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
MUTATIONS_PER_CHART = 12
# Each program, and a Flux that has this Helm.
HELMS = {"helm": "2.8", "helm3": "2.6"}
both_helms = pytest.mark.parametrize("program", HELMS)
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


@both_helms
@pytest.mark.parametrize("name", REAL_CHARTS)
def test_real_schemas_give_helms_verdict(name, program, tmp_path):
    folder = data(f"chart-repo/{name}.tgz-meta")
    schema, defaults = ((folder / f).read_text() for f in ("values.schema.json", "values.yaml"))
    recorded = chart_schema(schema, defaults)
    chart = write_chart(tmp_path, recorded["spec"])
    chance, parsed = random.Random(name + program), load_values(defaults)
    cases = [{}, *(mutation(parsed, chance) for _ in range(MUTATIONS_PER_CHART))]
    verdicts = set()
    for values, errors in zip(cases, rejections(recorded, cases, HELMS[program]), strict=True):
        helm = helm_template(chart, values, program)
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
    "embedded-tuple": (DRAFT_2020, {"$id": "urn:a:b", "$schema": DRAFT_7, "items": [{"format": "ipv4"}]}, [["10.0.0.1"], ["x"]]),
    "embedded-newer": (DRAFT_7, {"$id": "urn:a:b", "$schema": DRAFT_2020, "prefixItems": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"type": "string", "format": "ipv4"}}}, [["x"], [1]]),
    "dialect-without-id": (DRAFT_2020, {"$schema": DRAFT_7, "format": "ipv4"}, ["x"]),
    "other-file": (DRAFT_7, {"properties": {"a": {"$ref": "schemas/a.json"}}}, [1]),
    "own-file": (DRAFT_7, {"$ref": "values.schema.json#/definitions/any"}, [1]),
    "urn": (DRAFT_7, {"$ref": "urn:example:a"}, [1]),
    "long-class": (DRAFT_7, {"pattern": r"^\p{Letter}[\p{decimal_number}]\P{greek}$"}, ["a1a", "11a"]),
    "any-byte": (DRAFT_7, {"pattern": r"\C"}, ["a"]),
    "mixed-limits": (None, {"minimum": 1, "exclusiveMinimum": True, "exclusiveMaximum": 3}, [1, 2, 3]),
    "switch-in-7": (DRAFT_7, {"minimum": 1, "exclusiveMinimum": True}, [2]),
    "empty-enum": (DRAFT_7, {"enum": []}, [1]),
    "empty-required-4": (DRAFT_4, {"required": []}, [1]),
    "crossed-lengths": (DRAFT_7, {"minLength": 2, "maxLength": 1}, [1]),
    "boolean-in-4": (DRAFT_4, {"properties": {"a": True}}, [1]),
    "dangling-definition": (DRAFT_7, {"definitions": {"x": {"$ref": "#/nothing"}}}, [1]),
    "fault-beside-ref": (DRAFT_7, BESIDE_REF | {"type": "int"}, [1]),
    "numeric-id": (None, {"id": 1}, [1]),
}
# fmt: on


@both_helms
@pytest.mark.parametrize("case", KEYWORDS)
def test_keywords_mean_what_they_mean_to_helm(case, program, tmp_path):
    draft, of_key, samples = KEYWORDS[case]
    schema = {"properties": {"v": of_key}, "definitions": {"any": {}}}
    recorded = chart_schema(schema | ({"$schema": draft} if draft else {}))
    chart = write_chart(tmp_path, recorded["spec"])
    cases = [{"v": sample} for sample in samples]
    for values, errors in zip(cases, rejections(recorded, cases, HELMS[program]), strict=True):
        helm = helm_template(chart, values, program)
        assert bool(errors) == bool(helm.returncode), (values, errors, helm.stderr)


# fmt: off
TEXTS = [
    1, "", "a", "a b", "a_b", "a.example.", "-a", "10.0.0.1", "10.0.0.01", "::1", "::ffff:10.0.0.1", "fe80::1%eth0",
    "a@b", "a..b@c", "a,b@c", "@b", '"a b"@c', "Ann <a@b>", "a@[10.0.0.1]", "a@[b]", "é@b", "a@b_c",
    "https://a.example/b c", "https://a b", "http://a:port/", "http://a:80:80", "http://u:p@a:/", "http://u p@a",
    "http://a/%zz", "http://a/?%zz", "http://a#%zz", "http://%41", "http://[::1]:80", "http://[::1", "a:%zz", "a:b\\c",
    ":a", "1:a", "//a/b", "///a", "/a/{b}", "/a/{b", "/a/b}", "/a~0", "/a~2", "0#", "01/a", "(?!a)",
    "2024-02-29", "2023-02-29", "0000-01-01", "10:00:00", "10:00:00Z", "10:00:60Z", "23:59:60Z", "00:59:60+01:00",
    "2024-02-29T10:00:00.5+01:00", "2024-02-29t10:00:00z", "2024-02-29T10:00:00", "2024-02-29T10:00:00Z/P1D",
    "PT5M", "P1W", "PT", "5m", "1.2.3-rc.1+b", "1.2.3-01", "v1.2.3",
    "0a1b2c3d-0000-0000-0000-0a1b2c3d4e5f", "0A1B2C3D-0000-0000-0000-0A1B2C3D4E5F",
]
# fmt: on


@both_helms
def test_formats_mean_what_they_mean_to_helm(program, tmp_path):
    names = sorted({*FORMATS, *OLD_FORMATS})
    properties = {name: {"items": {"format": name}} for name in names}
    recorded = chart_values({"$schema": DRAFT_7, "properties": properties})
    values = dict.fromkeys(names, TEXTS)
    stderr = helm_template(write_chart(tmp_path, recorded), values, program).stderr
    blamed = re.findall(r"^ *- (?:at '/)?([a-z46-]+)[./](\d+)", stderr, re.M)
    theirs = {(name, TEXTS[int(index)]) for name, index in blamed}
    faults = chart_for(recorded, program).verdict(values).faults
    assert {(name, TEXTS[index]) for (name, index), *_ in faults} == theirs != set()


def chart_for(recorded, program):
    return Chart(ChartValues.model_validate(recorded), Helm.of_flux(int(HELMS[program][2:])))


def assert_same_values(recorded, cases, program, folder):
    """Returns the verdicts that there were."""
    chart, verdicts = chart_for(recorded, program), set()
    write_chart(folder, recorded)
    for values in cases:
        helm = helm_template(folder, values, program)
        faults = chart.verdict(values).faults
        assert bool(faults) == bool(helm.returncode), (values, faults, helm.stderr)
        if not faults:
            rendered = json.loads(helm.stdout.rpartition("values: ")[2])
            assert chart.final_values(values)[1] == rendered, (values, recorded)
        verdicts.add(bool(faults))
    return verdicts


@both_helms
def test_defaults_in_several_documents(program, tmp_path):
    recorded = chart_values("", "# a\n---\na: {b: 1, c: null}\n--- # more\na: {d: 2}\n---\n")
    assert assert_same_values(recorded, [{}], program, tmp_path) == {False}


def globals_tree(chance, depth=4):
    if depth < 4 and (not depth or chance.random() < 0.15):
        return chance.choice([None, None, 1, 2, 3])
    return {
        key: globals_tree(chance, depth - 1) for key in chance.sample("ab", chance.randint(1, 2))
    }


@both_helms
def test_deep_globals_are_shared_as_helm_shares_them(program, tmp_path):
    for seed in range(6):
        chance = random.Random(seed)

        def chart(*subcharts, chance=chance, **dependency):
            return chart_values("", {"global": globals_tree(chance)}, subcharts, **dependency)

        recorded = chart(
            chart(name="z", unlisted=seed % 2 == 1), chart(chart(name="leaf"), name="db")
        )
        cases = [
            {"global": globals_tree(chance), "db": {"global": globals_tree(chance)}},
            {"global": globals_tree(chance)},
        ]
        assert assert_same_values(recorded, cases, program, tmp_path / str(seed)) == {False}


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


@both_helms
def test_subcharts_get_helms_values_and_verdict(program, tmp_path):
    chance, cases = random.Random(program), []
    for count in [0, *[1, 2, 3] * 12]:
        values = {}
        for place in chance.sample(PLACES.split(), count):
            value = chance.choice([None, None, False, False, True, 5, "b", {}])
            values = merge(values, nested(place.split("."), value))
        cases.append(values)
    assert assert_same_values(UMBRELLA, cases, program, tmp_path) == {True, False}
