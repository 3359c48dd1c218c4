"""What a Resource remembers must never outlast an edit."""

from copy import copy

from pydantic import BaseModel

from krmfn import Resource
from krmfn.core.model import Model

TEXT = "apiVersion: a.dev/v1\nkind: Old\nmetadata:\n  name: old\nspec:\n  size: 1\n"


class Frozen(Model):
    size: int


class Changeable(BaseModel):
    size: int


def facts(item):
    return item.id, dict(item.labels), item.is_local_config, item.read(Frozen).size


def test_an_edit_shows_at_once_and_not_in_a_copy():
    item = Resource(TEXT)
    before, earlier = facts(item), copy(item)
    item.set("apiVersion", "b.dev/v1")
    item.set("kind", "New")
    item.set("metadata", {"name": "new", "namespace": "there", "labels": {"a": "b"}})
    item.annotations["config.kubernetes.io/local-config"] = "true"
    item.set("spec.size", 2)
    assert facts(item) == (("b.dev", "New", "there", "new"), {"a": "b"}, True, 2)
    assert facts(earlier) == before == (("a.dev", "Old", "", "old"), {}, False, 1)


def test_a_model_that_can_be_changed_is_not_shared():
    item = Resource(TEXT)
    item.read(Changeable).size = 5
    assert item.read(Changeable).size == 1
