"""One values.schema.json, compiled once."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import jsonschema
from referencing import Registry
from referencing.exceptions import InvalidAnchor, NoSuchAnchor, PointerToNowhere, Unresolvable

from krmfn.kube.schema.drafts import OLD_DRAFTS, check_keywords, dialect_of, draft_named
from krmfn.kube.schema.faults import Verdict, verdict_of
from krmfn.kube.schema.keywords import MAX_REFERENCES, Keywords, SchemaError, describes, referred
from krmfn.kube.schema.patterns import search
from krmfn.yaml import Steps

_COMBINATORS = ("allOf", "anyOf", "oneOf")
_OWN_NAMES = tuple(f"{folder}values.schema.json" for folder in ("", "./", "/", "file:///"))
_DEFINITIONS = ("$defs", "definitions")


class Schema:
    """A chart's schema. Any method raises SchemaError if Helm could not use it. It never fetches.

    `is_old` selects the validator of Helm up to 3.18.4, which knows no draft after 7.
    """

    def __init__(self, text: str, is_old: bool = False) -> None:
        self._is_old = is_old
        self._forms: dict[Steps, list[Any]] = {}
        self._is_usable = False
        with _reading():
            self._compile(text)

    def check(self, values: Any) -> Verdict:
        """Validate all but `${var}` values. Results are cached, so `values` must never change."""
        if not self._is_usable:  # checked late: it is slow, and `keys_at` and `knows` do without
            with _reading():
                self._check_usable()
            self._is_usable = True
        self._keywords.references_left = MAX_REFERENCES
        try:
            return verdict_of(list(self._root.iter_errors(values)))
        except RecursionError:
            raise SchemaError("is nested too deeply", code="limit-exceeded") from None

    def keys_at(self, path: Steps) -> list[str]:
        """The keys that the schema names for the mapping at `path`."""
        with _reading():
            forms = self._forms_at(path)
            return [str(key) for form in forms for key in form.schema.get("properties", ())]

    def knows(self, path: Steps, key: str) -> bool:
        """Whether the schema names the key, or has a subschema for additionalProperties there."""
        with _reading():
            return any(
                describes(form.schema, key)
                or _is_subschema(form.schema.get("additionalProperties"))
                for form in self._forms_at(path)
            )

    def _compile(self, text: str) -> None:
        declared: dict[int, str] = {}

        def without_dialect(mapping: dict[str, Any]) -> dict[str, Any]:
            # Remove `$schema`, or jsonschema would switch back to its own keyword functions.
            if isinstance(mapping.get("$schema"), str):
                declared[id(mapping)] = mapping.pop("$schema")
            return mapping

        root = json.loads(text, object_hook=without_dialect, parse_constant=int)
        name = declared.pop(id(root), "")
        self._draft = draft_named(name, is_old=self._is_old)
        self._is_mixed = self._is_old and name.removesuffix("#") not in OLD_DRAFTS
        self._drafts: dict[int, Any] = {}
        if declared and not self._is_old:
            self._find_embedded(root, self._draft, declared)
        is_dynamic = "$dynamicRef" in text or "$recursiveRef" in text
        self._keywords = Keywords(remembers=not is_dynamic, is_old=self._is_old)
        extend: Any = jsonschema.validators.extend
        classes = {
            draft: extend(draft, self._keywords.for_draft(draft))
            for draft in {self._draft, *self._drafts.values()}
        }

        def evolve(validator: Any, *, schema: Any, _resolver: Any = None) -> Any:
            ours = classes[self._drafts.get(id(schema), self._draft)]
            return ours(schema, _resolver=_resolver or validator._resolver)

        for ours in classes.values():
            ours.evolve = evolve
        resource = dialect_of(self._draft).create_resource(root)
        names = () if self._is_old else _OWN_NAMES
        registry: Registry[Any] = Registry().with_resources((name, resource) for name in names)
        self._root = classes[self._draft](root, registry=registry)

    def _find_embedded(self, node: Any, draft: Any, declared: dict[int, str]) -> None:
        """Record the draft of a subschema that has its own `$schema` and ID, and of all in it."""
        if isinstance(node, dict):
            own = draft_named(declared[id(node)], is_old=False) if id(node) in declared else None
            if own and isinstance(own.ID_OF(node), str):
                draft, node["$schema"] = own, own.META_SCHEMA["$schema"]
            if draft is not self._draft:
                self._drafts[id(node)] = draft
            node = list(node.values())
        for child in node if isinstance(node, list) else ():
            self._find_embedded(child, draft, declared)

    def _check_usable(self) -> None:
        """Like Helm, check every subschema against its draft, but resolve only the $refs in use."""
        pending = deque([(self._root.schema, self._root._resolver, True)])
        seen: set[tuple[int, bool]] = set()
        while pending:
            schema, resolver, is_used = pending.pop()
            if isinstance(schema, bool) or not seen.isdisjoint(
                [(id(schema), True), (id(schema), is_used)]
            ):
                continue
            seen.add((id(schema), is_used))
            draft = self._drafts.get(id(schema), self._draft)
            dialect = dialect_of(draft)
            definitions = {key: schema[key] for key in _DEFINITIONS if key in schema}
            # The older validator follows unused definitions, and skips what stands beside a $ref.
            pending.extendleft(
                (each, self._within(each, resolver), self._is_old)
                for each in dialect.subresources_of(definitions)
            )
            if is_used and "$ref" in schema and (found := self._target(schema["$ref"], resolver)):
                pending.append((found.contents, found.resolver, True))
            if self._is_old and "$ref" in schema:
                continue
            check_keywords(schema, draft, is_old=self._is_old, is_mixed=self._is_mixed)
            used = {key: value for key, value in schema.items() if key not in _DEFINITIONS}
            # `dependencies` mixes subschemas with lists of keys, and counts in every draft.
            dependent = used.pop("dependencies", {}).values()
            for child in (*dialect.subresources_of(used), *filter(_is_subschema, dependent)):
                if isinstance(child, bool) and draft is jsonschema.Draft4Validator:
                    raise SchemaError("has true or false for a subschema, which draft 4 forbids")
                pending.append((child, self._within(child, resolver), is_used))

    def _within(self, schema: Any, resolver: Any) -> Any:
        if isinstance(schema, bool):
            return resolver
        dialect = dialect_of(self._drafts.get(id(schema), self._draft))
        return resolver.in_subresource(dialect.create_resource(schema))

    def _target(self, reference: str, resolver: Any) -> Any:
        """Resolve a $ref. A remote one gives None, and is reported if a value reaches it."""
        try:
            return resolver.lookup(reference)
        except (PointerToNowhere, NoSuchAnchor, InvalidAnchor):
            raise SchemaError(f"refers to {reference}, which it lacks") from None
        except Unresolvable:
            scheme = urlsplit(reference).scheme or urlsplit(resolver._base_uri).scheme
            if scheme in ("http", "https") or (scheme == "urn" and not self._is_old):
                return None
            problem = f"refers to {reference}, and Helm reads no other file of a chart as a schema"
            raise SchemaError(problem) from None

    def _forms_at(self, path: Steps) -> list[Any]:
        """The validators of all subschemas that may describe the value at `path`."""
        if path not in self._forms:
            if path:
                pending = [
                    parent.evolve(schema=child)
                    for parent in self._forms_at(path[:-1])
                    for child in _child_schemas(parent.schema, path[-1])
                    if isinstance(child, dict)
                ]
            else:
                pending = [self._root]
            forms: dict[int, Any] = {}
            while pending:
                form = pending.pop()
                if isinstance(form.schema, dict) and id(form.schema) not in forms:
                    forms[id(form.schema)] = form
                    pending += _in_place_validators(form)
            self._forms[path] = list(forms.values())
        return self._forms[path]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise SchemaError(f"is not JSON, at its line {error.lineno}") from None
    except RecursionError:
        raise SchemaError("is nested too deeply", code="limit-exceeded") from None
    except (TypeError, AttributeError, ValueError):
        raise SchemaError("has something else where a subschema belongs") from None


def _is_subschema(value: object) -> bool:
    return isinstance(value, dict) and bool(value)


def _child_schemas(schema: dict[str, Any], step: str | int) -> Iterator[Any]:
    if isinstance(step, int):
        yield schema.get("items")
    elif describes(schema, step):
        yield schema.get("properties", {}).get(step)
        patterns = schema.get("patternProperties", {})
        yield from (child for pattern, child in patterns.items() if search(pattern, step))
    else:
        yield schema.get("additionalProperties")


def _in_place_validators(form: Any) -> Iterator[Any]:
    schema = form.schema
    children = [child for word in _COMBINATORS for child in schema.get(word, ())]
    children += [schema[word] for word in ("then", "else") if word in schema]
    yield from (form.evolve(schema=child) for child in children)
    if "$ref" in schema:
        try:
            yield referred(form, schema["$ref"])
        except Unresolvable:
            return
