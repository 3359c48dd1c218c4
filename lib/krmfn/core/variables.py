"""Parse and expand `${var}` placeholders as Flux's envsubst does.

It looks like bash, and is not: `$a` is plain text, `$$` is an escape wherever it stands, and
`${a:+b}` and `${a:?b}` give a default just as `${a:=b}` does.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from krmfn.core.globs import glob_matches
from krmfn.errors import KrmError
from krmfn.yaml import Steps

# With the value "disabled", as an annotation or a label, Flux leaves an object's text alone.
SUBSTITUTE_ANNOTATION = "kustomize.toolkit.fluxcd.io/substitute"

_MAX_NESTING = 50
_DEFAULTS = ("=", ":=", ":-", ":?", ":+")
_LENGTH = "length"

_DOLLARS = re.compile(r"\$[${]")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_HEAD = re.compile(
    r"\$\{(?:#(?P<measured>\w+)|(?P<name>\w+)(?P<operator>:[-=?+]?|=|[,^]{1,2}|/[/#%]?|##?|%%?|))"
)
_TO_BRACE = re.compile(r"(?:(?!\$\{)[^}])+")
_TO_COLON = re.compile(r"(?:(?!\$\{)[^}:])+")
_ESCAPE = r"\$\$|\\[/\\]"
_PATTERN = re.compile(rf"(?:{_ESCAPE}|(?!\$\{{)[^/])+")
_REPLACEMENT = re.compile(rf"(?:{_ESCAPE}|(?!\$\{{)[^}}])+")
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")

Lookup = Callable[[str], str | None]
"""A variable's value, or None if that is not known."""


class Placeholder(NamedTuple):
    text: str  # all of it, as it is written
    start: int
    name: str
    operator: str = ""
    arguments: tuple["str | Placeholder", ...] = ()

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def has_default(self) -> bool:
        return self.operator in _DEFAULTS

    def with_nested(self) -> Iterator["Placeholder"]:
        yield self
        for argument in self.arguments:
            if isinstance(argument, Placeholder):
                yield from argument.with_nested()


class SubstitutionError(KrmError):
    """A placeholder that Flux fails on. The message quotes no text, which may be a Secret's."""

    code = "variable-invalid"

    def __init__(self, start: int) -> None:
        super().__init__(
            "Flux cannot parse a ${...} here, and fails the whole Kustomization. A variable's name "
            "has only letters, digits and _; to keep the text as it is, write $${...}"
        )
        self.start = start


def is_name(name: str) -> bool:
    """Flux fails if it is given a variable of any other name."""
    return _NAME.fullmatch(name) is not None


def fault_in(text: str) -> SubstitutionError | None:
    return next((part for part in _parsed(text) if isinstance(part, SubstitutionError)), None)


def placeholders(text: str, *, any_name: bool = False) -> list[Placeholder]:
    """The outermost placeholders. Names that cannot be set, like `${1}`, need `any_name`."""
    return [
        part
        for part in _parsed(text)
        if isinstance(part, Placeholder) and (any_name or is_name(part.name))
    ]


def has_placeholder(text: str) -> bool:
    return "${" in text and len(_split(text)) > 1


def dollar_texts(value: Any, at: Steps = ()) -> Iterator[tuple[Steps, str]]:
    """Every key and scalar with a `$`, and its path."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from dollar_texts(key, (*at, key))
            yield from dollar_texts(child, (*at, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from dollar_texts(child, (*at, index))
    elif isinstance(value, str) and "$" in value:
        yield at, value


def replace_placeholders(text: str, replacement: Callable[[Placeholder], str]) -> str:
    return "".join([part if isinstance(part, str) else replacement(part) for part in _split(text)])


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """Substitute the placeholders that `variables` determine. Keep the others, and `$$` escapes."""
    if not variables or "${" not in text:
        return text

    def settled(found: Placeholder) -> str:
        if not found.operator:
            return variables.get(found.name, found.text)
        with suppress(SubstitutionError):
            return _shown(found, variables.get)
        return found.text

    return replace_placeholders(text, settled)


def expand(text: str, lookup: Lookup) -> str:
    """Expand the text exactly as Flux does, but keep placeholders whose value is unknown."""
    parts: list[str] = []
    position = 0
    for part in _parsed(text):
        if isinstance(part, SubstitutionError):
            raise SubstitutionError(part.start)
        parts += (text[position : part.start].replace("$$", "$"), _shown(part, lookup))
        position = part.end
    return "".join(parts) + text[position:].replace("$$", "$")


def escaped(text: str) -> str:
    """Escape the text so that Flux's substitution gives it back unchanged."""
    return re.sub(r"\$(?=[${])", "$$", text)


@lru_cache(maxsize=4096)
def _split(text: str) -> tuple[str | Placeholder, ...]:
    """Split the text into placeholders and the plain text around them."""
    parts: list[str | Placeholder] = []
    position = 0
    for found in placeholders(text):
        parts += (text[position : found.start], found)
        position = found.end
    return (*parts, text[position:])


def _parsed(text: str) -> tuple[Placeholder | SubstitutionError, ...]:
    return _parse(text) if "${" in text else ()


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[Placeholder | SubstitutionError, ...]:
    parts: list[Placeholder | SubstitutionError] = []
    position, last_brace = 0, text.rfind("}")
    while found := _DOLLARS.search(text, position):
        position = found.end()
        if found[0] == "$$":
            continue
        try:
            parts.append(placeholder := _Parser(text, found.start()).placeholder())
            position = placeholder.end
        except SubstitutionError:
            parts.append(SubstitutionError(found.start()))
            if position > last_brace:
                break
    return tuple(parts)


class _Parser:
    def __init__(self, text: str, position: int) -> None:
        self._text = text
        self._position = position

    def placeholder(self, depth: int = 0) -> Placeholder:
        start = self._position
        if depth > _MAX_NESTING:
            raise SubstitutionError(start)
        head = self._take(_HEAD)
        operator = _LENGTH if head["measured"] else head["operator"]
        arguments = []
        if operator in _DEFAULTS:
            while not self._is_at("}"):
                arguments.append(self._argument(_TO_BRACE, depth))
        elif operator == ":":
            arguments.append(self._argument(_TO_COLON, depth))
            if not self._is_at("}"):
                self._take(":+")
                arguments.append(self._argument(_TO_BRACE, depth))
        elif operator.startswith("/"):
            arguments.append(self._argument(_PATTERN, depth))
            self._take("/+")
            if not self._is_at("}"):
                arguments.append(self._argument(_REPLACEMENT, depth))
        elif operator.startswith(("#", "%")):
            arguments.append(self._argument(_TO_BRACE, depth))
        self._take("}")
        name = head["measured"] or head["name"]
        return Placeholder(self._text[start : self._position], start, name, operator, (*arguments,))

    def _argument(self, form: re.Pattern[str], depth: int) -> str | Placeholder:
        if self._is_at("${"):
            return self.placeholder(depth + 1)
        text = self._take(form)[0]
        has_escapes = form in (_PATTERN, _REPLACEMENT)
        return re.sub(_ESCAPE, lambda found: found[0][1], text) if has_escapes else text

    def _is_at(self, text: str) -> bool:
        return self._text.startswith(text, self._position)

    def _take(self, form: str | re.Pattern[str]) -> re.Match[str]:
        if not (found := re.compile(form).match(self._text, self._position)):
            raise SubstitutionError(self._position)
        self._position = found.end()
        return found


def _shown(found: Placeholder, lookup: Lookup) -> str:
    value = _value(found, lookup)
    if value is None and found.has_default and lookup(found.name) == "":
        return "".join(a if isinstance(a, str) else _shown(a, lookup) for a in found.arguments)
    return found.text if value is None else value


def _value(found: Placeholder, lookup: Lookup) -> str | None:
    value = lookup(found.name)
    if value is None or not found.operator or (value and found.has_default):
        return value
    arguments = [a if isinstance(a, str) else _value(a, lookup) for a in found.arguments]
    if len(known := [text for text in arguments if text is not None]) < len(arguments):
        return None
    if found.has_default:
        return "".join(known)
    if found.operator == ":":
        return _substring(value, known, found.start)
    return _applied(found.operator, value, known)


def _applied(operator: str, value: str, arguments: list[str]) -> str:
    first, second = (*arguments, "", "")[:2]
    match operator:
        case "length":
            return str(len(value.encode()))
        case ",," | ",":
            return value.lower() if operator == ",," else value[:1].lower() + value[1:]
        case "^^" | "^":
            return value.upper() if operator == "^^" else value[:1].upper() + value[1:]
        case "/" | "//":
            return value.replace(first, second, 1 if operator == "/" else -1)
        case "/#" if len(arguments) == 2 and value.startswith(first):
            return second + value.removeprefix(first)
        case "/%" if len(arguments) == 2 and value.endswith(first):
            return value.removesuffix(first) + second
        case "#" | "##":
            return _trimmed(value, first, longest=operator == "##")
        case "%" | "%%":  # Flux reverses the pattern too, brackets and all
            return _trimmed(value[::-1], first[::-1], longest=operator == "%%")[::-1]
    return value


def _trimmed(value: str, pattern: str, *, longest: bool) -> str:
    lengths = range(len(value), 0, -1) if longest else range(1, len(value) + 1)
    return value[next((n for n in lengths if glob_matches(pattern, value[:n])), 0) :]


def _substring(value: str, arguments: list[str], place: int) -> str:
    if not all(map(_INTEGER.fullmatch, arguments)):
        return value
    data, start = value.encode(), int(arguments[0])
    start = max(0, len(data) + start) if start < 0 else start
    end = start + int(arguments[1]) if len(arguments) > 1 else len(data)
    if end < min(start, len(data)):  # a negative length makes the controller panic
        raise SubstitutionError(place)
    return data[start:end].decode(errors="replace")
