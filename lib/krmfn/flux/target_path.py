"""`targetPath`, which sets one value the way `helm --set` does."""

import re
from typing import Any

from krmfn.yaml import Steps

_MAX_INDEX = 65536
_ASSIGNMENT = re.compile(
    r"(?P<path>(?:\\.|[^\\=,])+)=(?:\{(?P<list>(?:\\.|[^\\}])*)\}|(?P<scalar>(?:\\.|[^\\,])*)),?",
    re.S,
)
_STEP = re.compile(r"\[(?P<index>\d+)\]|(?P<key>(?:\\.|[^\\.\[])+)", re.S)
_ELEMENT = re.compile(r"(?:^|,)((?:\\.|[^\\,])*)", re.S)
_WORDS = {"true": True, "false": False, "null": None}


def assignments(path: str, text: str, *, literal: bool) -> list[tuple[Steps, Any]] | None:
    """What Flux sets, or None if it would fail. An unescaped comma starts another assignment."""
    if literal:
        return [(_steps(path), text)]
    is_quoted = text[:1] in ("'", '"') and text[-1:] == text[:1]
    line = f"{path}=" + (text.strip("'\"") if is_quoted else text)
    convert = _unescaped if is_quoted else _typed
    found, position = [], 0
    while position < len(line):
        if not (match := _ASSIGNMENT.match(line, position)):
            return None
        steps = _steps(match["path"])
        if not steps or any(isinstance(step, int) and step > _MAX_INDEX for step in steps):
            return None
        if match["list"] is None:
            found.append((steps, convert(match["scalar"])))
        else:
            found.append((steps, [convert(part) for part in _ELEMENT.findall(match["list"])]))
        position = match.end()
    return found


def assigned(node: Any, steps: Steps, value: Any) -> Any:
    """A copy of `node` with the value in place. A list grows to reach the index."""
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        mapping = node if isinstance(node, dict) else {}
        return {**mapping, step: assigned(mapping.get(step), rest, value)}
    elements = list(node) if isinstance(node, list) else []
    elements += [None] * (step + 1 - len(elements))
    elements[step] = assigned(elements[step], rest, value)
    return elements


def _steps(path: str) -> Steps:
    return tuple(
        int(found["index"]) if found["index"] else _unescaped(found["key"])
        for found in _STEP.finditer(path)
    )


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.S)


def _typed(text: str) -> Any:
    text = _unescaped(text)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    is_integer = re.fullmatch(r"0|[-+][0-9]{1,19}|[1-9][0-9]{0,18}", text)
    return int(text) if is_integer and -(2**63) <= int(text) < 2**63 else text
