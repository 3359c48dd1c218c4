"""The layers, and the proof that they add up to the same values."""

import base64
import json
import random

import pytest

from krmfn.yaml import dump, load, load_values, same
from support.apps import (
    LOCAL,
    app,
    catalog,
    config_map,
    convert,
    flux_values,
    layer_names,
    local_app,
    ref,
    secret,
    thing,
)
from support.conversion import warnings
from support.files import write
from support.hosts import call, data

SOPS = {"sops": {"mac": "ENC[x]"}}


def using(item, **options):
    """Convert an App whose user config is this object."""
    field = {"ConfigMap": "configMap", "Secret": "secret"}[item["kind"]]
    reference = ref(item["metadata"]["name"], item["metadata"]["namespace"])
    return convert(app(userConfig={field: reference}), item, **options)


def stacked(config_maps, secrets, **options):
    """Convert an App with these texts as its layers."""
    objects = [config_map(f"c{n}", text) for n, text in enumerate(config_maps)]
    objects += [secret(f"s{n}", text) for n, text in enumerate(secrets)]
    # Secrets are listed first, to show that the kind decides before the position does.
    extras = [
        ref(item["metadata"]["name"], kind={"Secret": "secret"}.get(item["kind"]))
        for item in objects
    ]
    extras.sort(key=lambda extra: extra["kind"] is None)
    return convert(app(extraConfigs=extras), *objects, clusterValues=False, **options)


def test_the_order_of_all_layers():
    extras = [
        ref("late", priority=101), ref("at-100", priority=100), ref("s-early", kind="secret", priority=1),
        ref("z"), ref("a", priority=25), ref("at-50", priority=50), ref("first", priority=1),
    ]  # fmt: skip
    pair = lambda name: {"configMap": ref(name), "secret": ref(f"s-{name}")}  # noqa: E731
    item = app(extraConfigs=extras, config=pair("config"), userConfig=pair("user"))
    release = convert(item, catalog(**pair("catalog"))).item("HelmRelease")
    assert layer_names(release) == [
        "catalog", "first", "c1-cluster-values", "z", "a", "at-50", "config", "at-100", "user", "late",
        "s-catalog", "s-early", "s-config", "s-user",
    ]  # fmt: skip
    assert "optional" not in release.text


@pytest.mark.parametrize(
    ("objects", "options", "names"),
    [
        ([app()], {}, ["c1-cluster-values"]),
        ([app()], {"clusterValues": False}, []),
        ([app(extraConfigs=[ref("c1-cluster-values", priority=99), ref("a")])], {}, ["a", "c1-cluster-values"]),
        ([local_app(labels={"giantswarm.io/cluster": "c1"})], {}, []),
        ([app("dns", "c2", labels={"app-operator.giantswarm.io/version": "6.0.0"})], {}, ["c2-cluster-values"]),
        ([local_app(), config_map("web-user-values", namespace="giantswarm")], {}, ["web-user-values"]),
        ([app(), thing("cluster.x-k8s.io/v1beta1", "Cluster", "c1", "org-a", {"policy.giantswarm.io/psp-status": "disabled"})], {}, ["c1-cluster-values", "psp-removal-patch"]),
    ],
)  # fmt: skip
def test_layers_that_git_does_not_show(objects, options, names):
    assert layer_names(convert(*objects, **options).item("HelmRelease")) == names


def test_keys():
    def entry(outcome):
        return outcome.item("HelmRelease").get("spec.valuesFrom[-1]")

    assert entry(using(config_map("v", key="any.yml")))["valuesKey"] == "any.yml"
    assert entry(using(secret("v", key="sealed") | SOPS))["valuesKey"] == "sealed"
    assert (
        entry(using(thing("v1", "ConfigMap", "v", "org-a", binaryData={"k": ""})))["optional"]
        is True
    )
    absent = app(userConfig={"configMap": ref("v")})
    assert warnings(convert(absent)) == ["values-key-assumed", "values-unproven"]
    assert entry(convert(absent, valuesKeys={"v": "k"}))["valuesKey"] == "k"

    several = secret("v") | {"data": {"other": "YTogMQ=="}}
    assert using(several).codes("error") == ["values-key-ambiguous"]
    assert flux_values(using(several, valuesKeys={"Secret/v": "other"}))["a"] == 1
    assert using(several, valuesKeys={"v": "neither"}).codes("error") == ["values-key-missing"]


def test_copies_of_namesakes_do_not_collide_and_are_shared():
    extras = [ref("c", "a-b"), ref("b-c", "a")]
    sources = config_map("c", "x: 1\n", "a-b"), config_map("b-c", "z: 2\n", "a")
    outcome = convert(app(extraConfigs=extras), app("c1-two", extraConfigs=extras), *sources)
    assert flux_values(outcome, "c1-two") == {"cluster": "c1", "x": 1, "z": 2}
    assert sum(item.name.startswith("a-b-c-") for item in outcome.items) == 2


def test_secrets_cross_namespaces_only_on_request_and_never_encrypted():
    plain = secret("s", namespace="x")
    assert using(plain).codes("error") == ["cross-namespace-secret"]
    assert flux_values(using(plain, copySecrets=True))["token"] == "hunter2"
    assert using(plain | SOPS, copySecrets=True).codes("error") == ["cross-namespace-secret"]
    redacted = secret("s", "", "x", annotations={"krmfn.dev/redacted": "true"})
    assert using(redacted, copySecrets=True).codes("error") == ["cross-namespace-secret"]


def test_a_namesake_stands_in_only_for_what_is_not_in_view():
    item = app(userConfig={"configMap": ref("v", "x")})
    namesake, real = config_map("v", "a: near\n"), config_map("v", "a: far\n", "x")
    assert convert(item).codes("error") == ["cross-namespace-reference"]
    assert warnings(convert(item, namesake)) == ["values-namesake"]
    assert flux_values(convert(item, namesake, real))["a"] == "far"


def test_a_copy_does_not_expose_literal_text_to_substitution_in_silence():
    outside = config_map("v", "a: ${HOME}\n", "x", annotations=LOCAL)
    assert warnings(using(outside)) == ["copy-has-placeholder"]


def test_only_the_packages_own_plain_objects_are_watched():
    def is_watched(item, **options):
        return "reconcile.fluxcd.io/watch" in using(item, **options).item(item["kind"], "v").labels

    assert is_watched(config_map("v"))
    assert is_watched(secret("v"))
    assert not is_watched(config_map("v"), watchValues=False)
    assert not is_watched(config_map("v", annotations=LOCAL))
    assert not is_watched(secret("v") | SOPS)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("a: 1\nb: hunter2: x\n", "line 2, column 11"),
        ("- hunter2\n", "line 1"),
        ("a: [hunter2, .inf]\n", "line 1, column 14"),
    ],
)
def test_unreadable_values_name_the_object_and_place_but_no_text(text, place):
    encoded = thing(
        "v1", "Secret", "v", "org-a", data={"values": base64.b64encode(text.encode()).decode()}
    )
    for item in (secret("v", text), encoded):
        outcome = using(item)
        assert outcome.codes("error") == ["invalid-values"]
        assert "Secret org-a/v" in outcome.stderr
        assert place in outcome.stderr
        assert "hunter2" not in outcome.stderr


@pytest.mark.parametrize(
    ("item", "codes"),
    [
        (config_map("v", "a: 999999\nb: [1000000]\nc: 1000000.5\nd: '1000000'\n"), []),
        (secret("v", "size: 1000000\n"), ["values-large-number"]),
        (secret("v") | SOPS, ["values-unproven"]),
        (config_map("v", "a: {b: ${x}}\n${more}\n"), ["values-unproven"]),
    ],
)
def test_what_the_proof_cannot_settle_is_said(item, codes):
    outcome = using(item)
    assert warnings(outcome) == codes
    assert ("values-equal" in outcome.codes()) == (codes != ["values-unproven"])
    assert "1000000" not in outcome.stderr


def test_no_values_at_all_is_a_warning():
    assert warnings(convert(local_app())) == ["values-empty"]


def test_the_repair_is_the_smallest_and_keeps_placeholders():
    outcome = stacked(
        ["k: ${v}\nm: {a: 1}\nsame: 1\n"],
        ["k: {x: 1}\nm: null\n", "m: {b: 2}\n"],
        vars={"v": "real"},
    )
    repair = outcome.item("ConfigMap", layer_names(outcome.item("HelmRelease"))[-1])
    assert load(repair.get("data.values")) == {"k": "${v}", "m": {"a": 1}}
    assert warnings(outcome) == ["values-repaired"]
    assert "at k, m.a " in outcome.stderr


def test_the_computed_vectors():
    vectors = [json.loads(line) for line in data("values/merges.jsonl").read_text().splitlines()]
    assert len(vectors) == 300
    for vector in vectors:
        outcome = stacked(vector["configMaps"], vector["secrets"])
        assert same(flux_values(outcome), vector["appPlatform"]), vector
        needs_repair = not same(vector["appPlatform"], vector["fluxValuesFrom"])
        assert ("values-repaired" in outcome.codes()) == needs_repair


def random_values(rng, word, depth=0):
    def value():
        if depth < 2 and rng.random() < 0.55:
            return random_values(rng, word, depth + 1)
        return rng.choice([None, False, True, 0, 7, "", [], [word], word, word])

    return {key: value() for key in rng.sample("abc", rng.randint(0, 3))}


def mergo(base, over, drops_maps=False):
    """The operators' merge, written apart from the library's."""
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            mergo(base[key], value, drops_maps)
        elif not (drops_maps and isinstance(value, dict) and base.get(key)):
            base[key] = json.loads(json.dumps(value))
    return base


def random_stack(seed):
    rng = random.Random(seed)
    config_maps = [random_values(rng, f"public{n}") for n in range(rng.randint(1, 3))]
    secrets = [random_values(rng, f"hunter{n}") for n in range(rng.randint(1, 3))]
    public, private = {}, {}
    for merged, layers in ((public, config_maps), (private, secrets)):
        for layer in layers:
            mergo(merged, layer)
    outcome = stacked(map(dump, config_maps), map(dump, secrets))
    return outcome, mergo(public, private, drops_maps=True)


def test_fresh_stacks_are_equal_with_no_secret_outside_a_secret():
    repaired = 0
    for seed in range(300):
        outcome, expected = random_stack(seed)
        assert same(flux_values(outcome), expected), seed
        public = [item.text for item in outcome.items if item.kind != "Secret"]
        assert "hunter" not in "".join(public) + outcome.stderr, seed
        repaired += "values-repaired" in outcome.codes()
    assert repaired > 50


@pytest.fixture
def render(tmp_path):
    """What real Helm renders from values files, with a chart that prints its values."""
    chart = {
        "Chart.yaml": {"apiVersion": "v2", "name": "echo", "version": "1.0.0"},
        "values.yaml": {"a": {"kept": 1}, "b": "default"},
        "templates/values.yaml": "printed: {{ toJson .Values }}\n",
    }
    folder = write(tmp_path / "echo", chart)

    def rendered(texts):
        files = write(tmp_path, {f"{n}.yaml": text for n, text in enumerate(texts)})
        flags = [f"--values={files}/{n}.yaml" for n in range(len(texts))]
        return call("helm", "template", folder, *flags).stdout

    return rendered


def test_real_helm_renders_the_same_from_the_converted_layers(render):
    vectors = [
        json.loads(line) for line in data("values/merges.jsonl").read_text().splitlines()[:15]
    ]
    cases = [(stacked(v["configMaps"], v["secrets"]), v["appPlatform"]) for v in vectors]
    for outcome, expected in [*cases, *map(random_stack, range(15))]:
        layers = [
            outcome.item(entry["kind"], entry["name"])
            for entry in outcome.item("HelmRelease").get("spec.valuesFrom")
        ]
        texts = [layer.get("data.values") or layer.get("stringData.values") for layer in layers]
        assert render(texts) == render([json.dumps(expected)])


def test_real_helm_reads_values_as_the_library_does(render):
    text = "m: &m {x: 1}\nlate: {x: 2, <<: *m}\ns: [0755, 1e3, on, 1:30, 089, 2020-01-01, !!binary aGk=]\n1.0: key\n"
    assert render([text]) == render([json.dumps(load_values(text))])


def test_a_repair_keeps_the_quotes_that_decide_a_variables_type():
    outcome = stacked(["a: '${v}'\nb: ${v}\n"], ["a: {x: 1}\nb: {x: 1}\n"])
    repair = outcome.item("ConfigMap", layer_names(outcome.item("HelmRelease"))[-1])
    assert repair.get("data.values") == 'a: "${v}"\nb: ${v}\n'


def test_a_copy_cannot_be_both_exempt_from_substitution_and_in_need_of_it():
    exempt = config_map(
        "v", namespace="x", annotations={"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    )
    assert using(exempt).exit_code == 0
    templated = app(namespace="org-${o}", userConfig={"configMap": ref("v", "x")})
    assert convert(templated, exempt).codes("error") == ["cross-namespace-reference"]
