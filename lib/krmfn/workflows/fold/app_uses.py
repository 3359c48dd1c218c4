"""Finding every use of every App definition: in the roots, and in what nothing deploys."""

import posixpath
from collections.abc import Sequence
from functools import cached_property

from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import handover
from krmfn.giantswarm.bundles import BUNDLE_LABEL
from krmfn.repo.builds import Build, Builder
from krmfn.repo.kustomize.tracer import Trace
from krmfn.repo.paths import folder_of
from krmfn.repo.root import Root
from krmfn.workflows.fold.definitions import RELEASE, Use, definitions_of, uses_in
from krmfn.workflows.overlay_files import is_own_file, tracer_without_handover


class AppUses:
    """The App definitions and their uses, as the repository has them before any edit."""

    def __init__(self, builder: Builder, builds: Sequence[Build]) -> None:
        self.builder = builder
        self.tracer = tracer_without_handover(builder)
        self.deployed = [build for build in builds if build.plain_files is None and not build.error]
        self.spare = self._undeployed_builds()
        included = {path for b in self.spare for path in b.recipe.inputs if path != b.root.path}
        tops = [build for build in self.spare if build.root.path not in included]
        self.traces = {build: build.traced_by(self.tracer) for build in (*self.deployed, *tops)}
        uses = [
            use
            for build, traces in self.traces.items()
            for use in uses_in(traces, build, is_deployed=build not in tops)
        ]
        self.definitions = definitions_of([*uses, *self._in_unlisted_components(uses)])

    @cached_property
    def uses(self) -> list[Use]:
        return [use for definition in self.definitions for use in definition.uses]

    @cached_property
    def has_finished_release(self) -> bool:
        items = (item for build in self.deployed for item in build.items)
        return any(item.annotations.get(handover.STAGE) == handover.FINISHED for item in items)

    @cached_property
    def orphans(self) -> dict[str, None]:
        """The files of finished releases whose Apps are not defined in the repository."""
        claimed = {use.copies[RELEASE].source for use in self.uses if use.copies}
        return dict.fromkeys(
            trace.source.file
            for build in self.deployed
            for trace in self.traces[build]
            if is_own_file(trace.source.file)
            and trace.source not in claimed
            and trace.written.annotations.get(handover.STAGE) == handover.FINISHED
            and BUNDLE_LABEL not in trace.written.labels
        )

    def _undeployed_builds(self) -> list[Build]:
        """Builds of the folders with Apps that no root includes, leaving out those that fail."""
        builder = self.builder
        included = {path for build in self.deployed for path in build.recipe.inputs}
        folders = (folder for folder in builder.kustomizations.folders if folder not in included)
        builds = [build for build in map(builder.build, map(Root, folders)) if _has_apps(build)]
        builder.finish(builds)
        return [build for build in builds if not build.error]

    def _in_unlisted_components(self, uses: list[Use]) -> list[Use]:
        """Uses in components that nothing lists. Any App might get one later, so all are tried."""
        files = self.builder.workspace.files
        folders = (
            folder_of(file) for file in files if posixpath.basename(file) in KUSTOMIZATION_FILES
        )
        known = set(self.builder.kustomizations.folders)
        places = {use.app.source: use.app for use in uses}
        bare: list[Trace] = [app.events[0].before if app.events else app for app in places.values()]
        found: list[Use] = []
        for folder in dict.fromkeys(folders):
            if folder not in known and folder not in self.tracer.folders:
                traces = self.tracer.through(folder, bare)
                reached = [
                    t for t in traces if t.kind == apps.KIND and t.events and t.source in places
                ]
                found += uses_in(reached, None, is_deployed=False)
        return found


def _has_apps(build: Build) -> bool:
    return any(apps.GROUP.encode() in content for content in build.recipe.files.values())
