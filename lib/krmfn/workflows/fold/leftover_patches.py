"""The patches that give an overlay's releases whatever the bases and translated patches do not."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from krmfn.core import annotations
from krmfn.core.resource import Resource, ResourceId
from krmfn.giantswarm.app import is_app
from krmfn.repo.builds import Build
from krmfn.repo.editor import Editor, file_stem
from krmfn.repo.kustomize.effects import Value
from krmfn.repo.kustomize.selectors import any_of, exactly, selects
from krmfn.repo.kustomize.steps import Step
from krmfn.repo.kustomize.tracer import Tracer
from krmfn.repo.paths import joined
from krmfn.workflows.comments import ONLY_A_RECORD, Comment, commented
from krmfn.workflows.fold.definitions import Use
from krmfn.workflows.fold.field_owners import example_of, marker_of
from krmfn.workflows.fold.operations import changed_paths, json_patch, merge_patch
from krmfn.yaml import dump


class _Object(NamedTuple):
    """An object's identity, as the target of an overlay's patch selects it."""

    kind: str
    namespace: str  # only if the name alone would select others too
    name: str


def write_leftover_patches(
    uses: Iterable[Use], drafts: Mapping[Build, Build], tracer: Tracer, editor: Editor
) -> None:
    """`drafts` are the builds with the bases and the translated patches."""
    needs: dict[str, dict[str, dict[_Object, None]]] = defaultdict(lambda: defaultdict(dict))
    done = set()
    for use in uses:
        assert use.build
        for copy in use.copies.values():
            wanted, draft = (_unhashed(b, copy.id) for b in (use.build, drafts[use.build]))
            if wanted and draft and copy.source not in done:
                done.add(copy.source)
                for path in changed_paths(draft, wanted):
                    text = dump(json_patch(draft, wanted, path))
                    text = ONLY_A_RECORD + text if path[-1] == annotations.ORIGIN else text
                    needs[_kustomization(use)][text][_object(use, copy.kind, tracer)] = None
    for file, objects_by_text in needs.items():
        patches: dict[tuple[tuple[str, str], ...], str] = defaultdict(str)
        for text, objects in objects_by_text.items():
            for target in _targets(objects):
                patches[tuple(target.items())] += text
        entries = [{"target": dict(t), "patch": text.rstrip("\n")} for t, text in patches.items()]
        editor.add_patches(file, entries)


def write_marker(use: Use, tracer: Tracer, editor: Editor) -> None:
    """Flux's image automation reads a marker only in a file that holds a whole object."""
    example, file = example_of(use), _kustomization(use)
    role, path = str(example.version_slot[0]), example.version_slot[1:]
    item = example.objects[role]
    head = {"apiVersion": item.api_version, "kind": item.kind, "metadata": {"name": item.name}}
    marker = marker_of(example)
    comments = [Comment(path, f"# {marker}", True)] if marker else []
    text = commented(head | merge_patch(item.value, [path]), comments)
    written = editor.create(
        joined(use.where, f"{file_stem(item.name)}-version"), ".yaml", text, file
    )
    target = next(_targets([_object(use, item.kind, tracer)]))
    editor.add_patches(file, [{"path": posixpath.relpath(written, use.where), "target": target}])


def _removal(use: Use) -> Step:
    assert use.app.removal
    return use.app.removal.step


def _kustomization(use: Use) -> str:
    listed = _removal(use).listed
    assert listed
    return listed.file


def _object(use: Use, kind: str, tracer: Tracer) -> _Object:
    assert use.app.removal
    app = use.app.removal.before
    own = {app.source, *(copy.source for copy in use.copies.values())}
    is_ambiguous = any(
        trace.source not in own or (is_app(trace.written) and trace.names != app.names)
        for trace in tracer.present_at(_removal(use))
        if (is_app(trace.written) or trace.kind == kind)
        and selects({"name": exactly(app.name)}, trace.item, trace.names)
    )
    return _Object(kind, app.names[-1][0] if is_ambiguous else "", app.name)


def _targets(objects: Iterable[_Object]) -> Iterator[dict[str, str]]:
    """The fewest targets that select exactly these objects. Each costs kustomize a full pass."""
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for kind, namespace, name in objects:
        names[kind, namespace].append(name)
    kinds: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (kind, namespace), alike in names.items():
        kinds[namespace, any_of(alike)].append(kind)
    for (namespace, pattern), alike in kinds.items():
        scope = {"namespace": exactly(namespace)} if namespace else {}
        yield {"kind": "|".join(alike)} | scope | {"name": pattern}


def _unhashed(build: Build, identity: ResourceId) -> Value | None:
    """The object with no hashes in its valuesFrom names, since they change with the values."""
    if (item := build.by_id.get(identity)) is None:
        return None
    bare = Resource.from_value(item.value)
    for steps, entry in item.find("spec.valuesFrom[*]"):
        named = identity._replace(group="", kind=entry.get("kind"), name=entry.get("name"))
        if named in build.by_id:
            bare.set((*steps, "name"), build.unhashed_name(build.by_id[named]))
    return dict(bare.value)
