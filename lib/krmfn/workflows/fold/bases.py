"""Writing a HelmRelease and its source where the App was defined."""

from collections.abc import Callable, Iterable, Mapping

from krmfn.repo.editor import Editor
from krmfn.workflows.comments import Comment, commented, comments_in, moved
from krmfn.workflows.fold import fields
from krmfn.workflows.fold.definitions import RELEASE
from krmfn.workflows.fold.field_owners import FieldOwners
from krmfn.workflows.fold.fields import Cell, Slot
from krmfn.yaml import Document, Steps, same


def write_base(owners: FieldOwners, editor: Editor) -> None:
    definition = owners.definition
    comments = moved(comments_in(definition.app), counterpart(owners.cells))
    for use in definition.finished:
        for role, copy in use.copies.items():
            base = Document.from_value(owners.base.get(role, {}))
            for comment in comments_in(copy.written):
                path = comment.path
                is_shared = not path or same(base.get(path), copy.written.get(path))
                own = comment if is_shared else comment.about(f"In {use.where}")
                comments.append(own._replace(path=(role, *path)))
    if owners.marker:
        comments.insert(0, Comment(owners.example.version_slot, f"# {owners.marker}", True))
    texts = [commented(value, of_role(comments, role)) for role, value in owners.base.items()]
    editor.replace_document(*definition.written, [*texts, *(c.text for c in owners.companions)])


def counterpart(cells: Mapping[Slot, Cell]) -> Callable[[Steps], Slot | None]:
    """Returns a function that maps an App's field to the first slot that is derived from it."""

    def find(path: Steps) -> Slot | None:
        if fields.is_about_values(path):
            return fields.VALUES
        if len(path) == 1 or (path[0] == "metadata" and len(path) == 2):
            return (RELEASE, *path)
        inside = (s for s, c in cells.items() if c.field and c.field[: len(path)] == path)
        return next(inside, None)

    return find


def of_role(comments: Iterable[Comment], role: str) -> list[Comment]:
    """The comments for one role's object. Comments on no field go to the HelmRelease."""
    return [c._replace(path=c.path[1:]) for c in comments if (c.path or (RELEASE,))[0] == role]
