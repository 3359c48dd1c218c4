"""A validator's errors in our words. They quote the schema and name keys, but never a value."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from jsonschema import ValidationError

from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.yaml import Steps, format_path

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
# These judge a list or mapping by what is inside it.
_DEEP = ("const", "enum", "not", "oneOf", "contains", "minContains", "maxContains", "uniqueItems")


class Fault(NamedTuple):
    """A fault that is `incomplete` may go away when keys are added; any other needs a change."""

    path: Steps
    problem: str
    kind: Literal["wrong", "unknown-key", "incomplete"] = "wrong"
    detail: str = ""  # may name keys below the path


class Verdict(NamedTuple):
    faults: list[Fault]
    remote_references: list[str]  # those that the values led to, and that were not followed


def verdict_of(errors: list[ValidationError]) -> Verdict:
    found = [fault for error in errors if is_certain(error) for fault in _faults(error)]
    return Verdict(list(dict.fromkeys(found)), sorted(set(_remote_references(errors))))


def is_certain(error: ValidationError) -> bool:
    """Whether it holds whatever the placeholders stand for and the remote schemas say."""
    if error.context:
        return all(any(map(is_certain, errors)) for errors in _by_form(error))
    if error.validator == UNKNOWN_KEY:
        return not has_placeholder(str(error.path[-1]))
    if error.validator == REMOTE:
        return False
    instance = error.instance
    if error.validator in _DEEP or isinstance(instance, str):
        return not has_placeholder(json.dumps(instance))
    if error.validator == "required" and isinstance(instance, dict):
        return not any(map(has_placeholder, instance))
    return True


def _remote_references(errors: Iterable[ValidationError]) -> Iterator[str]:
    for error in errors:
        if error.validator == REMOTE:
            yield error.message
        yield from _remote_references(error.context or ())


def _by_form(error: ValidationError) -> list[list[ValidationError]]:
    """The errors of each alternative of an anyOf or oneOf. `false` has no place in the path."""
    forms: dict[object, list[ValidationError]] = {}
    for cause in error.context or ():
        forms.setdefault(next(iter(cause.relative_schema_path), None), []).append(cause)
    return list(forms.values())


def _faults(error: ValidationError) -> Iterator[Fault]:
    path = tuple(error.absolute_path)
    if error.context:
        yield from _of_alternatives(error, path)
    elif error.validator == UNKNOWN_KEY:
        yield Fault(path, _problem(error), "unknown-key")
    elif "propertyNames" in error.schema_path and isinstance(error.instance, str):
        yield Fault((*path, error.instance), f"is a key that {_problem(error)}", "unknown-key")
    else:
        is_open = isinstance(error.instance, dict) and error.validator != "type"
        yield Fault(path, _problem(error), "incomplete" if is_open else "wrong")


def _of_alternatives(error: ValidationError, path: Steps) -> Iterator[Fault]:
    """If the value's type picks one alternative, that one's faults say the most."""
    types: list[str] = []
    candidates: list[list[Fault]] = []
    for errors in _by_form(error):
        misfit = next((e for e in errors if e.validator == "type" and not e.path), None)
        if misfit:
            types += _type_names(misfit)
        else:
            candidates.append([fault for e in filter(is_certain, errors) for fault in _faults(e)])
    if not candidates:
        yield Fault(path, _wrong_type(types, error.instance))
    elif len(candidates) == 1:
        yield from candidates[0]
    else:
        firsts = [faults[0] for faults in candidates]
        ways = [f"{format_path(f.path[len(path) :]) or 'it'} {f.problem}" for f in firsts]
        yield Fault(
            path,
            "fits none of the forms that the schema allows",
            "incomplete" if isinstance(error.instance, dict) else "wrong",
            "; or ".join(ways[:4]),
        )


def _problem(error: ValidationError) -> str:
    keyword = str(error.validator)
    wanted: Any = error.validator_value
    instance: Any = error.instance
    if keyword == "type":
        return _wrong_type(_type_names(error), instance)
    if keyword == "enum":
        return f"must be one of {listed([_spelled(option) for option in wanted], most=12)}"
    if keyword == "pattern":
        return f"must match {wanted}"
    if keyword in ("dependencies", "dependentRequired"):
        return "; ".join(
            f"has {key}, so it also needs {', '.join(lacking)}"
            for key, needed in wanted.items()
            if key in instance and isinstance(needed, list)
            if (lacking := [name for name in needed if name not in instance])
        )
    exclusive = f"exclusive{keyword.title()}"
    if isinstance(error.schema, dict) and error.schema.get(exclusive) is True:  # draft 4
        keyword = exclusive
    return _DEMANDS.get(keyword, "is not allowed by the schema").format(_spelled(wanted))


def _type_names(error: ValidationError) -> list[str]:
    wanted: Any = error.validator_value
    return [wanted] if isinstance(wanted, str) else list(wanted)


def _wrong_type(wanted: list[str], value: object) -> str:
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    actual = kinds.get(type(value), "number")
    hint = "; put it in quotes" if "string" in wanted and actual in ("number", "boolean") else ""
    names = " or ".join(_TYPES[name] for name in dict.fromkeys(wanted))
    return f"must be {names}, but is {_TYPES[actual]}{hint}"


def _spelled(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
