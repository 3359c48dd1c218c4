"""Rewriting the fields that a function owns, and leaving everyone else's.

The record of owned fields is the object without its values: `{spec: {interval, ports: [http]}}`.
In a list whose elements have names, each element is owned whole; other lists are owned whole.
"""

from typing import Any

from krmfn.yaml import emit, load


def record(wanted: dict[str, Any]) -> str:
    entries = []
    for key, value in wanted.items():
        if isinstance(value, dict) and value:
            entries.append(f"{emit.flow(key)}: {record(value)}")
        elif _has_names(value):
            entries.append(f"{emit.flow(key)}: {emit.flow([_name(child) for child in value])}")
        else:
            entries.append(emit.flow(key))
    return "{" + ", ".join(entries) + "}"


def rewritten(current: dict[str, Any], wanted: dict[str, Any], recorded: str) -> dict[str, Any]:
    """`current` with the wanted fields, and without those that are only in the old record."""
    result: dict[str, Any] = _merged(current, wanted, load(recorded))
    return result


def _merged(current: Any, wanted: Any, owned: Any) -> Any:
    if isinstance(current, list) and (
        _has_names(wanted) or (not wanted and isinstance(owned, list))
    ):
        return _merged_list(current, wanted or [], owned if isinstance(owned, list) else [])
    if not isinstance(current, dict) or not isinstance(wanted, dict):
        return wanted
    owned = owned if isinstance(owned, dict) else {}
    result = {}
    for key, value in current.items():
        if key in wanted:
            result[key] = _merged(value, wanted[key], owned.get(key))
        elif key not in owned:
            result[key] = value
        elif owned[key] and (others := _merged(value, {}, owned[key])):
            result[key] = others
    return result | {key: value for key, value in wanted.items() if key not in current}


def _merged_list(current: list[Any], wanted: list[Any], owned: list[str]) -> list[Any]:
    """Order can matter, so an element we do not own stays first, last or after its neighbour."""
    names = [_name(element) for element in wanted]
    ours = {*names, *owned}
    if [element for element in current if _name(element) in ours] == wanted:
        return current
    last_of_ours = max((i for i, old in enumerate(current) if _name(old) in ours), default=-1)
    following: dict[str | None, list[Any]] = {}
    neighbour = None
    for element in current[: last_of_ours + 1]:
        if _name(element) not in ours:
            following.setdefault(neighbour, []).append(element)
        elif _name(element) in names:
            neighbour = _name(element)
    result = following.pop(None, [])
    for name, element in zip(names, wanted, strict=True):
        result += [element, *following.pop(name, [])]
    return result + current[last_of_ours + 1 :]


def _has_names(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_name, value))


def _name(element: Any) -> str:
    if not isinstance(element, dict) or "name" not in element:
        return ""
    keys = ("kind", "namespace", "name", "valuesKey", "targetPath")
    return "/".join(str(element[key]) for key in keys if key in element)
