"""Field paths such as `spec.containers[name=app].image`."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from krmfn.errors import PathError
from krmfn.yaml import scalars


class Match(NamedTuple):
    """The list elements whose `key` is `value`."""

    key: str
    value: str

    def fits(self, element: Any) -> bool:
        if not isinstance(element, dict) or self.key not in element:
            return False
        found = element[self.key]
        if isinstance(found, dict | list):
            return False
        return (found if isinstance(found, str) else scalars.spell(found)) == self.value


class Every:
    """Every element of a list, or every value of a mapping."""


Step = str | int | Match | Every
Steps = tuple[str | int, ...]
Path = str | Sequence[str | int]

_STRING = r""" "(?:[^"\\]|\\.)*" | '[^']*' """
_STEP = re.compile(
    rf"""(?:^|\.)(?P<key>[^.\[\]]+)
    | \.?\[(?: (?P<index>-?[0-9]+) | (?P<every>\*?) | (?P<quoted>{_STRING})
             | (?P<field>[^\]=]+)=(?P<value>{_STRING}|[^\]]*) | (?P<bare>[^\]]+) )\]""",
    re.VERBOSE,
)
_SIMPLE_KEY = re.compile(r"[^.\[\]\s]+")


def parse_path(path: Path) -> tuple[Step, ...]:
    """A sequence of keys and indexes is taken as it is, so it needs no escaping."""
    return _parse_text(path) if isinstance(path, str) else tuple(path)


@lru_cache(maxsize=1024)
def _parse_text(path: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    position = 0
    while position < len(path):
        found = _STEP.match(path, position)
        if not found:
            raise PathError(
                f"cannot read the path {path!r} at character {position + 1}; "
                'write it like spec.containers[name=app].env[0] or labels["a.b/c"]'
            )
        steps.append(_step(found))
        position = found.end()
    return tuple(steps)


def _step(found: re.Match[str]) -> Step:
    if found["index"]:
        return int(found["index"])
    if found["every"] is not None:
        return Every()
    if found["field"]:
        return Match(found["field"], _unquoted(found["value"]))
    return found["key"] or _unquoted(found["quoted"] or found["bare"])


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] != text[-1] or text[0] not in "'\"":
        return text
    try:
        return text[1:-1] if text[0] == "'" else str(json.loads(text))
    except ValueError:
        raise PathError(f"{text} has an escape that JSON does not know") from None


def format_path(path: str | Sequence[Step]) -> str:
    """The text form of a path, which `parse_path` reads back."""
    if isinstance(path, str):
        return path
    parts = []
    for step in path:
        if isinstance(step, Match):
            parts.append(f"[{step.key}={step.value}]")
        elif isinstance(step, Every):
            parts.append("[*]")
        elif isinstance(step, str) and _SIMPLE_KEY.fullmatch(step):
            parts.append(f".{step}")
        else:
            parts.append(f"[{json.dumps(step, ensure_ascii=False)}]")
    return "".join(parts).removeprefix(".")


def children(value: Any, step: Step) -> Sequence[Any]:
    """The keys or indexes of `value` that one step selects."""
    if isinstance(value, dict):
        if isinstance(step, Every):
            return list(value)
        return (step,) if step in value else ()
    if not isinstance(value, list) or isinstance(step, str):
        return ()
    if isinstance(step, int):
        return (step % len(value),) if -len(value) <= step < len(value) else ()
    return [i for i, child in enumerate(value) if isinstance(step, Every) or step.fits(child)]


def matches(value: Any, steps: Sequence[Step], at: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Every existing field that the steps select, with its exact place."""
    if len(at) == len(steps):
        yield at, value
        return
    for child in children(value, steps[len(at)]):
        yield from matches(value[child], steps, (*at, child))


def overlap(path: Sequence[Step], other: Sequence[Step]) -> bool:
    """Whether one of two fields holds the other."""
    return all(ours == theirs for ours, theirs in zip(path, other, strict=False))


def scalars_in(value: Any, at: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Every value that is no mapping or list, with its place."""
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars_in(child, (*at, step))
    else:
        yield at, value


def pointer_steps(pointer: str) -> tuple[str, ...]:
    """The keys of a JSON pointer such as /metadata/labels/a~1b."""
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:])


def pointer_to(steps: Steps) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def value_at(value: Any, steps: Sequence[Step]) -> Any:
    """The first match, or None."""
    return next(matches(value, steps), (None, None))[1]
