import pytest

from krmfn import Document, KrmError
from krmfn.yaml import format_path, load
from krmfn.yaml.path import parse_path

POD = """\
# The web pod.
spec:
  mode: 0755   # octal
  containers:
  # first
  - name: app
    image: 'nginx:1.10' # pinned
  # second
  - name: proxy
    image: envoy
    args: [a, b]
"""


def edited(text, change):
    document = Document(text)
    change(document)
    return document.text


def test_reading():
    pod = Document(POD)
    assert pod.get("spec.containers[name=proxy].image") == "envoy"
    assert pod.get("spec.containers[-1].args[0]") == "a"
    assert pod.get(("spec", "mode")) == 493
    assert pod.spelling("spec.mode") == "0755"
    assert pod.get("spec.mode.nothing", "fallback") == "fallback"
    assert pod.comment("spec.containers[0].image") == "pinned"
    assert pod.comment("spec.containers[1].image") is None
    assert pod.line("spec.containers[name=proxy].image") == 10
    assert pod.line("spec.containers[name=proxy].absent") == 9
    assert dict(pod.find("spec.containers[*].name")) == {
        ("spec", "containers", 0, "name"): "app",
        ("spec", "containers", 1, "name"): "proxy",
    }


def test_changing_what_get_returned_does_not_change_the_document():
    pod = Document(POD)
    pod.get("spec")["mode"] = 1
    assert pod.get("spec.mode") == 493


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda d: d.set("spec.containers[name=app].image", "x"), "'nginx:1.10'", "'x'"),
        (lambda d: d.set("spec.containers[1].image", "1.10"), "envoy", '"1.10"'),
        (lambda d: d.set("spec.mode", 493), "", ""),
        (lambda d: d.set("spec.mode", {"a": 1}), "0755   # octal", "  # octal\n    a: 1"),
        (lambda d: d.set("spec.containers[name=c].image", "i"), "b]\n", "b]\n  - name: c\n    image: i\n"),
        (lambda d: d.set('spec.labels["a.b/c"]', "on"), "b]\n", 'b]\n  labels:\n    a.b/c: "on"\n'),
        (lambda d: d.insert("spec.containers", 0, {"name": "z"}), "  # first", "  - name: z\n  # first"),
        (lambda d: d.insert("spec.containers[1].args", 1, "x"), "[a, b]", "[a, x, b]"),
        (lambda d: d.append("spec.containers[1].args", "x"), "[a, b]", "[a, b, x]"),
        (lambda d: d.delete("spec.containers[1].args[0]"), "[a, b]", "[b]"),
        (lambda d: d.delete("spec.containers[0].name"), "name: app\n    ", ""),
        (lambda d: d.set_comment("spec.containers[1].image", "new"), "envoy", "envoy # new"),
        (lambda d: d.set_comment("spec.containers", "all"), "containers:", "containers: # all"),
        (lambda d: d.set_comment("spec.mode", None), "   # octal", ""),
        (
            lambda d: d.patch([{"op": "replace", "path": "/spec/containers/1/image", "value": "e"}]),
            "envoy",
            "e",
        ),
    ],
)  # fmt: skip
def test_an_edit_changes_only_its_own_text(change, old, new):
    assert edited(POD, change) == POD.replace(old, new)
    crlf = POD.replace("\n", "\r\n")
    assert edited(crlf, change) == POD.replace(old, new).replace("\n", "\r\n")
    assert edited(POD[:-1], change) == POD.replace(old, new)[:-1]


def test_the_right_one_of_two_equal_elements_is_deleted():
    assert edited("- a # 1\n- a # 2\n", lambda d: d.delete("[0]")) == "- a # 2\n"


def test_a_patch_keeps_comments_with_their_elements():
    patch = [{"op": "add", "path": "/0", "value": "z"}, {"op": "remove", "path": "/2"}]
    assert (
        edited("- a # 1\n- b # 2\n- c # 3\n", lambda d: d.patch(patch)) == "- z\n- a # 1\n- c # 3\n"
    )


def test_an_edit_that_is_undone_leaves_no_trace():
    pod = Document(POD)
    pod.set("spec.mode", 1)
    pod.set("spec.mode", 493)
    assert pod.text == POD


def test_embedded_text_keeps_its_block():
    text = "values: | # helm\n    a: 1 # 😀 \n\nnext: 1\n"
    assert edited(text, lambda d: d.set("values", "a: 2 # 😀 \n")) == text.replace("a: 1", "a: 2")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("b.x", "a: &a {x: 1}\nb:\n  x: 2\nc:\n  <<: *a\n"),
        ("c.x", "a: &a {x: 1}\nb: *a\nc:\n  <<: *a\n  x: 2\n"),
        ("a.x", "a: &a {x: 2}\nb: {x: 1}\nc:\n  <<: {x: 1}\n"),
    ],
)
def test_an_edit_does_not_reach_the_other_users_of_an_anchor(path, expected):
    assert edited("a: &a {x: 1}\nb: *a\nc:\n  <<: *a\n", lambda d: d.set(path, 2)) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.set("spec.mode.x", 1), "spec.mode is not a mapping"),
        (lambda d: d.set("spec.containers[5].x", 1), "spec.containers has no such list element"),
        (lambda d: d.insert("spec", 0, 1), "spec is not a list"),
        (lambda d: d.get("spec[0"), "at character 5"),
        (lambda d: d.set_comment("spec.mode", "a\nb: 1"), "one printable line"),
        (lambda d: d.patch([{"op": "remove", "path": "/spec/mode"}, {"op": "remove", "path": "/x"}]), "operation 2"),
        (lambda d: d.patch([{"op": "test", "path": "/spec/mode", "value": 1}]), "does not hold"),
    ],
)  # fmt: skip
def test_a_refused_edit_changes_nothing(change, message):
    pod = Document(POD)
    with pytest.raises(KrmError, match=message) as caught:
        change(pod)
    assert pod.text == POD
    assert "nginx" not in str(caught.value)


def test_a_formatted_path_reads_back():
    steps = ("a", "b.c/d", 0, "", 'q"[', "1", "x=y")
    assert parse_path(format_path(steps)) == steps


def test_another_texts_layout_can_be_adopted():
    document = Document("b: 3\na: 1\n")
    document.adopt_layout("a: 1 # one\nb: 2\n")
    assert document.text == "a: 1 # one\nb: 3\n"


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("e:\n- a: |+\u2028\u2028\n- a: 1\n", "e[0].a"),
        ("? key\n", "key"),
        ("? |\n a\n? |\n a", "a"),
        ("a: 1\n?\n  b\n", "a"),
    ],
)
def test_an_odd_layout_is_edited_rightly_or_refused(text, path):
    document = Document(text)
    document.set(path, "x")
    try:
        written = document.text
    except KrmError as error:
        written = error.code
    assert written == "unsupported-layout" or load(written) == document.value
