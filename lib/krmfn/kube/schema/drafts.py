"""Helm's choice of JSON Schema draft, and its keyword checks. `is_old` is Helm up to 3.18.4."""

import json
import re
from functools import cache, lru_cache
from typing import Any

import jsonschema
from referencing.jsonschema import specification_with

from krmfn.kube.schema.keywords import SchemaError
from krmfn.kube.schema.patterns import compiled, needs_new_go

_DRAFTS: dict[str, Any] = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "2019-09": jsonschema.Draft201909Validator,
}
_DRAFT_NAME = re.compile(r"json-schema\.org/(?:draft/)?([\w-]+)/schema")
OLD_DRAFTS = {
    f"http://json-schema.org/draft-0{n}/schema": _DRAFTS[f"draft-0{n}"] for n in (4, 6, 7)
}
_PROSE = {"$comment": str, "$ref": str, "description": str, "examples": list, "title": str}
_UNREAD_BY_OLD = (
    "$comment",
    "contentEncoding",
    "contentMediaType",
    "examples",
    "readOnly",
    "writeOnly",
)


def draft_named(name: str, *, is_old: bool) -> Any:
    """Choose a draft by `$schema`. By default, old Helm mixes drafts and new Helm uses 2020-12."""
    if is_old:
        return OLD_DRAFTS.get(name.removesuffix("#"), jsonschema.Draft7Validator)
    found = _DRAFT_NAME.search(name)
    return _DRAFTS.get(found[1] if found else "", jsonschema.Draft202012Validator)


@cache
def dialect_of(draft: Any) -> Any:
    return specification_with(draft.META_SCHEMA["$schema"])


def check_keywords(schema: dict[str, Any], draft: Any, *, is_old: bool, is_mixed: bool) -> None:
    """Raises SchemaError for a fault in this schema's own keywords, subschemas aside."""
    _check_outline(json.dumps(_outline(schema)), draft, is_old, is_mixed)
    for pattern in (schema.get("pattern", ""), *schema.get("patternProperties", ())):
        if compiled(pattern) is None or (is_old and needs_new_go(pattern)):
            raise SchemaError(f"has the pattern {pattern}, which Go cannot compile")
    for unit in ("Length", "Properties") if is_old else ():
        if schema.get(f"min{unit}", 0) > schema.get(f"max{unit}", float("inf")):
            raise SchemaError(f"has a min{unit} above its max{unit}")


def _outline(schema: dict[str, Any]) -> dict[str, Any]:
    """Strip a schema's prose and subschemas, so that few distinct ones are left to check."""

    def without_subschemas(value: Any) -> Any:
        if isinstance(value, list):
            return [{} if isinstance(element, dict) else element for element in value]
        return {} if isinstance(value, dict) else value

    outline = {
        key: without_subschemas(value)
        for key, value in schema.items()
        if key != "default" and type(value) is not _PROSE.get(key)
    }
    for key in schema.keys() & {"dependencies", "dependentRequired"}:
        outline[key] = {name: without_subschemas(needs) for name, needs in schema[key].items()}
    return outline | ({"enum": schema["enum"]} if "enum" in schema else {})


@lru_cache(maxsize=4096)
def _check_outline(outline: str, draft: Any, is_old: bool, is_mixed: bool) -> None:
    """Check an outline against its draft. Checking the whole schema at once would be slow."""
    own: dict[str, Any] = {}
    if is_old:  # the old validator has its own checks instead of the draft's
        own = {word: {} for word in _UNREAD_BY_OLD} | {
            "enum": {"type": "array", "uniqueItems": True},
            "required": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
            "items": {"type": ["object", "array", "boolean"]},
            "allOf": {"type": "array"},
        }
        if is_mixed:
            limit = {"type": ["number", "boolean"]}
            own |= {"id": {"type": "string"}, "exclusiveMinimum": limit, "exclusiveMaximum": limit}
    elif draft in (jsonschema.Draft6Validator, jsonschema.Draft7Validator):  # Helm is stricter here
        own = {"enum": {"type": "array", "minItems": 1, "uniqueItems": True}}
    demands = draft.META_SCHEMA | {"properties": draft.META_SCHEMA["properties"] | own}
    for error in draft(demands).iter_errors(json.loads(outline)):
        keyword = next(iter(error.path), "a keyword")
        raise SchemaError(f"uses {keyword} in a way that its draft does not allow")
