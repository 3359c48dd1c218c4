"""Read a ResourceList or plain YAML documents, and write the output in the same form."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from krmfn.core.resource import Resource
from krmfn.errors import KrmError, YamlError
from krmfn.yaml import Document, dump, limits, split
from krmfn.yaml.events import has_other_breaks, scans
from krmfn.yaml.split import Piece

_MAY_BE_LIST = re.compile(r"List\b")
_COMMENT_LINE = re.compile(r"^ *(#.*\n)", re.M)
_LONE_RETURN = re.compile(r"\r(?!\n)")
_DOCUMENT_START = re.compile(r"^\ufeff?---", re.M)
_PLACEHOLDER_LINE = re.compile(rf"^( *)- {split.PLACEHOLDER}\r?\n", re.M)


@dataclass
class Stream:
    """The objects in a text. With an `envelope` it was a ResourceList, else plain documents."""

    text: str
    items: list[Resource] = field(default_factory=list)
    envelope: Document | None = None
    function_config: Resource | None = None
    opening: str = ""
    closing: str = ""
    # Each List's own comments, keyed by its first item, for writing it as separate documents.
    _headings: dict[Resource, str] = field(default_factory=dict)

    def original_items(self) -> list[Resource]:
        """The items as they were read, whatever has been done to them since."""
        return [
            Resource._from_piece(item._piece, item.source) for item in self.items if item._piece
        ]

    def write_documents(self, items: Iterable[Resource]) -> str:
        items = list(items)
        leads, last_comments = self._leads(items)
        closing = last_comments + self.closing
        parts: list[str] = []
        for number, item in enumerate(items, start=1):
            lead = leads.get(item, "")
            text = item.text if number == len(items) and not closing else _whole_lines(item)
            if item._piece and item._piece.dash_column is not None:
                lead, text = "", split.as_document(lead) + _at_margin(item, text)
            if parts and not _DOCUMENT_START.search(lead):
                lead += "---\n"
            parts += (lead, text)
        return "".join(parts) + closing

    def write_items(self, items: Iterable[Resource]) -> str:
        """The text of a ResourceList's items, for `write_resource_list`."""
        found = _PLACEHOLDER_LINE.search(self.envelope.text if self.envelope else "")
        column = len(found[1]) if found else 0
        parts = []
        for item in items:
            piece = item._piece
            if item._text is None:
                text = split.as_item(dump(item.value, column + 2), column, indented=True)
            elif piece and piece.dash_column == column:
                text = piece.lead + split.as_item(_whole_lines(item), column, indented=True)
            else:
                text = split.as_item(_at_margin(item, _whole_lines(item)), column, indented=False)
            parts.append(text)
        return "".join(parts)

    def write_resource_list(self, items: str, results: list[dict[str, Any]]) -> str:
        envelope = Document(self.envelope.text if self.envelope else "")
        envelope.delete("results")  # they describe an earlier run
        if not items:
            envelope.set("items", [])
        text = _PLACEHOLDER_LINE.sub(lambda _: items, _whole_lines(envelope), count=1)
        return self.opening + text + dump({"results": results}, split.margin(text)) + self.closing

    def write_in_place(self) -> str:
        """The text that was read, with the edits made to its objects, Lists included."""
        parts: list[str] = []
        position = 0
        for item in self.items:
            piece = item._piece
            if piece is None or item.text == piece.text:
                continue
            if piece.offset is None:
                message = "is in JSON or a flow-style list, which is not rewritten; edit it by hand"
                raise KrmError(message, item, code="unsupported-layout")
            text = item.text
            if piece.dash_column is not None:
                text = split.as_item(text, piece.dash_column, indented=True)
            parts += (self.text[position : piece.offset], text)
            position = piece.offset + len(piece.text)
        return "".join(parts) + self.text[position:]

    def _leads(self, items: list[Resource]) -> tuple[dict[Resource, str], str]:
        """Return the text before each item, and the comments left over at the end.

        Comments before a removed item move to the next item.
        """
        leads, orphaned, remaining = {}, "", set(items)
        for item in self.items:
            orphaned += self._headings.get(item, "")
            lead = item._piece.lead if item._piece else ""
            if item in remaining:
                leads[item], orphaned = orphaned + lead, ""
            elif "#" in lead and lead.endswith("\n") and _DOCUMENT_START.search(lead):
                orphaned += lead
        return leads, orphaned


def decode(data: bytes) -> str:
    if len(data) > limits.MAX_INPUT_BYTES:
        raise limits.too_large()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        raise YamlError("this is not UTF-8; save the file as UTF-8", line, column) from None


def read_stream(text: str, source: str | None = None) -> Stream:
    """Check the syntax and find the objects, parsing as little as possible. Lists are opened."""
    text = _LONE_RETURN.sub("\n", text) if "\r" in text else text
    stream = Stream(text)
    documents, stream.closing = split.split_stream(text)
    for document in map(_json_as_yaml, documents):
        try:
            listed = _open_list(document.text)
        except YamlError as error:
            raise error.shifted(document.lines_before) from None
        if listed is None:
            stream.items.append(Resource._from_piece(document, source))
            continue
        envelope, pieces = listed
        items = [Resource._from_piece(_within(document, p), source) for p in pieces]
        stream.items += items
        if items and envelope.get("kind") != "ResourceList":
            stream._headings[items[0]] = "".join(
                _COMMENT_LINE.findall(document.lead + envelope.text)
            )
        if envelope.get("kind") == "ResourceList" and len(documents) == 1:
            stream.envelope, stream.opening = envelope, document.lead
            stream.function_config = _function_config(envelope)
    return stream


def documents_in(text: str, source: str | None = None) -> list[Resource]:
    """The documents that are not empty. Text that is not YAML has none."""
    try:
        items = read_stream(text.removeprefix("\ufeff"), source).items
        return [item for item in items if item.value]
    except KrmError:
        return []


def _open_list(text: str) -> tuple[Document, list[Piece]] | None:
    """The envelope and items if the document is a List. Raises if it is not YAML."""
    if "List" in text and _MAY_BE_LIST.search(text):
        items = split.guess_items(text)
        whole = Resource(items.envelope if items else text)
        if whole.kind == "ResourceList" or (whole.kind.endswith("List") and whole.has("items")):
            if not isinstance(whole.value.get("items"), list | None):
                raise YamlError("'items' must be a list", whole.line("items"), 1)
            items = items or split.parse_items(text)
            return Document(items.envelope), items.pieces
    if not scans(text):
        _ = Document(text).value
    return None


def _within(document: Piece, item: Piece) -> Piece:
    if document.offset == 0:
        return item
    offset = None
    if document.offset is not None and item.offset is not None:
        offset = document.offset + item.offset
    return item._replace(offset=offset, lines_before=document.lines_before + item.lines_before)


def _function_config(envelope: Document) -> Resource | None:
    value = envelope.value.get("functionConfig")
    if not value:
        return None
    tree = envelope._layout()
    entry = tree.entry_at(("functionConfig",))
    if entry and not tree.aliases:  # its text keeps comments and the spelling of numbers
        node = entry.value
        end = node.end if node.is_flow else tree.next_line(node.end)
        return Resource(
            split.as_document(" " * tree.column(node.start) + tree.text[node.start : end])
        )
    return Resource.from_value(value)


def _json_as_yaml(document: Piece) -> Piece:
    """Convert JSON to block YAML: libyaml refuses some JSON, and kpt would keep the flow style."""
    text = document.text
    if not text.lstrip().startswith("{"):
        return document
    try:
        converted = dump(json.loads(text, object_pairs_hook=_unique_keys))
    except (ValueError, RecursionError):
        return document  # it is flow YAML, or the YAML parser will say what is wrong
    lead = document.lead if document.lead[-1:] in ("", "\n") else document.lead + "\n"
    return document._replace(text=converted, lead=lead, offset=None)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise ValueError
    return mapping


def _at_margin(item: Resource, text: str) -> str:
    # Dedenting would miss lines after a Unicode line break, so dump such an object again.
    return dump(item.value) if has_other_breaks(text) else split.as_document(text)


def _whole_lines(document: Document) -> str:
    if (text := document.text).endswith("\n"):
        return text
    document._end_line()
    return document.text
