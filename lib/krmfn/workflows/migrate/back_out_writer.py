"""The edits of --back-out: the reverse of each one that a stage makes."""

from collections.abc import Sequence

from krmfn.core.generated import generator_of
from krmfn.core.resource import Resource
from krmfn.core.stream import read_stream
from krmfn.errors import KrmError
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import idle
from krmfn.repo.builds import Builder
from krmfn.repo.editor import Editor, encoded_like
from krmfn.repo.paths import folder_of
from krmfn.repo.settings import CONVERTER
from krmfn.repo.workspace import Workspace
from krmfn.workflows.migrate.history import History
from krmfn.workflows.migrate.overlay import Overlay, identity_in_overlay
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.stage_writer import StageWriter, apply_difference


def write(history: History, builder: Builder, moves: Sequence[Move]) -> None:
    """Edit the workspace. A Move whose files cannot be edited gets an error."""
    for move in moves:
        if move.successor and not is_in_overlay(move):
            _restore_document(move, history, builder.workspace)
    _BackOutWriter(builder).write(moves)
    history.respell()


def bring_back(history: History, builder: Builder, moves: Sequence[Move]) -> None:
    """Put these finished Apps into their builds again, as far as that can be done."""
    editor = Editor(builder.workspace)
    for move in moves:
        if is_in_overlay(move):
            overlay_of(move, move.entry, editor).unpatch(move.app)
        else:
            _restore_document(move, history, builder.workspace)
    editor.save()


def is_in_overlay(move: Move, item: Resource | None = None) -> bool:
    """Whether the App, or `item`, is changed by overlay patches and not in its own file."""
    entry = move.build.places[item].entry if item else move.entry
    return entry is not None and move.build.builder.workspace.is_folder(entry)


def overlay_of(move: Move, entry: str | None, editor: Editor) -> Overlay:
    return Overlay(editor, entry and move.build.builder.kustomizations.file_in(entry), move.build)


def written_as(item: Resource, move: Move, documents: Sequence[Resource]) -> Resource | None:
    """Find the item in a plain file's documents. Only a Flux Kustomization can have renamed it."""
    wanted = identity_in_overlay(item, move.build.root)
    for document in documents:
        is_named = (document.kind, document.name) == (wanted.kind, wanted.name)
        if is_named and wanted.namespace in ("", document.namespace):
            return document
    return None


def _restore_document(move: Move, history: History, workspace: Workspace) -> None:
    """Restore from git's history an App that stage 3 deleted from a plain file."""
    for path in history.files_with_apps(folder_of(move.entry or "")):
        for version in history.versions(path):
            app = written_as(move.app, move, version.documents)
            if app and app.group == apps.GROUP and idle.is_cordoned(app):
                _insert(move, path, version.text, workspace)
                return


def _insert(move: Move, path: str, earlier: str, workspace: Workspace) -> None:
    """Insert the App after the document that it followed in the `earlier` text of the file."""
    content = workspace.read(path)
    then = read_stream(earlier.removeprefix("\ufeff"))
    now = workspace.stream(path) if content else then
    items = list(now.items) if content else []
    app = written_as(move.app, move, then.items)
    if app is None or written_as(move.app, move, items):
        return
    # The comments above the App were left in the file, as a document of their own.
    head = earlier.partition(app.text)[0].encode()
    if content and head and content.startswith(head + b"---"):
        workspace.write(path, head + app.text.encode() + content.removeprefix(head))
        return
    leading = {item.id for item in then.items[: then.items.index(app)]}
    position = max((at + 1 for at, item in enumerate(items) if item.id in leading), default=0)
    items.insert(position, Resource(app.text) if content else app)
    workspace.write(path, encoded_like(now.write_documents(items), content or earlier.encode()))


class _BackOutWriter(StageWriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self._removed: set[Resource] = set()

    def _write(self, move: Move) -> None:
        for before, after in (change for change in move.changes if self._is_first(move, change)):
            if before is None:
                if after and is_in_overlay(move):
                    self._cordon(move, after)
            elif after is None:
                self._remove(move, before)
            elif generator_of(before) != CONVERTER and is_in_overlay(move, before):
                self._overlay(move, move.build.places[before].entry)[0].unpatch(before)
            else:
                written = self._written(move, before, move.build.places[before].file)
                apply_difference(before, after, written)

    def _remove(self, move: Move, item: Resource) -> None:
        entry, file, _ = move.build.places[item]
        written = self._written(move, item, file)
        if file is None or written.is_encrypted:
            raise KrmError(f"{item} cannot be removed; delete it by hand", code="back-out-refused")
        self._editor.remove(file, written)
        self._removed.add(item)
        if is_in_overlay(move, item):
            overlay, _ = self._overlay(move, entry)
            staying = [other for other in move.build.items if other not in self._removed]
            overlay.forget(item, [each for each in staying if generator_of(each) == CONVERTER])
            if self._editor.is_emptied(file):
                overlay.unlist(file)
