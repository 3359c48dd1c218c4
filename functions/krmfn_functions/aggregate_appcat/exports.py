"""Reading exports of a cluster."""

from typing import Any

from krmfn import Resource, ResourceList
from krmfn.core.resource import ResourceId


def distinct(resources: ResourceList, group: str, kind: str) -> list[Resource]:
    """The objects in view by namespace and name, so that the output's order is not the input's."""
    found: dict[ResourceId, Resource] = {}
    for item in resources.in_view(kind, group=group):
        found.setdefault(item.id, item)
    return [found[key] for key in sorted(found) if not found[key].is_skipped]


def omit_empty(fields: dict[str, Any]) -> dict[str, Any]:
    """Without what VSHN's API would omit as empty."""
    return {key: value for key, value in fields.items() if value not in (None, "", {})}
