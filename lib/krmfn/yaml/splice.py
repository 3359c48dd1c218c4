"""The smallest changes to a text that make it load as a new value."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from krmfn.yaml import emit
from krmfn.yaml.align import Origins, align
from krmfn.yaml.data import same
from krmfn.yaml.load import load_anchored
from krmfn.yaml.tree import Entry, Node, Tree

_FIRST_INDENT = re.compile(r"\n( +)\S")
_COMMA = re.compile(r"(?:\s|#[^\r\n]*)*,[ \t]*")


class Change(NamedTuple):
    start: int
    end: int
    text: str


class _Slot(NamedTuple):
    """One entry of the new collection: an old one that stays, or a value to write."""

    kept: Entry | None
    key: str | None = None
    value: Any = None


def splice(tree: Tree, old: Any, new: Any, known: dict[int, Origins]) -> str:
    """The text for `new`, given that the tree's text loads as `old`.

    `known` says, by the `id` of a list in `new`, where its elements came from.
    """
    splicer = _Splicer(tree, known)
    splicer.root(old, new)
    return apply(tree.text, splicer.changes)


def expand_aliases(tree: Tree, aliases: Iterable[Node]) -> list[Change]:
    """Changes that put each alias's value in its place."""
    anchored = load_anchored(tree.text)
    return [
        Change(alias.start, alias.end, emit.flow(anchored[alias.target.start]))
        for alias in aliases
        if alias.target
    ]


def apply(text: str, changes: Iterable[Change]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    parts, position = [], 0
    # The sort is stable: of two insertions at one place, the inner collection's comes first.
    for change in sorted(changes, key=lambda change: change[:2]):
        parts += [text[position : change.start], change.text.replace("\n", newline)]
        position = max(position, change.end)
    return "".join(parts) + text[position:]


class _Splicer:
    def __init__(self, tree: Tree, known: dict[int, Origins]) -> None:
        self._tree = tree
        self._text = tree.text
        self._known = known
        self._edited: set[Node] = set()
        self.changes: list[Change] = []

    def root(self, old: Any, new: Any) -> None:
        root = self._tree.root
        if root is None:
            self._change(len(self._text), len(self._text), emit.dump(new))
        elif not self._update_inside(root, old, new):
            start, end = self._tree.line_start(root.start), self._tree.line_end(root.end)
            first, newline, rest = emit.dump(new, self._tree.column(root.start))[:-1].partition(
                "\n"
            )
            self._change(start, end, first + self._text[root.end : end] + newline + rest)
        self._detach_aliases()

    def _change(self, start: int, end: int, text: str) -> None:
        self.changes.append(Change(start, end, text))

    def _detach_aliases(self) -> None:
        """The other users of an anchor that was edited or removed keep their old value."""

        def is_gone(node: Node) -> bool:
            return any(change.start <= node.start < change.end for change in self.changes)

        orphans = [
            alias
            for alias in self._tree.aliases
            if alias.target
            and (alias.target in self._edited or is_gone(alias.target))
            and not is_gone(alias)
        ]
        if orphans:
            self.changes += expand_aliases(self._tree, orphans)

    def _update(self, parent: Node, entry: Entry, old: Any, new: Any) -> None:
        if same(old, new) or self._update_inside(entry.value, old, new):
            return
        node = entry.value
        if not parent.is_flow:
            self._replace_in_block(parent, entry, new)
        elif node.start == node.end:
            separator = " " if node.start > entry.key_end else ": "
            self._change(node.start, node.end, separator + emit.flow(new))
        else:
            keeps_quotes = isinstance(new, str) and node.style
            text = emit.quoted(new, node.style) if keeps_quotes else emit.flow(new)
            self._change(node.start, node.end, text)

    def _update_inside(self, node: Node, old: Any, new: Any) -> bool:
        """Edit a collection entry by entry. False if it must be replaced whole."""
        self._edited.add(node)
        if not node.entries or type(old) is not type(new) or not new:
            return False
        if node.is_flow and self._text[self._tree.content_start(node)] not in "[{":
            return False  # the pair in `[a: b]` has no braces to add to
        slots = self._mapping(node, old, new) if node.is_mapping else self._list(node, old, new)
        if [slot.kept for slot in slots] != node.entries:
            restructure = self._restructure_flow if node.is_flow else self._restructure_block
            restructure(node, slots)
        return True

    def _mapping(self, node: Node, old: dict[str, Any], new: dict[str, Any]) -> list[_Slot]:
        entries = node.entries or []
        written = {entry.key: entry for entry in entries}
        # `<<` could bring a removed key back, so then its keys are written out.
        keeps_merge = old.keys() <= new.keys()
        slots = []
        for entry in entries:
            if entry.key is None:
                if keeps_merge:
                    slots.append(_Slot(entry))
            elif entry.key in new:
                slots.append(_Slot(entry))
                if written[entry.key] is entry:
                    self._update(node, entry, old[entry.key], new[entry.key])
        for key, value in new.items():
            if key not in written and not (keeps_merge and key in old and same(old[key], value)):
                slots.append(_Slot(None, key, value))
        return slots

    def _list(self, node: Node, old: list[Any], new: list[Any]) -> list[_Slot]:
        entries = node.entries or []
        slots = []
        for value, origin in zip(new, self._known.get(id(new)) or align(old, new), strict=True):
            if origin is None:
                slots.append(_Slot(None, value=value))
            else:
                slots.append(_Slot(entries[origin]))
                self._update(node, entries[origin], old[origin], value)
        return slots

    def _replace_in_block(self, parent: Node, entry: Entry, new: Any) -> None:
        tree, text, node = self._tree, self._text, entry.value
        column = tree.column(entry.start)
        indicator = tree.after_indicator(entry)
        was_lines = node.style in ("|", ">") or (node.entries is not None and not node.is_flow)
        on_key_line = "\n" not in text[indicator : node.start]

        if emit.is_block(new):
            written = (emit.after_colon if parent.is_mapping else emit.after_dash)(new, column)
        else:
            written = " " + self._scalar(node, new, column)
        if not was_lines and "\n" not in written and node.start < node.end:
            self._change(node.start, node.end, written[1:])
            return

        # The comment on the first line stays there, whatever is written below it.
        end = tree.line_end(node.end)
        first_line_rest = text[indicator : tree.line_end(indicator)]
        if was_lines and not (node.entries and on_key_line and not parent.is_mapping):
            comment = re.search(r"[ \t]+#.*", first_line_rest)
            kept = comment[0] if comment else ""
        else:
            kept = "" if was_lines else text[node.end : end]
        first, newline, rest = written.partition("\n")
        self._change(indicator, end, first + kept + newline + rest)

    def _scalar(self, node: Node, new: Any, column: int) -> str:
        """The new value in the old one's style, where that style can hold it."""
        if isinstance(new, str) and node.style in ("'", '"') and "\n" not in new:
            return emit.quoted(new, node.style)
        if not isinstance(new, str) or not emit.fits_literal(new):
            return emit.inline(new, column)
        indent = 2
        if node.style == "|" and (found := _FIRST_INDENT.search(self._text, node.start, node.end)):
            indent = 2 if new[0] == " " else len(found[1]) - column
        # Deeper comments or spaces below would be read as more lines of the block.
        below = re.compile(rf"(?:[ \r]*\n)*? {{{column + indent}}}[ \t#]|(?:[ \r]*\n)*? *\t")
        if below.match(self._text, self._tree.next_line(node.end)):
            return emit.quoted(new)
        return emit.literal(new, column, indent)

    def _restructure_block(self, node: Node, slots: list[_Slot]) -> None:
        tree, entries = self._tree, node.entries or []
        column = tree.column(entries[0].start)
        margin = " " * column
        kept = {slot.kept for slot in slots}
        # In `- a: 1` the first entry shares its line with the parent's dash.
        opening = entries[0].start
        shares_line = bool(self._text[tree.line_start(opening) : opening].strip())

        previous: Entry | None = None
        leading = []
        for slot in slots:
            if slot.kept:
                previous = slot.kept
                continue
            piece = [slot.value] if slot.key is None else {slot.key: slot.value}
            if previous is None:
                leading.append(piece)
            else:
                at = self._after(previous, column)
                self._change(at, at, margin + emit.block(piece, column) + "\n")

        lead = "".join(emit.block(piece, column) + "\n" + margin for piece in leading)
        if not shares_line and lead:
            at = self._above_comments(opening, column)
            self._change(at, at, margin + lead.removesuffix(margin))
        elif shares_line and entries[0] in kept:
            self._change(opening, opening, lead)
        elif shares_line:
            successor = next((entry for entry in entries if entry in kept), None)
            if successor is None:
                end = tree.line_end(entries[-1].value.end)
                self._change(opening, end, lead.removesuffix("\n" + margin))
                return
            position = entries.index(successor)
            below = self._after(entries[position - 1], column)
            if self._text.startswith(margin, below):
                self._change(opening, below + column, lead)
            else:
                self._change(opening, below, (lead + "\n").replace("\n" + margin + "\n", "\n"))
            entries = entries[position:]
        for entry in entries:
            if entry not in kept:
                self._change(tree.line_start(entry.start), self._after(entry, column), "")

    def _after(self, entry: Entry, column: int) -> int:
        """The start of the line after an entry and the comments indented under it."""
        under = re.compile(rf"(?:(?:[ \r]*\n)* {{{column + 1},}}#.*\n)*")
        found = under.match(self._text, self._tree.next_line(entry.value.end))
        return found.end() if found else len(self._text)

    def _above_comments(self, index: int, column: int) -> int:
        """The start of the comment lines that introduce an entry."""
        start = self._tree.line_start(index)
        while start and self._text.startswith(" " * column + "#", self._tree.line_start(start - 1)):
            start = self._tree.line_start(start - 1)
        return start

    def _restructure_flow(self, node: Node, slots: list[_Slot]) -> None:
        entries = node.entries or []
        kept = {slot.kept for slot in slots}
        pending: list[str] = []
        for slot in slots:
            if slot.kept is None:
                key = "" if slot.key is None else emit.flow(slot.key) + ": "
                pending.append(key + emit.flow(slot.value))
            elif pending:
                self._change(slot.kept.start, slot.kept.start, ", ".join(pending) + ", ")
                pending = []
        last = max((i for i, entry in enumerate(entries) if entry in kept), default=None)
        if last is None:
            self._change(entries[0].start, entries[-1].value.end, ", ".join(pending))
            return
        for entry in entries[:last]:
            if entry not in kept and (comma := _COMMA.match(self._text, entry.value.end)):
                self._change(entry.start, comma.end(), "")
        tail = "".join(", " + piece for piece in pending)
        self._change(entries[last].value.end, entries[-1].value.end, tail)
