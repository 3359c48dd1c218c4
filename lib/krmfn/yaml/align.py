"""Deciding which old list element each new one is, so that its comments stay with it."""

from typing import Any

from krmfn.yaml.data import same

Origins = list[int | None]
"""For each new element, the index of the old one that it continues. Indexes ascend."""


def align(old: list[Any], new: list[Any]) -> Origins:
    changed = [i for i, (a, b) in enumerate(zip(old, new, strict=False)) if not same(a, b)]
    if len(old) == len(new) and len(changed) <= 1:
        return list(range(len(new)))
    if grown := _with_insertions(old, new):
        return grown
    from difflib import SequenceMatcher

    origins: Origins = [None] * len(new)
    matcher = SequenceMatcher(None, list(map(_identity, old)), list(map(_identity, new)), False)
    for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if old_to - old_from == new_to - new_from:
            origins[new_from:new_to] = range(old_from, old_to)
    return origins


def _with_insertions(old: list[Any], new: list[Any]) -> Origins | None:
    """The origins if every old element is still there, in order."""
    origins: Origins = []
    position = 0
    for element in new:
        continues = position < len(old) and same(old[position], element)
        origins.append(position if continues else None)
        position += continues
    return origins if position == len(old) else None


def _identity(element: Any) -> str:
    if isinstance(element, dict) and "name" in element:
        return repr((element.get("kind"), element["name"]))
    return repr(element)
