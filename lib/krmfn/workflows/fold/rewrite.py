"""Writing the edits of a fold, for any subset of its parts."""

from collections import defaultdict
from collections.abc import Sequence

from krmfn.core.progress import Progress
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.app import is_app
from krmfn.repo.builds import Build
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.steps import Step
from krmfn.workflows.fold import overlays
from krmfn.workflows.fold.app_uses import AppUses
from krmfn.workflows.fold.bases import write_base
from krmfn.workflows.fold.bundles import Bundle
from krmfn.workflows.fold.definitions import RELEASE, Use
from krmfn.workflows.fold.field_owners import Edit, FieldOwners, is_translated
from krmfn.workflows.fold.leftover_patches import write_leftover_patches, write_marker
from krmfn.workflows.fold.name_references import write_name_references
from krmfn.workflows.fold.patches import Hits, Patches
from krmfn.workflows.fold.replacements import write_replacements
from krmfn.workflows.fold.shared_copies import SharedCopy
from krmfn.workflows.fold.watching import Watched
from krmfn.workflows.overlay_files import is_own, is_own_file

Part = FieldOwners | Bundle | Watched | SharedCopy


class Rewrite:
    def __init__(self, app_uses: AppUses, parts: Sequence[Part]) -> None:
        self._app_uses = app_uses
        self._builder, self._tracer = app_uses.builder, app_uses.tracer
        self._parts = parts
        self._folded = [part for part in parts if isinstance(part, FieldOwners)]
        self._finished = [use for owners in self._folded for use in owners.definition.finished]
        self._copies = [
            trace
            for owners in self._folded
            for use in owners.definition.finished
            for trace in (*use.copies.values(), *(use.companions if owners.companions else ()))
        ]
        self._bundles = [part for part in parts if isinstance(part, Bundle)]
        self._copies += (app for bundle in self._bundles for app in bundle.apps)
        self._leaving = {trace.source for trace in self._copies}
        self._leaving |= {
            p.definition.written for p in parts if isinstance(p, FieldOwners | Bundle)
        }
        self._gone = [use for use in app_uses.uses if use.app.source in self._leaving]
        self._staying = [use for use in app_uses.uses if use.app.source not in self._leaving]
        under_way = {
            overlays.overlay_of(use.copies[RELEASE].source.file)
            for use in self._staying
            if use.copies
        }
        self._cleared = {use.overlay for use in self._gone} - under_way

    def write(self, builds: Sequence[Build], progress: Progress) -> None:
        """Edit the workspace. The patches for leftovers are made only for these builds."""
        self._write_drafts()
        editor = Editor(self._builder.workspace)
        for use in (use for owners in self._folded for use in owners.unmarked()):
            write_marker(use, self._tracer, editor)
        editor.save()
        uses = [use for use in self._finished if use.build in builds]
        used = dict.fromkeys(use.build for use in uses if use.build)
        drafts = {build: self._builder.build(build.root) for build in used}
        self._builder.finish(drafts.values(), "Folding", progress)
        editor = Editor(self._builder.workspace)
        write_leftover_patches(uses, drafts, self._tracer, editor)
        editor.save()

    def _write_drafts(self) -> None:
        editor = Editor(self._builder.workspace)
        hits: dict[Step, dict[FieldOwners, list[Edit]]] = defaultdict(dict)
        for owners in self._folded:
            write_base(owners, editor)
            for edit in owners.edits:
                hits[edit.event.step].setdefault(owners, []).append(edit)
        patches: dict[Step, Hits] = {step: {} for step in self._idle_patches()}
        reached = (event.step for use in self._gone for event in use.app.events)
        patches |= {step: {} for step in reached if step.action == "patch" and is_translated(step)}
        patches |= {step: own for step, own in hits.items() if step.action == "patch"}
        needed = {event.step for use in self._staying for event in use.app.events}
        needed |= {
            event.step
            for traces in self._app_uses.traces.values()
            for trace in traces
            if not is_app(trace.written) and trace.source not in self._leaving
            for event in trace.events
        }
        Patches(self._tracer, editor, self._leaving).write(patches, patches.keys() - needed)
        write_replacements(hits, self._tracer, editor, self._leaving)
        self._write_name_references(editor)

        watched = [part for part in self._parts if isinstance(part, Watched)]
        for part in self._parts:
            if not isinstance(part, FieldOwners):
                part.write(editor)
        moved = [trace for bundle in self._bundles for trace in bundle.moved]
        overlays.remove_copies([*self._copies, *moved], self._builder, editor)
        patched = [use.app for use in self._gone]
        patched += (trace for bundle in self._bundles for trace in bundle.members)
        patched += (trace for part in watched for trace in part.traces)
        overlays.leave_patches(patched, self._cleared, self._tracer, editor)
        editor.save()

    def _idle_patches(self) -> list[Step]:
        """App patches that reach no App, in the layers that the last App is leaving."""
        reaching = {event.step for use in self._app_uses.uses for event in use.app.events}
        return [
            step
            for step in self._tracer.all_steps()
            if step.action == "patch"
            and step.kind == apps.KIND
            and step not in reaching
            and not is_own(step)
            and (present := {t.source for t in self._tracer.present_at(step) if is_app(t.written)})
            and present <= self._leaving
        ]

    def _write_name_references(self, editor: Editor) -> None:
        def files_of(uses: Sequence[Use]) -> dict[str, None]:
            builds = dict.fromkeys(use.build for use in uses if use.build)
            folders = (path for build in builds for path in build.recipe.inputs)
            layers = (self._tracer.layer(path) for path in folders if path in self._tracer.folders)
            return dict.fromkeys(file for each in layers for file in each.paths("configurations"))

        files = files_of(self._gone)
        theirs = [file for file in files if not is_own_file(file)]
        covering = write_name_references(theirs, files_of(self._staying), editor)
        for file in filter(is_own_file, files):
            overlay = overlays.overlay_of(file)
            is_covered = not covering.isdisjoint(self._builder.kustomizations.inputs(overlay))
            listed = overlays.listing_of(self._builder, overlay, "configurations", file)
            if listed and is_covered and overlay in self._cleared:
                editor.replace_entry(listed, [])
                editor.delete(file)
