"""Where each node stands in the text. Built only to edit or to locate something."""

import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml.events import (
    AliasEvent,
    CollectionEndEvent,
    DocumentStartEvent,
    MappingStartEvent,
    ScalarEvent,
)

from krmfn.yaml import limits
from krmfn.yaml.events import Events, parse, position
from krmfn.yaml.load import is_merge_key, key_text
from krmfn.yaml.path import Steps

_GAP = r"(?:\s|#[^\r\n]*)*"
_PROPERTIES = re.compile(rf"(?:(?:&[\w-]+|!\S*){_GAP})*")
_DASH = re.compile(_GAP + "-")
_COLON = re.compile(_GAP + ":")


@dataclass(slots=True, eq=False)
class Node:
    """`start` includes any anchor and tag; `end` is just past the node's last character."""

    start: int
    end: int
    anchor: str | None = None
    style: str = ""  # of a scalar: empty if plain, else one of ' " | >
    is_flow: bool = False
    is_mapping: bool = False
    entries: "list[Entry] | None" = None  # of a collection
    target: "Node | None" = None  # of an alias


@dataclass(slots=True, eq=False)
class Entry:
    """A key with its value, or an element of a list."""

    start: int  # of the key, or of the dash in a block list
    value: Node
    key: str | None = None  # None in a list, and for `<<`
    key_end: int = 0


@dataclass(slots=True)
class Tree:
    text: str
    root: Node | None = None
    aliases: list[Node] = field(default_factory=list)

    def entry_at(self, steps: Steps) -> Entry | None:
        """The entry written at this path. One that an alias or `<<` supplies has none."""
        entry, node = None, self.root
        for step in steps:
            if node is None or not node.entries:
                return None
            if isinstance(step, int):
                entry = node.entries[step]
            else:
                entry = next((e for e in reversed(node.entries) if e.key == step), None)
            node = entry.value if entry else None
        return entry

    def content_start(self, node: Node) -> int:
        """Past the node's anchor and tag."""
        return min(_matched(_PROPERTIES, self.text, node.start), node.end)

    def after_indicator(self, entry: Entry) -> int:
        """Just past the colon or dash of an entry in a block."""
        return _matched(_COLON, self.text, entry.key_end) if entry.key_end else entry.start + 1

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def line_end(self, index: int) -> int:
        """Where the line's break begins."""
        end = self.text.find("\n", index)
        if end < 0:
            return len(self.text)
        return end - 1 if end > index and self.text[end - 1] == "\r" else end

    def next_line(self, index: int) -> int:
        return self.text.find("\n", index) + 1 or len(self.text)

    def column(self, index: int) -> int:
        return index - self.line_start(index)


def compose(text: str) -> Tree:
    return parse(text, lambda events: _Composer(text, events).document())


def _matched(pattern: re.Pattern[str], text: str, index: int) -> int:
    found = pattern.match(text, index)
    return found.end() if found else index


class _Composer:
    def __init__(self, text: str, events: Events) -> None:
        self._tree = Tree(text)
        self._events = events
        self._anchors: dict[str, Node] = {}

    def document(self) -> Tree:
        next(self._events)
        if type(next(self._events)) is DocumentStartEvent:
            self._tree.root = self._node(next(self._events), 0)
        return self._tree

    def _node(self, event: Any, depth: int) -> Node:
        node = Node(event.start_mark.index, event.end_mark.index)
        kind = type(event)
        if kind is AliasEvent:
            node.target = self._anchors.get(event.anchor)
            self._tree.aliases.append(node)
            return node
        if event.anchor:
            node.anchor = event.anchor
            self._anchors[event.anchor] = node
        if kind is ScalarEvent:
            if event.style:
                node.style = event.style
                if event.style in "|>":
                    node.end = self._block_scalar_end(node, event.value)
            return node
        if depth >= limits.MAX_DEPTH:
            raise limits.too_deep(*position(event))
        node.is_flow = bool(event.flow_style)
        node.is_mapping = kind is MappingStartEvent
        self._fill(node, depth + 1)
        return node

    def _fill(self, node: Node, depth: int) -> None:
        text = self._tree.text
        entries: list[Entry] = []
        node.entries = entries
        for event in self._events:
            if isinstance(event, CollectionEndEvent):
                # A block ends at the next token, past comments that are not its own.
                node.end = event.end_mark.index if node.is_flow else entries[-1].value.end
                return
            first = self._node(event, depth)
            if node.is_mapping:
                named = type(event) is ScalarEvent and not is_merge_key(event)
                value = self._node(next(self._events), depth)
                entry = Entry(first.start, value, key_text(event) if named else None, first.end)
                if value.start == value.end:  # the parsers disagree on where an empty value is
                    value.start = value.end = _matched(_COLON, text, first.end)
            elif node.is_flow:
                entry = Entry(first.start, first)
            else:
                after = (
                    entries[-1].value.end if entries else _matched(_PROPERTIES, text, node.start)
                )
                entry = Entry(_matched(_DASH, text, after) - 1, first)
            entries.append(entry)

    def _block_scalar_end(self, node: Node, value: str) -> int:
        """The end of the last line with content; the parser includes the blank lines after it."""
        end = self._tree.line_end(
            node.start + len(self._tree.text[node.start : node.end].rstrip()) - 1
        )
        content = value.rstrip()
        kept_lines = value[len(content) :].removesuffix("\n").count("\n")
        if not content:
            kept_lines = value.count("\n")
        for _ in range(kept_lines):
            end = self._tree.line_end(self._tree.next_line(end))
        return end
