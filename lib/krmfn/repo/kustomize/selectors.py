"""Which objects a patch or a replacement selects."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from krmfn.core.resource import Resource

_REQUIREMENT = re.compile(
    r"\s*(?P<absent>!)?\s*(?P<key>[^\s,=!()]+)\s*"
    r"(?:(?P<operator>==?|!=|in\b|notin\b)\s*(?:\((?P<values>[^)]*)\)|(?P<value>[^,]*)))?\s*,?"
)


Names = Sequence[tuple[str, str]]  # each namespace and name that an object has had, oldest first


def selects(target: Mapping[str, Any], item: Resource, names: Names) -> bool:
    """Whether a patch's target matches. Its regexes are tried on the first and the current name."""
    ends = (names[0], names[-1])
    return (
        _has_type_and_labels(target, item)
        and any(matches(target.get("name"), name) for _, name in ends)
        and any(matches(target.get("namespace"), namespace or "default") for namespace, _ in ends)
    )


def is_named(selector: Mapping[str, Any], item: Resource, names: Names) -> bool:
    """Match as a replacement or a patch without a target does: by any name the object has had."""
    return _has_type_and_labels(selector, item) and any(
        selector.get("name") in (None, name)
        and selector.get("namespace") in (None, namespace or "default")
        for namespace, name in names
    )


def exactly(text: str) -> str:
    """The pattern with which a patch's target selects just this name."""
    return "".join(f"\\{char}" if char in r"\.+*?()|[]{}^$" else char for char in text)


def any_of(names: Iterable[str]) -> str:
    """The pattern that selects just these names."""
    return "|".join(map(exactly, dict.fromkeys(names)))


def _has_type_and_labels(selector: Mapping[str, Any], item: Resource) -> bool:
    return (
        matches(selector.get("kind"), item.kind)
        and matches(selector.get("group"), item.group)
        and matches(selector.get("version"), item.api_version.rpartition("/")[2])
        and _meets(str(selector.get("labelSelector") or ""), item.labels)
        and _meets(str(selector.get("annotationSelector") or ""), item.annotations)
    )


def matches(pattern: Any, text: str) -> bool:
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
