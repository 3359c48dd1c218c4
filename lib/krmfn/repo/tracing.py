"""From a field of a built object back to the file and line that set it.

kustomize says only which file defines an object. The rest is read from the overlays between that
file and the root: the last patch, generator or replacement that holds the value which the build
ends up with. So a wrong guess at a patch's target can misplace a line, but never change a value.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from krmfn.core.positions import Inner, Location, line_in
from krmfn.core.resource import Resource
from krmfn.errors import KrmError, Position
from krmfn.repo.kustomizations import PATCH_LISTS, Kustomizations, documents_in
from krmfn.repo.recipes import Recipe
from krmfn.repo.root import Root
from krmfn.repo.selectors import selects
from krmfn.repo.workspace import folder_of, joined
from krmfn.yaml import Document, Steps, same
from krmfn.yaml.path import matches

_ABSENT: Any = object()
_MOST_CHAINS = 64


class _Text(NamedTuple):
    """A document in a file of its own, or in a field of another."""

    document: Resource
    holder: Location | None = None

    def position(self, steps: Steps = (), inner: Inner = None) -> Position:
        if self.holder is None:
            return Location(self.document, steps, inner).position
        return self.holder._replace(inner=line_in(self.document, steps, inner)).position


class _Level(NamedTuple):
    """A kustomization, or the part that a Flux Kustomization adds to one."""

    document: Resource
    folder: str
    at: Steps = ()

    def get(self, field: str) -> Any:
        return self.document.get((*self.at, field))

    def entries(self, field: str) -> Iterator[tuple[Steps, Any]]:
        entries = self.get(field)
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            yield (*self.at, field, index), entry

    @property
    def namespace_field(self) -> str:
        return "targetNamespace" if self.at else "namespace"


class _Setting(NamedTuple):
    """What a patch writes: the part of `text` at `at` goes to `path` in the object."""

    text: _Text
    at: Steps
    path: tuple[str, ...]


@dataclass
class Definition:
    tracer: "Tracer"
    item: Resource
    written: _Text | None
    at: Steps  # in `written`, for a generator's entry
    levels: list[tuple[_Level, set[str]]]  # innermost first, with the names that it had there

    @property
    def place(self) -> Position:
        """Nowhere, for an object of a remote base."""
        return self.written.position(self.at) if self.written else Position()

    @property
    def patches(self) -> list[Position]:
        return list(dict.fromkeys(place for place, _ in self._patches()))

    def position(self, steps: Steps, inner: Inner = None) -> Position:
        try:
            return (steps and self._set_at(steps, inner)) or self.place
        except KrmError:
            return self.place

    def _set_at(self, steps: Steps, inner: Inner) -> Position | None:
        wanted = _lookup(self.item.value, steps)
        settings = [setting for _, found in self._patches() for setting in found]
        if self.written and not self.at:
            settings.insert(0, _Setting(self.written, (), ()))
        holders: list[tuple[_Text, Steps, object]] = [
            (setting.text, at, _lookup(setting.text.document.value, at))
            for setting in settings
            if (at := self._within(setting, steps)) is not None
        ]
        for text, at, _ in holders if isinstance(wanted, dict) else ():
            return text.position(at)  # many may add to a mapping, and the first made it
        if replaced := self._replaced(steps):
            return replaced
        if steps == ("metadata", "namespace"):
            for level, _ in reversed(self.levels):
                if level.get(level.namespace_field) == wanted:
                    return Location(level.document, (*level.at, level.namespace_field)).position
        for text, at, value in reversed(holders):
            if same(value, wanted):
                return text.position(at, inner)
        if generated := self._generated(steps, inner):
            return generated
        if holders:
            return holders[-1][0].position(holders[-1][1], inner)
        return self._set_at(steps[:-1], None) if len(steps) > 1 else None

    def _within(self, setting: _Setting, steps: Steps) -> Steps | None:
        """Where the setting has this field. An element is known by its content, not its index."""
        head, rest = steps[: len(setting.path)], steps[len(setting.path) :]
        node, built = _lookup(setting.text.document.value, setting.at), self.item.value
        if len(head) < len(setting.path):  # it adds to the field
            return None
        for step, written in zip(head, setting.path, strict=True):
            built = _lookup(built, (step,))
            if written != str(step) and not (written == "-" and _is_like(node, built)):
                return None
        at = setting.at
        for step in rest:
            built = _lookup(built, (step,))
            if isinstance(node, list):
                alike = (n for n, element in enumerate(node) if _is_like(element, built))
                step = next(alike, step)
            node, at = _lookup(node, (step,)), (*at, step)
        return None if node is _ABSENT else at

    def _patches(self) -> Iterator[tuple[Position, list[_Setting]]]:
        for level, names in self.levels:
            for entry, target, texts in self.tracer.patches(level):
                for text in texts:
                    own = text.document.value
                    selector = target or {"kind": text.document.kind}
                    is_named = target or text.document.name in names
                    if is_named and selects(selector, self.item, names):
                        yield entry.position, list(_settings(text, own))

    def _replaced(self, steps: Steps) -> Position | None:
        dotted = ".".join(map(str, steps))
        for level, names in reversed(self.levels):
            for text, at, rule in self.tracer.replacements(level):
                for index, target in enumerate(_mappings(rule.get("targets"))):
                    paths = [re.sub(r"[\[\]]", "", str(p)) for p in target.get("fieldPaths") or ()]
                    rejects = (
                        selects(r, self.item, names) for r in _mappings(target.get("reject"))
                    )
                    is_chosen = selects(target.get("select") or {}, self.item, names)
                    if dotted in paths and is_chosen and not any(rejects):
                        source = self.tracer.source_of(rule, self.item, steps)
                        return source or text.position((*at, "targets", index))
        return None

    def _generated(self, steps: Steps, inner: Inner) -> Position | None:
        if steps[0] != "data" or len(steps) != 2:
            return None
        field = "secretGenerator" if self.item.kind == "Secret" else "configMapGenerator"
        for level, names in reversed(self.levels):
            for at, entry in level.entries(field):
                is_named = isinstance(entry, dict) and str(entry.get("name")) in names
                if is_named and (found := self.tracer.generated(level, at, str(steps[1]), inner)):
                    return found
        return None


class Tracer:
    def __init__(
        self, root: Root, recipe: Recipe, kustomizations: Kustomizations, items: Sequence[Resource]
    ) -> None:
        self._root = root
        self._recipe = recipe
        self._items = items
        self._kustomizations = kustomizations
        self._workspace = kustomizations.workspace
        self._contents = {recipe.origins.get(p, p): content for p, content in recipe.files.items()}
        self._parents: dict[str, list[str]] = {}
        for folder, paths in recipe.includes.items():
            for path in paths:
                self._parents.setdefault(path, []).append(folder)
        self._documents = cache(self._read)
        self._patches: dict[tuple[str, Steps], list[tuple[Location, Any, list[_Text]]]] = {}

    def definition(
        self, item: Resource, name: str, file: str | None, is_generated: bool
    ) -> Definition:
        """One file can hold many objects and be included many times: their renaming tells which."""
        documents = self._documents(file) if file else []
        field = "secretGenerator" if item.kind == "Secret" else "configMapGenerator"
        written: list[tuple[Resource | None, Steps, str]]
        if is_generated and documents:
            found = documents[0].find(f"{field}[*].name")
            written = [(documents[0], at[:-1], str(text)) for at, text in found]
        else:
            written = [(each, (), each.name) for each in documents if each.kind == item.kind]
        start = folder_of(file) if file and is_generated else file
        options = []
        for chain in self._chains(start):
            for document, at, first in written or [(None, (), name)]:
                levels, final, namespace = self._renaming(chain, first)
                own = (
                    document.get((*at, "namespace") if at else "metadata.namespace", "")
                    if document
                    else ""
                )
                fit = final == name, first in name, (namespace or own) == item.namespace, len(first)
                options.append((fit, document, at, levels))
        _, document, at, levels = max(options, key=lambda option: option[0])
        return Definition(self, item, _Text(document) if document else None, at, levels)

    def patches(self, level: _Level) -> list[tuple[Location, Any, list[_Text]]]:
        """Each entry, its target and its documents, in the order in which they apply."""
        if (key := (level.folder, level.at)) not in self._patches:
            self._patches[key] = found = []
            for at, entry in (each for field in PATCH_LISTS for each in level.entries(field)):
                target = entry.get("target") if isinstance(entry, dict) else None
                found.append((Location(level.document, at), target, self._texts(level, at, entry)))
        return self._patches[key]

    def replacements(self, level: _Level) -> Iterator[tuple[_Text, Steps, dict[str, Any]]]:
        for at, entry in level.entries("replacements"):
            if isinstance(entry, dict) and "path" not in entry:
                yield _Text(level.document), at, entry
                continue
            for text in self._texts(level, at, entry):
                if isinstance(value := text.document.value, dict):
                    yield text, (), value
                yield from ((text, (n,), rule) for n, rule in enumerate(_mappings(value)))

    def source_of(self, rule: dict[str, Any], target: Resource, steps: Steps) -> Position | None:
        """Where the value is typed that a replacement copies whole."""
        source = rule.get("source")
        if not isinstance(source, dict):
            return None
        path = tuple(str(source.get("fieldPath") or "metadata.name").split("."))
        wanted = _lookup(target.value, steps)
        for item in self._items:
            is_named = (
                source.get("kind") in (None, item.kind) and source.get("name", "") in item.name
            )
            if is_named and path != steps and same(_lookup(item.value, path), wanted):
                return Location(item, path).position
        return None

    def generated(self, level: _Level, at: Steps, key: str, inner: Inner) -> Position | None:
        """Where a generator's entry gets this key."""
        document = level.document
        for steps, text in document.find((*at, "literals")):
            for index, literal in enumerate(text if isinstance(text, list) else ()):
                if str(literal).partition("=")[0] == key:
                    return Location(document, (*steps, index)).position
        for named in map(str, document.get((*at, "files"), [])):
            name, _, path = named.rpartition("=")
            if (name or posixpath.basename(path)) == key:
                file = self._workspace.real(joined(level.folder, path))
                if isinstance(inner, tuple):
                    inner = Document(self._text_of(file), duplicate_keys=True).line(inner)
                return Position(self._workspace.shown(file), inner or 1)
        for path in map(str, document.get((*at, "envs"), [])):
            file = self._workspace.real(joined(level.folder, path))
            for number, line in enumerate(self._text_of(file).splitlines(), start=1):
                if line.strip().partition("=")[0] == key:
                    return Position(self._workspace.shown(file), number)
        return None

    def _texts(self, level: _Level, at: Steps, entry: Any) -> list[_Text]:
        if isinstance(entry, dict) and not entry.get("path"):
            at, entry = (*at, "patch"), f"{entry.get('patch') or ''}\n"
        if isinstance(entry, str) and "\n" in entry:
            return [_Text(each, Location(level.document, at)) for each in documents_in(entry)]
        path = entry.get("path") if isinstance(entry, dict) else entry
        return list(
            map(_Text, self._documents(self._workspace.real(joined(level.folder, str(path)))))
        )

    def _chains(self, start: str | None) -> list[list[str]]:
        """The ways from a file or folder up to the root, as the overlays that are passed."""
        first = [start] if start in self._recipe.includes or start in self._folders() else []
        chains, pending = [], [(first, start)]
        for chain, path in pending:
            parents = [each for each in self._parents.get(path or "", ()) if each not in chain]
            if not parents or len(pending) > _MOST_CHAINS:
                chains.append(chain or [self._root.path])
            else:
                pending += (([*chain, parent], parent) for parent in parents)
        return chains

    def _folders(self) -> list[str]:
        return [path for path in self._recipe.inputs if path not in self._contents]

    def _renaming(
        self, chain: list[str], name: str
    ) -> tuple[list[tuple[_Level, set[str]]], str, str]:
        levels: list[tuple[_Level, set[str]]] = []
        names, namespace = {name}, ""
        for folder in chain:
            own = self._levels(folder)
            levels += ((level, names) for level in (*self._components(own, chain), *own))
            prefix = suffix = ""
            for level in own:  # Flux's settings replace the file's
                prefix = str(level.get("namePrefix") or prefix)
                suffix = str(level.get("nameSuffix") or suffix)
                namespace = str(level.get(level.namespace_field) or namespace)
            name = f"{prefix}{name}{suffix}"
            names = names | {name}
        return levels, name, namespace

    def _levels(self, folder: str) -> list[_Level]:
        file = self._kustomizations.file_in(folder) if folder in self._recipe.inputs else None
        levels = [_Level(each, folder) for each in (self._documents(file) if file else ())[:1]]
        if folder == self._root.path and self._root.declaration:
            levels.append(_Level(self._root.declaration, folder, ("spec",)))
        return levels

    def _components(self, levels: list[_Level], passed: Sequence[str]) -> Iterator[_Level]:
        for level in levels:
            for _, name in level.entries("components"):
                if (folder := self._workspace.real(joined(level.folder, str(name)))) not in passed:
                    own = self._levels(folder)
                    yield from (*self._components(own, [*passed, folder]), *own)

    def _text_of(self, file: str) -> str:
        # The root's kustomization is in the recipe as Flux rewrites it.
        is_rewritten = folder_of(file) == self._root.path and file == self._kustomizations.file_in(
            self._root.path
        )
        content = self._workspace.read(file) if is_rewritten else self._contents.get(file)
        return (content or b"").decode("utf-8-sig", errors="replace")

    def _read(self, file: str) -> list[Resource]:
        return documents_in(self._text_of(file), self._workspace.shown(file))


def _settings(text: _Text, patch: Any) -> Iterator[_Setting]:
    if isinstance(patch, dict):
        # Its name and kind only say what it is for.
        keys = (key for key in patch if key not in ("apiVersion", "kind", "metadata"))
        yield from (_Setting(text, (key,), (key,)) for key in keys)
        for section in ("labels", "annotations"):
            yield _Setting(text, ("metadata", section), ("metadata", section))
    for index, operation in enumerate(_mappings(patch)):
        if operation.get("op") in ("add", "replace"):
            steps = str(operation.get("path")).split("/")[1:]
            path = tuple(step.replace("~1", "/").replace("~0", "~") for step in steps)
            yield _Setting(text, (index, "value"), path)


def _is_like(written: Any, built: Any) -> bool:
    if isinstance(written, dict) and isinstance(built, dict) and "name" in written:
        return all(written.get(key) == built.get(key) for key in ("name", "kind"))
    return same(written, built)


def _lookup(value: Any, steps: Steps) -> Any:
    return next((found for _, found in matches(value, steps)), _ABSENT)


def _mappings(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
