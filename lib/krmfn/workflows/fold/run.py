"""One fold: choosing the definitions, and saying what became of each."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from krmfn.core import annotations
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.results import Results, listed
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError, Position
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.bundles import BUNDLE_LABEL
from krmfn.repo.builds import Build, Builder
from krmfn.repo.edit_proof import EditProof, Fault
from krmfn.repo.kustomize.tracer import Trace
from krmfn.repo.settings import Settings
from krmfn.workflows.fold import fields
from krmfn.workflows.fold.app_uses import AppUses
from krmfn.workflows.fold.bundles import Bundle, is_bundle
from krmfn.workflows.fold.definitions import RELEASE, SOURCE, Definition, Use
from krmfn.workflows.fold.field_owners import FieldOwners, example_of
from krmfn.workflows.fold.rewrite import Part, Rewrite
from krmfn.workflows.fold.shared_copies import shared_copies
from krmfn.workflows.fold.undeployed import converted
from krmfn.workflows.fold.watching import Watched, watched_in
from krmfn.workflows.overlay_files import is_own_file
from krmfn.yaml.data import commonest

IsWanted = Callable[[Resource, Build], bool]


class Fold(EditProof[Part]):
    """Every root must build to the same objects afterwards, and no other folder may break."""

    def __init__(
        self,
        builder: Builder,
        builds: Sequence[Build],
        settings: Settings,
        results: Results,
        progress: Progress,
    ) -> None:
        builder.finish(builds, "Building", progress)
        self._app_uses = AppUses(builder, builds)
        super().__init__(builder, self._app_uses.deployed, self._app_uses.spare, progress)
        self._settings = settings
        self._results = results
        self._broken = {
            build.root.path: {
                path
                for entry in (build.root.path, *build.entries)
                for path in builder.kustomizations.inputs(entry)
            }
            | build.recipe.inputs.keys()
            for build in builds
            if build.error
        }
        self.done: list[Definition] = []
        self.kept: list[Definition] = []  # each has a result with the reason
        self._examples = [example_of(use) for use in self._app_uses.uses if use.is_finished]

    def fold(self, is_wanted: IsWanted | None) -> None:
        """Edit the workspace. With no `is_wanted`, also what nothing deploys is converted."""
        parts = self.run(self._parts(list(self._ready(is_wanted))))
        for part in (part for part in parts if isinstance(part, FieldOwners | Bundle)):
            self.done.append(definition := part.definition)
            if isinstance(part, Bundle) and not part.is_shared:
                self._results.warning(
                    f"{definition} was a bundle whose children differ between clusters, so what "
                    "differs stays in the overlays. A new cluster needs a copy of that",
                    code="fold-unshared",
                    written_at=self._position(definition),
                )
            if not definition.is_deployed:
                self._results.warning(
                    f"nothing here deploys {definition}, so it was converted with no handover. If "
                    "a Flux Kustomization from elsewhere does, do not commit: give that with "
                    "--given and take the App through the stages",
                    code="fold-undeployed",
                    written_at=self._position(definition),
                )
        self._report_flux_patches([part for part in parts if isinstance(part, FieldOwners)])
        if self._app_uses.orphans and not is_wanted:
            self._results.info(
                f"{listed(list(self._app_uses.orphans), 3)} stays: its App is in a remote base, or "
                "was deleted, so there is no definition to fold it into",
                code="fold-waiting",
            )

    def edit(self, parts: Sequence[Part], builds: Sequence[Build]) -> None:
        Rewrite(self._app_uses, parts).write(builds, self.progress)

    def refuse(self, part: Part, faults: Sequence[Fault]) -> None:
        if isinstance(part, FieldOwners | Bundle):
            self._keep(part.definition, str(faults[0]), is_fault=True)

    def suspects(self, fault: Fault, parts: Sequence[Part]) -> Iterable[Part]:
        return (part for part in parts if fault.subject in _subjects(part, fault.before))

    def _report_flux_patches(self, folded: list[FieldOwners]) -> None:
        """Only warn of App patches in Flux Kustomizations: editing one would change the cluster."""
        for use in (use for owners in folded for use in owners.definition.finished):
            steps = (event.step for event in use.app.events if event.step.action == "patch")
            if use.build and any(not step.listed and step.kind == apps.KIND for step in steps):
                self._results.warning(
                    f"Flux Kustomization {use.build.root.flux_name} has a patch for App "
                    f"{use.app.name}, whose effect is now in {use.where}; take the App out of "
                    "that patch in a later commit",
                    code="patch-dead",
                )

    def _ready(self, is_wanted: IsWanted | None) -> Iterator[FieldOwners | Bundle]:
        addresses = {
            (str(example.app.get("spec.catalog")), example.objects[SOURCE].kind): example.address
            for example in self._examples
            if SOURCE in example.objects
        }
        for definition in self._app_uses.definitions:
            uses = [(use.app.item, use.build) for use in definition.uses if use.build]
            is_child = is_own_file(definition.written.file)  # it goes with its bundle
            if is_child or (is_wanted and not any(is_wanted(*use) for use in uses)):
                continue
            if reason := self._why_waiting(definition):
                self._keep(definition, reason, is_fault=False)
                continue
            if is_bundle(definition):
                yield Bundle(definition)
                continue
            try:
                _check(definition)
                if not definition.finished:
                    cluster = self._settings.cluster or self._usual_cluster()
                    use, deployed = definition.uses[0], self._app_uses.deployed
                    definition.converted = converted(use, deployed, cluster, self._settings)
                yield FieldOwners(definition, addresses)
            except KrmError as error:
                self._keep(definition, error.message, is_fault=definition.is_deployed)

    def _why_waiting(self, definition: Definition) -> str | None:
        file = definition.written.file
        if broken := [root for root, inputs in self._broken.items() if file in inputs]:
            return f"{listed(broken)} uses it and does not build"
        if definition.app.is_skipped:
            return f"it has the annotation {annotations.SKIP}"
        if waiting := [use.where for use in definition.uses if _is_under_way(use)]:
            return f"it has not been through --finish in {listed(list(dict.fromkeys(waiting)))}"
        if not definition.finished and not self._app_uses.has_finished_release:
            return "no App has been through --finish yet"
        return None

    def _usual_cluster(self) -> str:
        clusters = (example.cluster for example in self._examples)
        return str(commonest(filter(has_placeholder, clusters))[0] or fields.ANY_CLUSTER)

    def _parts(self, ready: list[FieldOwners | Bundle]) -> list[Part]:
        """The ready parts, plus the values objects that no unfolded App still uses."""
        if not ready:
            return []
        app_uses = self._app_uses
        leaving = {part.definition for part in ready}
        held = {
            (use.build, entry.get("kind"), entry.get("name"))
            for definition in app_uses.definitions
            for use in definition.uses
            if definition not in leaving and RELEASE in use.copies and not _is_from_bundle(use.app)
            for entry in use.copies[RELEASE].written.get("spec.valuesFrom", [])
        }
        in_use = {
            trace.source
            for build, traces in app_uses.traces.items()
            for trace in traces
            if (build, trace.kind, trace.name) in held
            or _is_from_bundle(trace)
            or any(trace.source.file in inputs for inputs in self._broken.values())
        }
        free = {
            b: [t for t in traces if t.source not in in_use]
            for b, traces in app_uses.traces.items()
        }
        deployed = [free.pop(build) for build in app_uses.deployed]
        copies = shared_copies([t for each in deployed for t in each], app_uses)
        return [*ready, *watched_in(deployed, free.values()), *copies]

    def _keep(self, definition: Definition, reason: str, *, is_fault: bool) -> None:
        self.kept.append(definition)
        message, place = f"{definition} is not folded: {reason}", self._position(definition)
        if is_fault:
            self._results.error(message, code="fold-refused", written_at=place)
        else:
            self._results.info(message, code="fold-waiting", written_at=place)

    def _position(self, definition: Definition) -> Position:
        return Position(
            self.builder.workspace.shown(definition.written.file), definition.app.line()
        )


def _is_under_way(use: Use) -> bool:
    has_begun = use.is_deployed or bool(use.copies)
    return has_begun and not (use.app.is_deleted or use.app.removal)


def _is_from_bundle(trace: Trace) -> bool:
    return is_own_file(trace.source.file) and BUNDLE_LABEL in trace.written.labels


def _check(definition: Definition) -> None:
    if bare := [use.where for use in definition.uses if use.app.removal and not use.is_finished]:
        raise KrmError(
            f"{listed(bare)} takes it out of the build, but has no finished HelmRelease for it in "
            "helmreleases/. If that is meant, move the patch that deletes it out of that folder"
        )
    kinds = {
        use.copies[SOURCE].kind if SOURCE in use.copies else "its owner's": use.where
        for use in definition.finished
    }
    if len(kinds) > 1:
        described = " and ".join(f"{kind} in {where}" for kind, where in kinds.items())
        raise KrmError(f"its sources are {described}; make them one kind first")


def _subjects(part: Part, build: Build) -> set[object]:
    if isinstance(part, FieldOwners):
        uses = (use for use in part.definition.uses if use.build is build)
        return {t.id for use in uses for t in (use.app, *use.copies.values(), *use.companions)}
    if isinstance(part, Bundle):
        return {trace.id for trace in part.members}
    return {trace.id for trace in part.traces} if isinstance(part, Watched) else set()
