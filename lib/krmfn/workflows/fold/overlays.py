"""Taking out of the overlays what the earlier stages put there."""

from collections.abc import Collection, Iterable

from krmfn.repo.builds import Builder
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.selectors import exactly
from krmfn.repo.kustomize.steps import Listed, Step
from krmfn.repo.kustomize.tracer import Trace, Tracer, Written
from krmfn.repo.paths import folder_of
from krmfn.workflows.overlay_files import is_own


def overlay_of(own_file: str) -> str:
    return folder_of(folder_of(own_file))


def listing_of(builder: Builder, folder: str, field: str, path: str) -> Listed | None:
    """The entry with which a kustomization names a file."""
    for steps, entry in builder.kustomizations.read(folder).find(f"{field}[*]"):
        if builder.workspace.resolve(folder, str(entry)) == path:
            return Listed(builder.kustomizations.file_in(folder) or "", field, int(steps[-1]))
    return None


def remove_copies(copies: Iterable[Trace], builder: Builder, editor: Editor) -> None:
    places = {trace.source for trace in copies if isinstance(trace.source, Written)}
    for place in places:
        editor.replace_document(*place, [])
    for file in {place.file for place in places}:
        listed = listing_of(builder, overlay_of(file), "resources", file)
        if listed and editor.is_emptied(file):
            editor.replace_entry(listed, [])


def leave_patches(
    traces: Iterable[Trace], cleared: Collection[str | None], tracer: Tracer, editor: Editor
) -> None:
    """Take these objects' names out of the targets of migrate's own patches.

    In the `cleared` overlays, where no App is left, the remaining patches are written inline.
    """
    leaving: dict[Step, set[str]] = {
        step: set() for step in tracer.all_steps() if is_own(step) and step.folder in cleared
    }
    for trace in traces:
        for step, before, _ in trace.events:
            if is_own(step):
                leaving.setdefault(step, set()).add(exactly(before.name))
    needed = {step.file for step in tracer.all_steps() if step not in leaving}
    for step, gone in leaving.items():
        assert step.listed
        names = [name for name in step.target.get("name", "").split("|") if name not in gone]
        target = step.target | {"name": "|".join(names)}
        if not names:  # a target without a name would select everything
            editor.replace_entry(step.listed, [])
        elif step.folder in cleared and not step.deletes:
            text = step.document.text.replace("\r\n", "\n").rstrip("\n")
            editor.replace_entry(step.listed, [{"target": target, "patch": text}])
        else:
            needed.add(step.file)
            editor.replace_entry(step.listed, [step.entry | {"target": target}])
    for file in {step.file for step in leaving} - needed:
        editor.delete(file or "")
