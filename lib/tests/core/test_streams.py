import json

import pytest

from krmfn import Config, ResourceList, function
from krmfn.core.stream import read_stream
from krmfn.testing import run
from krmfn.yaml import load
from support.hosts import data


class Touch(Config):
    label: str | None = None
    drop: str | None = None
    fail: bool = False


@function
def touch(resources: ResourceList, config: Touch) -> None:
    for item in resources:
        if config.label:
            item.labels["touched"] = config.label
        if config.drop and item.name == config.drop:
            resources.remove(item)
        if config.fail:
            resources.results.error("no", item, field="data.k")


A = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a # first\ndata: {k: 0755, 'on': yes}\n"
B = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\ndata:\n  k: |\n    text\n"
HEAD = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n"


def item(text, margin=""):
    return margin + "- " + text[:-1].replace("\n", f"\n{margin}  ") + "\n"


PLAIN = [
    A + "---\n" + B,
    "# head\n---\n" + A + "---\n---\n# only a comment\n--- # marker\n" + B + "...\n# tail\n",
    (A + "---\n" + B).replace("\n", "\r\n"),
    A + "---\n" + B[:-1],
    "%YAML 1.1\n---\n" + A + "...\n---\n" + B + "---\n",
    A + "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {k: a:b}}\n",
]
LISTS = [
    HEAD + "items:\n" + item(A) + item(B),
    HEAD + "items: # all\n# one\n" + item(A, "  ") + "\n  # two\n" + item(B, "  ") + "# end\n",
    "---\nitems:\n" + item(A) + "-\n" + item(B).replace("-", " ", 1) + HEAD,
    (HEAD + "items:\n" + item(A) + item(B)).replace("\n", "\r\n"),
    HEAD + "items:\n" + item(A) + '  note: "one\n- two"\n' + item(B),
    HEAD + '"items":\n' + item(A) + item(B),
]


@pytest.mark.parametrize("text", PLAIN)
def test_untouched_documents_come_out_byte_for_byte(text):
    assert run(touch, text).stdout == text


@pytest.mark.parametrize("text", LISTS)
def test_an_untouched_resource_list_comes_out_byte_for_byte(text):
    assert run(touch, text).stdout == text + "results: []\n"


def test_a_real_resource_list_comes_out_byte_for_byte():
    text = data("bench/resource-list-1000.yaml").read_text()
    assert run(touch, text).stdout == text + "results: []\n"


def other_forms():
    values = [load(A), load(B)]
    envelope = load(HEAD)
    yield json.dumps(envelope | {"items": values}, indent="\t")
    yield json.dumps({"apiVersion": "v1", "kind": "List", "items": values})
    yield "apiVersion: v1\nitems:\n" + item(A) + item(B) + "kind: List\n"
    yield HEAD + f"items: [{json.dumps(values[0])},\n  {json.dumps(values[1])}]\n"
    yield HEAD + "items:\n" + item(A.replace("v1", "&v v1")) + item(B.replace("v1", "*v"))
    yield (A + "---\n" + B).replace("\n", "\r")
    yield A[:-1] + "\u2028---\n" + B
    yield "apiVersion: v1\nkind: List\nitems:\n" + item(A) + item(B.replace("|\n", "|\u2028  "))
    yield "\ufeff" + A + "---\n\ufeff" + B
    yield HEAD + "items:\n" + item(A) + item(B)[:-1]


@pytest.mark.parametrize("text", [*PLAIN, *LISTS, *other_forms()])
def test_every_form_gives_the_same_edit(text):
    before = [found.value for found in read_stream(text.removeprefix("\ufeff")).items]
    after = run(touch, text, {"label": "x"}).items
    assert [(found.name, found.labels["touched"]) for found in after] == [("a", "x"), ("b", "x")]
    assert [found.value["data"] for found in after] == [value["data"] for value in before]


def test_a_list_becomes_plain_documents():
    text = "apiVersion: v1\nkind: List\nitems:\n" + item(A) + item(B)
    assert run(touch, text).stdout == A + "---\n" + B


def test_removing_a_document_keeps_the_comment_before_it():
    output = run(touch, f"# Copyright\n---\n{A}---\n{B}", {"drop": "a"}).stdout
    assert output == f"# Copyright\n---\n---\n{B}"
    assert run(touch, f"{B}---\n# last\n---\n{A}", {"drop": "a"}).stdout == f"{B}---\n# last\n---\n"


@pytest.mark.parametrize("items", ["", "items:\n", "items: []\n", "items:\n" + item(A)])
def test_there_is_always_an_items_list(items):
    assert load(run(touch, HEAD + items, {"drop": "a"}).stdout)["items"] == []


def test_failure_returns_the_items_unchanged_with_located_results():
    note = "  annotations:\n    config.kubernetes.io/path: a.yaml\n    config.kubernetes.io/index: '2'\n"
    text = HEAD + "items:\n" + item(A.replace("data: {", note + "data: {"))
    outcome = run(touch, text, {"label": "x", "fail": True})
    assert outcome.exit_code == 1
    assert outcome.stdout.startswith(text)
    assert load(outcome.stdout)["results"] == [
        {
            "message": "no",
            "severity": "error",
            "resourceRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": "a"},
            "file": {"path": "a.yaml", "index": 2},
            "field": {"path": "data.k"},
            "tags": {"code": "touch"},
        }
    ]
    assert outcome.stderr == "error: ConfigMap a data.k (a.yaml): no [touch]\n"


def test_failure_prints_no_plain_documents():
    assert run(touch, A, {"fail": True}).stdout == ""


def test_one_finding_for_many_objects_is_one_line():
    text = "---\n".join(A.replace("name: a", f"name: n{number}") for number in range(300))
    stderr = run(touch, text, {"fail": True}).stderr
    assert stderr.count("\n") == 1
    assert "and 297 more" in stderr


@pytest.mark.parametrize(
    ("stdin", "message"),
    [
        ("", "standard input is empty"),
        ("# nothing\n---\n", "standard input is empty"),
        ("just words\n", "line 1: this is not a Kubernetes object"),
        (A + "---\n" + B + "x:\n\ty: 1\n", "line 15, column 1: a tab"),
        (A + "---\n" + B + "data: {}\n", "ConfigMap b: line 14, column 1: the key 'data' appears twice"),
        (HEAD + "items:\n" + item(A) + item(B + "x: [\n"), "line 17, column 1"),
        (HEAD + "items: 5\n", "'items' must be a list"),
        (A.encode() + b"x: \xff\n", "line 6, column 4: this is not UTF-8"),
        ("[" * 60_000, "limit-exceeded"),
        ('{"a":' * 300 + "1" + "}" * 300, "limit-exceeded"),
    ],
    ids=range(10),
)  # fmt: skip
def test_bad_input_names_the_place_and_cause(stdin, message):
    outcome = run(touch, stdin, {"label": "x"})
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert message in outcome.stderr


def test_an_encrypted_object_is_never_edited():
    assert run(touch, A + "sops: {mac: x}\n", {"label": "x"}).codes() == ["encrypted-object"]


def test_edits_can_be_written_back_into_a_list():
    text = "apiVersion: v1\nkind: List\nitems:\n" + item(A) + "# b\n" + item(B) + "---\n" + A
    stream = read_stream(text)
    stream.items[1].set("metadata.name", "c")
    assert stream.write_in_place() == text.replace("name: b", "name: c")


def test_output_near_the_porch_limit_warns():
    text = HEAD + "items:\n" + item(B.replace("text", "x" * 5_500_000))
    assert run(touch, text).codes("warning") == ["large-output"]


@pytest.mark.parametrize(
    ("stdin", "code"), [("- a\n", "invalid-input"), ("a: [\n", "invalid-yaml")]
)
def test_the_code_of_bad_input(stdin, code):
    assert [result.code for result in run(touch, stdin, {"label": "x"}).results] == [code]


def test_a_list_that_becomes_documents_keeps_its_comments():
    stream = read_stream(
        "# head\napiVersion: v1\nkind: List\nitems:\n# first\n- kind: B\n# second\n- kind: C\n"
    )
    assert stream.write_documents(stream.items[1:]) == "# head\n# first\n# second\nkind: C\n"
