import json

import pytest
from click.testing import CliRunner

from krmfn.cli.main import main
from support.apps import (
    CLUSTER,
    app,
    catalog,
    config_map,
    convert,
    edited,
    helm_release,
    oci_repository,
    ref,
    secret,
    without,
)
from support.files import documents, write

USER = {"configMap": ref("user"), "secret": ref("keys")}
OBJECTS = [
    app(userConfig=USER),
    catalog(configMap=ref("cat", "x")),
    config_map("cat", "image: {registry: a, tag: '1'}\ntoken: none\n", "x"),
    config_map("user", "image: {registry: b}\n"),
    secret("keys"),
    *CLUSTER,
]


def explain(stdin, *arguments):
    text = stdin if isinstance(stdin, str) else documents(*stdin)
    return CliRunner().invoke(main, ["explain", *map(str, arguments)], input=text)


def test_each_leaf_names_its_layer_and_those_it_overrode():
    assert explain(OBJECTS, "c1-web").stdout == (
        "# App org-a/c1-web\n"
        "image.registry: b  # ConfigMap org-a/user (spec.userConfig.configMap), over ConfigMap x/cat\n"
        'image.tag: "1"     # ConfigMap x/cat (catalog config)\n'
        'token: "***"       # Secret org-a/keys (spec.userConfig.secret), over ConfigMap x/cat\n'
        "cluster: c1        # ConfigMap org-a/c1-cluster-values (added by admission)\n"
    )


def test_json_for_one_path_from_a_folder(tmp_path):
    write(
        tmp_path, {"in git/a.yml": documents(*OBJECTS[:1]), "given.yaml": documents(*OBJECTS[1:])}
    )
    done = explain(
        "",
        "org-a/c1-web",
        tmp_path / "in git",
        "--given",
        tmp_path / "given.yaml",
        "--path",
        "image.registry",
        "--format",
        "json",
    )
    origin = {
        "layer": "ConfigMap org-a/user",
        "role": "spec.userConfig.configMap",
        "overrides": ["ConfigMap x/cat"],
    }
    assert json.loads(done.stdout) == {
        "values": {"image": {"registry": "b"}},
        "origins": {"image.registry": origin},
    }


def test_secrets_show_only_on_request():
    assert "hunter2" not in explain(OBJECTS, "c1-web", "--format", "json").output
    assert "hunter2" in explain(OBJECTS, "c1-web", "--show-secrets").stdout


def values_of(entries, *objects, **spec):
    done = explain([helm_release(valuesFrom=entries, **spec), *objects], "web", "--format=json")
    return json.loads(done.stdout)["values"] if done.exit_code == 0 else done.stderr


@pytest.mark.parametrize(
    ("path", "text", "values"),
    [
        ("a.b", "7", {"a": {"b": 7}}),
        ("a.b", "007", {"a": {"b": "007"}}),
        ("a.b", "'7'", {"a": {"b": "7"}}),
        ("a.b", "TRUE", {"a": {"b": True}}),
        ("a.b", "{x,2}", {"a": {"b": ["x", 2]}}),
        ("a.b", "x\\,y", {"a": {"b": "x,y"}}),
        ("a.b", "x,c=y", {"a": {"b": "x"}, "c": "y"}),
        ("k\\.8[1].c", "x", {"a": {"b": "inline"}, "k.8": [None, {"c": "x"}]}),
    ],
)
def test_a_target_path_is_read_as_helm_set_and_beats_inline_values(path, text, values):
    entry = {"kind": "ConfigMap", "name": "v", "valuesKey": "values", "targetPath": path}
    assert values_of([entry], config_map("v", text), values={"a": {"b": "inline"}}) == values


def test_a_secret_inside_a_list_is_masked():
    entry = {
        "kind": "Secret",
        "name": "v",
        "valuesKey": "values",
        "targetPath": "users[0].password",
    }
    assert values_of([entry], secret("v", "hunter2"), values={"users": [{"name": "a"}]}) == {
        "users": "***"
    }


def test_what_would_fail_in_flux_fails_here():
    entry = {"kind": "ConfigMap", "name": "v"}
    assert "has no key 'values.yaml'" in values_of([entry], config_map("v"))
    assert values_of([entry | {"optional": True}], config_map("v")) == {}
    assert values_of([entry | {"valuesKey": "${key}"}], config_map("v")) == {}
    assert "escape commas" in values_of(
        [entry | {"valuesKey": "values", "targetPath": "a"}], config_map("v", "x,y")
    )


def test_a_conversion_agrees_even_without_the_source_of_its_copy():
    converted = convert(*OBJECTS)
    assert explain(converted.stdout, "c1-web", "--diff").exit_code == 0
    done = explain(
        [item.text for item in converted.items if item.name != "cat"], "c1-web", "--diff"
    )
    assert done.exit_code == 0
    assert "assumed that its copy" in done.stderr


def test_a_hand_written_release_differs():
    theirs = helm_release(
        "c1-web",
        targetNamespace="web",
        values={"image": {"registry": "b", "tag": "1"}, "token": "x"},
    )
    done = explain([*OBJECTS, theirs, oci_repository("c1-web")], "c1-web", "--diff")
    assert done.exit_code == 1
    assert done.stdout.splitlines() == [
        "release name: web in the App, web-c1-web in the HelmRelease",
        "storage namespace: web in the App, org-a in the HelmRelease",
        "kubeconfig: c1-kubeconfig in the App, unset in the HelmRelease",
        'values.token: "***" in the App, x in the HelmRelease',
        "values.cluster: c1 in the App, unset in the HelmRelease",
    ]


def test_a_layer_that_is_not_in_view_must_be_in_the_same_place():
    converted = convert(app(extraConfigs=[ref("a"), ref("b")]))
    assert explain(converted.stdout, "c1-web", "--diff").exit_code == 0
    for change in (
        lambda r: r.delete("spec.valuesFrom[name=a]"),
        lambda r: r.set("spec.valuesFrom", r.get("spec.valuesFrom")[::-1]),
    ):
        done = explain(edited(converted, "HelmRelease", change), "c1-web", "--diff")
        assert done.exit_code == 1
        assert "layer ConfigMap org-a/a: " in done.stdout


def test_what_cannot_be_compared_is_no_agreement():
    unknown = convert(app("${c}-web"), vars={"c": "c1"}).stdout
    assert explain(unknown, "${c}-web", "--diff").exit_code == 1
    change = lambda release: release.set("spec.valuesFrom[name=a].targetPath", "x")  # noqa: E731
    targeted = edited(convert(app(extraConfigs=[ref("a")])), "HelmRelease", change)
    assert "one value, at x" in explain(targeted, "c1-web", "--diff").stdout


def test_no_part_of_a_secret_becomes_a_key():
    entry = {"kind": "Secret", "name": "v", "valuesKey": "values", "targetPath": "a"}
    message = values_of([entry], secret("v", "abc,hunter2=def"))
    assert "escape commas" in message
    assert "hunter2" not in message


def test_the_one_in_charge_is_explained():
    assert explain(convert(*OBJECTS).stdout, "c1-web").stdout.startswith("# App")
    assert explain(convert(*OBJECTS, adopt=True).stdout, "c1-web").stdout.startswith(
        "# HelmRelease"
    )


@pytest.mark.parametrize(
    ("stdin", "arguments", "message"),
    [
        (OBJECTS, ["c1-wed"], "did you mean c1-web?"),
        ([*OBJECTS, app(namespace="org-b")], ["c1-web"], "write it as NAMESPACE/NAME"),
        (OBJECTS, ["c1-web", "--diff"], "no HelmRelease is named c1-web"),
        (without(convert(*OBJECTS), "Catalog"), ["c1-web"], "Catalog acme is not in view"),
    ],
    ids=range(4),
)
def test_errors(stdin, arguments, message):
    done = explain(stdin, *arguments)
    assert (done.exit_code, done.stdout) == (1, "")
    assert message in done.stderr
