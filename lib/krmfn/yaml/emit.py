"""Plain values to YAML text.

libyaml's emitter is not used: it turns a literal block into one quoted line as soon as the text
holds an emoji or a trailing space, which would wreck the values embedded in a ConfigMap.
"""

import json
import re
from functools import lru_cache
from typing import Any

from krmfn.yaml import scalars

# Characters that YAML forbids, or takes for a line break, unless they are escaped.
_SPECIAL = "\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[{_SPECIAL}]")
_NOT_IN_LITERAL = re.compile(f"[\x00-\x08\x0b-\x1f{_SPECIAL}]")
_NOT_PLAIN = re.compile(
    rf"""^[\s?:,\[\]{{}}#&*!|>'"%@`]|^-(\s|$|--)|^\.\.\.|[\s:]$|:\s|\s#|[\x00-\x1f{_SPECIAL}]"""
)
_NOT_PLAIN_IN_FLOW = re.compile(r"[,\[\]{}:?]")
# A longer key must be introduced by `?`.
_MAX_SIMPLE_KEY = 1000


def dump(value: Any, indent: int = 0) -> str:
    """A whole document in block style, every line indented by `indent` spaces."""
    if is_block(value):
        return " " * indent + block(value, indent) + "\n"
    return " " * indent + flow(value) + "\n"


def is_block(value: Any) -> bool:
    """Whether the value is written as lines of its own, rather than after its key."""
    return isinstance(value, (dict, list)) and bool(value)


def block(collection: dict[str, Any] | list[Any], column: int) -> str:
    """A non-empty collection whose first character stands at `column`. No final newline."""
    newline = "\n" + " " * column
    if isinstance(collection, list):
        return newline.join(["-" + after_dash(child, column) for child in collection])
    entries = []
    for key, child in collection.items():
        name = text(key) if len(key) < _MAX_SIMPLE_KEY else f"? {text(key)}{newline}"
        if type(child) is str and "\n" not in child:  # the common case, without two calls
            entries.append(f"{name}: {text(child)}")
        else:
            entries.append(f"{name}:{after_colon(child, column)}")
    return newline.join(entries)


def after_colon(value: Any, column: int) -> str:
    """What follows the colon of a key that stands at `column`."""
    if not is_block(value):
        return " " + inline(value, column)
    inner = column if isinstance(value, list) else column + 2
    return "\n" + " " * inner + block(value, inner)


def after_dash(value: Any, column: int) -> str:
    """What follows a dash that stands at `column`."""
    return " " + (block(value, column + 2) if is_block(value) else inline(value, column))


def inline(value: Any, column: int, indent: int = 2) -> str:
    """A scalar or an empty collection in a block whose entries stand at `column`."""
    if not isinstance(value, str):
        return flow(value)
    return literal(value, column, indent) if fits_literal(value) else text(value)


def fits_literal(value: str) -> bool:
    # Trailing blank lines would need `|+`, which also swallows the blank lines after the block.
    ends_plainly = value.removesuffix("\n").rpartition("\n")[2].strip() != ""
    return "\n" in value and ends_plainly and not _NOT_IN_LITERAL.search(value)


def literal(value: str, column: int, indent: int = 2) -> str:
    lines = value.removesuffix("\n").split("\n")
    needs_indicator = value.lstrip("\n")[0] in " \t"
    indent = min(indent, 9) if needs_indicator else indent
    header = "|" + (str(indent) if needs_indicator else "") + ("" if value[-1] == "\n" else "-")
    margin = " " * (column + indent)
    return "\n".join([header, *(margin + line if line else "" for line in lines)])


def flow(value: Any) -> str:
    """Any value on one line."""
    if isinstance(value, str):
        return quoted(value) if _NOT_PLAIN_IN_FLOW.search(value) else text(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(child)}" for key, child in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if value is None or isinstance(value, int | float):
        return scalars.spell(value)
    raise TypeError(f"YAML cannot hold a {type(value).__name__}")


@lru_cache(maxsize=4096, typed=True)
def text(value: str) -> str:
    """A string on one line, quoted only if some reader would get it wrong."""
    is_plain = not isinstance(value, scalars.QuotedPlaceholder) and scalars.stays_text(value)
    return value if is_plain and not _NOT_PLAIN.search(value) else quoted(value)


def quoted(value: str, quote: str = '"') -> str:
    if quote == "'" and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    as_json = json.dumps(value, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", as_json)
