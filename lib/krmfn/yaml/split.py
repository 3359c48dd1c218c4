"""Cutting a stream into documents, and a list into items, without parsing them whole."""

import re
from typing import NamedTuple

from krmfn.errors import YamlError
from krmfn.yaml import emit
from krmfn.yaml.data import same
from krmfn.yaml.events import has_other_breaks, scans
from krmfn.yaml.load import load
from krmfn.yaml.splice import apply, expand_aliases
from krmfn.yaml.tree import Node, compose

PLACEHOLDER = "krmfn-items-placeholder"

_MARKER = re.compile(r"[\n\x85\u2028\u2029]\ufeff?(?:---|\.\.\.)(?=\s|\Z)")
_ONLY_COMMENTS = re.compile(r"(?:[\s\ufeff]|(?:#|^%)[^\r\n]*)*+\Z", re.M)
_MARKER_LINE_REST = re.compile(r"[ \t]*(?:#[^\r\n]*)?\r?\n\ufeff?|")
_ITEMS = re.compile(r"^items:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*+(?= *-\s)( *)", re.M)
_ALIAS = re.compile(r"\*[\w-]")


class Piece(NamedTuple):
    """A document or list item. `text` is YAML by itself: an item's dash has become a space."""

    text: str
    lead: str = ""  # the markers and comments before it
    lines_before: int = 0
    offset: int | None = None  # None if the text is not a plain cut from the input
    dash_column: int | None = None


class Items(NamedTuple):
    envelope: str  # the text around the items, with PLACEHOLDER as the only one
    pieces: list[Piece]


def split_stream(text: str) -> tuple[list[Piece], str]:
    """The documents that have content, and whatever follows the last of them.

    A carriage return is taken to come only before a newline.
    """
    pieces = []
    lead_start = start = lines = 0
    # A ResourceList is one large document, and searching for plain text is much quicker.
    found = _MARKER.finditer("\n" + text) if "---" in text or "..." in text else ()
    markers = [(marker.start(), marker.end() - 1) for marker in found]
    for end, marker_end in [*markers, (len(text), len(text))]:
        document = text[start:end]
        if not _ONLY_COMMENTS.match(document):
            lines += text.count("\n", lead_start, start)
            pieces.append(Piece(document, text[lead_start:start], lines, start))
            lines += document.count("\n")
            lead_start = end
        rest = _MARKER_LINE_REST.match(text, marker_end)
        start = rest.end() if rest else marker_end
    return pieces, text[lead_start:]


def guess_items(text: str) -> Items | None:
    """Cut a top-level block list `items` at its dashes, or None if that cannot be proved right.

    Indentation alone proves nothing: a quoted scalar may go on with `- ` in the first column.
    But then some piece would not parse by itself.
    """
    opening = _ITEMS.search(text)
    if not opening or has_other_breaks(text):
        return None
    column, first = len(opening[1]), opening.start(1)
    boundary = re.compile(rf"\n(?: {{{column}}}(-)(?=\s)| {{0,{column}}}[^\s#])")
    starts, end = [first], len(text)
    for found in boundary.finditer(text, first):
        if not found[1]:
            end = found.start() + 1
            break
        starts.append(found.start() + 1)
    items = _cut(text, starts, end, column)
    if not scans(text[:first]) or not all(_stands_alone(piece.text) for piece in items.pieces):
        return None
    return items if _holds_only_placeholder(items.envelope) else None


def parse_items(text: str) -> Items:
    """The items of any top-level `items` list, found by parsing everything."""
    whole = load(text)
    values = whole.get("items") or []
    plain_envelope = emit.dump({**whole, "items": [PLACEHOLDER]})
    tree = compose(text)
    node = entry.value if (entry := tree.entry_at(("items",))) else None
    if node is None or not node.entries:
        return Items(plain_envelope, [Piece(emit.dump(value)) for value in values])
    if strays := _aliases_between_items(node, tree.aliases):
        envelope, pieces = parse_items(apply(text, expand_aliases(tree, strays)))
        return Items(envelope, [piece._replace(offset=None) for piece in pieces])

    # A dash after a Unicode line break is not at the start of a line as `Tree` counts lines.
    if node.is_flow or any(
        text[tree.line_start(e.start) : e.start].strip(" ") for e in node.entries
    ):
        envelope, pieces, lines, position = plain_envelope, [], 0, 0
        for item in (entry.value for entry in node.entries):
            lines += text.count("\n", position, item.start)
            position = item.start
            pieces.append(Piece(text[item.start : item.end] + "\n", lines_before=lines))
    else:
        starts = [tree.line_start(entry.start) for entry in node.entries]
        column = tree.column(node.entries[0].start)
        envelope, pieces = _cut(text, starts, tree.next_line(node.end), column)
    if _holds_only_placeholder(envelope) and all(map(_loads_as, pieces, values)):
        return Items(envelope, pieces)
    return Items(plain_envelope, [Piece(emit.dump(value)) for value in values])


def as_item(text: str, column: int, *, indented: bool) -> str:
    """A document as a list item whose dash stands at `column`."""
    if not indented:
        text = re.sub(r"^(?=[^\r\n])", " " * (column + 2), text, flags=re.M)
    if text[: column + 2].isspace() and "\n" not in text[: column + 1]:
        return f"{text[:column]}-{text[column + 1 :]}"
    return f"{' ' * column}-\n{text}"


def as_document(item: str) -> str:
    """A list item moved left to the margin."""
    return re.sub(rf"^ {{0,{margin(item)}}}", "", item, flags=re.M)


def margin(text: str) -> int:
    """The indentation of the first line with content."""
    found = re.search(r"^( *)[^\s#]", text, flags=re.M)
    return len(found[1]) if found else 0


def _cut(text: str, starts: list[int], end: int, column: int) -> Items:
    pieces, lead = [], ""
    lines = text.count("\n", 0, starts[0])
    for start, stop in zip(starts, [*starts[1:], end], strict=True):
        content_end = _before_comments(text, start, stop, column)
        item = " " * (column + 1) + text[start + column + 1 : content_end]
        pieces.append(Piece(item, lead, lines, start, column))
        lines += text.count("\n", start, stop)
        lead = text[content_end:stop]
    return Items(f"{text[: starts[0]]}{' ' * column}- {PLACEHOLDER}\n{lead}{text[end:]}", pieces)


def _before_comments(text: str, start: int, end: int, column: int) -> int:
    """Where the comment lines begin that introduce what follows the item."""
    while (line := text.rfind("\n", start, end - 1) + 1) > start:
        if not text[line : line + column + 1].lstrip(" ").startswith("#"):
            break
        end = line
    return end


def _stands_alone(text: str) -> bool:
    """Whether the text parses, with no alias to an anchor outside it."""
    if not ("*" in text and _ALIAS.search(text)) and scans(text):
        return True
    try:
        load(text)
    except YamlError:
        return False
    return True


def _holds_only_placeholder(envelope: str) -> bool:
    try:
        value = load(envelope)
    except YamlError:
        return False
    return isinstance(value, dict) and value.get("items") == [PLACEHOLDER]


def _loads_as(piece: Piece, value: object) -> bool:
    try:
        return same(load(piece.text), value)
    except YamlError:
        return False


def _aliases_between_items(items: Node, aliases: list[Node]) -> list[Node]:
    """The aliases that would lose their anchor when each item stands alone."""
    from bisect import bisect_right

    borders = [entry.start for entry in items.entries or []] + [items.end]
    return [
        alias
        for alias in aliases
        if alias.target
        and bisect_right(borders, alias.start) != bisect_right(borders, alias.target.start)
    ]
