"""What a Flux Kustomization's `postBuild` makes of an object."""

import json
from collections.abc import Mapping
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.variables import SUBSTITUTE_ANNOTATION, substitute
from krmfn.errors import KrmError
from krmfn.yaml import dump


def substituted_text(value: Any, variables: Mapping[str, str]) -> str:
    """Flux prints an object by way of JSON first, so "${port}" loses its quotes and can become
    a number.
    """
    return substitute(dump(json.loads(json.dumps(value))), variables)


def is_exempt(item: Resource) -> bool:
    """Unlike Flux's other switches, this one must be in lower case."""
    key = SUBSTITUTE_ANNOTATION
    return "disabled" in (item.annotations.get(key), item.labels.get(key))


def substituted(item: Resource, variables: Mapping[str, str]) -> Resource:
    """The object as Flux applies it: a copy, or itself if there is nothing to fill in."""
    if not variables or not item.mentions("${") or is_exempt(item):
        return item
    copy = Resource(substituted_text(item.value, variables))
    copy._trace = item._trace
    try:
        _ = copy.value
    except KrmError:
        message = "it is no longer YAML once vars are substituted; quote the variable's value"
        raise KrmError(message, item, code="invalid-object") from None
    return copy
