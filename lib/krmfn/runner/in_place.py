"""A function's PATH arguments: reading their objects, and writing back what it has changed."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from krmfn.core import writer
from krmfn.core.directory import KUSTOMIZATION_FILES, objects_of, read_files
from krmfn.core.packages import file_name
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.stream import Stream
from krmfn.errors import KrmError
from krmfn.runner.patch_files import without_patches


class Sources:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._files = dict(read_files(paths))
        self.items = without_patches(i for each in self._files.values() for i in objects_of(each))

    def note_kustomizations(self, results: Results) -> None:
        folders = (names for path in self._paths for _, _, names in os.walk(path))
        if any(name in KUSTOMIZATION_FILES for names in folders for name in names):
            results.info(
                "this folder has kustomizations, and its files are read as they are, without "
                "their patches. To check what each cluster gets, run 'krmfn check'",
                code="read-unbuilt",
            )

    def write(self, resources: ResourceList) -> None:
        """A new object goes into the file of the one that it was made from, if it can."""
        folder = writer.common_folder(self._paths)
        removed = {item for item in self.items if item not in resources}
        placed: set[Resource] = set()
        changes = []
        for file, stream in self._files.items():
            items = stream.items
            if _can_add_objects(stream):
                items = [i for i in resources._in_order(items) if i in resources or i._piece]
            items = [item for item in items if item not in removed]
            placed.update(items)
            if (text := _text_of(stream, items)) != stream.text:
                change = writer.text_change(folder, file, stream.text, text)
                changes.append(change if items else change._replace(new=None))
        changes += self._new_files(folder, [i for i in resources if i not in placed], resources)
        writer.commit(folder, changes)
        for change in changes:
            verb = "added" if change.old is None else "removed" if change.new is None else "changed"
            resources.results.info(
                f"{verb} {os.path.relpath(folder / change.path)}", code="file-written"
            )

    def _new_files(
        self, folder: Path, items: Sequence[Resource], resources: ResourceList
    ) -> Iterator[writer.FileChange]:
        beside = {
            follower: Path(item.source).resolve().parent
            for item in self.items
            for follower in resources._in_order([item])
            if item.source
        }
        texts: dict[Path, list[Resource]] = {}
        for item in items:
            file = beside.get(item, folder) / file_name(item.kind, item.name)
            if os.path.lexists(file):
                raise KrmError(
                    f"it would go into {file}, which exists; rename that", item, code="name-clash"
                )
            texts.setdefault(file, []).append(item)
        for file, together in texts.items():
            text = Stream("").write_documents(together)
            yield writer.text_change(folder, file, "", text)._replace(old=None)


def _is_plain(stream: Stream) -> bool:
    """Whether it has one object to a YAML document, and no List or JSON."""
    pieces = (item._piece for item in stream.items)
    return all(piece and piece.offset is not None and piece.dash_column is None for piece in pieces)


def _can_add_objects(stream: Stream) -> bool:
    """Whether objects can be added to the file. Not with SOPS, whose checksum covers all of it."""
    return _is_plain(stream) and not any(
        item.mentions("sops") and item.is_encrypted for item in stream.items
    )


def _text_of(stream: Stream, items: list[Resource]) -> str:
    if items == stream.items:
        return stream.write_in_place()
    if not _is_plain(stream):
        gone = next(item for item in stream.items if item not in items)
        message = "is in JSON or a List, which is not rewritten; remove it by hand"
        raise KrmError(message, gone, code="unsupported-layout")
    return stream.write_documents(items)
