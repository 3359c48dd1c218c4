"""Reading what Helm prints, or keeps in the record of a release."""

import re
from collections.abc import Iterable
from functools import lru_cache

from krmfn.kube.manifests import Object, normal
from krmfn.yaml.load import load_loosely

_HOOK = "helm.sh/hook"
_SEPARATOR = re.compile(r"^---(?=\s|\Z)", re.M)
_FIRST_TEMPLATE = re.compile(r"^---\n# Source: [^/\n]+/(?:charts/[^/\n]+/)*templates/", re.M)


def split_crds(output: str) -> tuple[str, str]:
    """What comes from the chart's crds folders, which Helm prints first, and the rest."""
    start = found.start() if (found := _FIRST_TEMPLATE.search(output)) else len(output)
    return output[:start], output[start:]


def documents(text: str) -> list[str]:
    return [document for document in _SEPARATOR.split(text) if _objects(document)]


def objects_in(texts: Iterable[str]) -> list[Object]:
    """Of some `documents`. Equal texts share their objects, so change none."""
    return [value for text in texts for value in _objects(text)]


def hook_events(value: Object) -> list[str]:
    """Such as pre-upgrade. An ordinary object has none."""
    metadata = value.get("metadata")
    notes = metadata.get("annotations") if isinstance(metadata, dict) else None
    events = str(notes.get(_HOOK, "")) if isinstance(notes, dict) else ""
    return [event.strip().lower() for event in events.split(",") if event.strip()]


def is_test(value: Object) -> bool:
    events = hook_events(value)
    return bool(events) and all(event.startswith("test") for event in events)


# Two renderings of a chart have most of their documents in common.
@lru_cache(maxsize=1024)
def _objects(document: str) -> tuple[Object, ...]:
    value = load_loosely(document)  # Helm lets a template write a key twice
    if not isinstance(value, dict):
        return ()
    is_list = str(value.get("kind")).endswith("List") and "items" in value
    items = value["items"] or () if is_list else (value,)
    return tuple(normal(item) for item in items if item and isinstance(item, dict))
