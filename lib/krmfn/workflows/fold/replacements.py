"""Pointing the replacements that read or write an App at its HelmRelease and source."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from krmfn.giantswarm import app as apps
from krmfn.giantswarm.app import is_app
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.effects import Value, field_path, field_steps
from krmfn.repo.kustomize.steps import Listed, Step
from krmfn.repo.kustomize.tracer import Trace, Tracer, is_target, source_of
from krmfn.workflows.fold import fields
from krmfn.workflows.fold.field_owners import Edit
from krmfn.workflows.fold.fields import Slot
from krmfn.workflows.fold.patches import Hits
from krmfn.yaml import Document, Steps


def write_replacements(
    hits: Mapping[Step, Hits], tracer: Tracer, editor: Editor, leaving: Collection[object]
) -> None:
    """`leaving` are the places of the Apps and the copies that the fold takes away."""
    # A file of replacements can serve several kustomizations.
    by_rule: dict[tuple[str | Listed | None, int], list[Step]] = defaultdict(list)
    for step in tracer.all_steps():
        if step.action == "replacement":
            by_rule[step.file or step.listed, step.index].append(step)
    for steps in by_rule.values():
        own = [edit for step in steps for each in hits.get(step, {}).values() for edit in each]
        if not own:
            continue
        step = steps[0]
        present = [trace for each in steps for trace in tracer.present_at(each)]
        staying = [trace for trace in present if trace.source not in leaving]
        rule, targets = dict(step.body), []
        for target in rule.get("targets") or ():
            reached = [edit for edit in own if is_target(target, edit.event.before)]
            is_for_apps = (target.get("select") or {}).get("kind") == apps.KIND
            if not (reached and is_for_apps) or any(is_target(target, t) for t in staying):
                targets.append(target)
            if is_for_apps:
                targets += _targets(
                    target, reached, [t for t in staying if not is_app(t.written)], rule["targets"]
                )
        rule["targets"] = targets
        if edit := next((edit for edit in own if source_of(step, [edit.event.before])), None):
            rule["source"] = _source(rule["source"], edit)
        _write(step, rule, editor)


def _targets(
    target: Value, reached: list[Edit], others: list[Trace], earlier: list[Value]
) -> Iterator[Value]:
    """New targets: one for each kind if that selects no other object, else one for each name."""
    paths: dict[tuple[str, str], dict[str, dict[str, None]]] = defaultdict(dict)
    for edit in reached:
        for path in target.get("fieldPaths") or ["metadata.name"]:
            for role, *steps in _slots(edit, field_steps(path, edit.event.after)):
                value = edit.after[str(role)]
                by_name = paths[value["apiVersion"], value["kind"]]
                by_name.setdefault(edit.event.before.name, {})[field_path(tuple(steps))] = None
    for (api_version, kind), by_name in paths.items():
        first = next(iter(by_name.values()))
        wide: Value = target | {"select": _selector(target["select"], api_version, kind)}
        if "reject" in wide:
            wide["reject"] = [_selector(each, api_version, kind) for each in wide["reject"]]
        is_uniform = len(by_name) == len({edit.event.before.name for edit in reached}) and all(
            found == first for found in by_name.values()
        )
        found = [wide | {"fieldPaths": list(first)}]
        if not is_uniform or any(is_target(wide, trace) for trace in others):
            found = [
                wide | {"select": wide["select"] | {"name": name}, "fieldPaths": list(own)}
                for name, own in by_name.items()
            ]
        # An earlier --fold may have written a target that selects these objects too.
        if wide | {"fieldPaths": list(first)} not in earlier or not is_uniform:
            yield from (each for each in found if each not in earlier)


def _source(source: Value, edit: Edit) -> Value:
    field = field_steps(source.get("fieldPath") or "metadata.name", edit.event.before.value)
    for role, *steps in _slots(edit, field):
        value = edit.before[str(role)]
        path = {"fieldPath": field_path(tuple(steps))} if "fieldPath" in source else {}
        return _selector(source, value["apiVersion"], value["kind"]) | path
    return source


def _slots(edit: Edit, field: Steps) -> Iterator[Slot]:
    """The slots that hold the same value as this field of the App."""
    yield from (slot for slot, cell in edit.known.items() if cell.field == field)
    if field[-1] == "name" and (values := edit.known.get(fields.VALUES)):
        name = Document.from_value(edit.event.after).get(field)
        if fields.is_about_values(field):
            numbers = (n for n, entry in enumerate(values.value) if entry["name"] == name)
            yield from [(*fields.VALUES, number, "name") for number in numbers][:1]


def _selector(selector: Value, api_version: str, kind: str) -> Value:
    own = dict(zip(("group", "version"), api_version.split("/"), strict=True)) | {"kind": kind}
    is_for_apps = selector.get("kind", apps.KIND) == apps.KIND
    return (
        {key: own.get(key, value) for key, value in selector.items()} if is_for_apps else selector
    )


def _write(step: Step, rule: Value, editor: Editor) -> None:
    assert step.listed
    if step.file is None:
        editor.replace_entry(step.listed, [rule] if rule["targets"] else [])
    elif rule["targets"]:  # kustomize refuses a rule without any
        document = editor.open(step.file)
        document.set((step.index,) if isinstance(document.value, list) else (), rule)
