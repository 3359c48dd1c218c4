"""The `$imagepolicy` comments on Apps' versions, which only the source files still have."""

from collections.abc import Iterator
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.giantswarm import app as apps
from krmfn.repo.builds import Build, Builder
from krmfn.repo.kustomizations import Patch
from krmfn.workflows.migrate.plan import Move

MARK = "$imagepolicy"
VERSION = "spec.version"


class Marker(NamedTuple):
    comment: str
    version: str
    file: str
    name: str  # of the App that it is for: a pattern if it is a patch's target
    is_pattern: bool
    is_read_by_flux: bool  # image automation reads only the comments of whole objects


class Markers:
    def __init__(self, builder: Builder, build: Build) -> None:
        self._workspace = workspace = builder.workspace
        self._markers: list[Marker] = []
        inputs = builder.inputs(build)
        marked = {path for path in inputs if MARK.encode() in (workspace.read(path) or b"")}
        if not marked:
            return
        patch_files = set()
        for folder in filter(workspace.is_folder, inputs):
            for patch in builder.kustomizations.patches(folder):
                patch_files.add(patch.file)
                if (patch.file or patch.kustomization) in marked and patch.is_for(apps.KIND):
                    self._markers += _in_patch(patch)
        for file in inputs:
            if file in marked and file not in patch_files:
                self._markers += (
                    Marker(comment, str(item.get(VERSION)), file, item.name, False, True)
                    for item in workspace.documents(file)
                    if item.kind == apps.KIND and (comment := _marker(item, VERSION))
                )

    def of(self, move: Move) -> list[Marker]:
        """Outermost first."""
        if not self._markers:
            return []
        file = move.build.places[move.app].file
        # An overlay may have renamed it.
        sources = [
            item.name
            for item in (self._workspace.documents(file) if file else ())
            if item.kind == apps.KIND and item.get("spec.name") == move.app.get("spec.name")
        ]
        names = {move.app.name, *([] if move.app.name in sources else sources)}
        return [marker for marker in self._markers if any(_names(marker, name) for name in names)]


def effective(markers: list[Marker], app: Resource) -> Marker | None:
    """The one on the version that the build ends up with."""
    version = str(app.get(VERSION))
    return next((m for m in markers if m.version == version and m.is_read_by_flux), None)


def report_lost(move: Move, markers: list[Marker]) -> None:
    carried = effective(markers, move.app)
    for marker in markers:
        if marker is carried and any(marker.comment in item.text for item in move.replacement):
            continue
        if not marker.is_read_by_flux:
            cause = "Flux reads no comment in an inline or JSON patch, so it has had no effect"
        elif marker is carried:
            cause = "the release pins no exact version"
        else:
            cause = "a later patch replaces the version that it marks"
        move.findings.warning(
            f"the comment {marker.comment} in {marker.file} is not carried over: {cause}. For "
            "automatic updates, put it on the version in the new file",
            code="imagepolicy-dropped",
        )


def _in_patch(patch: Patch) -> Iterator[Marker]:
    file = patch.file or patch.kustomization
    for document in patch.documents:
        is_object = isinstance(document.value, dict)
        field = VERSION if is_object else "[path=/spec/version].value"
        if comment := _marker(document, field):
            name = str(patch.target.get("name", ".*")) if patch.target else document.name
            is_read = is_object and patch.file is not None
            yield Marker(comment, str(document.get(field)), file, name, bool(patch.target), is_read)


def _marker(document: Resource, field: str) -> str | None:
    comment = document.comment(field)
    return comment if comment and MARK in comment else None


def _names(marker: Marker, name: str) -> bool:
    if not marker.is_pattern:
        return marker.name == name
    from krmfn.kube.schema.patterns import search  # Go's dialect; slow to import

    return search(f"^(?:{marker.name})$", name)
