"""The proof that the edited files build to the earlier builds plus exactly the intended change."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from krmfn.core.positions import Location
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import listed
from krmfn.errors import KrmError, Position
from krmfn.giantswarm import handover
from krmfn.helm.values.layers import differences
from krmfn.repo.builds import Build, Builder
from krmfn.repo.root import Root
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.overlay_files import is_own_file
from krmfn.yaml import Steps, format_path
from krmfn.yaml.data import without_nulls

_REMEDY = (
    "Narrow the patch, replacement or transformer that does it. If several Flux "
    "Kustomizations need different files here, give each its own overlay"
)


class Fault(NamedTuple):
    identity: ResourceId | None
    text: str
    causes: Sequence[Position] = ()  # the user's lines that do it


def prove(
    builder: Builder, builds: Sequence[Build], moves: Sequence[Move], progress: Progress
) -> bool:
    """Whether it holds. If not, the Moves that are to blame have an error."""
    holds = True
    by_build: dict[Build, list[Move]] = {}
    for move in moves:
        by_build.setdefault(move.build, []).append(move)
    builds_after = {
        build: after
        for build in builds
        if (after := builder.build(build.root)).output is not build.output or build in by_build
    }
    builder.finish([*builds_after, *builds_after.values()], "Proving", progress)
    for build in list(builds_after):
        after, own = builds_after.pop(build), by_build.get(build, [])
        for fault in () if build.error else faults(build, after, own):
            holds = False
            culprits = [m for m in own if any(c.item.id == fault.identity for c in m.changes)]
            _blame(culprits or _within(builder, build, moves), build, fault)
    return holds and _others_still_build(builder, builds, moves)


def _blame(culprits: Sequence[Move], build: Build, fault: Fault) -> None:
    if not culprits:
        raise KrmError(
            f"{build.root.path} builds differently though it was not edited, so nothing can be "
            f"proved or written: {fault.text}. Pin its remote bases",
            code="proof-failed",
        )
    for move in culprits:
        message = f"with the new files, {fault.text}"
        if move.build is not build:
            message += f" in {build.root.flux_name or build.root.path}"
        places = [f"{each.file}:{each.line}" if each.line else each.file for each in fault.causes]
        remedy = f"Narrow the patch or replacement at {listed(places)}" if places else _REMEDY
        written_at = next(iter(fault.causes), None)
        move.findings.error(
            f"{message}. {remedy}", code="overlay-interferes", written_at=written_at
        )


def _within(builder: Builder, build: Build, moves: Sequence[Move]) -> list[Move]:
    inputs = builder.inputs(build)
    return [move for move in moves if move.entry in inputs]


def faults(before: Build, after: Build, moves: Sequence[Move]) -> Iterator[Fault]:
    """How `after` differs from `before` with the changes of these Moves."""
    if after.error:
        yield Fault(None, f"the build fails ({after.error})")
        return
    changes = {change.item.id: (move, change) for move in moves for change in move.changes}
    expected: dict[ResourceId, Resource | None] = dict(before.by_id)
    expected |= {identity: change.after for identity, (_, change) in changes.items()}
    # What an overlay puts on all its objects, it has put on the Apps too.
    common = {
        (("metadata", section, key), text)
        for move in moves
        for section in ("labels", "annotations")
        for key, text in getattr(move.app, section).items()
        if key not in (*handover.CORDON, handover.STAGE)
    }
    found: list[Fault] = []
    for identity, wanted in expected.items():
        actual = after.by_id.get(identity)
        if wanted is None or actual is None:
            if wanted is not actual:
                verb = "is still built" if actual else "is missing or renamed"
                found.append(Fault(identity, f"{identity} {verb}"))
            continue
        if identity in changes:
            paths = [
                path
                for path in differences(_plain(wanted.value), _plain(actual.value))
                if path not in changes[identity][0].uncovered
                and (wanted.has(path) or (path, str(actual.get(path))) not in common)
            ]
        else:
            paths = list(differences(wanted.value, actual.value))
        if paths:
            text = f"{identity} comes out changed at {listed(list(map(format_path, paths)))}"
            found.append(Fault(identity, text, _causes(after, actual, paths)))
    # A renamed object is also an unexpected one, and its own App is the one to blame.
    extra = (identity for identity in after.by_id if identity not in expected)
    yield from found or [Fault(identity, f"{identity} appears unasked") for identity in extra]


def _causes(build: Build, item: Resource, paths: Sequence[Steps]) -> list[Position]:
    """What sets these fields. For a field that is removed, any patch that touches the object."""
    definition = build.definition(item)
    setters = [Location(item, path).position for path in paths if item.has(path)]
    workspace, kustomizations = build.builder.workspace, build.builder.kustomizations
    ours = {
        Position(workspace.shown(patch.kustomization), patch.line)
        for folder in filter(workspace.is_folder, build.entries)
        for patch in kustomizations.patches(folder)
        if is_own_file(patch.file or "")
    }
    for places in (setters, definition.patches):
        others = [each for each in places if each.file not in (None, definition.place.file)]
        if theirs := [e for e in others if e not in ours and not is_own_file(str(e.file))]:
            return list(dict.fromkeys(theirs))
    return []


def _plain(value: dict[str, Any]) -> dict[str, Any]:
    """A patch drops null fields, as the API server would."""
    plain: dict[str, Any] = without_nulls(value)
    return plain | {"metadata": {"labels": {}, "annotations": {}} | plain["metadata"]}


def _others_still_build(builder: Builder, builds: Sequence[Build], moves: Sequence[Move]) -> bool:
    """An overlay that nothing deploys may include one that was edited."""
    workspace, kustomizations = builder.workspace, builder.kustomizations
    proved = {entry for build in builds for entry in build.entries}
    edited = {move.entry for move in moves}
    broken = {
        folder: error
        for folder in kustomizations.folders
        if folder not in proved
        and not edited.isdisjoint(kustomizations.inputs(folder))
        and (error := builder.build(Root(folder)).error)
    }
    if not broken:
        return True
    with workspace.restoring(*(change.path for change in workspace.changes())):
        workspace.reset()
        broken = {f: error for f, error in broken.items() if not builder.build(Root(f)).error}
    for folder, error in broken.items():
        for move in moves:
            if move.entry in kustomizations.inputs(folder):
                move.findings.error(
                    f"{folder} includes its overlay, and would no longer build ({error}); "
                    "mend or remove that first",
                    code="base-shared",
                )
    return not broken
