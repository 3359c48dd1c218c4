"""The kustomization files of a repository: what each includes, and the patches that it applies."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.stream import read_stream
from krmfn.errors import KrmError
from krmfn.repo.workspace import Workspace, folder_of, joined
from krmfn.yaml import Document

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_PATCH_LISTS = ("patchesStrategicMerge", "patches", "patchesJson6902")
_REFERENCES = (
    *(f"{field}[*]" for field in ("resources", "bases", "components", "patchesStrategicMerge")),
    *(f"{field}[*]" for field in ("configurations", "crds", "generators", "transformers")),
    *(f"{field}[*].path" for field in ("patches", "patchesJson6902", "replacements")),
    *(
        f"{generator}[*].{field}[*]"
        for generator in ("configMapGenerator", "secretGenerator")
        for field in ("files", "envs")
    ),
)


class Patch(NamedTuple):
    """One entry in a kustomization's list of patches."""

    kustomization: str
    field: str
    position: int
    line: int
    file: str | None  # None if it is inline
    target: dict[str, Any]
    documents: list[Resource]

    def is_for(self, kind: str) -> bool:
        if self.target:
            return self.target.get("kind") == kind
        return bool(self.documents) and all(item.kind == kind for item in self.documents)

    def __str__(self) -> str:
        return f"{self.kustomization}:{self.line}" + (f" ({self.file})" if self.file else "")


class Kustomizations:
    """Each is named by its folder. What is remembered is the repository before any edit."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._direct: dict[str, list[str]] = {}
        self._inputs: dict[str, dict[str, None]] = {}

    @cached_property
    def folders(self) -> list[str]:
        """Those that can be built, which components cannot."""
        files = (file for file in self._workspace.files if posixpath.basename(file) in FILE_NAMES)
        found = dict.fromkeys(map(folder_of, files))
        return [folder for folder in found if self.read(folder).get("kind") != "Component"]

    @cached_property
    def outermost(self) -> list[str]:
        """Those that no other includes."""
        included = {
            path for folder in self.folders for path in self.inputs(folder) if path != folder
        }
        return [folder for folder in self.folders if folder not in included]

    def file_in(self, folder: str) -> str | None:
        files = (joined(folder, name) for name in FILE_NAMES)
        return next((file for file in files if (self._workspace.top / file).is_file()), None)

    def read(self, folder: str) -> Document:
        file = self.file_in(folder)
        return next(iter(self._workspace.documents(file) if file else ()), Document("{}"))

    def inputs(self, path: str) -> dict[str, None]:
        """A file or folder itself, and all that its build reads, outermost first."""
        if path not in self._inputs:
            found = {path: None}
            pending = [path]
            for including in pending:
                new = [read for read in self._reads(including) if read not in found]
                found.update(dict.fromkeys(new))
                pending += new
            self._inputs[path] = found
        return self._inputs[path]

    def patches(self, folder: str) -> Iterator[Patch]:
        """In the order in which kustomize applies them."""
        document = self.read(folder)
        for field in _PATCH_LISTS:
            for steps, entry in document.find(f"{field}[*]"):
                if isinstance(entry, str):
                    entry = {"patch" if "\n" in entry else "path": entry}
                if not isinstance(entry, dict):
                    continue
                path = entry.get("path")
                file = self._workspace.resolve(folder, str(path)) if path else None
                text = (self._workspace.read(file) or b"").decode(errors="replace") if file else ""
                yield Patch(
                    self.file_in(folder) or folder,
                    field,
                    int(steps[-1]),
                    document.line(steps),
                    file,
                    entry.get("target") or {},
                    _documents(text or str(entry.get("patch") or "")),
                )

    def _reads(self, folder: str) -> list[str]:
        if folder not in self._direct:
            found = [self.file_in(folder)] if self._workspace.is_folder(folder) else []
            document = self.read(folder)
            for path in _REFERENCES if any(found) else ():
                for _, reference in document.find(path):
                    # Inline documents and remote bases resolve to nothing.
                    if isinstance(reference, str) and "\n" not in reference:
                        name = reference.split("=", 1)[-1] if ".files" in path else reference
                        found.append(self._workspace.resolve(folder, name))
            self._direct[folder] = list(dict.fromkeys(filter(None, found)))
        return self._direct[folder]


def exactly(text: str) -> str:
    """The pattern with which a patch's target selects just this name."""
    return "".join(f"\\{char}" if char in r"\.+*?()|[]{}^$" else char for char in text)


def _documents(text: str) -> list[Resource]:
    try:
        return [item for item in read_stream(text.removeprefix("\ufeff")).items if item.value]
    except KrmError:
        return []
