import pytest

from krmfn import Config, Generated, ResourceList, function
from krmfn.testing import run
from krmfn.yaml import load
from support.files import documents, resource_list


class Mirror(Config):
    permanent: bool = False


@function
def mirror(resources: ResourceList, config: Mirror) -> None:
    """Makes a Copy with the spec of each Source."""
    generated = Generated(resources)
    for source in resources.select(kind="Source"):
        wanted = thing("Copy", source.get("spec"), source.get("as", source.name))
        generated.put(wanted, source, permanent=config.permanent)
    generated.prune()


def thing(kind, spec=None, name="a", path=None, package=None):
    notes = {"internal.config.kubernetes.io/path": path} if path else {}
    notes |= {"internal.config.kubernetes.io/package-path": package} if package else {}
    metadata = {"name": name} | ({"annotations": notes} if notes else {})
    return {"apiVersion": "t/v1", "kind": kind, "metadata": metadata, "spec": spec or {"x": 1}}


def copy_of(spec=None, **options):
    return run(mirror, documents(thing("Source", spec)), options).item("Copy")


def test_a_generated_object_says_what_made_it():
    assert dict(copy_of().annotations) == {
        "krmfn.dev/generated-by": "mirror/default",
        "krmfn.dev/origin": "Source/a",
        "krmfn.dev/owned-fields": "{spec: {x}}",
    }


def test_a_rerun_rewrites_only_its_own_fields():
    made = copy_of({"x": 1, "gone": {"a": 1}, "shared": {"a": 1}})
    made.set("spec.theirs", 1)
    made.set("spec.shared.b", 2)
    made.set_comment("spec.x", "kept")
    again = run(mirror, documents(thing("Source", {"x": 2}), made.text)).item("Copy")
    assert again.get("spec") == {"x": 2, "theirs": 1, "shared": {"b": 2}}
    assert again.comment("spec.x") == "kept"


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [("ab", "XaYbZ"), ("ba", "XbaYZ"), ("cb", "XYcbZ"), ("abc", "XaYbcZ"), ("", "XYZ")],
)
def test_other_functions_list_elements_keep_their_places(wanted, expected):
    def named(names):
        return {"x": 1} | ({"list": [{"name": name} for name in names]} if names else {})

    made = copy_of(named("ab"))
    made.set("spec", named("XaYbZ"))
    again = run(mirror, documents(thing("Source", named(wanted)), made.text)).item("Copy")
    assert again.get("spec") == named(expected)


def test_it_goes_with_its_origin_unless_permanent():
    assert run(mirror, copy_of().text).items == []
    kept = copy_of(permanent=True).text
    assert run(mirror, kept).stdout == kept
    changed = documents(thing("Source", {"x": 2}), kept)
    assert run(mirror, changed, {"permanent": True}).stdout == changed


def test_another_config_does_not_prune_it():
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}}
    assert len(run(mirror, resource_list(copy_of().value, config=config)).items) == 1


@pytest.mark.parametrize("other", [thing("Copy"), thing("Source", {"x": 2}, "b") | {"as": "a"}])
def test_a_clash_is_an_error(other):
    assert run(mirror, documents(thing("Source"), other)).codes() == ["name-clash"]


def test_it_lands_beside_its_origin_after_what_the_file_holds():
    items = [thing("Source", path="d/s.yaml", name="${v}"), thing("Other", path="d/copy_v.yaml")]
    made = run(mirror, resource_list(*items)).item("Copy")
    assert made.file == "d/copy_v.yaml"
    assert made.annotations["internal.config.kubernetes.io/index"] == "1"


def test_parent_and_subpackage_leave_each_others_objects_alone():
    root = thing("Kptfile", path="Kptfile", package="/p")
    source = thing("Source", path="s.yaml", package="/p/sub")
    by_child = run(mirror, resource_list(source)).item("Copy").value
    by_parent = run(mirror, resource_list(root, source)).item("Copy").value
    assert by_parent["metadata"]["annotations"]["krmfn.dev/pipeline"] == ".."

    def kinds(*items):
        return [item["kind"] for item in load(run(mirror, resource_list(*items)).stdout)["items"]]

    assert kinds(root, by_child) == ["Kptfile", "Copy"]
    assert kinds(by_parent) == ["Copy"]
    assert kinds(root, by_parent) == ["Kptfile"]
    assert kinds(by_child) == []


def test_only_generated_prints_nothing_else():
    first = run(mirror, documents(thing("Source"))).stdout
    assert [item.kind for item in run(mirror, first, only_generated=True).items] == ["Copy"]
