"""The messages for schema violations. They quote the schema, but never a value."""

import json
from typing import Any, Literal, NamedTuple

from krmfn.core.results import listed
from krmfn.yaml import Steps

# Keywords of our own, for errors that the standard ones would not tell apart.
UNKNOWN_KEY, REMOTE = "unknown key", "remote reference"

REQUIRED = "is required"

_TYPES = {
    "array": "a list",
    "boolean": "a boolean",
    "integer": "an integer",
    "null": "null",
    "number": "a number",
    "object": "a mapping",
    "string": "text",
}
_DEMANDS = {
    "anyOf": "fits none of the forms that the schema allows",
    "const": "must be {}",
    "contains": "must hold an element of the form that the schema asks for",
    "exclusiveMaximum": "must be less than {}",
    "exclusiveMinimum": "must be more than {}",
    "format": "must have the format {}",
    "maxContains": "must hold at most {} elements of the form that the schema names",
    "maximum": "must be at most {}",
    "maxItems": "must have a length of at most {}",
    "maxLength": "must have a length of at most {}",
    "maxProperties": "must have at most {} keys",
    "minContains": "must hold at least {} elements of the form that the schema names",
    "minimum": "must be at least {}",
    "minItems": "must have a length of at least {}",
    "minLength": "must have a length of at least {}",
    "minProperties": "must have at least {} keys",
    "multipleOf": "must be a multiple of {}",
    "not": "has a form that the schema rules out",
    "oneOf": "fits several forms, of which the schema allows only one at a time",
    "required": REQUIRED,
    "uniqueItems": "must not hold an element twice",
    "additionalItems": "has more elements than the schema allows",
    "items": "has more elements than the schema allows",
    "unevaluatedItems": "has more elements than the schema allows",
    UNKNOWN_KEY: "is not a key that the schema allows",
}


class Fault(NamedTuple):
    """A fault that is `incomplete` may go away when keys are added; any other needs a change."""

    path: Steps
    problem: str
    kind: Literal["wrong", "unknown-key", "incomplete"] = "wrong"
    detail: str = ""  # may name keys below the path


def demand(keyword: str, wanted: Any) -> str:
    if keyword == "enum":
        return f"must be one of {listed([_spelled(option) for option in wanted], most=12)}"
    if keyword == "pattern":
        return f"must match {wanted}"
    return _DEMANDS.get(keyword, "is not allowed by the schema").format(_spelled(wanted))


def wrong_type(wanted: list[str], value: object) -> str:
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    actual = kinds.get(type(value), "number")
    hint = "; put it in quotes" if "string" in wanted and actual in ("number", "boolean") else ""
    names = " or ".join(_TYPES[name] for name in dict.fromkeys(wanted))
    return f"must be {names}, but is {_TYPES[actual]}{hint}"


def _spelled(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
