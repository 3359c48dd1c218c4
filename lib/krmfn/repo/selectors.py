"""Which objects the `target` of a kustomize patch selects."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from krmfn.core.resource import Resource

_REQUIREMENT = re.compile(
    r"\s*(?P<absent>!)?\s*(?P<key>[^\s,=!()]+)\s*"
    r"(?:(?P<operator>==?|!=|in\b|notin\b)\s*(?:\((?P<values>[^)]*)\)|(?P<value>[^,]*)))?\s*,?"
)


def selects(
    target: Any, item: Resource, names: Collection[str], namespaces: Collection[str] = ()
) -> bool:
    """`names` and `namespaces` are those that the object has had. With none, any namespace fits."""
    if not isinstance(target, dict):
        return False
    fields = (
        ("kind", item.kind),
        ("group", item.group),
        ("version", item.api_version.rpartition("/")[2]),
    )
    return (
        all(_fits(target.get(key), text) for key, text in fields)
        and any(_fits(target.get("name"), name) for name in names)
        and (not namespaces or any(_fits(target.get("namespace"), each) for each in namespaces))
        and _meets(str(target.get("labelSelector") or ""), item.labels)
        and _meets(str(target.get("annotationSelector") or ""), item.annotations)
    )


def _fits(pattern: Any, text: str) -> bool:
    if not pattern or pattern == text:
        return True
    if str(pattern).isalnum():
        return False
    from krmfn.kube.schema.patterns import compiled  # Go's dialect; slow to import

    expression = compiled(f"^(?:{pattern})$")
    return bool(expression and expression.search(text))


def _meets(selector: str, notes: Mapping[str, str]) -> bool:
    for found in _REQUIREMENT.finditer(selector):
        values = [text.strip() for text in (found["values"] or found["value"] or "").split(",")]
        holds = notes.get(found["key"]) in values if found["operator"] else found["key"] in notes
        if holds == bool(found["absent"] or found["operator"] in ("!=", "notin")):
            return False
    return True
