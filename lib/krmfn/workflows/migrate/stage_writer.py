"""Turning the intended changes to builds into edits of source files."""

from collections.abc import Sequence
from typing import Any

from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.helm.values.layers import differences, lookup
from krmfn.repo.builds import Builder
from krmfn.repo.editor import Editor, file_stem
from krmfn.repo.paths import folder_of, joined
from krmfn.repo.settings import CONVERTER
from krmfn.workflows.comments import comments_in
from krmfn.workflows.migrate.overlay import Overlay, identity_in_overlay
from krmfn.workflows.migrate.plan import Change, Move
from krmfn.yaml import Document

_ABSENT = object()
_CORDON = "cordon", "Keeps chart-operator away from the releases, and the Apps from being pruned."
_BUNDLE = "bundle", "Keeps Helm away from these bundles' children, which git deploys from stage 2."
_REMOVAL = "remove", "Flux has these Apps' releases now. 'krmfn migrate --fold' removes this patch."
_WATCH = "watch", "Makes Flux 2.7 and later upgrade a release as soon as these values change."


def write(builder: Builder, moves: Sequence[Move]) -> None:
    """Edit the workspace. A Move whose files cannot be edited gets an error."""
    StageWriter(builder).write(moves)


class StageWriter:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._editor = Editor(builder.workspace)
        self._done: set[object] = set()
        self._moves_by_file: dict[str, list[Move]] = {}

    def write(self, moves: Sequence[Move]) -> None:
        for move in moves:
            with move.findings._guarding():
                known = len(self._editor.created)
                self._write(move)
                _check_fetched(move, self._editor.created[known:])
        for path in self._editor.opened:
            try:
                self._editor.save(path)
            except KrmError as error:
                for move in self._moves_by_file[path]:
                    move.findings.error(f"{path}: {error.message}", code=error.code)

    def _write(self, move: Move) -> None:
        changes = [change for change in move.changes if self._is_first(move, change)]
        new = [change.item for change in changes if change.before is None]
        own = [i for i in new if i.annotations.get(annotations.ORIGIN) == origin_of(move.app)]
        if own:
            self._add(move, own)
        for shared in (item for item in new if item not in own):
            self._add(move, [shared])
        for before, after in changes:
            if before is not None:
                self._change(move, before, after)

    def _is_first(self, move: Move, change: Change) -> bool:
        """True only once for each object, though several Apps or roots may share it."""
        build = move.build
        identity = identity_in_overlay(change.item, build.root)
        entry = build.places[change.before].entry if change.before else move.entry
        keys = {(entry, identity), (build.root.path, identity)}
        is_first = self._done.isdisjoint(keys)
        self._done |= keys
        return is_first

    def _add(self, move: Move, items: list[Resource]) -> None:
        assert move.entry is not None
        overlay, is_editable = self._overlay(move, move.entry)
        name, suffix = items[0].name, f".{items[0].kind.lower()}.yaml"
        if move.is_bundle:
            name, suffix = move.app.name, ".bundle.yaml"
        if is_editable:
            overlay.add(items, name, suffix)
        else:
            text = overlay.text_of(items)
            if items[0].id == move.release_id:
                _, file, _ = move.build.places[move.app]
                text = _comments_of(self._written(move, move.app, file)) + text
            self._editor.create(joined(folder_of(move.entry), file_stem(name)), suffix, text)

    def _change(self, move: Move, before: Resource, after: Resource | None) -> None:
        entry, file, _ = move.build.places[before]
        assert entry is not None
        if generator_of(before) != CONVERTER and self._builder.workspace.is_folder(entry):
            overlay, _ = self._overlay(move, entry)
            if after is None:
                overlay.patch(before, {"$patch": "delete"}, *_REMOVAL)
            elif before is move.app:
                self._cordon(move, after)
            else:
                overlay.patch(before, _patch(before, after), *_WATCH)
            return
        written = self._written(move, before, file)
        if after is None:
            assert file
            self._editor.remove(file, written)
        else:
            apply_difference(before, after, written)

    def _cordon(self, move: Move, cordoned: Resource) -> None:
        overlay, _ = self._overlay(move, move.entry)
        purpose = _BUNDLE if move.is_bundle else _CORDON
        overlay.patch(move.app, _patch(move.app, cordoned), *purpose)

    def _written(self, move: Move, item: Resource, file: str | None) -> Resource:
        """The document in the file that became this object of the build."""
        if file is not None:
            self._moves_by_file.setdefault(file, []).append(move)
        candidates = [
            written
            for written in (self._editor.documents(file) if file else ())
            if written.kind == item.kind and written.name in item.name
        ]
        if not candidates:
            message = f"the source of {item} is remote, or a patch renames it; edit it by hand"
            raise KrmError(message, code="overlay-interferes")
        return max(candidates, key=lambda c: (len(c.name), c.namespace == item.namespace))

    def _overlay(self, move: Move, entry: str | None) -> tuple[Overlay, bool]:
        file = self._builder.kustomizations.file_in(entry) if entry else None
        if file:
            self._moves_by_file.setdefault(file, []).append(move)
        return Overlay(self._editor, file, move.build), file is not None


def _comments_of(app: Resource) -> str:
    """The App's comments, which stage 3 would delete, except the editor's schema line."""
    lines = ((c.about(c.path[-1]) if c.path else c).text for c in comments_in(app))
    return "".join(f"{line}\n" for line in lines if "yaml-language-server" not in line)


def _check_fetched(move: Move, paths: Sequence[str]) -> None:
    artifact = move.build.root.artifact
    for path in paths:
        if artifact and (cause := artifact.exclusion(path)):
            message = f"Flux would not fetch the new file {path}: {cause}; change that rule"
            raise KrmError(message, code="file-not-fetched")


def _patch(before: Resource, after: Resource) -> dict[str, Any]:
    patch = Document.from_value({})
    apply_difference(before, after, patch)
    return dict(patch.value)


def apply_difference(before: Resource, after: Resource, document: Document) -> None:
    for path in differences(before.value, after.value):
        value: Any = lookup(after.value, path, _ABSENT)
        if value is _ABSENT:
            document.delete(path)
        else:
            document.set(path, value)
            if not before.has(path) and (comment := after.comment(path)):
                document.set_comment(path, comment)
