"""The file and line that set a field."""

from contextlib import suppress
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.errors import KrmError, Position
from krmfn.yaml import Document, Path, Steps
from krmfn.yaml.path import matches, parse_path

Inner = Steps | int | None
"""A place in the YAML text that a field holds, such as a ConfigMap's values: a path, or a line."""


class Location(NamedTuple):
    """A field of an object."""

    item: Resource
    path: Steps | str = ()
    inner: Inner = None

    @property
    def position(self) -> Position:
        """An object that was built is traced to the file or patch that set the field."""
        item = self.item
        if item._trace:
            return item._trace(self.steps, self.inner)
        line = None
        if has_true_lines(item):
            with suppress(KrmError):
                line = line_in(item, self.path, self.inner)
        return Position(item.source, line)

    @property
    def steps(self) -> Steps:
        """The longest prefix of the path that exists in the object."""
        with suppress(KrmError):
            path = parse_path(self.path)
            for length in range(len(path), 0, -1):
                if found := next(matches(self.item.value, path[:length]), None):
                    return found[0]
        return ()


def line_in(document: Document, path: Path, inner: Inner = None) -> int:
    """The line of `path`, or of `inner` within it. Only a `|` scalar's lines match the file's."""
    line = document.line(path)
    if inner is None or not (document.spelling(path) or "").startswith("|"):
        return line
    if isinstance(inner, int):
        return line + inner
    try:
        return line + Document(document.get(path), duplicate_keys=True).line(inner)
    except KrmError:  # it parses only with its variables filled in
        return line


def has_true_lines(item: Resource) -> bool:
    """Whether `item.line` counts the lines of a file or stream that the user can open.

    It does not once a host has put the object in a ResourceList, or JSON has been made YAML.
    """
    piece = item._piece
    if piece is None or piece.offset is None:
        return False
    return item.source is not None or (piece.dash_column is None and item.file is None)
