"""Splicing and proving only the mappings that changed, which is most of the cost of an edit.

A block mapping without anchors means the same by itself as it does in its document.
"""

from typing import Any

from krmfn.errors import YamlError
from krmfn.yaml.align import Origins
from krmfn.yaml.data import same
from krmfn.yaml.events import has_other_breaks
from krmfn.yaml.load import Spans, load
from krmfn.yaml.splice import splice
from krmfn.yaml.tree import compose

_Changed = list[tuple[dict[str, Any], dict[str, Any]]]


def spliced_in_fragments(
    text: str, spans: Spans, old: Any, new: Any, known: dict[int, Origins]
) -> str | None:
    """The text for `new`, or None if it takes the whole document to work that out."""
    if not spans or not text.endswith("\n") or has_other_breaks(text):
        return None
    changed = _changed_mappings(old, new, spans, known)
    if not changed or changed[0][0] is old:
        return None
    for before, after in sorted(changed, key=lambda pair: spans[id(pair[0])], reverse=True):
        start, next_token = spans[id(before)]
        end = text.rfind("\n", start, next_token) + 1
        margin = " " * (start - text.rfind("\n", 0, start) - 1)
        if not end:
            return None
        try:
            fragment = splice(compose(margin + text[start:end]), before, after, known)
            is_whole_lines = fragment.startswith(margin) and fragment.endswith("\n")
            if not is_whole_lines or not same(load(fragment), after):
                return None
        except YamlError:
            return None
        text = text[:start] + fragment[len(margin) :] + text[end:]
    return text


def _changed_mappings(
    old: Any, new: Any, spans: Spans, known: dict[int, Origins]
) -> _Changed | None:
    """The innermost block mappings that hold every difference."""
    if type(old) is not type(new) or not isinstance(old, dict | list):
        return None
    is_mapping = isinstance(old, dict)
    if is_mapping and not (new and id(old) in spans):
        return None
    whole = [(old, new)] if isinstance(old, dict) else None
    if len(old) != len(new) or id(new) in known or (is_mapping and new.keys() != set(old)):
        return whole
    changed: _Changed = []
    for step in old if is_mapping else range(len(old)):
        if not same(old[step], new[step]):
            inner = _changed_mappings(old[step], new[step], spans, known)
            # Several changed elements may be a list in a new order, which needs aligning.
            if inner is None or (changed and not is_mapping):
                return whole
            changed += inner
    return changed
