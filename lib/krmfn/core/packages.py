"""Which kpt package and file each item is in, and where a new one should go."""

import posixpath
import re
from collections import Counter
from functools import cached_property, lru_cache

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.yaml import Path

ROOT = "."
_SETTER = "kpt-set:"
KUSTOMIZE_GROUP = "kustomize.config.k8s.io"
TOOL_GROUPS = (annotations.API_VERSION.partition("/")[0], "kpt.dev", "fn.kpt.dev", KUSTOMIZE_GROUP)
_UNSAFE_IN_FILE_NAME = re.compile(r"[^\w.-]+")
_relative = lru_cache(maxsize=1024)(posixpath.relpath)


def file_name(kind: str, name: str) -> str:
    return _UNSAFE_IN_FILE_NAME.sub("", f"{kind.lower()}_{name}")[: len(kind) + 151] + ".yaml"


def is_applied(item: Resource) -> bool:
    """Whether an item is meant for a cluster, and not for kpt, kustomize or krmfn."""
    return not (item.is_local_config or item.group in TOOL_GROUPS)


def has_setters(item: Resource) -> bool:
    return item.mentions(_SETTER)


def setter_on(item: Resource, field: Path) -> str | None:
    """The comment with which apply-setters owns this field, if it has one."""
    comment = (item.comment(field) or "").strip() if has_setters(item) else ""
    return comment if comment.startswith(_SETTER) else None


def warn_of_setter(item: Resource, field: Path, results: Results) -> None:
    """Call this for a field that the running function has changed."""
    if comment := setter_on(item, field):
        results.warning(
            f"this field was changed, but its comment '{comment}' gives it to apply-setters, which "
            "will overwrite the change. Change that setter's value instead, or remove the comment",
            item,
            field=field,
            code="marker-overwrites",
        )


class Packages:
    """Packages are named by their folder, relative to the one whose pipeline is running.

    `kpt fn render` says which package each item is in. Elsewhere the nearest Kptfile decides, and
    without one everything is in ROOT.
    """

    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources

    @property
    def is_kpt(self) -> bool:
        return bool(self._kptfile_folders)

    def of(self, item: Resource) -> str:
        if folder := item.annotations.get(annotations.PACKAGE_PATH):
            return _relative(folder, self._root)
        if self._kptfile_folders <= {""}:
            return ROOT
        folder = posixpath.dirname(posixpath.normpath(item.file or ""))
        while folder not in self._kptfile_folders and folder.strip("/"):
            folder = posixpath.dirname(folder)
        return folder if folder in self._kptfile_folders and folder else ROOT

    def start_of_path(self, item: Resource) -> str:
        """The folder where the item's file path starts. In `kpt fn render` that is its package."""
        key = annotations.PACKAGE_PATH
        folder = self.of(item) if item.mentions(key) and key in item._label()[2] else ROOT
        return "" if folder == ROOT else folder

    def path_of(self, item: Resource) -> str:
        """The item's file, from the package whose pipeline is running. Empty if it has none."""
        file = item.file
        return posixpath.join(self.start_of_path(item), file) if file else ""

    def place(self, kind: str, name: str, beside: Resource | None) -> dict[str, str]:
        """The annotations that give a new item a file beside another, if hosts track files."""
        file = beside.file if beside in self._resources and beside and not beside.source else None
        if beside is None or file is None:
            return {}
        path = posixpath.join(posixpath.dirname(file), file_name(kind, name))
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
        return place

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
