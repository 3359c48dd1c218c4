"""Which kpt package and file each item is in, and where a new one should go."""

import posixpath
import re
from collections import Counter
from functools import cached_property

from krmfn import annotations
from krmfn.resource import Resource
from krmfn.resource_list import ResourceList

ROOT = "."


class Packages:
    """Packages are named by their folder, relative to the one whose pipeline is running.

    `kpt fn render` says which package each item is in. Elsewhere the nearest Kptfile decides, and
    without one everything is in ROOT.
    """

    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources

    def of(self, item: Resource) -> str:
        if folder := item.annotations.get(annotations.PACKAGE_PATH):
            return posixpath.relpath(folder, self._root)
        folder = posixpath.dirname(posixpath.normpath(item.file or ""))
        while folder not in self._kptfile_folders and folder.strip("/"):
            folder = posixpath.dirname(folder)
        return folder if folder in self._kptfile_folders and folder else ROOT

    def place(self, item: Resource, beside: Resource | None) -> None:
        """Give a new item a file of its own in the folder of `beside`, if hosts track files."""
        if beside is None or beside not in self._resources or beside.source or not beside.file:
            return
        name = re.sub(r"[^\w.-]+", "", item.name)[:150]
        path = posixpath.join(posixpath.dirname(beside.file), f"{item.kind.lower()}_{name}.yaml")
        package = beside.annotations.get(annotations.PACKAGE_PATH, "")
        index = str(self._next_index[package, path])
        self._next_index[package, path] += 1
        place = {
            annotations.LEGACY_PATH: path,
            annotations.LEGACY_INDEX: index,
            annotations.PATH: path,
            annotations.INDEX: index,
        }
        if package:
            place[annotations.PACKAGE_PATH] = package
        item.set(("metadata", "annotations"), {**item.annotations, **place})

    @cached_property
    def _root(self) -> str:
        folders = {item.annotations.get(annotations.PACKAGE_PATH) for item in self._resources}
        return posixpath.commonpath([folder for folder in folders if folder] or ["/"])

    @cached_property
    def _kptfile_folders(self) -> set[str]:
        kptfiles = self._resources.select(kind="Kptfile")
        return {posixpath.dirname(posixpath.normpath(item.file or "")) for item in kptfiles}

    @cached_property
    def _next_index(self) -> Counter[tuple[str, str]]:
        following: Counter[tuple[str, str]] = Counter()
        for item in self._resources:
            notes = item.annotations
            index = notes.get(annotations.INDEX) or notes.get(annotations.LEGACY_INDEX, "")
            file = notes.get(annotations.PACKAGE_PATH, ""), item.file or ""
            following[file] = max(following[file], int(index) + 1 if index.isdecimal() else 1)
        return following
