"""Reading what Helm prints, or keeps in the record of a release."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from krmfn.errors import YamlError
from krmfn.kube.flaws import flaws_in
from krmfn.kube.manifests import Flaw, Object, annotation, normal
from krmfn.yaml.load import load, load_loosely

HOOK = "helm.sh/hook"
RESOURCE_POLICY = "helm.sh/resource-policy"
_SEPARATOR = re.compile(r"^---(?=\s|\Z)", re.M)
_FIRST_TEMPLATE = re.compile(r"^---\n# Source: [^/\n]+/(?:charts/[^/\n]+/)*templates/", re.M)
_SOURCE = re.compile(r"\s*# Source: [^/\n]+/(.+)")


class _Parsed(NamedTuple):
    objects: tuple[Object, ...]
    has_key_twice: bool
    flaws: tuple[tuple[Flaw, ...], ...]  # of each object


def split_crds(output: str) -> tuple[str, str]:
    """What comes from the chart's crds folders, which Helm prints first, and the rest."""
    start = found.start() if (found := _FIRST_TEMPLATE.search(output)) else len(output)
    return output[:start], output[start:]


def documents(text: str) -> list[str]:
    return [document for document in split(text) if _parsed(document).objects]


def split(text: str) -> list[str]:
    """Its documents, empty ones too. This parses none of them."""
    return _SEPARATOR.split(text)


def objects_in(texts: Iterable[str]) -> list[Object]:
    """The objects in these documents. They are cached and shared, so do not modify them."""
    return [value for text in texts for value in _parsed(text).objects]


def has_key_twice(document: str) -> bool:
    return _parsed(document).has_key_twice


def may_end_in_block(document: str) -> bool:
    """Whether its last newline may be part of a value. If not, removing it needs no new parse."""
    node: object = list(_parsed(document).objects)
    while node and isinstance(node, dict | list):
        node = next(reversed(node.values() if isinstance(node, dict) else node))
    return has_key_twice(document) or (isinstance(node, str) and node.endswith("\n"))


def traced(text: str) -> Iterator[tuple[Object, tuple[Flaw, ...], str]]:
    """Each object that Helm printed, with its flaws and the template that Helm says it is from."""
    template = ""
    for document in split(text):
        template = found[1] if (found := _SOURCE.match(document)) else template
        parsed = _parsed(document)
        yield from zip(parsed.objects, parsed.flaws, repeat(template))


def hook_events(value: Object) -> list[str]:
    """The object's Helm hook events, such as pre-upgrade. Empty if it is not a hook."""
    return [event.strip().lower() for event in annotation(value, HOOK).split(",") if event.strip()]


def is_hook_of(action: str, value: Object) -> bool:
    """Whether Helm runs the object before or after this action, such as install or upgrade."""
    return not {f"pre-{action}", f"post-{action}"}.isdisjoint(hook_events(value))


def outlives_hook(value: Object) -> bool:
    """Whether a hook's object stays in the cluster after it has run."""
    return "hook-succeeded" not in annotation(value, f"{HOOK}-delete-policy")


def is_kept(value: Object) -> bool:
    """Whether Helm leaves the object in the cluster when it leaves the release."""
    return annotation(value, RESOURCE_POLICY) == "keep"


def is_test(value: Object) -> bool:
    events = hook_events(value)
    return bool(events) and all(event.startswith("test") for event in events)


# Two renderings of a chart have most of their documents in common.
@lru_cache(maxsize=1024)
def _parsed(document: str) -> _Parsed:
    try:
        objects, is_twice = _objects(load(document)), False
    except YamlError:  # Helm lets a template write a key twice
        objects, is_twice = _objects(load_loosely(document)), True
    return _Parsed(tuple(map(normal, objects)), is_twice, tuple(map(flaws_in, objects)))


def _objects(value: object) -> tuple[Object, ...]:
    if not isinstance(value, dict):
        return ()
    is_list = str(value.get("kind")).endswith("List") and "items" in value
    items = value["items"] or () if is_list else (value,)
    return tuple(item for item in items if item and isinstance(item, dict))
