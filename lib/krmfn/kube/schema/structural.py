"""A CRD's schema as the API server applies it: nulls dropped, defaults set, then the checks.

CEL rules are not evaluated. A value that is encrypted or holds a `${var}` gives no fault.
"""

import ipaddress
import json
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from krmfn.core.variables import has_placeholder
from krmfn.kube.schema.demands import REQUIRED, UNKNOWN_KEY, demand, wrong_type
from krmfn.yaml import Steps

Shape = dict[str, Any]
"""An openAPIV3Schema, or a part of one."""

_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}
_SIZES: dict[object, str] = {str: "Length", list: "Items", dict: "Properties"}
_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
# Each check accepts at least what the API server does. Formats that CRDs rarely use are left out.
_FORMATS: dict[str, Callable[[str], object]] = {
    "byte": lambda text: re.fullmatch(r"[A-Za-z0-9+/]*={0,2}", text) and len(text) % 4 == 0,
    "cidr": lambda text: "/" in text and ipaddress.ip_interface(_without_zeros(text)),
    "date": re.compile(_DATE).fullmatch,
    "date-time": re.compile(rf"{_DATE}T\d\d:\d\d:\d\d(.\d+)?(Z|[+-]\d\d:\d\d)", re.I).match,
    "duration": re.compile(r"^[-+]?0$|\d\.?\s*[A-Za-z\u00b5\u03bc]").search,
    "ipv4": lambda text: "." in text and ipaddress.ip_address(_without_zeros(text)),
    "ipv6": ipaddress.IPv6Address,
    "uri": re.compile(r"/|\*$|[A-Za-z][\w+.-]*:").match,
    "uuid": re.compile(r"[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}", re.I).fullmatch,
}
_TEXT = {"type": "string"}
_TEXTS = {"type": "object", "additionalProperties": _TEXT}
_METADATA_KEYS = (
    "name namespace generateName uid resourceVersion generation selfLink creationTimestamp "
    "deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers managedFields"
)
_METADATA: Shape = {key: {_KEEPS_UNKNOWN: True} for key in _METADATA_KEYS.split()}
_METADATA |= {"labels": _TEXTS, "annotations": _TEXTS}


class Refusal(NamedTuple):
    path: Steps
    keyword: str
    problem: str
    shape: Shape  # for an unknown key, the schema of the mapping that holds it


class Verdict(NamedTuple):
    refusals: list[Refusal]
    met_cel_rules: bool


def verdict_on(value: Any, shape: Shape) -> Verdict:
    """`value` is a whole object. A malformed `shape` raises TypeError, KeyError or the like."""
    walk = _Walk()
    shape = _as_object(shape)
    return Verdict(list(walk.refusals(_defaulted(value, shape), shape, ())), walk.met_cel_rules)


def is_open(value: object) -> bool:
    """Whether the value is encrypted or holds a placeholder, so that its real text is unknown."""
    return isinstance(value, str) and (has_placeholder(value) or value.startswith("ENC["))


def _as_object(shape: Shape) -> Shape:
    """Add apiVersion, kind and metadata, which every object has even if its schema omits them."""
    named = shape.get("properties", {})
    metadata = _METADATA | named.get("metadata", {}).get("properties", {})
    common = {"apiVersion": _TEXT, "kind": _TEXT}
    return shape | {
        "properties": common | named | {"metadata": {"type": "object", "properties": metadata}}
    }


def _shape_of(key: str, mapping: Shape) -> Shape | None:
    found = mapping.get("properties", {}).get(key, mapping.get("additionalProperties"))
    return {_KEEPS_UNKNOWN: True} if found is True else found if isinstance(found, dict) else None


def _defaulted(value: Any, shape: Shape) -> Any:
    if value is None and not shape.get("nullable"):
        value = shape.get("default")
    if isinstance(value, list) and "items" in shape:
        return [_defaulted(element, shape["items"]) for element in value]
    if not isinstance(value, dict):
        return value
    absent = {key: None for key, of in shape.get("properties", {}).items() if "default" in of}
    filled = {}
    for key, child in (absent | value).items():
        if type(child) is str or (inner := _shape_of(key, shape)) is None:
            filled[key] = child
            continue
        child = _defaulted(child if key in value else inner["default"], inner)
        if child is not None or inner.get("nullable"):
            filled[key] = child
    return filled


class _Walk:
    def __init__(self) -> None:
        self.met_cel_rules = False

    def refusals(
        self, value: Any, shape: Shape, at: Steps, *, prunes: bool = True
    ) -> Iterator[Refusal]:
        """Yield each violation. `prunes` is False in allOf and the like, which allow any key."""
        if is_open(value) or (value is None and shape.get("nullable")):
            return
        self.met_cel_rules |= "x-kubernetes-validations" in shape
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        types = ["integer", "string"] if shape.get("x-kubernetes-int-or-string") else []
        types = types or ([shape["type"]] if "type" in shape else [])
        if types and not any(type(value) in _TYPES[name] for name in types):
            yield Refusal(at, "type", wrong_type(types, value), shape)
            return
        for keyword, wanted in _violated(value, shape):
            yield Refusal(at, keyword, demand(keyword, wanted), shape)
        if isinstance(value, dict):
            yield from self._of_mapping(value, shape, at, prunes)
        elif isinstance(value, list):
            yield from _duplicates(value, shape, at)
            for index, element in enumerate(value if "items" in shape else ()):
                keeps = shape.get(_KEEPS_UNKNOWN)
                items = shape["items"] | {_KEEPS_UNKNOWN: True} if keeps else shape["items"]
                yield from self.refusals(element, items, (*at, index), prunes=prunes)
        if not shape.keys().isdisjoint(("allOf", "anyOf", "oneOf", "not")):
            yield from self._of_forms(value, shape, at)

    def _of_mapping(
        self, value: dict[str, Any], shape: Shape, at: Steps, prunes: bool
    ) -> Iterator[Refusal]:
        required = shape.get("required", [])
        if shape.get("x-kubernetes-embedded-resource"):
            shape, required = _as_object(shape), {"apiVersion", "kind", *required}
        for key, child in value.items():
            if (inner := _shape_of(key, shape)) is not None:
                if type(child) is not str or inner != _TEXT:  # most fields are any text
                    yield from self.refusals(child, inner, (*at, key), prunes=prunes)
            elif prunes and not shape.get(_KEEPS_UNKNOWN) and not is_open(key):
                yield Refusal((*at, key), UNKNOWN_KEY, demand(UNKNOWN_KEY, None), shape)
        for key in sorted(required):
            if key not in value and not any(map(is_open, value)):
                yield Refusal((*at, key), "required", REQUIRED, shape)

    def _of_forms(self, value: Any, shape: Shape, at: Steps) -> Iterator[Refusal]:
        def fitting(forms: list[Shape]) -> int:
            return sum(not any(self.refusals(value, form, at, prunes=False)) for form in forms)

        for form in shape.get("allOf", ()):
            yield from self.refusals(value, form, at, prunes=False)
        is_settled = not has_placeholder(json.dumps(value))
        for keyword in ("anyOf", "oneOf"):
            count = fitting(shape[keyword]) if keyword in shape else 1
            if not count:
                yield Refusal(at, keyword, demand("anyOf", None), shape)
            elif count > 1 and keyword == "oneOf" and is_settled:
                yield Refusal(at, keyword, demand(keyword, None), shape)
        if "not" in shape and is_settled and fitting([shape["not"]]):
            yield Refusal(at, "not", demand("not", None), shape)


def _violated(value: Any, shape: Shape) -> Iterator[tuple[str, Any]]:
    """The keywords that the value itself breaks, each with what it asks for."""
    if "enum" in shape and value not in shape["enum"]:
        yield "enum", shape["enum"]
    if unit := _SIZES.get(type(value)):
        for keyword, fits in ((f"min{unit}", operator.ge), (f"max{unit}", operator.le)):
            if keyword in shape and not fits(len(value), shape[keyword]):
                yield keyword, shape[keyword]
    if isinstance(value, str):
        if "pattern" in shape and not _matches(shape["pattern"], value):
            yield "pattern", shape["pattern"]
        if shape.get("format") in _FORMATS and not _has_format(shape["format"], value):
            yield "format", shape["format"]
    elif type(value) in (int, float):
        for keyword, is_past in (("minimum", operator.lt), ("maximum", operator.gt)):
            exclusive, limit = f"exclusive{keyword.title()}", shape.get(keyword)
            if limit is not None and (
                is_past(value, limit) or (shape.get(exclusive) and value == limit)
            ):
                yield exclusive if shape.get(exclusive) else keyword, limit
        if (step := shape.get("multipleOf")) and Fraction(str(value)) % Fraction(str(step)):
            yield "multipleOf", step


def _duplicates(elements: list[Any], shape: Shape, at: Steps) -> Iterator[Refusal]:
    if shape.get("x-kubernetes-list-type") not in ("set", "map"):
        return
    keys, seen = shape.get("x-kubernetes-list-map-keys"), set()
    for index, element in enumerate(elements):
        is_keyed = keys and isinstance(element, dict)
        identity = json.dumps([element.get(key) for key in keys or ()] if is_keyed else element)
        if identity in seen:
            what = f"has the same {' and '.join(keys)} as" if keys else "repeats"
            yield Refusal((*at, index), "uniqueItems", f"{what} an earlier element", shape)
        seen.add(identity)


def _matches(pattern: str, text: str) -> bool:
    from krmfn.kube.schema.patterns import compiled  # slow to import

    return not (expression := compiled(pattern)) or expression.search(text) is not None


def _has_format(name: str, text: str) -> bool:
    with suppress(ValueError):
        return bool(_FORMATS[name](text))
    return False


def _without_zeros(address: str) -> str:
    """Kubernetes still takes 010.0.0.1."""
    return re.sub(r"\b0+(?=\d)", "", address)
