"""Objects against a CRD in view, beside the real API server's verdict."""

import pytest

from krmfn.testing import run
from krmfn_functions.validate_app.function import validate_app
from support.files import documents, write

TEXT, COUNT = {"type": "string"}, {"type": "integer"}
KEEPS = {"x-kubernetes-preserve-unknown-fields": True}


def mapping(required=(), **properties):
    return {"type": "object", "properties": properties} | (
        {"required": list(required)} if required else {}
    )


def listing(items, **more):
    return {"type": "array", "items": items} | {
        f"x-kubernetes-list-{k.replace('_', '-')}": v for k, v in more.items()
    }


def formatted(name, *samples):
    return TEXT | {"format": name}, list(samples)


# The schema of a field, and values for it.
# fmt: off
FIELDS = {
    "count": (COUNT | {"minimum": 1, "maximum": 5, "exclusiveMaximum": True}, [1, 2.0, 0, 5, 1.5, "1", True, None]),
    "ratio": ({"type": "number", "multipleOf": 0.5}, [1.5, 1.2]),
    "word": (TEXT | {"pattern": r"^\pL+$", "maxLength": 3}, ["éé", "a1", "abcd", "a\n", 1]),
    "choice": (TEXT | {"enum": ["a"]}, ["a", "hunter2"]),
    "port": ({"x-kubernetes-int-or-string": True, "anyOf": [COUNT, TEXT], "pattern": "^[a-z]+$"}, [1, "web", "W", 1.5, {}]),
    "needs": (mapping(["a"], a=TEXT), [{"a": ""}, {}, {"a": None}, {"a": "", "b": 1}]),
    "defaulted": (mapping(["a"], a=TEXT | {"default": "x"}), [{}, {"a": None}]),
    "nullable": (mapping(["a"], a=TEXT | {"nullable": True}), [{"a": None}, {}]),
    "open": (mapping(a=mapping(b=TEXT)) | KEEPS, [{"x": {"y": 1}}, {"a": {"b": 1}}, {"a": {"c": ""}}]),
    "any": (KEEPS, [1, {"a": [None]}]),
    "empty": ({"type": "object"}, [{}, {"a": 1}]),
    "map": ({"type": "object", "additionalProperties": TEXT, "maxProperties": 1}, [{"a": ""}, {"a": 1}, {"a": None}, {"a": "", "b": ""}]),
    "list": (listing(TEXT) | {"minItems": 1}, [["a", "a"], [], [None], "a"]),
    "set": (listing(TEXT, type="set"), [["a", "b"], ["a", "a"]]),
    "keyed": (listing(mapping(["a"], a=TEXT, b=TEXT | {"default": "x"}), type="map", map_keys=["a", "b"]), [[{"a": "1"}, {"a": "2"}], [{"a": "1"}, {"a": "1", "b": "x"}]]),
    "either": (mapping(a=TEXT, b=TEXT) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": ""}, {}, {"a": "", "b": ""}]),
    "never": (TEXT | {"not": {"enum": ["a"]}, "allOf": [{"minLength": 1}]}, ["b", "a", ""]),
    "embedded": ({"type": "object", "x-kubernetes-embedded-resource": True} | KEEPS, [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}, {"kind": "A"}, {"apiVersion": "v1", "kind": "A", "metadata": {"nam": "a"}}]),
    "moment": formatted("date-time", "2024-02-01T10:00:00Z", "2024-02-01"),
    "day": formatted("date", "2024-02-01", "today"),
    "bytes": formatted("byte", "YQ==", "a b"),
    "span": formatted("duration", "5m", "3 days", "5"),
    "net": formatted("cidr", "10.0.0.1/8", "10.0.0.1"),
    "v4": formatted("ipv4", "10.0.0.1", "::1"),
    "v6": formatted("ipv6", "::1", "10.0.0.1"),
    "link": formatted("uri", "https://a.example", "/a", "a.example"),
    "id": formatted("uuid", "0a1b2c3d-0000-0000-0000-0a1b2c3d4e5f", "x"),
}
# fmt: on
ROOT = mapping(spec=mapping(**{name: shape for name, (shape, _) in FIELDS.items()}))
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.shop.example"},
    "spec": {
        "group": "shop.example",
        "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {"name": name, "served": on, "storage": on, "schema": {"openAPIV3Schema": ROOT}}
            for name, on in (("v1", True), ("v1beta1", False))
        ],
    },
}


def widget(name, spec, version="v1"):
    return {
        "apiVersion": f"shop.example/{version}",
        "kind": "Widget",
        "metadata": {"name": name},
        "spec": spec,
    }


@pytest.mark.xdist_group("apiserver")
def test_the_verdict_is_the_api_servers(api_server, tmp_path):
    widgets = [
        widget(f"{name}-{number}", {name: sample})
        for name, (_, samples) in FIELDS.items()
        for number, sample in enumerate(samples)
    ]
    widgets += [widget("old", {}, "v1beta1"), widget("stray", {}) | {"data": {}}]
    api_server.install_crds(write(tmp_path, {"crd.yaml": CRD}))
    flags = ("--dry-run=server", "--validate=strict", "--output=name", "-f=-")
    done = api_server.kubectl("create", *flags, stdin=documents(*widgets), check=False)
    outcome = run(validate_app, documents(CRD, *widgets))
    refused = {result.item.name for result in outcome.results}
    ours = [name for each in widgets if (name := each["metadata"]["name"]) not in refused]
    assert ours == [line.partition("/")[2] for line in done.stdout.split()]
    assert len(FIELDS) < len(ours) < len(widgets)
    assert "hunter2" not in outcome.stderr


def test_what_the_cluster_gets_in_another_form_is_not_judged():
    sealed = widget("a", {"count": "ENC[AES256_GCM,data:x]", "word": "${w}1"}) | {
        "sops": {"mac": "x"}
    }
    assert run(validate_app, documents(CRD, sealed)).codes() == []


def test_a_malformed_crd_checks_nothing_and_says_so():
    broken = CRD | {"spec": CRD["spec"] | {"versions": [{"name": "v1"}]}}
    assert run(validate_app, documents(broken, widget("a", {}))).codes() == ["crd-rules-unchecked"]
