"""Saves the comments and key order that a patch removes, so that undoing it restores the text.

A hunk is a pair of texts: some lines after the patch, and the same lines before it. Hunks affect
only formatting, so the value is restored even if they no longer match. They are stored in a YAML
comment: it never reaches a cluster, and a tool that strips it also strips the comments it saves.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.yaml import Document, Path

Hunks = list[list[str]]
_PREFIX = "layout "


class Layouts:
    def __init__(self, field: Path) -> None:
        """`field` is the field whose comment stores the hunks."""
        self._field = field
        self._original: dict[Resource, str] = {}
        self._recalled: dict[Resource, Hunks] = {}
        self._operations: dict[Resource, list[Mapping[str, Any]]] = {}

    def recall(self, item: Resource) -> None:
        """Rebuild the item's original text from its hunks. Call this before undoing its edits."""
        text, hunks = item.text, _parsed(item.comment(self._field) or "")
        for patched, original in hunks:
            text = text.replace(patched, original, 1)
        self._original[item], self._recalled[item] = text, hunks

    def note(self, item: Resource, operations: Sequence[Mapping[str, Any]]) -> None:
        """Remember the item's text if the patch may remove some. Call this before patching."""
        if any(operation.get("op") in ("remove", "move", "replace") for operation in operations):
            if item not in self._original:
                self._original[item] = item.text
            self._operations.setdefault(item, []).extend(operations)

    def record(self, item: Resource) -> None:
        if hunks := self._hunks_of(item):
            with suppress(KrmError):  # flow style has no room for a comment
                item.set_comment(self._field, _PREFIX + json.dumps(hunks))

    def _hunks_of(self, item: Resource) -> Hunks:
        if item not in self._operations:
            return []
        if self._recalled.get(item):
            return []  # the comment is there already
        original = Document(self._original[item])
        patched = Document(original.text)
        try:
            patched.patch(self._operations[item])
            undone = Document(patched.text)
            undone.set((), original.value)
            return [] if undone.text == original.text else _hunks(patched.text, original.text)
        except KrmError:
            return []

    def restore(self, keep: Collection[Resource]) -> None:
        """Restore the original formatting of the recalled items, except for those in `keep`."""
        for item in self._recalled.keys() - keep:
            with suppress(KrmError):
                item.adopt_layout(self._original[item])


def _hunks(patched: str, original: str) -> Hunks:
    from difflib import SequenceMatcher

    new, old = patched.splitlines(keepends=True), original.splitlines(keepends=True)
    hunks = []
    for tag, start, end, old_start, old_end in SequenceMatcher(None, new, old, False).get_opcodes():
        if tag != "equal":
            first = max(start - 1, 0)
            while first and patched.count("".join(new[first:end])) > 1:
                first -= 1
            context = "".join(new[first:start])
            hunks.append(["".join(new[first:end]), context + "".join(old[old_start:old_end])])
    # The last hunk goes first, so that no hunk alters the context of the next. Hunks with the
    # annotations that kpt and kustomize add while they run are left out.
    return [hunk for hunk in hunks[::-1] if "config.k" not in hunk[0] + hunk[1]]


def _parsed(comment: str) -> Hunks:
    try:
        hunks = json.loads(comment.removeprefix(_PREFIX))
    except ValueError:
        return []
    return hunks if isinstance(hunks, list) and all(map(_is_hunk, hunks)) else []


def _is_hunk(hunk: Any) -> bool:
    return isinstance(hunk, list) and [type(text) for text in hunk] == [str, str]
