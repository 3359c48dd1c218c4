"""Renaming the files that are named for an App, and now hold its HelmRelease."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from krmfn.flux import helmrelease
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.tracer import Trace, Tracer
from krmfn.repo.workspace import Workspace

# Many charts end in -app, so that word counts only where it is no part of the release's name.
_APP = re.compile(r"(?<![a-z0-9])app(?:[-_]?cr)?(?P<plural>s?)(?![a-z0-9])", re.I)


class Rename(NamedTuple):
    old: str
    new: str

    def __str__(self) -> str:
        return f"the name of {self.old}"

    def write(self, workspace: Workspace, tracer: Tracer, editor: Editor) -> None:
        """Call it once the file's own edits are saved. `tracer` has those too."""
        workspace.write(self.new, workspace.read(self.old))
        workspace.write(self.old, None)
        for folder in tracer.folders:
            for listed, _, entry in tracer.layer(folder).entries("resources"):
                if listed and tracer.files.resolve(folder, str(entry)) == self.old:
                    name = posixpath.join(posixpath.dirname(entry), posixpath.basename(self.new))
                    editor.replace_entry(listed, [name])


def renames(releases: Iterable[Trace], workspace: Workspace) -> Iterator[Rename]:
    names: dict[str, str] = {}
    for trace in (trace for trace in releases if trace.kind == helmrelease.KIND):
        own = f" {trace.written.name} {trace.written.get('spec.chart.spec.chart', '')} "
        names[trace.source.file] = names.get(trace.source.file, "") + own
    taken = set(workspace.files)
    for file, own in names.items():
        folder, name = posixpath.split(file)
        words = (found for found in _APP.finditer(name) if not _is_in_name(found, own))
        if word := next(words, None):
            new = f"{name[: word.start()]}helmrelease{word['plural']}{name[word.end() :]}"
            if (
                path := posixpath.join(folder, new)
            ) not in taken and helmrelease.KIND.lower() not in name:
                taken.add(path)
                yield Rename(file, path)


def _is_in_name(word: re.Match[str], names: str) -> bool:
    """Whether the word and its neighbour in the file's name are also in a release's or chart's."""
    before = re.search(r"\w+-$", word.string[: word.start()])
    after = re.match(r"-\w+", word.string[word.end() :])
    phrases = (before and before[0] + word[0], after and word[0] + after[0])
    return any(phrase in names for phrase in filter(None, phrases))
