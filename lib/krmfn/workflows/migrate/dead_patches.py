"""Warnings about patches and edits of finished Apps, which no longer reach any cluster."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from krmfn.core.results import Results, listed
from krmfn.errors import Position
from krmfn.giantswarm import app as apps
from krmfn.repo.builds import Build, Builder
from krmfn.repo.kustomize.steps import Listed, Step
from krmfn.repo.kustomize.tracer import Tracer, Written, source_of
from krmfn.workflows.fold import fields
from krmfn.workflows.fold.definitions import RELEASE, Use, uses_in
from krmfn.workflows.fold.field_owners import example_of
from krmfn.workflows.overlay_files import is_own, is_own_patch, tracer_without_handover
from krmfn.yaml import format_path


def report_dead_patches(
    builder: Builder, builds: Sequence[Build], finished: Sequence[Build], results: Results
) -> None:
    """`finished` are the builds that Apps have left. The workspace is as it will be."""
    tracer = tracer_without_handover(builder)
    dead_in: dict[tuple[str, str], list[Build]] = defaultdict(list)
    for build in finished:
        if build.plain_files is None and not build.recipe.remotes:
            for patch in _dead(tracer, builder.build(build.root)):
                dead_in[patch].append(build)
    for (name, file), dead in sorted(dead_in.items()):
        message = f"the App patch at {name} no longer has any effect"
        if all(build in dead for build in builds if file in build.recipe.inputs):
            message += "; --fold makes it a patch for the HelmRelease"
        else:
            roots = listed(list(dict.fromkeys(build.root.path for build in dead)))
            message += f" on {roots}; others use it"
        results.warning(message, code="patch-dead")


def report_unreached_edits(builder: Builder, builds: Sequence[Build], results: Results) -> None:
    """Warn if a finished App and its release differ. Either one may have been edited."""
    tracer = tracer_without_handover(builder)
    found: dict[tuple[object, str], list[Use]] = defaultdict(list)
    for build in builds:
        if any(is_own_patch(path, apps.KIND) for path in build.recipe.inputs) and not build.error:
            for use in uses_in(build.traced_by(tracer), build, is_deployed=True):
                for difference in _differences(use) if use.is_finished else ():
                    found[use.app.source, difference].append(use)
    for (source, difference), uses in found.items():
        assert isinstance(source, Written)
        app = uses[0].app.written
        files = listed(list(dict.fromkeys(use.copies[RELEASE].source.file for use in uses)), 3)
        results.warning(
            f"App {app.name} in {source.file}, with its patches, {difference}. Edits to the App "
            f"no longer reach the cluster, and --fold keeps what the release has: edit {files}",
            code="app-edit-unreached",
            written_at=Position(builder.workspace.shown(source.file), app.line()),
        )


def _dead(tracer: Tracer, build: Build) -> Iterator[tuple[str, str]]:
    """The place and kustomization file of each App patch that has no effect.

    A patch on a removed App still has an effect if a replacement reads the App first.
    """
    alive = {
        event.step.listed
        for trace in build.traced_by(tracer)
        if not trace.removal
        or any(
            e.step.action == "replacement" and source_of(e.step, [e.before]) for e in trace.events
        )
        for event in trace.events
    }
    entries: dict[Listed, list[Step]] = defaultdict(list)
    for folder in (path for path in build.recipe.inputs if path in tracer.folders):
        for step in tracer.layer(folder).steps:
            if step.action == "patch" and step.listed and step.listed not in alive:
                entries[step.listed].append(step)
    for entry, (step, *more) in entries.items():
        if step.location and not is_own(step) and all(s.kind == apps.KIND for s in (step, *more)):
            place = f"{entry.file}:{step.location.position.line}"
            yield f"{place} ({step.file})" if step.file else place, entry.file


def _differences(use: Use) -> Iterator[str]:
    example = example_of(use)
    said: set[object] = set()
    for slot, (value, field) in fields.fields_for(
        example.app, example.cluster, example, {}
    ).items():
        actual = example.get(slot)
        is_range = field == fields.VERSION and any(sign in str(actual) for sign in "<>~^*")
        is_copied = field and field[0] == "spec" and field[1] != "kubeConfig"  # may name a copy
        if field and is_copied and not is_range and value != actual and field not in said:
            said.add(field)
            yield f"has {format_path(field)} {value}, but its release has {actual or 'none'}"
    for layer in example.values.unread:
        yield f"reads {layer.kind} {layer.name}, but its release does not"
