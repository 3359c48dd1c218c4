"""Builds the AppCat object for a Crossplane Composition."""

import re
from typing import Any

from pydantic import TypeAdapter, ValidationError

from krmfn import Resource, ResourceList, Results
from krmfn.core.model import Model
from krmfn_functions.aggregate_appcat.exports import distinct, omit_empty

_PREFIX = "metadata.appcat.vshn.io/"
_PLANS = _PREFIX + "plans"


class _Size(Model):
    cpu: str = ""
    disk: str = ""
    memory: str = ""


class _Plan(Model):
    note: str = ""
    size: _Size = _Size()


def offered(resources: ResourceList) -> list[Resource]:
    compositions = distinct(resources, "apiextensions.crossplane.io", "Composition")
    return [item for item in compositions if item.labels.get(_PREFIX + "offered") == "true"]


def service_fields(composition: Resource, results: Results) -> dict[str, Any]:
    details = {
        _camel(key.removeprefix(_PREFIX)): value
        for key, value in sorted(composition.annotations.items())
        if key.startswith(_PREFIX) and key != _PLANS
    }
    fields = {"details": details, "plans": _plans(composition, results)}
    return omit_empty(fields) | {"status": {"compositionName": composition.name}}


def _camel(key: str) -> str:
    first, *others = re.sub(r"[^a-z0-9-]", "", key.lower()).split("-")
    return first + "".join(word.title() for word in others)


def _plans(composition: Resource, results: Results) -> dict[str, Any]:
    text = composition.annotations.get(_PLANS)
    try:
        plans = TypeAdapter(dict[str, _Plan]).validate_json(text) if text else {}
    except ValidationError:
        results.warning(
            "this is not JSON like {NAME: {note, size: {cpu, disk, memory}}} with text values, "
            "so its AppCat has no plans",
            composition,
            field=("metadata", "annotations", _PLANS),
            code="plans-invalid",
        )
        return {}
    return {
        name: omit_empty({"note": plan.note}) | {"size": omit_empty(plan.size.model_dump())}
        for name, plan in plans.items()
    }
