"""What a Flux Kustomization's `postBuild` makes of an object."""

import json
import re
from collections.abc import Mapping
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.variables import SUBSTITUTE_ANNOTATION, substitute
from krmfn.errors import KrmError
from krmfn.yaml import dump
from krmfn.yaml.data import with_texts
from krmfn.yaml.scalars import resolve

_BARE_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_WORD = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


def substituted_text(value: Any, variables: Mapping[str, str]) -> str:
    """The value as YAML text, with the variables substituted.

    Flux converts it to JSON first, so "${port}" loses its quotes and can become a number.
    """
    return substitute(dump(json.loads(json.dumps(value))), variables)


def substituted_words(value: Any, variables: Mapping[str, str]) -> Any:
    """A shortcut for the usual case, in which each `$` is a bare `${name}` that stands for a word.

    A word cannot change the YAML around it, so the object need not be printed and parsed again.
    In any other case the result is None.
    """
    words = {name: text for name, text in variables.items() if _WORD.fullmatch(text)}

    def filled(text: str) -> str:
        if "$" not in text:
            return text
        parts = _BARE_PLACEHOLDER.split(text)
        parts[1::2] = [words.get(name, "$") for name in parts[1::2]]
        text = "".join(parts)
        if "$" in text or resolve(text) is not text:  # it may become a number or a boolean
            raise ValueError
        return text

    try:
        return with_texts(value, filled)
    except ValueError:
        return None


def is_exempt(item: Resource) -> bool:
    """Whether substitution is disabled for it. Unlike other switches, this must be lower case."""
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
