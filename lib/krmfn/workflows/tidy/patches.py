"""Taking out of the overlays' patches what was only for the bookkeeping, or for an old source."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from krmfn.core.resource import Resource
from krmfn.flux.sources import HELM_REPOSITORY
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.steps import Listed, Step
from krmfn.repo.kustomize.tracer import Trace, Tracer
from krmfn.workflows.comments import ONLY_A_RECORD
from krmfn.yaml import Document, Steps


def trim_patches(
    traces: Iterable[Trace],
    needless: Mapping[object, Collection[Steps]],
    removed: Collection[object],
    tracer: Tracer,
    editor: Editor,
) -> None:
    """`needless` has fields by the place of their object, and `removed` the old sources' places."""
    reached: dict[Step, list[Trace]] = {}
    for trace in traces:
        for step in (event.step for event in trace.events):
            if step.action == "patch" and step.listed:
                reached.setdefault(step, []).append(trace)
    texts: dict[Step, str] = {}
    retargeted: dict[Listed, dict[str, Any]] = {}
    for step, own in reached.items():
        assert step.listed
        staying = [trace for trace in own if trace.source not in removed]
        is_general = not step.names_its_object  # it reaches the new source too
        if not staying:
            texts |= {} if is_general else {step: ""}
            continue
        fields = [
            p for p, _ in step.fields() if all(p in needless.get(t.source, ()) for t in staying)
        ]
        if fields:
            texts[step] = _without(step, fields)
        kinds = [kind for kind in step.kind.split("|") if kind != HELM_REPOSITORY]
        loses_sources = staying != own and all(t.kind != HELM_REPOSITORY for t in staying)
        if loses_sources and step.kind not in ("", "|".join(kinds)) and not is_general:
            target = step.target | {"kind": "|".join(kinds)}
            retargeted[step.listed] = step.entry | {"target": target}
            editor.replace_entry(step.listed, [retargeted[step.listed]])

    for step, text in texts.items():
        if step.file:
            editor.replace_document(step.file, step.index, [text] if text else [])
    for step in tracer.all_steps():
        if step.listed and step in texts and not step.file:
            edited = {
                s.index: [t] if t else [] for s, t in texts.items() if s.listed == step.listed
            }
            entry = retargeted.get(step.listed, step.entry)
            editor.replace_inline_patch(step.listed, entry, edited)
        elif step.listed and step.file in editor.opened and editor.is_emptied(step.file):
            editor.replace_entry(step.listed, [])


def _without(step: Step, fields: Collection[Steps]) -> str:
    """The patch's text without these fields. Empty if it then does nothing."""
    patch = Document(step.document.text.replace(ONLY_A_RECORD, ""))
    for at in reversed([at for path, at in step.fields() if path in fields]):
        while len(at) > 1 and len(patch.get(at[:-1])) == 1:
            at = at[:-1]
        patch.delete(at)
    if step.is_json_patch:
        return patch.text if patch.value else ""
    head = Resource.from_value(patch.value)
    is_idle = head.value.keys() <= {"apiVersion", "kind", "metadata"} and not (
        head.labels or head.annotations
    )
    return "" if is_idle else patch.text
