"""The keywords where Helm's validator and Python's differ, or where Python's is too slow."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator, ValidationError
from referencing.exceptions import Unresolvable

from krmfn.errors import KrmError
from krmfn.kube.schema import faults
from krmfn.kube.schema.demands import REMOTE, UNKNOWN_KEY
from krmfn.kube.schema.formats import FORMATS, OLD_FORMATS
from krmfn.kube.schema.patterns import search

Errors = Iterator[ValidationError]

MAX_REFERENCES = 30_000
MAX_NESTED_REFERENCES = 60
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


class SchemaError(KrmError):
    """A schema that cannot be applied. The message completes "its schema ..."."""

    code = "schema-invalid"


class Keywords:
    """The keyword functions for one schema, each with the signature that jsonschema asks for.

    Releases share a chart's defaults and their lower layers as the same objects. A value that
    passed is remembered by identity, so only a release's own values cost time.
    """

    def __init__(self, *, remembers: bool, is_old: bool) -> None:
        self._is_old = is_old
        self._remembers = remembers
        self._passed: dict[tuple[int, int], object] = {}  # keeps values alive, so no id is reused
        self._depth = 0
        self.references_left = MAX_REFERENCES

    def for_draft(self, draft: Any) -> dict[str, Callable[..., Any]]:
        ours: dict[str, Callable[..., Any]] = {
            "$ref": self._reference,
            "additionalProperties": self._additional_properties,
            "if": _if,
            "multipleOf": _multiple_of,
            "pattern": _pattern,
            "patternProperties": self._pattern_properties,
            "properties": self._properties,
            "required": _required,
            "unevaluatedProperties": self._unevaluated_properties,
        }
        table = {name: keyword for name, keyword in ours.items() if name in draft.VALIDATORS}
        # Helm honours `dependencies` in every draft, and `format` only up to draft 7.
        table["dependencies"] = Draft7Validator.VALIDATORS["dependencies"]
        if "dependencies" in draft.VALIDATORS:
            table["format"] = _old_format if self._is_old else _format
        if self._is_old:
            table |= {"enum": _old_enum, **_old_limit("minimum"), **_old_limit("maximum")}
        return table

    def _entry(self, validator: Any, schema: Any, mapping: dict[str, Any], key: str) -> Errors:
        value = mapping[key]
        if schema is False:
            yield ValidationError("", validator=UNKNOWN_KEY, path=[key], instance=value)
            return
        errors = list(validator.descend(value, schema, path=key))
        if not errors and self._remembers:
            self._passed[id(schema), id(value)] = value
        yield from errors

    def _properties(self, validator: Any, properties: Any, instance: Any, _: Any) -> Errors:
        if isinstance(instance, dict):
            passed = self._passed
            for key, value in instance.items():
                if key in properties and (id(properties[key]), id(value)) not in passed:
                    yield from self._entry(validator, properties[key], instance, key)

    def _pattern_properties(self, validator: Any, patterns: Any, instance: Any, _: Any) -> Errors:
        if isinstance(instance, dict):
            for pattern, schema in patterns.items():
                for key in instance:
                    if search(pattern, key):
                        yield from self._entry(validator, schema, instance, key)

    def _additional_properties(self, validator: Any, rest: Any, instance: Any, own: Any) -> Errors:
        if isinstance(instance, dict) and rest is not True:
            named = own.get("properties", ())
            for key in instance:
                if key not in named and not describes(own, key):
                    yield from self._entry(validator, rest, instance, key)

    def _unevaluated_properties(self, validator: Any, rest: Any, instance: Any, own: Any) -> Errors:
        if not isinstance(instance, dict):
            return
        try:
            forms = list(_applied(validator, instance, set()))
        except Unresolvable as error:
            yield _remote(error.ref)
            return
        is_open = any(
            "additionalProperties" in form or (form is not own and "unevaluatedProperties" in form)
            for form in forms
        )
        for key in () if is_open else instance:
            if not any(describes(form, key) for form in forms):
                yield from self._entry(validator, rest, instance, key)

    def _reference(self, validator: Any, target: str, instance: Any, own: Any) -> Errors:
        self.references_left -= 1
        if self.references_left < 0 or self._depth >= MAX_NESTED_REFERENCES:
            raise SchemaError(
                f"follows more than {MAX_REFERENCES:,} references, or {MAX_NESTED_REFERENCES} "
                "within each other, for these values",
                code="limit-exceeded",
            )
        self._depth += 1
        try:
            follow = Draft202012Validator.VALIDATORS["$ref"]
            errors = list(follow(validator, target, instance, own))
        except Unresolvable:
            errors = [] if target.startswith("urn:") else [_remote(target)]  # Helm lets a URN pass
        finally:
            self._depth -= 1
        yield from errors


def describes(schema: dict[str, Any], key: str) -> bool:
    """Whether `properties` or `patternProperties` has something for the key."""
    return key in schema.get("properties", ()) or any(
        search(pattern, key) for pattern in schema.get("patternProperties", ())
    )


def referred(validator: Any, target: str) -> Any:
    """Return the validator of a reference's target. jsonschema has no public API for this."""
    found = validator._resolver.lookup(target)
    return validator.evolve(schema=found.contents, _resolver=found.resolver)


def _applied(validator: Any, instance: dict[str, Any], seen: set[int]) -> Iterator[dict[str, Any]]:
    """Yield the schema, and each subschema or reference that applies to the same instance."""
    schema = validator.schema
    if not isinstance(schema, dict) or id(schema) in seen:
        return
    seen.add(id(schema))
    yield schema

    def may_fit(form: Any) -> bool:
        return not any(map(faults.is_certain, validator.descend(instance, form)))

    forms = list(schema.get("allOf", ()))
    forms += filter(may_fit, (*schema.get("anyOf", ()), *schema.get("oneOf", ())))
    forms += (form for key, form in schema.get("dependentSchemas", {}).items() if key in instance)
    if "if" in schema:
        taken = ("if", "then") if may_fit(schema["if"]) else ("else",)
        forms += (schema[word] for word in taken if word in schema)
    for form in forms:
        yield from _applied(validator.evolve(schema=form), instance, seen)
    for word in _REFERENCES:
        if word in schema:
            yield from _applied(referred(validator, schema[word]), instance, seen)


def _remote(target: str) -> ValidationError:
    return ValidationError(target, validator=REMOTE)


def _if(validator: Any, condition: Any, instance: Any, own: Any) -> Errors:
    """Neither branch is taken while a placeholder or a remote schema leaves the condition open."""
    errors = list(validator.descend(instance, condition))
    if errors and not any(map(faults.is_certain, errors)):
        yield from errors
    elif (branch := "else" if errors else "then") in own:
        yield from validator.descend(instance, own[branch], schema_path=branch)


def _required(_: Any, keys: list[str], instance: Any, __: Any) -> Errors:
    if isinstance(instance, dict):
        yield from (ValidationError("", path=[key]) for key in keys if key not in instance)


def _pattern(_: Any, pattern: str, instance: Any, __: Any) -> Errors:
    if isinstance(instance, str) and not search(pattern, instance):
        yield ValidationError("")


def _format(_: Any, name: str, instance: Any, __: Any) -> Errors:
    if isinstance(instance, str) and name in FORMATS and not FORMATS[name](instance):
        yield ValidationError("")


def _old_format(_: Any, name: str, instance: Any, __: Any) -> Errors:
    """The old validator also checks numbers against a format, and every number fails."""
    is_judged = name in OLD_FORMATS and type(instance) in (str, int, float)
    if is_judged and not (isinstance(instance, str) and OLD_FORMATS[name](instance)):
        yield ValidationError("")


def _old_enum(validator: Any, options: list[Any], instance: Any, own: Any) -> Errors:
    if options:
        yield from Draft7Validator.VALIDATORS["enum"](validator, options, instance, own)


def _old_limit(side: str) -> dict[str, Callable[..., Errors]]:
    """The old validator takes an exclusive limit as a number, or as draft 4's boolean."""
    switch = f"exclusive{side.title()}"

    def limit(validator: Any, wanted: Any, instance: Any, own: Any) -> Errors:
        draft = Draft4Validator if own.get(switch) is True else Draft7Validator
        yield from draft.VALIDATORS[side](validator, wanted, instance, own)

    def exclusive(validator: Any, wanted: Any, instance: Any, own: Any) -> Errors:
        if not isinstance(wanted, bool):
            yield from Draft7Validator.VALIDATORS[switch](validator, wanted, instance, own)

    return {side: limit, switch: exclusive}


def _multiple_of(validator: Any, step: float, instance: Any, _: Any) -> Errors:
    """Compare exact fractions, so that 0.3 is a multiple of 0.1."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError("")
