"""Reading git's history: for a removed App, and for a file's formatting before a stage."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from krmfn.core import programs
from krmfn.core.resource import Resource
from krmfn.core.stream import documents_in
from krmfn.repo.editor import encoded_like
from krmfn.repo.paths import folder_of
from krmfn.repo.workspace import Workspace

_MOST_COMMITS = "--max-count=200"
_COMMENT = re.compile(r"(?:^|[\s\ufeff])(#.*?)\s*$", re.M)


class Version(NamedTuple):
    commit: str
    text: str  # empty where the commit deleted the file
    documents: list[Resource]


class History:
    """Outside a git checkout the history is empty."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._git: Callable[..., str] = cache(
            lambda *arguments: programs.git(workspace.repository, "--literal-pathspecs", *arguments)
        )

    def versions(self, path: str) -> Iterator[Version]:
        """The newest first."""
        for commit in self._git("log", _MOST_COMMITS, "--format=%H", "--", path).split():
            text = self._git("cat-file", "blob", f"{commit}:./{path}")
            yield Version(commit, text, documents_in(text))

    def files_with_apps(self, folder: str) -> list[str]:
        """The files directly in the folder that ever gained or lost an App, the latest first."""
        listing = ("--format=", "--name-only", "--relative", "--no-renames", "-z")
        names = self._git("log", *listing, "-Gkind.*App", "--", folder).split("\0")
        return [name for name in dict.fromkeys(names) if name and folder_of(name) == folder]

    def added_by(self, commit: str) -> list[str]:
        listing = ("--format=", "--name-only", "--no-renames", "--diff-filter=A", "-z")
        return self._git("show", *listing, commit).split("\0")

    def respell(self) -> None:
        """Restore each edited file's bytes from the last commit that has the same YAML data.

        An edit cannot be undone exactly: `patches: []` and no such key both became a list.
        """
        for path, old, new in self._workspace.changes():
            if new is None:
                continue
            text = new.decode()
            data, comments = _data_of(documents_in(text)), set(_COMMENT.findall(text))
            for version in self.versions(path):
                if _data_of(version.documents) == data:
                    if comments <= set(_COMMENT.findall(version.text)):
                        restored = version.text.removeprefix("\ufeff")
                        self._workspace.write(
                            path, encoded_like(restored, old or version.text.encode())
                        )
                    break


def _data_of(documents: list[Resource]) -> dict[object, Any]:
    return {item.id: _without_empties(item.value) for item in documents}


def _without_empties(value: Any) -> Any:
    """Drop empty fields where a stage adds entries: at the top level, and in metadata."""
    if not isinstance(value, dict):
        return value
    kept = {key: child for key, child in value.items() if child not in (None, [], {})}
    return kept | ({"metadata": _without_empties(kept["metadata"])} if "metadata" in kept else {})
