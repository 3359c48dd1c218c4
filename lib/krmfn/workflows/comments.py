"""Carrying the comments of one YAML document over to the one that takes its place."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from krmfn.flux.image_automation import MARK
from krmfn.yaml import Document, Steps, dump

ONLY_A_RECORD = "# Says where the object came from. A new cluster needs no such line.\n"


class Comment(NamedTuple):
    path: Steps  # of the field that it stands above or beside; empty for the whole document
    text: str
    is_beside: bool

    def about(self, subject: object) -> "Comment":
        return self._replace(text=f"# {subject}: {self.text.lstrip('# ')}")

    def on_top(self) -> "Comment":
        """The comment for the top of the document. An inline one gets its field's name."""
        text = self.about(self.path[-1]).text if self.is_beside else self.text
        return Comment((), text, False)


def comments_in(document: Document) -> Iterator[Comment]:
    """The comments, except `$imagepolicy` markers, which are placed with the versions."""
    if "#" not in document.text:
        return
    document = Document(document.text)  # so that lines count from the document's start
    paths = list(_paths(document.value))
    by_line = {document.line(path): path for path in paths}
    # After `{a: 1}`, the comment belongs to the mapping and not to its last field.
    beside = {document.line(p): (p, text) for p in paths if (text := document.comment(p))}
    first = min(by_line, default=0)
    for number, line in enumerate(document.text.split("\n"), 1):
        if line.lstrip().startswith("#"):
            below = min((later for later in by_line if later > number), default=first)
            yield Comment(by_line[below] if below != first else (), line.strip(), False)
        elif number in beside and MARK not in beside[number][1]:
            path, text = beside[number]
            yield Comment(path, f"# {text}", True)


def moved(comments: Iterable[Comment], place: Callable[[Steps], Steps | None]) -> list[Comment]:
    """Move each comment to the path that `place` gives, or to the top if there is none."""
    return [
        comment._replace(path=path)
        if comment.path and (path := place(comment.path))
        else comment.on_top()
        for comment in comments
    ]


def commented(value: Any, comments: Iterable[Comment]) -> str:
    document = Document(dump(value))
    above: dict[int, list[str]] = {}
    for path, text, is_beside in dict.fromkeys(comments):
        if is_beside and document.has(path) and text.isprintable() and not document.comment(path):
            document.set_comment(path, text.removeprefix("# "))
        else:
            above.setdefault(document.line(path), []).append(text)
    lines = []
    for number, line in enumerate(document.text.split("\n"), 1):
        margin = line[: len(line) - len(line.lstrip())]
        lines += [*(margin + text for text in above.get(number, ())), line]
    return "\n".join(lines)


def _paths(value: Any, at: Steps = ()) -> Iterator[Steps]:
    """All paths, outer ones first, so that an inline comment belongs to the last on its line."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*at, key)
            yield from _paths(value[key], (*at, key))
