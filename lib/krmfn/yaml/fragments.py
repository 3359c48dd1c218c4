"""Splicing and re-parsing only the changed entries, since those steps are most of an edit's cost.

This is safe because, without anchors, the lines of a block mapping's entries mean the same by
themselves as they do in their document.
"""

from functools import lru_cache
from typing import Any, NamedTuple

from krmfn.errors import YamlError
from krmfn.yaml import emit
from krmfn.yaml.align import Origins
from krmfn.yaml.data import same
from krmfn.yaml.events import has_other_breaks
from krmfn.yaml.load import load
from krmfn.yaml.quick_load import Spans
from krmfn.yaml.splice import Change, apply, splice
from krmfn.yaml.tree import compose

# A function gives many objects the same label or list entry, so the same lines come up often.
_load = lru_cache(maxsize=256)(load)


class _Fragment(NamedTuple):
    start: int  # of its first key
    next_token: int
    old: dict[str, Any]
    new: dict[str, Any]


def spliced_in_fragments(
    text: str, spans: Spans, old: Any, new: Any, known: dict[int, Origins]
) -> str | None:
    """The text for `new`, or None if the whole document must be spliced instead."""
    if not spans or not text.endswith("\n") or has_other_breaks(text):
        return None
    fragments = _in_mapping(old, new, spans, known)
    if not fragments:
        return None
    for start, next_token, before, after in reversed(fragments):
        end = text.rfind("\n", start, next_token) + 1
        margin = " " * (start - text.rfind("\n", 0, start) - 1)
        if not end:
            return None
        try:
            lines = _spliced(margin + text[start:end], len(margin), before, after, known)
            is_whole = lines.startswith(margin) and lines.endswith("\n")
            if not is_whole or not same(_load(lines), after):
                return None
        except YamlError:
            return None
        text = text[:start] + lines[len(margin) :] + text[end:]
    return text


def _spliced(
    lines: str, column: int, old: dict[str, Any], new: dict[str, Any], known: dict[int, Origins]
) -> str:
    """The lines for `new`, still to be proved. Empty if they do not hold the entries of `old`."""
    added = {key: value for key, value in new.items() if key not in old}
    if lines.count("\n") == 1 and same(old | added, new):  # such as a new label, after the last
        return apply(lines, [Change(len(lines), len(lines), emit.dump(added, column))])
    tree = compose(lines)
    entries = tree.root.entries if tree.root else None
    if [entry.key for entry in entries or ()] != list(old):
        return ""  # a key that follows a `?` does not start its entry
    return splice(tree, old, new, known)


def _in_mapping(
    old: Any, new: Any, spans: Spans, known: dict[int, Origins]
) -> list[_Fragment] | None:
    """The innermost entries that hold every difference, in order. None if there are no such."""
    offsets = spans.get(id(old))
    if not offsets or not isinstance(new, dict) or not new:
        return None
    if not old.keys() <= new.keys():
        return [_Fragment(offsets[0], offsets[-1], old, new)]
    added = {key: value for key, value in new.items() if key not in old}
    fragments = []
    for index, (key, before) in enumerate(old.items()):
        after, appended = new[key], added if index == len(old) - 1 else {}
        if not appended and (before is after or same(before, after)):
            continue
        inner = None if appended else _inside(before, after, spans, known)
        entry = _Fragment(
            offsets[index], offsets[index + 1], {key: before}, {key: after} | appended
        )
        fragments += inner or [entry]
    return fragments


def _inside(old: Any, new: Any, spans: Spans, known: dict[int, Origins]) -> list[_Fragment] | None:
    if not isinstance(old, list):
        return _in_mapping(old, new, spans, known)
    if not isinstance(new, list) or len(old) != len(new) or id(new) in known:
        return None
    changed = [pair for pair in zip(old, new, strict=True) if not same(*pair)]
    # Several changed elements may be a list in a new order, which needs aligning.
    return _inside(*changed[0], spans, known) if len(changed) == 1 else None
