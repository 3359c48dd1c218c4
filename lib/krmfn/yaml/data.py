"""Copying and comparing the plain dicts, lists and scalars that YAML loads as."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any


def copied(value: Any) -> Any:
    """A deep copy made of plain dicts and lists."""
    kind = type(value)
    if kind is str or kind is int or kind is bool:
        return value
    if kind is list or isinstance(value, list | tuple):
        return [copied(child) for child in value]
    if kind is dict or isinstance(value, Mapping):
        return {key: child if type(child) is str else copied(child) for key, child in value.items()}
    return value


def same(left: Any, right: Any) -> bool:
    """Equality as JSON sees it: unlike in Python, `true` is not `1`."""
    if left is right:
        return True
    if isinstance(left, dict):
        if not isinstance(right, dict) or len(left) != len(right):
            return False
        for key, child in left.items():
            other = right.get(key, left)
            if child is other:
                continue
            if type(child) is str:
                if child != other:
                    return False
            elif key not in right or not same(child, other):
                return False
        return True
    if isinstance(left, list):
        return isinstance(right, list) and len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, bool) or isinstance(right, bool):
        return False
    both_nan = left != left and right != right
    return bool(left == right or both_nan)


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy in which `change` is applied to every string, keys included."""
    if isinstance(value, dict):
        return {change(key): with_texts(child, change) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(child, change) for child in value]
    return change(value) if isinstance(value, str) else value


def without_nulls(value: Any) -> Any:
    """A copy without the keys whose value is null, at any depth."""
    if isinstance(value, dict):
        return {key: without_nulls(child) for key, child in value.items() if child is not None}
    return [without_nulls(child) for child in value] if isinstance(value, list) else value


def mapping(value: Any) -> dict[str, Any]:
    """Anything but a mapping counts as an empty one."""
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    """The mappings in a list. Anything else has none."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def replaced(value: Any, steps: Sequence[str | int], new: Any) -> Any:
    """`value` with this field set, if its parent is there. What is not on the way is shared."""
    if not steps:
        return new
    step, rest = steps[0], steps[1:]
    if isinstance(value, dict) and (step in value or not rest):
        return value | {step: replaced(value.get(step), rest, new)}
    if isinstance(value, list) and isinstance(step, int) and step < len(value):
        return [*value[:step], replaced(value[step], rest, new), *value[step + 1 :]]
    return value


def without(value: Any, steps: Sequence[str | int]) -> Any:
    """`value` without the key that these steps lead to, if it is there."""
    step, rest = steps[0], steps[1:]
    if isinstance(value, dict) and not rest:
        return {key: child for key, child in value.items() if key != step}
    has_step = step in (range(len(value)) if isinstance(value, list) else mapping(value))
    return replaced(value, (step,), without(value[step], rest)) if rest and has_step else value


def commonest(values: Iterable[Any]) -> tuple[Any, int]:
    """The first of those that occur most often, and how often that is."""
    counts: list[list[Any]] = []
    for value in values:
        if count := next((count for count in counts if same(count[0], value)), None):
            count[1] += 1
        else:
            counts.append([value, 1])
    value, votes = max(counts, key=lambda count: count[1], default=[None, 0])
    return value, int(votes or 0)
