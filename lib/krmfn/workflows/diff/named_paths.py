"""Objects that krmfn cannot follow, but that name a path with a changed file.

Such an object may deploy a file that a root reads too, so comparing that root is not enough.
"""

import re
from collections.abc import Collection
from functools import cache, cached_property

from krmfn.core.resource import Resource
from krmfn.core.results import Result, listed
from krmfn.flux.groups import ARTIFACT_GENERATOR
from krmfn.releases.installers import deploys_objects, not_followed, type_of
from krmfn.releases.view import is_release
from krmfn.repo.flux_search import declares_root
from krmfn.repo.model import Repository
from krmfn.repo.workspace import YAML_SUFFIXES
from krmfn.workflows.account import Account, Subject
from krmfn.yaml import dump
from krmfn.yaml.data import mappings

# A path as far as it is written out, up to a variable or a template's action.
_PATH = re.compile(r"""(?:\bpath|Path)\\?"?: *[\\'"]*(?:\./)?(\w[\w./-]*)""")
# In any other field it has a slash or a suffix. It may follow a source's alias, as in @repo/a/b.
_LIKE_PATH = re.compile(r"(?<![\w./-])(?:\./|[@$][\w-]+/)?(\w[\w-]*+(?:/|\.[a-z])[\w./-]*)")


class NamedPaths:
    def __init__(self, head: Repository, changed: Collection[str]) -> None:
        self._head = head
        self._changed = changed
        self._reached = cache(self._changed_below)

    def changed_in(self, node: object) -> list[str]:
        """The changed files that are deployed from the paths that this YAML value names."""
        starts = _paths_in(dump(node))
        return list(dict.fromkeys(path for start in starts for path in self._reached(start)))

    @cached_property
    def written(self) -> list[tuple[str, Resource]]:
        """Each object that deploys others and names such a path, as written, and its file."""
        return [(file, item) for file, item in self._naming if deploys_objects(item)]

    @cached_property
    def artifacts(self) -> set[str]:
        """The ExternalArtifacts that an ArtifactGenerator may copy a changed file into."""
        return {
            str(artifact.get("name"))
            for _, item in self._naming
            if type_of(item) == ARTIFACT_GENERATOR
            for artifact in mappings(item.get("spec.artifacts"))
            if self.changed_in(artifact)
        }

    @cached_property
    def _naming(self) -> list[tuple[str, Resource]]:
        workspace, found = self._head.workspace, []
        for file in sorted(f for f in self._head.read_files if f.endswith(YAML_SUFFIXES)):
            content = workspace.read(file) or b""
            # A kustomization names its patches with `path`, but has no `spec`.
            starts = _paths_in(workspace.text(file)) if b"spec" in content else ()
            for item in workspace.documents(file) if any(map(self._reached, starts)) else ():
                found += [(file, item)] if self.changed_in(item.value.get("spec")) else []
        return found

    def record(self, item: Resource, reason: Result, account: Account) -> None:
        if found := self.changed_in(item.value.get("spec")):
            message = f"it may deploy {listed(found, 3)}, which changes: {reason.message}"
            account.pass_over(
                Subject("object", item), Result("warning", "not-followed", message, item)
            )

    def record_unfollowed(self, account: Account) -> None:
        for reason, may_read_here in self._head.reasons.values():
            item = reason.item or next(iter(reason.related), None)
            if item and may_read_here and reason.severity == "warning":
                self.record(item, reason, account)
        for _, item in self.written:
            if not (declares_root(item) or is_release(item)):
                self.record(item, not_followed(item), account)

    def _changed_below(self, start: str) -> list[str]:
        kustomizations = self._head.builder.kustomizations
        if not self._head.workspace.is_folder(start.partition("/")[0]):
            return [start] if start in self._changed else []
        overlays = (each for each in kustomizations.folders if each.startswith(start))
        read = {path for each in overlays for path in kustomizations.inputs(each)}
        return [path for path in self._changed if path.startswith(start) or path in read]


def _paths_in(text: str) -> list[str]:
    return _PATH.findall(text) + _LIKE_PATH.findall(text)
