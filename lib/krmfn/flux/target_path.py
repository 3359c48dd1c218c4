"""`targetPath`, which sets one value the way `helm --set` does."""

import re
from typing import Any

from krmfn.yaml import Steps

_MAX_INDEX = 65536
_MAX_KEYS = 31
_KEY = r"(?:\\.|[^\\.\[=,])*"
_PART = re.compile(rf"(?P<key>{_KEY})(?P<indexes>(?:\[\d{{1,9}}\])*)(?P<end>[.=])", re.S | re.A)
_VALUE = re.compile(
    r"(?:\{(?P<list>(?:\\.|[^\\}])*)\}|(?!\{)(?P<scalar>(?:\\.|[^\\,])*)(?:\\\Z)?),?", re.S
)
_ELEMENT = re.compile(r"((?:\\.|[^\\,])*),", re.S)
_WORDS = {"true": True, "false": False, "null": None}


class BlockedPathError(Exception):
    """The values at `path` are not the mapping or list that the next step needs."""

    def __init__(self, path: Steps, needed: str) -> None:
        self.path = path
        self.needed = needed


def is_path(path: str) -> bool:
    """Whether Helm's parser reads it as one path, all of whose keys have a name."""
    steps, end = _path_at(f"{path}=", 0)
    return bool(steps) and "" not in steps and end == len(path) + 1


def assignments(path: str, text: str, *, literal: bool) -> list[tuple[Steps, Any]] | None:
    """What Flux sets, or None if it would fail. An unescaped comma starts another assignment."""
    if literal:
        steps, _ = _path_at(f"{path}=", 0)
        return [(steps, text)] if steps else None
    is_quoted = text[:1] in ("'", '"') and text[-1:] == text[:1]
    line = f"{path}=" + (text.strip("'\"") if is_quoted else text)
    convert = _unescaped if is_quoted else _typed
    found, position = [], 0
    while position < len(line):
        steps, position = _path_at(line, position)
        if not steps or not (match := _VALUE.match(line, position)):
            return None
        if match["list"] is None:
            found.append((steps, convert(match["scalar"])))
        else:
            found.append((steps, list(map(convert, _ELEMENT.findall(match["list"] + ",")))))
        position = match.end()
    return found


def assign(values: dict[str, Any], steps: Steps, value: Any) -> None:
    """Set the value in place, as Helm does, so shared mappings and lists change too."""
    _set(values, steps, 0, value)


def assigned(node: Any, steps: Steps, value: Any) -> Any:
    """A copy of `node` with the value set. Anything of the wrong type on the path is replaced."""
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


def _set(node: Any, steps: Steps, depth: int, value: Any) -> Any:
    if depth == len(steps):
        return value
    step = steps[depth]
    empty: Any = [] if depth + 1 < len(steps) and isinstance(steps[depth + 1], int) else {}
    if isinstance(step, str):
        if not isinstance(node, dict):
            raise BlockedPathError(steps[:depth], "a mapping")
        if step:
            node[step] = _set(node.get(step, empty), steps, depth + 1, value)
        return node
    if not isinstance(node, list):
        raise BlockedPathError(steps[:depth], "a list")
    if step >= len(node):  # a list that grows is a new list
        node = node + [None] * (step + 1 - len(node))
    is_replaced = node[step] is None or (empty == {} and not isinstance(node[step], dict))
    node[step] = _set(empty if is_replaced else node[step], steps, depth + 1, value)
    return node


def _path_at(line: str, position: int) -> tuple[Steps, int]:
    """The path up to the next `=` and where its value starts. No steps if Helm refuses it."""
    steps: list[str | int] = []
    for _ in range(_MAX_KEYS):
        if not (part := _PART.match(line, position)):
            break
        indexes = [int(index) for index in re.findall(r"\d+", part["indexes"])]
        if max(indexes, default=0) > _MAX_INDEX:
            break
        steps += [_unescaped(part["key"]), *indexes]
        position = part.end()
        if part["end"] == "=":
            return tuple(steps), position
    return (), position


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.S)


def _typed(text: str) -> Any:
    text = _unescaped(text)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    is_integer = re.fullmatch(r"0|[-+][0-9]{1,19}|[1-9][0-9]{0,18}", text)
    return int(text) if is_integer and -(2**63) <= int(text) < 2**63 else text
