"""Edits to the workspace's YAML files, which keep every byte that they do not change."""

import codecs
import re
from collections.abc import Iterator
from itertools import count

from krmfn.core.resource import Resource
from krmfn.core.stream import Stream
from krmfn.core.variables import replace_placeholders
from krmfn.repo.workspace import Workspace, joined


class Files:
    """A file is parsed once, edited any number of times, and then saved."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._streams: dict[str, Stream] = {}
        self._removed: set[Resource] = set()
        self.created: list[str] = []  # each path that `create` gave, in order

    def items(self, path: str) -> list[Resource]:
        if path not in self._streams:
            self._streams[path] = self._workspace.stream(path)
        return self._streams[path].items

    def remove(self, item: Resource) -> None:
        self._removed.add(item)

    def create(self, folder: str, name: str, suffix: str, text: str) -> str:
        """A file with this text, named after an object. No other file is overwritten."""
        content, read = text.encode(), self._workspace.read
        path = next(path for path in _paths(folder, name, suffix) if _is_free(read(path), content))
        self._workspace.write(path, read(path) or content)
        self.created.append(path)
        return path

    def delete(self, path: str) -> None:
        self._workspace.write(path, None)

    def opened(self) -> list[str]:
        return list(self._streams)

    def save(self, path: str) -> None:
        stream = self._streams[path]
        kept = [item for item in stream.items if item not in self._removed]
        if not kept:
            self._workspace.write(path, None)
            return
        text = stream.write_in_place() if kept == stream.items else stream.write_documents(kept)
        has_mark = (self._workspace.read(path) or b"").startswith(codecs.BOM_UTF8)
        self._workspace.write(path, text.encode("utf-8-sig" if has_mark else "utf-8"))


def _is_free(present: bytes | None, wanted: bytes) -> bool:
    """A checkout may have changed the line ends."""
    return present is None or present.splitlines() == wanted.splitlines()


def file_stem(name: str) -> str:
    """`${cluster_name}-dns` is dns."""
    fixed = replace_placeholders(name, lambda _: " ")
    words = re.findall(r"[^\W_]+", fixed) or re.findall(r"[^\W_]+", name)
    stem = "-".join(words)[:150]
    return f"{stem}-app".lstrip("-") if stem.lower() in ("", "kustomization") else stem


def _paths(folder: str, name: str, suffix: str) -> Iterator[str]:
    """dns.yaml, then dns-2.yaml."""
    stem = file_stem(name)
    for number in count(1):
        yield joined(folder, f"{stem}{'' if number == 1 else f'-{number}'}{suffix}")
