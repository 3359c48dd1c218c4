"""The node API: one YAML document, read and edited by path."""

import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from krmfn.errors import KrmError, PathError, YamlError
from krmfn.yaml import emit
from krmfn.yaml.align import Origins
from krmfn.yaml.comments import read_comment, write_comment
from krmfn.yaml.data import copied, same
from krmfn.yaml.fragments import spliced_in_fragments
from krmfn.yaml.load import load, load_keys, load_loosely, load_with_spans
from krmfn.yaml.path import Match, Path, Step, Steps, children, format_path, matches, parse_path
from krmfn.yaml.quick_load import Spans
from krmfn.yaml.splice import Change, apply, splice
from krmfn.yaml.split import as_document, margin
from krmfn.yaml.tree import Tree, compose

_UNREAD: Any = object()


class Document:
    """YAML text whose untouched parts stay byte for byte.

    Edits replace the value, sharing what they leave alone. The text catches up when it is next
    needed: the difference is spliced in, and the result is parsed again to prove it.
    """

    def __init__(self, text: str = "", *, duplicate_keys: bool = False) -> None:
        """`duplicate_keys` lets the last of two equal keys win, as it does in Helm values."""
        self._text: str | None = text
        self._load: Callable[[str], Any] = load_loosely if duplicate_keys else load
        self._text_value: Any = _UNREAD  # what `_text` loads as
        self._value: Any = _UNREAD
        self._tree: Tree | None = None
        self._spans: Spans = {}  # of the mappings in `_text_value`, until the text changes
        self._lines_before = 0

    @classmethod
    def from_value(cls, value: Any) -> Self:
        document = cls()
        document._text = None
        document._value = copied(value)
        return document

    @property
    def value(self) -> Any:
        """The whole content as dicts, lists and scalars. It is shared: read it, never change it."""
        if self._value is _UNREAD:
            if self._load is load:
                self._value, self._spans = self._read(load_with_spans)
            else:
                self._value = self._read(self._load)
            self._text_value = self._value
        return self._value

    @property
    def text(self) -> str:
        return self._render()

    def get(self, path: Path, default: Any = None) -> Any:
        """A copy of the field's value, or `default` if it is absent or null."""
        value = self.value
        for step in parse_path(path):
            if type(value) is dict and type(step) is str:
                value = value.get(step)
            elif selected := children(value, step):
                value = value[selected[0]]
            else:
                return default
        return default if value is None else copied(value)

    def has(self, path: Path) -> bool:
        """Whether the field is there, even as null."""
        return self._place(path) is not None

    def find(self, path: Path) -> Iterator[tuple[Steps, Any]]:
        """The exact path and value of each field that `[*]` or `[key=value]` selects."""
        for steps, value in matches(self.value, parse_path(path)):
            yield steps, copied(value)

    def set(self, path: Path, value: Any) -> None:
        """Write a field, creating the mappings and `[key=value]` elements that lead to it."""
        self._become(self._with(self.value, parse_path(path), 0, copied(value)))

    def delete(self, path: Path) -> bool:
        """Remove a key or a list element, and say whether it was there."""
        steps = self._place(path)
        if not steps:
            return False
        parent = self._at(steps[:-1])
        if isinstance(index := steps[-1], int):
            origins: Origins = [i for i in range(len(parent)) if i != index]
            self._rearrange(steps[:-1], parent[:index] + parent[index + 1 :], origins)
        else:
            rest = {key: child for key, child in parent.items() if key != steps[-1]}
            self._become(self._with(self.value, steps[:-1], 0, rest))
        return True

    def insert(self, path: Path, index: int, value: Any) -> None:
        """Put an element before position `index` of the list at `path`, creating the list."""
        steps = self._place(path)
        elements = None if steps is None else self._at(steps)
        if steps is None or elements is None:
            self.set(path, [value])
            return
        if not isinstance(elements, list):
            raise PathError(f"{format_path(path)} is not a list", self, field=format_path(path))
        origins: Origins = list(range(len(elements)))
        origins.insert(index, None)
        self._rearrange(steps, [*elements[:index], copied(value), *elements[index:]], origins)

    def append(self, path: Path, value: Any) -> None:
        elements = self.get(path)
        self.insert(path, len(elements) if isinstance(elements, list) else 0, value)

    def patch(self, operations: Sequence[Mapping[str, Any]]) -> None:
        """Apply a JSON patch (RFC 6902), wholly or not at all."""
        from krmfn.yaml.patch import patched

        self._become(patched(self.value, operations, self))

    def comment(self, path: Path) -> str | None:
        """The comment at the end of the field's line, without its `#`."""
        if self._text is None or "#" not in self._text or not (steps := self._place(path)):
            return None
        return read_comment(self._layout(), steps)

    def set_comment(self, path: Path, comment: str | None) -> None:
        """Write that comment, or remove it with None."""
        steps = self._place(path)
        if not steps:
            raise PathError(f"{format_path(path)} does not exist", self, field=format_path(path))
        if comment != self.comment(steps):
            self._before_edit()
            self._accept(write_comment(self._layout(), steps, comment))

    def spelling(self, path: Path) -> str | None:
        """A scalar as it is typed, such as `1.10` where `get` gives 1.1."""
        steps = self._place(path)
        entry = steps and self._layout().entry_at(steps)
        if not entry:
            return None
        node = entry.value.target or entry.value
        return self._layout().text[self._layout().content_start(node) : node.end]

    def line(self, path: Path = ()) -> int:
        """The line of the field, or of its nearest parent that is written, counting from one."""
        steps = parse_path(path)
        tree = self._layout()
        start = tree.root.start if tree.root else 0
        for length in range(len(steps), 0, -1):
            found = next(matches(self.value, steps[:length]), None)
            if entry := found and tree.entry_at(found[0]):
                start = entry.start
                break
        return self._lines_before + tree.text.count("\n", 0, start) + 1

    def excerpt(self, path: Path) -> str | None:
        """The lines of a key in a block mapping, with their comments, moved to the margin."""
        lines = self._lines_of(path)
        return as_document(self.text[lines[0] : lines[1]]).replace("\r\n", "\n") if lines else None

    def rewrite(self, path: Path, excerpt: str) -> None:
        """Replaces a key's lines with `excerpt`, unless that would change the document's value."""
        if lines := self._lines_of(path):
            indented = textwrap.indent(excerpt, " " * margin(self.text[lines[0] :]))
            if self._proves(text := apply(self.text, [Change(*lines, indented)])):
                self._set_text(text, self._value)

    def _lines_of(self, path: Path) -> tuple[int, int] | None:
        steps, tree = self._place(path), self._layout()
        entry = steps and tree.entry_at(steps)
        if not entry or tree.text[tree.line_start(entry.start) : entry.start].strip():
            return None
        return tree.line_start(entry.start), tree.next_line(entry.value.end)

    def adopt_layout(self, text: str) -> None:
        """Keep the value, but spell it as `text` does wherever the two agree."""
        _ = self.value
        self._set_text(text, self._load(text))

    def _before_edit(self) -> None:
        """Called ahead of every real change, for subclasses to refuse or note it."""

    def _read(self, reader: Callable[[str], Any]) -> Any:
        try:
            return reader(self._text or "")
        except YamlError as error:
            raise self._blamed(error.shifted(self._lines_before)) from None

    def _blamed(self, error: KrmError) -> KrmError:
        """Lets a subclass say which object or file a fault is in."""
        return error

    def _head(self, keys: Collection[str]) -> Any:
        """The value, or as much of it as holds these top-level keys."""
        if self._value is not _UNREAD:
            return self._value
        return self._read(lambda text: load_keys(text, keys))

    def _place(self, path: Path) -> Steps | None:
        found = next(matches(self.value, parse_path(path)), None)
        return found[0] if found else None

    def _at(self, steps: Steps) -> Any:
        value = self.value
        for step in steps:
            value = value[step]
        return value

    def _with(self, node: Any, steps: Sequence[Step], depth: int, value: Any) -> Any:
        """A copy of `node` that holds `value` at the remaining steps."""
        if depth == len(steps):
            return value
        step = steps[depth]
        if isinstance(step, str) and isinstance(node, dict | None):
            node = node or {}
            return {**node, step: self._with(node.get(step), steps, depth + 1, value)}
        if not isinstance(step, str) and isinstance(node, list | None):
            elements = list(node or [])
            if isinstance(step, Match) and not children(elements, step):
                elements.append({step.key: step.value})
            if selected := children(elements, step):
                for index in selected[:1] if isinstance(step, Match) else selected:
                    elements[index] = self._with(elements[index], steps, depth + 1, value)
                return elements
        parent = format_path(steps[:depth]) or "the document"
        needed = "is not a mapping" if isinstance(step, str) else "has no such list element"
        field = format_path(steps)
        raise PathError(f"cannot set {field}: {parent} {needed}", self, field=field)

    def _become(self, value: Any) -> None:
        if not same(self.value, value):
            self._before_edit()
            self._value = value

    def _rearrange(self, steps: Steps, elements: list[Any], origins: Origins) -> None:
        """Replaces a list and splices it now, while the origin of each element is still known."""
        if self._text is not None:
            self._render()
        self._become(self._with(self.value, steps, 0, elements))
        if self._text is not None:
            self._render({id(elements): origins})

    def _layout(self) -> Tree:
        text = self._render()
        if self._tree is None:
            self._tree = self._read(lambda _: compose(text))
        return self._tree

    def _render(self, known: dict[int, Origins] | None = None) -> str:
        if self._text is None:
            self._text, self._text_value = emit.dump(self._value), self._value
        elif same(self._text_value, self._value):
            pass
        elif text := spliced_in_fragments(
            self._text, self._spans, self._text_value, self._value, known or {}
        ):
            self._set_text(text, self._value)
        elif self._text.endswith("\n") or not self._text:
            self._splice(self._tree or compose(self._text), self._text_value, known)
        else:
            self._end_line(known)
            bare = self._text.removesuffix("\n").removesuffix("\r")
            if self._proves(bare):
                self._text = bare
        return self._text

    def _end_line(self, known: dict[int, Origins] | None = None) -> None:
        """Add the missing final newline, which by itself would change a block scalar's value."""
        text = f"{self._text}\r\n" if "\r\n" in (self._text or "") else f"{self._text}\n"
        try:
            self._splice(compose(text), self._load(text), known)
        except YamlError:  # the newline has changed a key
            self._accept(text)

    def _splice(self, tree: Tree, old: Any, known: dict[int, Origins] | None) -> None:
        text = splice(tree, old, self.value, known or {})
        if self._proves(text):
            self._set_text(text, self._value)
            return
        # Removing a line can hand the blank lines below it to a `|+` scalar above. Mend that.
        with suppress(YamlError):
            text = splice(compose(text), self._load(text), self._value, {})
        self._accept(text)

    def _set_text(self, text: str, value: Any) -> None:
        self._text, self._text_value, self._tree, self._spans = text, value, None, {}

    def _proves(self, text: str) -> bool:
        try:
            return same(self._load(text), self._value)
        except YamlError:
            return False

    def _accept(self, text: str) -> None:
        if not self._proves(text):
            message = (
                "this YAML layout cannot be edited without changing other values; "
                "rewrite the object in plain block style"
            )
            raise self._blamed(KrmError(message, code="unsupported-layout"))
        self._set_text(text, self._value)
