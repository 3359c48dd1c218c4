"""All the edits of a fold, for any choice among its parts."""

from collections import defaultdict
from collections.abc import Sequence

from krmfn.core.progress import Progress
from krmfn.giantswarm import app as apps
from krmfn.repo.builds import Build
from krmfn.workflows.fold import overlays
from krmfn.workflows.fold.bases import write_base
from krmfn.workflows.fold.bundles import Bundle
from krmfn.workflows.fold.definitions import RELEASE, Use
from krmfn.workflows.fold.edits import Edits
from krmfn.workflows.fold.name_references import write_name_references
from krmfn.workflows.fold.patches import Hits, Patches
from krmfn.workflows.fold.replacements import write_replacements
from krmfn.workflows.fold.residue import write_marker, write_residue
from krmfn.workflows.fold.shared_copies import SharedCopy
from krmfn.workflows.fold.shares import Edit, Shares, is_translated
from krmfn.workflows.fold.steps import Step
from krmfn.workflows.fold.survey import Survey
from krmfn.workflows.fold.watching import Watched
from krmfn.workflows.overlay_files import is_own_file

Part = Shares | Bundle | Watched | SharedCopy


class Rewrite:
    def __init__(self, survey: Survey, parts: Sequence[Part]) -> None:
        self._survey = survey
        self._builder, self._tracer = survey.builder, survey.tracer
        self._parts = parts
        self._folded = [part for part in parts if isinstance(part, Shares)]
        self._finished = [use for shares in self._folded for use in shares.definition.finished]
        self._copies = [
            trace
            for shares in self._folded
            for use in shares.definition.finished
            for trace in (*use.copies.values(), *(use.companions if shares.companions else ()))
        ]
        self._bundles = [part for part in parts if isinstance(part, Bundle)]
        self._copies += (app for bundle in self._bundles for app in bundle.apps)
        self._leaving = {trace.source for trace in self._copies}
        self._leaving |= {p.definition.written for p in parts if isinstance(p, Shares | Bundle)}
        self._gone = [use for use in survey.uses if use.app.source in self._leaving]
        self._staying = [use for use in survey.uses if use.app.source not in self._leaving]
        under_way = {
            overlays.overlay_of(use.copies[RELEASE].source.file)
            for use in self._staying
            if use.copies
        }
        self._cleared = {use.overlay for use in self._gone} - under_way

    def write(self, builds: Sequence[Build], progress: Progress) -> dict[Build, Build]:
        """Starts from the files as they were, and gives what these builds become."""
        self._builder.workspace.reset()
        self._write_drafts()
        edits = Edits(self._builder.workspace)
        for use in (use for shares in self._folded for use in shares.unmarked()):
            write_marker(use, self._tracer, edits)
        edits.save()

        uses = [use for use in self._finished if use.build in builds]
        drafted = list(dict.fromkeys(use.build for use in uses if use.build))
        drafts = self._builder.build_all((build.root for build in drafted), "Folding", progress)
        edits = Edits(self._builder.workspace)
        write_residue(uses, dict(zip(drafted, drafts, strict=True)), self._tracer, edits)
        edits.save()
        after = {build: self._builder.build(build.root) for build in builds}
        changed = (new for old, new in after.items() if new.output is not old.output)
        self._builder.finish(changed, "Proving", progress)
        return after

    def _write_drafts(self) -> None:
        edits = Edits(self._builder.workspace)
        hits: dict[Step, dict[Shares, list[Edit]]] = defaultdict(dict)
        for shares in self._folded:
            write_base(shares, edits)
            for edit in shares.edits:
                hits[edit.event.step].setdefault(shares, []).append(edit)
        patches: dict[Step, Hits] = {step: {} for step in self._idle_patches()}
        reached = (event.step for use in self._gone for event in use.app.events)
        patches |= {step: {} for step in reached if step.action == "patch" and is_translated(step)}
        patches |= {step: own for step, own in hits.items() if step.action == "patch"}
        needed = {event.step for use in self._staying for event in use.app.events}
        needed |= {
            event.step
            for traces in self._survey.traces.values()
            for trace in traces
            if not trace.is_app and trace.source not in self._leaving
            for event in trace.events
        }
        Patches(self._tracer, edits, self._leaving).write(patches, patches.keys() - needed)
        write_replacements(hits, self._tracer, edits, self._leaving)
        self._write_name_references(edits)

        watched = [part for part in self._parts if isinstance(part, Watched)]
        for part in self._parts:
            if not isinstance(part, Shares):
                part.write(edits)
        moved = [trace for bundle in self._bundles for trace in bundle.moved]
        overlays.remove_copies([*self._copies, *moved], self._builder, edits)
        patched = [use.app for use in self._gone]
        patched += (trace for bundle in self._bundles for trace in bundle.members)
        patched += (trace for part in watched for trace in part.traces)
        overlays.leave_patches(patched, self._cleared, self._tracer, edits)
        edits.save()

    def _idle_patches(self) -> list[Step]:
        """App patches that reach no App, in the layers that the last App is leaving."""
        reaching = {event.step for use in self._survey.uses for event in use.app.events}
        return [
            step
            for step in self._tracer.all_steps()
            if step.action == "patch"
            and step.kind == apps.KIND
            and step not in reaching
            and not step.is_own
            and (present := {t.source for t in self._tracer.present_at(step) if t.is_app})
            and present <= self._leaving
        ]

    def _write_name_references(self, edits: Edits) -> None:
        def files_of(uses: Sequence[Use]) -> dict[str, None]:
            builds = dict.fromkeys(use.build for use in uses if use.build)
            folders = (path for build in builds for path in self._builder.inputs(build))
            return dict.fromkeys(f for path in folders for f in self._tracer.configurations(path))

        files = files_of(self._gone)
        theirs = [file for file in files if not is_own_file(file)]
        covering = write_name_references(theirs, files_of(self._staying), edits)
        for file in filter(is_own_file, files):
            overlay = overlays.overlay_of(file)
            is_covered = not covering.isdisjoint(self._builder.kustomizations.inputs(overlay))
            listed = overlays.listing_of(self._builder, overlay, "configurations", file)
            if listed and is_covered and overlay in self._cleared:
                edits.replace_entry(listed, [])
                edits.delete(file)
