"""The files that have Flux's objects, read as they are written and without a build."""

from collections.abc import Collection, Iterator
from functools import cached_property

from krmfn.core import directory
from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.errors import KrmError, Position
from krmfn.flux.instance import Sync
from krmfn.repo.builds import ROOT_MARKS
from krmfn.repo.flux_search import declares_root
from krmfn.repo.kustomizations import Kustomizations
from krmfn.repo.paths import folders_above, joined
from krmfn.repo.workspace import YAML_SUFFIXES, Workspace

CHART_FILE = "Chart.yaml"
_SOURCE_MARK = b"source.toolkit.fluxcd.io/v"
_INSTANCE_VALUES = ("instance.sync", "spec.values.instance.sync")


class FluxFiles:
    def __init__(self, kustomizations: Kustomizations, undeployed: Collection[str]) -> None:
        self._kustomizations = kustomizations
        self._workspace = workspace = kustomizations.workspace
        self._files = [
            file
            for file in workspace.files
            if file.endswith(directory.SUFFIXES) and file not in undeployed
            if workspace.kind(file) == "file"
        ]
        self.objects = {
            file: items
            for file in self._files
            if self._has(file, _SOURCE_MARK, *ROOT_MARKS) and not self._is_template(file)
            if (items := workspace.documents(file, "flux"))
        }
        """By file, all the objects of each file that has a source or declares a root."""
        self.declaring = {f for f, items in self.objects.items() if any(map(declares_root, items))}

    @cached_property
    def holders(self) -> list[str]:
        """The overlays, and the files outside them, that declare roots. Outermost first."""
        inputs = self._kustomizations.inputs
        outermost = self._kustomizations.outermost if self.declaring else ()
        overlays = [each for each in outermost if not self.declaring.isdisjoint(inputs(each))]
        files = self.declaring.difference(*map(inputs, overlays))
        return sorted([*overlays, *sorted(files)], key=lambda path: path.count("/"))

    def declarations_in(self, path: str) -> list[Resource]:
        """The objects that declare a root, in a file or in all that an overlay reads."""
        files = (file for file in self._kustomizations.inputs(path) if file in self.declaring)
        return [item for file in files for item in self.objects[file] if declares_root(item)]

    def paths_in(self, holder: str) -> tuple[str, ...]:
        """The paths that it deploys, as far as they are written out. "" stands for any."""
        paths = (str(item.get("spec.path", "")) for item in self.declarations_in(holder))
        return tuple(path.partition("${")[0].lstrip("./") for path in paths)

    def chart_syncs(self) -> Iterator[tuple[str, Sync]]:
        """What the values of the operator's chart flux-instance sync, and the file with them."""
        for file in (file for file in self._files if self._has(file, b"sync:")):
            for item in self._workspace.documents(file, "instance:"):
                for field in _INSTANCE_VALUES:
                    try:
                        if item.get(f"{field}.url") and item.get(f"{field}.path"):
                            yield file, item.read(Sync, field)
                    except KrmError:
                        continue

    def unreadable(self, read: Collection[str]) -> Iterator[Result]:
        """The broken files that may declare a root, except those that a build has `read`."""
        for file in self._files:
            if not file.endswith(YAML_SUFFIXES) or file in self.objects or file in read:
                continue
            content = b""
            try:
                content = self._workspace.read(file) or b""
                has_mark = any(mark in content.replace(b"\0", b"") for mark in ROOT_MARKS)
                if has_mark and not self._is_template(file):
                    directory.stream_in(content, file, may_be_other=False)
                    _ = [item.value for item in self._workspace.stream(file).items]
            except KrmError as error:
                is_template = error.code != "unreadable-file" and directory.is_template(content)
                yield Result(
                    "warning" if is_template else "error",
                    "root-unreadable",
                    f"{file} cannot be read, so what a Flux Kustomization in it deploys is not "
                    f"known: {'it is a template' if is_template else error.message}",
                    written_at=Position(self._workspace.shown(file), error.line),
                )

    def _is_template(self, file: str) -> bool:
        """What a chart makes is known only once a release is rendered."""
        is_named = "/templates/" in f"/{file}" or file.endswith("values.yaml")
        return is_named and is_of_chart(file, self._workspace)

    def _has(self, file: str, *words: bytes) -> bool:
        try:
            content = self._workspace.read(file) or b""
        except KrmError:
            return False
        return any(word in content for word in words)


def is_of_chart(file: str, workspace: Workspace) -> bool:
    """Whether the file may be a Helm chart, or is in the folder of one."""
    described = (joined(folder, CHART_FILE) for folder in folders_above(file))
    return file.endswith(".tgz") or any(map(workspace.exists, described))
