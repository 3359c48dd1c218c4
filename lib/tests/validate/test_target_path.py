"""`targetPath` against `spec.values`, as helm-controller combines them."""

import json

import pytest

from krmfn import Resource, ResourceList, Results
from krmfn.flux.values import integer_paths, release_values
from support.hosts import call
from support.validation import chart_values, helm_release, values_object, write_chart


def effective(*layers, inline=None):
    """A layer is values, or a targetPath and its text."""
    entries, objects = [], []
    for number, layer in enumerate(layers):
        path, text = layer if isinstance(layer, tuple) else ("", json.dumps(layer))
        entries.append({"kind": "ConfigMap", "name": f"v{number}", "targetPath": path})
        objects.append(values_object("ConfigMap", f"v{number}", text))
    release = Resource.from_value(helm_release(valuesFrom=entries, values=inline))
    results = Results()
    found = release_values(release, ResourceList(map(Resource.from_value, objects)).find, results)
    return found, [result.field for result in results]


@pytest.mark.parametrize(
    ("layers", "inline", "values", "winner"),
    [
        ([("a", "t")], {"a": "i"}, {"a": "i"}, "web"),
        ([("a", "same")], {"a": "same"}, {"a": "same"}, "web"),
        ([("a.b", "t")], {"a": {"b": "i"}}, {"a": {"b": "t"}}, "v0"),
        ([{"a": {"c": 1}}, ("a.b", "t")], {"a": {"b": "i"}}, {"a": {"b": "i", "c": 1}}, "web"),
        ([("a.b", "t"), {"a": {"b": "later"}}], {"a": {"b": "i"}}, {"a": {"b": "t"}}, "v0"),
        ([("a.b", "t"), {"a": {"b": "later"}}], {}, {"a": {"b": "later"}}, "v1"),
        # The first targetPath's merge shares the mapping, and the second one's copies it.
        ([("x", "t"), ("a.b", "t")], {"a": {"b": "i"}}, {"a": {"b": "i"}, "x": "t"}, "web"),
        ([("a[0]", "t")], {"a": ["i"]}, {"a": ["t"]}, "v0"),
        ([("a[1]", "t")], {"a": ["i"]}, {"a": ["i"]}, "web"),
    ],
)
def test_a_target_path_wins_only_by_writing_into_the_inline_values(layers, inline, values, winner):
    found, faults = effective(*layers, inline=inline)
    assert (found.values, faults) == (values, [])
    path = ("a", "b") if isinstance(values["a"], dict) else ("a",)
    assert found.origin(path).layer.name == winner


def test_the_layers_keep_their_own_values():
    found, _ = effective({"a": {"c": 1}}, ("a.b", "t"), ("d.e", "t"), inline={"f": 1})
    assert {"a": {"c": 1}} in [layer.values for layer in found.layers]


def test_only_a_target_path_that_stands_makes_an_integer():
    layers = [{"n": 1}, ("a.b", "7"), ("c", "{1,x}"), ("d", "'7'"), ("e", "true"), ("f", "7")]
    found, _ = effective(*layers, inline={"f": 7})
    assert integer_paths(found) == {("a", "b"), ("c", 0)}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        *((path, "x") for path in ("a..b", "a.", "a[0]b", "a[70000]", "a\\", "a." * 31 + "a")),
        *((path, "x") for path in ("text.a", "text[0]", "map[0]", "list.a", "list[0][0]")),
        *((path, "x") for path in ("list[0].a", "list[2][1]", "map.a\\.b", "a." * 30 + "a")),
        *(("a", text) for text in ("{x", "{}", "{,x}", "{x}b=1", "x,", "x\\", "x,y", "", "-07")),
    ],
)
def test_paths_and_texts_are_read_as_helm_set_reads_them(path, text, tmp_path):
    below = {"text": "t", "map": {"k": "v"}, "list": ["e"]}
    chart = write_chart(tmp_path, chart_values())
    arguments = ("template", chart, "--values=-", f"--set={path}={text}")
    done = call("helm", *arguments, stdin=json.dumps(below), check=False)
    found, faults = effective(below, (path, text))
    assert bool(faults) == bool(done.returncode)
    if not faults:
        assert found.values == json.loads(done.stdout.partition("\nvalues: ")[2])
