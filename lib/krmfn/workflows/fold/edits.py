"""Edits that name places as they were before any of them, and are written together."""

import codecs
import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.stream import decode, read_stream
from krmfn.repo.workspace import Workspace
from krmfn.workflows.fold.steps import Listed
from krmfn.yaml import Document, Steps, load


class Edits:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._documents: dict[str, dict[int, Sequence[str | None]]] = defaultdict(dict)
        self._entries: dict[Listed, Sequence[Any]] = {}
        self._opened: dict[str, Document] = {}

    def replace_document(self, file: str, number: int, texts: Sequence[str | None]) -> None:
        """None among the texts stands for the document as it is."""
        self._documents[file][number] = texts

    def amend_document(self, file: str, number: int, path: Steps, value: Any) -> None:
        document = _filled(self._workspace.stream(file).items)[number]
        document.set(path, value)
        self.replace_document(file, number, [document.text])

    def is_emptied(self, file: str) -> bool:
        replaced = self._documents.get(file, {})
        is_all = len(replaced) == len(_filled(self._workspace.stream(file).items))
        return is_all and not any(replaced.values())

    def replace_entry(self, listed: Listed, entries: Sequence[Any]) -> None:
        self._entries[listed] = entries

    def open(self, file: str) -> Document:
        """The one document of a file, for edits that move no entry of its lists."""
        if file not in self._opened:
            self._opened[file] = _filled(self._workspace.stream(file).items)[0]
        return self._opened[file]

    def create(self, wanted: str, text: str, like: str) -> str:
        """At this path or a numbered one, with the line ends of the file `like`."""
        content = _encoded(text, (self._workspace.read(like) or b"").removeprefix(codecs.BOM_UTF8))
        stem, suffix = posixpath.splitext(wanted)
        paths = (f"{stem}-{number}{suffix}" if number > 1 else wanted for number in count(1))
        path = next(
            path
            for path in paths
            if self._workspace.read(path) in (None, content) and not self._workspace.is_folder(path)
        )
        self._workspace.write(path, content)
        return path

    def delete(self, file: str) -> None:
        self._workspace.write(file, None)

    def save(self) -> None:
        for listed in sorted(self._entries, reverse=True):
            _replace(self.open(listed.file), listed, self._entries[listed])
        for file, document in self._opened.items():
            self._documents[file][0] = [document.text]
        for file, replaced in self._documents.items():
            old = self._workspace.read(file) or b""
            text = rewritten(decode(old), replaced)
            self._workspace.write(file, _encoded(text, old) if text else None)


def rewritten(text: str, replaced: Mapping[int, Sequence[str | None]]) -> str:
    """Empty if no document is left."""
    stream = read_stream(text)
    numbers = {item: number for number, item in enumerate(_filled(stream.items))}
    items: list[Resource] = []
    for item in stream.items:
        texts = replaced.get(numbers.get(item, -1), [None])
        if texts and None not in texts and (first := texts[0]) and load(first):
            item.set((), load(first))  # in its place, so that what stands before it stays there
            item.adopt_layout(first)
            texts = [None, *texts[1:]]
        items += [item if new is None else Resource(new) for new in texts]
    is_left = _filled(items) or any(replaced.values())
    return stream.write_documents(items) if is_left else ""


def _filled(items: Sequence[Resource]) -> list[Resource]:
    return [item for item in items if item.value]


def _replace(document: Document, listed: Listed, entries: Sequence[Any]) -> None:
    _, field, position = listed
    for entry in reversed(entries[1:]):
        document.insert((field,), position + 1, entry)
    if entries:
        document.set((field, position), entries[0])
    else:
        # kustomize refuses a kustomization with no field at all.
        is_only_field = document.value.keys() <= {"apiVersion", "kind", field}
        is_kept = len(document.value[field]) > 1 or is_only_field
        document.delete((field, position) if is_kept else (field,))


def _encoded(text: str, like: bytes) -> bytes:
    if b"\r\n" in like and like.count(b"\r\n") == like.count(b"\n"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text.encode("utf-8-sig" if like.startswith(codecs.BOM_UTF8) else "utf-8")
