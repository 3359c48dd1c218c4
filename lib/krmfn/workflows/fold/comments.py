"""Carrying the comments of one YAML document over to the one that takes its place."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from krmfn.workflows.fold.shares import MARK
from krmfn.yaml import Document, Steps, dump


class Comment(NamedTuple):
    path: Steps  # of the field that it stands above or beside; empty for the whole document
    text: str
    is_beside: bool


def comments_in(document: Document) -> Iterator[Comment]:
    """Without `$imagepolicy` markers, which do something, and are placed with the versions."""
    if "#" not in document.text:
        return
    document = Document(document.text)  # whose lines count from its own start
    by_line = {document.line(path): path for path in _paths(document.value)}
    first = min(by_line, default=0)
    for number, line in enumerate(document.text.split("\n"), 1):
        if line.lstrip().startswith("#"):
            below = min((later for later in by_line if later > number), default=first)
            yield Comment(by_line[below] if below != first else (), line.strip(), False)
        elif (path := by_line.get(number)) and MARK not in (text := document.comment(path) or MARK):
            yield Comment(path, f"# {text}", True)


def moved(comments: Iterable[Comment], place: Callable[[Steps], Steps | None]) -> list[Comment]:
    """One whose field has no counterpart goes to the top."""
    return [
        comment._replace(path=path)
        if comment.path and (path := place(comment.path))
        else Comment((), comment.text, False)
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
    """Outer ones first, so that the last on a line is the one that a comment stands beside."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*at, key)
            yield from _paths(value[key], (*at, key))
