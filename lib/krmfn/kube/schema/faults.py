"""Turning jsonschema's errors into Faults, which quote the schema and keys but never a value."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from jsonschema import ValidationError

from krmfn.core.variables import has_placeholder
from krmfn.kube.schema.demands import REMOTE, UNKNOWN_KEY, Fault, demand, wrong_type
from krmfn.yaml import Steps, format_path

# These judge a list or mapping by what is inside it.
_DEEP = ("const", "enum", "not", "oneOf", "contains", "minContains", "maxContains", "uniqueItems")


class Verdict(NamedTuple):
    faults: list[Fault]
    remote_references: list[str]  # the remote $refs that apply, which are never fetched


def verdict_of(errors: list[ValidationError]) -> Verdict:
    found = [fault for error in errors if is_certain(error) for fault in _faults(error)]
    return Verdict(list(dict.fromkeys(found)), sorted(set(_remote_references(errors))))


def is_certain(error: ValidationError) -> bool:
    """Whether the error stands regardless of what placeholders and remote schemas hold."""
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
    """Group an anyOf's or oneOf's errors by alternative. A `false` one has no schema path."""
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
    """Explain a failed anyOf or oneOf. If only one alternative has the right type, report it."""
    types: list[str] = []
    candidates: list[list[Fault]] = []
    for errors in _by_form(error):
        misfit = next((e for e in errors if e.validator == "type" and not e.path), None)
        if misfit:
            types += _type_names(misfit)
        else:
            candidates.append([fault for e in filter(is_certain, errors) for fault in _faults(e)])
    if not candidates:
        yield Fault(path, wrong_type(types, error.instance))
    elif len(candidates) == 1:
        yield from candidates[0]
    else:
        firsts = [faults[0] for faults in candidates]
        ways = [f"{format_path(f.path[len(path) :]) or 'it'} {f.problem}" for f in firsts]
        yield Fault(
            path,
            demand("anyOf", None),
            "incomplete" if isinstance(error.instance, dict) else "wrong",
            "; or ".join(ways[:4]),
        )


def _problem(error: ValidationError) -> str:
    keyword = str(error.validator)
    wanted: Any = error.validator_value
    instance: Any = error.instance
    if keyword == "type":
        return wrong_type(_type_names(error), instance)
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
    return demand(keyword, wanted)


def _type_names(error: ValidationError) -> list[str]:
    wanted: Any = error.validator_value
    return [wanted] if isinstance(wanted, str) else list(wanted)
