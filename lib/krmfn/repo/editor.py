"""The one editor of a workspace's YAML files. It keeps every byte that it does not change."""

import codecs
import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.stream import Stream, read_stream
from krmfn.core.variables import replace_placeholders
from krmfn.repo.kustomize.steps import Listed
from krmfn.repo.workspace import Workspace
from krmfn.yaml import Document, load

Texts = Sequence[str | None]
"""The documents that replace one document. None keeps the original at that position."""


class Editor:
    """A file is parsed once, edited any number of times, and then saved.

    Documents and list entries are numbered as they were before any edit.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._streams: dict[str, Stream] = {}
        self._replaced: dict[str, dict[int, Texts]] = {}
        self._entries: dict[Listed, Sequence[Any]] = {}
        self._inserted: dict[Listed, list[Any]] = {}
        self.created: list[str] = []

    @property
    def opened(self) -> list[str]:
        return list(self._streams)

    def documents(self, file: str) -> list[Resource]:
        """The file's non-empty documents. `save` writes any edits to them."""
        if file not in self._streams:
            self._streams[file], self._replaced[file] = self._workspace.stream(file), {}
        return _non_empty(self._streams[file].items)

    def open(self, file: str) -> Resource:
        """The only document of a file, such as a kustomization."""
        return self.documents(file)[0]

    def replace_document(self, file: str, number: int, texts: Texts) -> None:
        self.documents(file)
        self._replaced[file][number] = texts

    def remove(self, file: str, document: Resource) -> None:
        self.replace_document(file, self.documents(file).index(document), [])

    def is_emptied(self, file: str) -> bool:
        is_all = len(self.documents(file)) == len(self._replaced[file])
        return is_all and not any(self._replaced[file].values())

    def replace_entry(self, listed: Listed, entries: Sequence[Any]) -> None:
        self.documents(listed.file)
        self._entries[listed] = entries

    def insert_entry(self, before: Listed, entry: Any) -> None:
        """The position may be the end of the list, and the list may not be there yet."""
        self.documents(before.file)
        self._inserted.setdefault(before, []).append(entry)

    def replace_inline_patch(
        self, listed: Listed, entry: Mapping[str, Any], replaced: Mapping[int, Texts]
    ) -> None:
        """Replace documents in the entry's patch. The entry is removed if none is left."""
        text = ending_like(_rewritten(read_stream(entry["patch"]), replaced), entry["patch"])
        is_bare = listed.field == "patchesStrategicMerge"
        self.replace_entry(listed, [text if is_bare else {**entry, "patch": text}] if text else [])

    def add_patches(self, file: str, entries: Sequence[Any]) -> None:
        """Append to a kustomization's `patches` the entries that it does not have yet."""
        kustomization = self.open(file)
        present = kustomization.get("patches", [])
        if new := [entry for entry in entries if entry not in present]:
            kustomization.set("patches", [*present, *new])

    def create(self, stem: str, suffix: str, text: str, like: str | None = None) -> str:
        """Writes STEM + SUFFIX, or else STEM-2 + SUFFIX, with the line ends of the file `like`."""
        workspace = self._workspace
        model = (workspace.read(like) or b"") if like else b""
        content = encoded_like(text, model.removeprefix(codecs.BOM_UTF8))
        paths = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        path = next(path for path in paths if self._is_free(path, content))
        workspace.write(path, workspace.read(path) or content)
        self.created.append(path)
        return path

    def delete(self, file: str) -> None:
        self._streams.pop(file, None)
        self._workspace.write(file, None)

    def save(self, *files: str) -> None:
        """Write these files to the workspace; by default, all open files."""
        for file in files or self.opened:
            edited = {each for each in (*self._entries, *self._inserted) if each.file == file}
            for listed in sorted(edited, reverse=True):
                self._save_entries(listed)
            stream, replaced = self._streams[file], self._replaced[file]
            text = _rewritten(stream, replaced) if replaced else stream.write_in_place()
            if text != stream.text:
                old = self._workspace.read(file) or b""
                self._workspace.write(file, encoded_like(text, old) if text else None)

    def _save_entries(self, listed: Listed) -> None:
        kustomization, (field, position) = self.open(listed.file), listed[1:]
        if listed in self._entries:
            replace_element(kustomization, field, position, self._entries.pop(listed))
        for entry in reversed(self._inserted.pop(listed, [])):
            if kustomization.get(field):
                kustomization.insert((field,), position, entry)
            else:
                kustomization.set(field, [entry])

    def _is_free(self, path: str, wanted: bytes) -> bool:
        """Whether the path is unused or has the same lines. git may have changed the line ends."""
        present = self._workspace.read(path)
        is_same = present is None or present.splitlines() == wanted.splitlines()
        return is_same and not self._workspace.is_folder(path)


def replace_element(kustomization: Document, field: str, position: int, new: Sequence[Any]) -> None:
    """Replace a list entry with `new`. An emptied list is deleted, unless it is the only field."""
    for entry in reversed(new[1:]):
        kustomization.insert((field,), position + 1, entry)
    if new:
        kustomization.set((field, position), new[0])
    else:
        is_only_field = kustomization.value.keys() <= {"apiVersion", "kind", field}
        is_kept = len(kustomization.value[field]) > 1 or is_only_field
        kustomization.delete((field, position) if is_kept else (field,))


def encoded_like(text: str, like: bytes) -> bytes:
    """With the line ends and the byte order mark of another file."""
    if b"\r\n" in like and like.count(b"\r\n") == like.count(b"\n"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text.encode("utf-8-sig" if like.startswith(codecs.BOM_UTF8) else "utf-8")


def ending_like(text: str, like: str) -> str:
    """Without its last line end, if the other text has none."""
    return text if like.endswith("\n") else text.removesuffix("\n")


def file_stem(name: str) -> str:
    """`${cluster_name}-dns` is dns."""
    fixed = replace_placeholders(name, lambda _: " ")
    words = re.findall(r"[^\W_]+", fixed) or re.findall(r"[^\W_]+", name)
    stem = "-".join(words)[:150]
    return f"{stem}-app".lstrip("-") if stem.lower() in ("", "kustomization") else stem


def _rewritten(stream: Stream, replaced: Mapping[int, Texts]) -> str:
    numbers = {item: number for number, item in enumerate(_non_empty(stream.items))}
    items: list[Resource] = []
    for item in stream.items:
        texts = replaced.get(numbers.get(item, -1), [None])
        if texts and None not in texts and (first := texts[0]) and load(first):
            item.set((), load(first))  # edit in place, to keep the text above the document
            item.adopt_layout(first)
            texts = [None, *texts[1:]]
        items += [item if new is None else Resource(new) for new in texts]
    is_left = _non_empty(items) or any(replaced.values())
    return stream.write_documents(items) if is_left else ""


def _non_empty(items: Sequence[Resource]) -> list[Resource]:
    return [item for item in items if item.value]
