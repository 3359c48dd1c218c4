"""One values.schema.json, compiled once."""

import json
import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import InvalidAnchor, NoSuchAnchor, PointerToNowhere, Unresolvable
from referencing.jsonschema import specification_with

from krmfn.kube.schema.faults import Verdict, verdict_of
from krmfn.kube.schema.keywords import (
    MAX_REFERENCES,
    Keywords,
    SchemaError,
    describes,
    inner,
    referred,
)
from krmfn.kube.schema.patterns import compiled, search
from krmfn.yaml import Steps

_DRAFTS: dict[str, Any] = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "2019-09": jsonschema.Draft201909Validator,
}
_DRAFT_NAME = re.compile(r"json-schema\.org/(?:draft/)?([\w-]+)/schema")
_SAME_PLACE = ("allOf", "anyOf", "oneOf")
_PROSE = {"$comment": str, "$ref": str, "description": str, "examples": list, "title": str}
_LIBRARIES = ("$defs", "definitions")


class Schema:
    """Raises SchemaError if Helm could not use the text. Nothing is ever fetched."""

    def __init__(self, text: str) -> None:
        try:
            self._compile(text)
            self._check_usable()
        except json.JSONDecodeError as error:
            raise SchemaError(f"is not JSON, at its line {error.lineno}") from None
        except RecursionError:
            raise SchemaError("is nested too deeply", code="limit-exceeded") from None
        except (TypeError, AttributeError, ValueError):
            raise SchemaError("has something else where a subschema belongs") from None
        self._forms: dict[Steps, list[Any]] = {}

    def check(self, values: Any) -> Verdict:
        """A value that holds a `${var}` placeholder gives no fault. `values` must never change."""
        self._keywords.references_left = MAX_REFERENCES
        try:
            return verdict_of(list(self._root.iter_errors(values)))
        except RecursionError:
            raise SchemaError("is nested too deeply", code="limit-exceeded") from None

    def keys_at(self, path: Steps) -> list[str]:
        """The keys that the schema names for the mapping at `path`."""
        forms = self._forms_at(path)
        return [key for form in forms for key in form.schema.get("properties", ())]

    def knows(self, path: Steps, key: str) -> bool:
        """Whether it names the key, or describes the mapping as one with keys of the user's."""
        return any(
            describes(form.schema, key) or _is_subschema(form.schema.get("additionalProperties"))
            for form in self._forms_at(path)
        )

    def _compile(self, text: str) -> None:
        declared: dict[int, str] = {}

        def without_dialect(mapping: dict[str, Any]) -> dict[str, Any]:
            # At each `$schema`, jsonschema would go back to its own keywords.
            if isinstance(mapping.get("$schema"), str):
                declared[id(mapping)] = mapping.pop("$schema")
            return mapping

        root = json.loads(text, object_hook=without_dialect)
        name = _DRAFT_NAME.search(declared.get(id(root), ""))
        # To Helm, no `$schema` and the versionless one both mean the latest draft.
        self._draft = _DRAFTS.get(name[1] if name else "", jsonschema.Draft202012Validator)
        is_dynamic = "$dynamicRef" in text or "$recursiveRef" in text
        self._keywords = Keywords(remembers=not is_dynamic)
        extend: Any = jsonschema.validators.extend
        ours = extend(self._draft, self._keywords.for_draft(self._draft))
        self._root = ours(root, registry=Registry())

    def _check_usable(self) -> None:
        """Helm holds the whole file to its draft, but follows only what the root leads to."""
        dialect = specification_with(self._draft.META_SCHEMA["$schema"])
        pending = deque([(self._root.schema, self._root._resolver, True)])
        seen: set[tuple[int, bool]] = set()
        while pending:
            schema, resolver, is_used = pending.pop()
            if isinstance(schema, bool) or not seen.isdisjoint(
                [(id(schema), True), (id(schema), is_used)]
            ):
                continue
            seen.add((id(schema), is_used))
            _check_keywords(self._draft, json.dumps(_outline(schema)))
            used = {key: value for key, value in schema.items() if key not in _LIBRARIES}
            for pattern in (schema.get("pattern", ""), *schema.get("patternProperties", ())):
                if compiled(pattern) is None:
                    raise SchemaError(f"has the pattern {pattern}, which Go cannot compile")
            # `dependencies` mixes subschemas with lists of keys, and counts in every draft.
            dependent = used.pop("dependencies", {}).values()
            for child in (*dialect.subresources_of(used), *filter(_is_subschema, dependent)):
                if not isinstance(child, bool):
                    within = resolver.in_subresource(dialect.create_resource(child))
                    pending.append((child, within, is_used))
            libraries = {key: schema[key] for key in _LIBRARIES if key in schema}
            pending.extendleft(
                (each, resolver, False) for each in dialect.subresources_of(libraries)
            )
            if is_used and "$ref" in schema:
                try:
                    found = resolver.lookup(schema["$ref"])
                    pending.append((found.contents, found.resolver, True))
                except (PointerToNowhere, NoSuchAnchor, InvalidAnchor):
                    raise SchemaError(f"refers to {schema['$ref']}, which it lacks") from None
                except Unresolvable:
                    pass  # remote: it is reported where a value leads to it

    def _forms_at(self, path: Steps) -> list[Any]:
        """The validators of all subschemas that may describe the value at `path`."""
        if path not in self._forms:
            if path:
                parents = self._forms_at(path[:-1])
                pending = [
                    inner(p, child)
                    for p in parents
                    for child in _under(p.schema, path[-1])
                    if isinstance(child, dict)
                ]
            else:
                pending = [self._root]
            forms: dict[int, Any] = {}
            while pending:
                form = pending.pop()
                if isinstance(form.schema, dict) and id(form.schema) not in forms:
                    forms[id(form.schema)] = form
                    pending += _beside(form)
            self._forms[path] = list(forms.values())
        return self._forms[path]


def _is_subschema(value: object) -> bool:
    return isinstance(value, dict) and bool(value)


def _under(schema: dict[str, Any], step: str | int) -> Iterator[Any]:
    if isinstance(step, int):
        yield schema.get("items")
    elif describes(schema, step):
        yield schema.get("properties", {}).get(step)
        patterns = schema.get("patternProperties", {})
        yield from (child for pattern, child in patterns.items() if search(pattern, step))
    else:
        yield schema.get("additionalProperties")


def _beside(form: Any) -> Iterator[Any]:
    schema = form.schema
    yield from (inner(form, child) for word in _SAME_PLACE for child in schema.get(word, ()))
    yield from (inner(form, schema[word]) for word in ("then", "else") if word in schema)
    if "$ref" in schema:
        try:
            yield referred(form, schema["$ref"])
        except Unresolvable:
            return


def _outline(schema: dict[str, Any]) -> dict[str, Any]:
    """A schema without its prose and subschemas. A large one has only a few dozen outlines."""

    def hollow(value: Any) -> Any:
        if isinstance(value, list):
            return [{} if isinstance(element, dict) else element for element in value]
        return {} if isinstance(value, dict) else value

    outline = {
        key: hollow(value)
        for key, value in schema.items()
        if key != "default" and type(value) is not _PROSE.get(key)
    }
    for key in schema.keys() & {"dependencies", "dependentRequired"}:
        outline[key] = {name: hollow(needs) for name, needs in schema[key].items()}
    return outline | ({"enum": schema["enum"]} if "enum" in schema else {})


@lru_cache(maxsize=4096)
def _check_keywords(draft: Any, outline: str) -> None:
    """Checking a whole schema against its draft would take a good part of a second."""
    demands = draft.META_SCHEMA
    if draft in (jsonschema.Draft6Validator, jsonschema.Draft7Validator):  # Helm's copies ask more
        enum = {"type": "array", "minItems": 1, "uniqueItems": True}
        demands = demands | {"properties": demands["properties"] | {"enum": enum}}
    for error in draft(demands).iter_errors(json.loads(outline)):
        keyword = next(iter(error.path), "a keyword")
        raise SchemaError(f"uses {keyword} in a way that its draft does not allow")
