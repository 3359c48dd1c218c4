"""The `$imagepolicy` comments on Apps' versions, which only the source files still have."""

from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux import image_automation
from krmfn.repo.kustomize.steps import Step
from krmfn.workflows.migrate.plan import Move

VERSION = "spec.version"


class Marker(NamedTuple):
    comment: str
    version: str
    file: str
    is_read_by_flux: bool


def of(move: Move) -> list[Marker]:
    """The markers on the App's definition and on its patches, outermost first."""
    if not move.build.recipe.mentions(image_automation.MARK.encode()):
        return []
    definition = move.build.definition(move.app)
    if not (trace := definition.trace):
        return []
    written = Step("patch", "", trace.written, file=trace.source.file)
    found = []
    for step in reversed([written, *definition.steps("patch")]):
        field = "[path=/spec/version].value" if step.is_json_patch else VERSION
        if comment := image_automation.marker_on(step.document, field):
            file = step.file or (step.listed.file if step.listed else str(move.build.root))
            found.append(
                Marker(comment, str(step.document.get(field)), file, step.is_object_in_file)
            )
    return found


def effective(markers: list[Marker], app: Resource) -> Marker | None:
    """The marker that Flux reads on the version that the built App has."""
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
