"""Loading from the C composer's nodes, which takes a quarter less time than from events.

It reads only what is ordinary, and reports no fault: `load` reads the rest again from events.
"""

import math
from typing import Any

from ruamel.yaml.nodes import MappingNode, ScalarNode

from krmfn.yaml import limits, scalars
from krmfn.yaml.events import composed
from krmfn.yaml.scalars import NUMBER_START, RESERVED_WORDS

Spans = dict[int, list[int]]
"""By the `id` of a loaded mapping: the offset of each key, and of the token after it."""


class _Unusual(Exception):
    """A key that is repeated or may not be text, `<<`, or something past a limit."""


def quick_load(text: str, spans: Spans | None = None, *, as_helm: bool = False) -> Any:
    """The value, or None if `load` must use the events. Block mappings are noted in `spans`."""
    # The composer's nodes lose some anchors and tags, so skip any text that may have one.
    if "&" in text or "!" in text or (root := composed(text)) is None:
        return None
    try:
        return _value(root, 1, spans, as_helm)
    except _Unusual:
        return None


def _value(node: Any, depth: int, spans: Spans | None, as_helm: bool) -> Any:
    kind = type(node)
    if kind is ScalarNode:
        value = scalars.untagged(node.value, node.style)
        if not as_helm or value is None or isinstance(value, str | bool):
            return value
        if not math.isfinite(value):
            raise _Unusual
        return scalars.as_float64(value)
    if depth >= limits.MAX_DEPTH:
        raise _Unusual
    if kind is not MappingNode:
        return [_value(child, depth + 1, spans, as_helm) for child in node.value]

    # The hot loop of every function, so plain text is handled without a call.
    mapping, offsets = {}, []
    for key_node, child in node.value:
        key, text = key_node.value, child.value
        if type(key) is not str or key in RESERVED_WORDS or key[0] in NUMBER_START:
            raise _Unusual
        offsets.append(key_node.start_mark.index)
        if type(text) is str and not (
            text in RESERVED_WORDS or text[0] in NUMBER_START or "${" in text
        ):
            mapping[key] = text
        else:
            mapping[key] = _value(child, depth + 1, spans, as_helm)
    if len(mapping) != len(offsets):
        raise _Unusual
    if spans is not None and not node.flow_style:
        offsets.append(node.end_mark.index)
        spans[id(mapping)] = offsets
    return mapping
