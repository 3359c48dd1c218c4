"""The comment at the end of a field's line."""

import re

from krmfn.errors import PathError
from krmfn.yaml.path import Steps, format_path
from krmfn.yaml.splice import Change, apply
from krmfn.yaml.tree import Tree

_TRAILING = re.compile(r"(?P<comma>[ \t]*,)?(?P<space>[ \t]*)(?:#(?P<text>[^\r\n]*))?(?=\r?\n|\Z)")
_HEADER = re.compile(r"(?:[ \t]*[&!|>]\S*)*")


def read_comment(tree: Tree, steps: Steps) -> str | None:
    found = _trailing(tree, steps)
    return found["text"].strip() if found and found["text"] is not None else None


def write_comment(tree: Tree, steps: Steps, comment: str | None) -> str:
    found = _trailing(tree, steps)
    if found is None:
        raise PathError(f"{format_path(steps)} has no line of its own to hold a comment")
    if comment is not None and not comment.isprintable():
        raise PathError(f"the comment for {format_path(steps)} must be one printable line")
    written = "" if comment is None else f"{found['space'] or ' '}# {comment}"
    return apply(tree.text, [Change(found.start("space"), found.end(), written)])


def _trailing(tree: Tree, steps: Steps) -> re.Match[str] | None:
    entry = tree.entry_at(steps)
    if entry is None:
        return None
    node = entry.value
    end = node.end
    if node.style in ("|", ">") or (node.entries and not node.is_flow):
        header = _HEADER.match(tree.text, tree.after_indicator(entry))
        end = header.end() if header else end
    return _TRAILING.match(tree.text, end)
