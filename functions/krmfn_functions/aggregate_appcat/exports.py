"""Helpers for objects that were exported from a cluster."""

from typing import Any

from krmfn import Resource, ResourceList
from krmfn.core.resource import ResourceId


def distinct(resources: ResourceList, group: str, kind: str) -> list[Resource]:
    """Each object of a kind once, sorted so that the input's order does not affect the output."""
    found: dict[ResourceId, Resource] = {}
    for item in resources.in_view(kind, group=group):
        found.setdefault(item.id, item)
    return [found[key] for key in sorted(found) if not found[key].is_skipped]


def omit_empty(fields: dict[str, Any]) -> dict[str, Any]:
    """Drop the empty fields, as VSHN's API does."""
    return {key: value for key, value in fields.items() if value not in (None, "", {})}
