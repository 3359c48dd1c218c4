"""Turning each App patch into its equivalent for the HelmRelease, in the same place and style."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from krmfn.core.resource import Resource
from krmfn.helm.values.layers import lookup
from krmfn.repo.editor import Editor, ending_like
from krmfn.repo.kustomize.effects import Value
from krmfn.repo.kustomize.selectors import any_of, exactly, selects
from krmfn.repo.kustomize.steps import Listed, Step
from krmfn.repo.kustomize.tracer import Tracer
from krmfn.workflows.comments import Comment, commented, comments_in
from krmfn.workflows.fold.bases import counterpart
from krmfn.workflows.fold.definitions import RELEASE
from krmfn.workflows.fold.field_owners import Edit, FieldOwners
from krmfn.workflows.fold.fields import VALUES
from krmfn.workflows.fold.operations import (
    Operation,
    changed_paths,
    guarded,
    json_patch,
    merge_patch,
)
from krmfn.yaml import Steps, load, same
from krmfn.yaml.data import commonest, without
from krmfn.yaml.path import pointer_steps, pointer_to

Hits = Mapping[FieldOwners, Sequence[Edit]]


@dataclass(eq=False)
class _Patch:
    """A translated patch, with the same body for all the objects that it applies to."""

    body: Any  # without the fields that only name its object
    role: str
    edits: list[Edit]
    owners: FieldOwners
    kinds: list[str]

    @property
    def example(self) -> Value:
        return self.edits[0].before[self.role]


class Patches:
    def __init__(self, tracer: Tracer, editor: Editor, leaving: Collection[object]) -> None:
        """`leaving` are the places of the Apps and the copies that the fold takes away."""
        self._tracer = tracer
        self._editor = editor
        self._leaving = leaving

    def write(self, hits: Mapping[Step, Hits], retired: Collection[Step]) -> None:
        """The patches that are not `retired` are still needed for other Apps."""
        needed = {step.file for step in self._tracer.all_steps() if step not in retired}
        texts: dict[Step, list[tuple[Value, str]]] = {}
        for step, own in hits.items():
            patches = _translated(step, own)
            if step.target:
                texts[step] = list(self._targeted(step, own, patches, step in retired))
            else:
                merged = [patch for patch in patches if not isinstance(patch.body, list)]
                texts[step] = [({}, _text(step, p, p is patches[0])) for p in merged]
                for patch in (patch for patch in patches if patch not in merged):
                    is_alone = len(patches) == 1 and step in retired and step.file not in needed
                    text = _text(step, patch, patch is patches[0])
                    if self._write_as_json(step, patch, text, is_alone):
                        del texts[step]
        self._write_untargeted({s: t for s, t in texts.items() if not s.target}, retired)
        freed = {step.file for step in texts if step.target and step.file} - needed
        for step in (step for step in texts if step.target):
            assert step.listed
            entries = [] if step in retired else [step.entry]
            for target, text in texts[step]:
                entries.append(self._entry(step, target, text, freed))
            self._editor.replace_entry(step.listed, entries)
        for file in freed:
            self._editor.delete(file)

    def _write_as_json(self, step: Step, patch: _Patch, text: str, is_alone: bool) -> bool:
        """Add a JSON patch for a merge patch's values. True if it has taken over the whole file."""
        assert step.listed
        app = patch.edits[0].event.before
        target = {"kind": patch.kinds[0], "name": exactly(app.name)}
        namesakes = (
            t for t in self._tracer.present_at(step) if t.kind == app.kind and t is not app
        )
        if any(selects({"name": target["name"]}, t.item, t.names) for t in namesakes):
            target["namespace"] = exactly(app.names[-1][0] or "default")
        # kustomize applies patchesStrategicMerge before all of `patches`.
        position = step.listed.position + 1 if step.listed.field == "patches" else 0
        place = Listed(step.listed.file, "patches", position)
        if not (is_alone and step.file and len(self._editor.documents(step.file)) == 1):
            self._editor.insert_entry(place, {"target": target, "patch": text.rstrip("\n")})
            return False
        self._editor.replace_document(step.file, 0, [text])
        entry = step.entry | {"target": target}
        self._editor.replace_entry(step.listed, [entry] if position else [])
        if not position:
            self._editor.insert_entry(place, entry)
        return True

    def _write_untargeted(
        self, texts: Mapping[Step, list[tuple[Value, str]]], retired: Collection[Step]
    ) -> None:
        """Write the patches with no `target`. One file or inline text can hold several."""
        inline: dict[Listed, dict[int, list[str | None]]] = defaultdict(dict)
        kept = {(s.file, s.index) for s in self._tracer.all_steps() if s.file and s not in retired}
        for step, patches in texts.items():
            assert step.listed
            stays = (step.file, step.index) in kept if step.file else step not in retired
            new: list[str | None] = [*([None] if stays else []), *(text for _, text in patches)]
            if step.file:
                self._editor.replace_document(step.file, step.index, new)
            else:
                inline[step.listed][step.index] = new
        for step in texts:
            assert step.listed
            if step.file and self._editor.is_emptied(step.file):
                self._editor.replace_entry(step.listed, [])
            elif step.listed in inline:
                self._editor.replace_inline_patch(step.listed, step.entry, inline[step.listed])

    def _targeted(
        self, step: Step, hits: Hits, patches: list[_Patch], is_retired: bool
    ) -> Iterator[tuple[Value, str]]:
        for patch in patches:
            text = _text(step, patch, patch is patches[0])
            wide = _retargeted(step.target, patch)
            existing = self._earlier_translation(step, patch, wide)
            names = any_of(edit.event.before.name for edit in patch.edits)
            if is_retired and self._fits(wide, step, patch, hits, existing):
                target = wide
            else:
                target = {k: v for k, v in wide.items() if not k.endswith("Selector")}
                earlier = [existing.target["name"]] if existing else []
                target["name"] = "|".join([*earlier, names])
            if existing and existing.listed:
                self._editor.replace_entry(existing.listed, [existing.entry | {"target": target}])
            else:
                yield target, text

    def _earlier_translation(self, step: Step, patch: _Patch, wide: Value) -> Step | None:
        """The translation of this patch from an earlier --fold, which follows it in the list."""
        steps = self._tracer.layer(step.folder).steps
        body = _document(step, patch)
        for later in steps[steps.index(step) + 1 :]:
            if later.action != "patch" or later.kind == step.kind or "name" not in later.target:
                return None
            if later.kind == wide["kind"] and same(later.body, body):
                return later
        return None

    def _fits(
        self, target: Value, step: Step, patch: _Patch, hits: Hits, existing: Step | None
    ) -> bool:
        """Whether the App patch's own target, with another kind, selects just the right objects."""
        for edit in _all(hits):
            names = edit.event.before.names
            for value in edit.before.values():
                is_meant = value["kind"] in patch.kinds and any(
                    edit.use.app.source == other.use.app.source for other in patch.edits
                )
                if selects(target, Resource.from_value(value), names) != is_meant:
                    return False
        return not any(
            selects(target, trace.item, trace.names)
            and not (existing and selects(existing.target, trace.item, trace.names))
            for trace in self._tracer.present_at(step)
            if trace.source not in self._leaving
        )

    def _entry(self, step: Step, target: Value, text: str, freed: set[str]) -> Value:
        entry = step.entry | {"target": target}
        if step.file is None:
            return entry | {"patch": ending_like(text, step.entry["patch"])}
        if step.file.endswith(".json"):
            text = json.dumps(load(text), indent=2) + "\n"
        if step.file in freed:
            freed.remove(step.file)
            self._editor.replace_document(step.file, 0, [text])
            return entry
        stem, suffix = posixpath.splitext(step.file)
        kind = target["kind"].partition("|")[0].lower()
        path = self._editor.create(
            f"{stem}{'_' if '_' in stem else '-'}{kind}", suffix, text, step.file
        )
        return entry | {"path": posixpath.relpath(path, step.folder)}


def _translated(step: Step, hits: Hits) -> list[_Patch]:
    patches = _grouped(step, hits, as_json=step.is_json_patch)
    if step.target and not step.is_json_patch and not any(e.marker for e in _all(hits)):
        # A merge patch has to spell out each release's whole list of values.
        as_json = _grouped(step, hits, as_json=True)
        patches = as_json if any(map(_sets_values, patches)) else min(patches, as_json, key=len)
    if not step.target and step.listed:
        return [part for patch in patches for part in _with_values_apart(patch)]
    if not step.target or not step.listed or step.listed.field != "patches":
        return patches
    joined: list[_Patch] = []
    for patch in patches:
        uses = [edit.use for edit in patch.edits]
        alike = (p for p in joined if same(p.body, patch.body) and [e.use for e in p.edits] == uses)
        if first := next(alike, None):
            first.kinds += patch.kinds
        else:
            joined.append(patch)
    return joined


def _sets_values(patch: _Patch) -> bool:
    return isinstance(patch.body, dict) and VALUES[-1] in patch.body.get("spec", {})


def _with_values_apart(patch: _Patch) -> Iterator[_Patch]:
    """A merge patch would replace all of valuesFrom, and hide the layers that a base gets later."""
    if not _sets_values(patch):
        yield patch
        return
    operations, _ = commonest(_values_operations(edit) for edit in patch.edits)
    rest = without(patch.body, VALUES[1:])
    if rest := {key: value for key, value in rest.items() if value}:
        yield replace(patch, body=rest)
    if operations:
        yield replace(patch, body=operations)


def _values_operations(edit: Edit) -> list[Operation]:
    before, after = edit.before[RELEASE], edit.after[RELEASE]
    if same(lookup(before, VALUES[1:]), lookup(after, VALUES[1:])):
        return []
    return list(guarded(json_patch(before, after, VALUES[1:]), before))


def _grouped(step: Step, hits: Hits, *, as_json: bool) -> list[_Patch]:
    patches: list[_Patch] = []
    for owners, edits in hits.items():
        for role, value in owners.base.items():
            body, _ = commonest(_body(step, edit, role, as_json=as_json) for edit in edits)
            if not body:
                continue
            kinds = [value["kind"]]
            alike = (p for p in patches if p.kinds == kinds and _can_share(step, p, body, edits[0]))
            if patch := next(alike, None):
                patch.edits += edits
            else:
                patches.append(_Patch(body, role, list(edits), owners, kinds))
    return patches


def _can_share(step: Step, patch: _Patch, body: Any, edit: Edit) -> bool:
    """Without a target, a patch reaches one object in each build, and so cannot be split."""
    first = patch.edits[0]
    if not step.target:
        return first.event.before.name == edit.event.before.name
    return same(patch.body, body) and first.marker == edit.marker


def _body(step: Step, edit: Edit, role: str, *, as_json: bool) -> Any:
    if step.deletes:
        return {"$patch": "delete"}
    before, after = edit.before[role], edit.after[role]
    paths = changed_paths(before, after, (slot[1:] for slot in edit.cells if slot[0] == role))
    if as_json:
        # `add` sets a field whether it is there or not, so more releases can share the patch.
        adds = not step.is_json_patch or any(each.get("op") == "add" for each in step.body)
        found = (
            _values_operations(edit)
            if path == VALUES[1:]
            else json_patch(before, after, path, adds=adds)
            for path in sorted(paths)
        )
        return [operation for operations in found for operation in operations]
    return merge_patch(after, paths)


def _document(step: Step, patch: _Patch) -> Any:
    if isinstance(patch.body, list):
        return patch.body
    written = step.body.get("metadata") or {} if isinstance(step.body, dict) else {}
    metadata = {key: written[key] for key in ("name", "namespace") if key in written}
    head = {key: patch.example[key] for key in ("apiVersion", "kind")}
    head["metadata"] = metadata | patch.body.get("metadata", {})
    return head | {key: value for key, value in patch.body.items() if key != "metadata"}


def _text(step: Step, patch: _Patch, is_first: bool) -> str:
    """The first of a step's patches takes the comments that have no better place."""
    edit, comments = patch.edits[0], []
    find = counterpart(edit.cells)
    for comment in comments_in(step.document):
        field = _app_field(step, comment.path)
        slot = find(field) if field else None
        place = _place(patch, slot[1:]) if slot and slot[0] == patch.role else None
        if place:
            comments.append(comment._replace(path=place if comment.is_beside else _above(place)))
        elif is_first and not (slot and slot in edit.cells and slot[0] != patch.role):
            comments.append(comment.on_top())
    version = patch.owners.example.version_slot
    if edit.marker and version[0] == patch.role and (place := _place(patch, version[1:])):
        comments.insert(0, Comment(place, f"# {edit.marker}", True))
    return commented(_document(step, patch), comments)


def _app_field(step: Step, path: Steps) -> Steps:
    if not step.is_json_patch or not path:
        return path
    return pointer_steps(str(step.document.get((path[0], "path"), "")))


def _place(patch: _Patch, path: Steps) -> Steps | None:
    if not isinstance(patch.body, list):
        return path
    pointer = pointer_to(path)
    numbers = (n for n, op in enumerate(patch.body) if f"{op['path']}/".startswith(f"{pointer}/"))
    return next(((number, "value") for number in numbers), None)


def _above(place: Steps) -> Steps:
    """In a JSON patch, a full-line comment goes above the whole operation."""
    return place[:1] if isinstance(place[0], int) else place


def _retargeted(target: Value, patch: _Patch) -> Value:
    group, _, version = patch.example["apiVersion"].partition("/")
    own = {"group": group, "version": version} if len(patch.kinds) == 1 else {}
    kept = {
        k: own.get(k, v) for k, v in target.items() if k in own or k not in ("group", "version")
    }
    return kept | {"kind": "|".join(patch.kinds)}


def _all(hits: Hits) -> Iterator[Edit]:
    return (edit for edits in hits.values() for edit in edits)
