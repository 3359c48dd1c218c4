"""The overlays that an object passes on its way from its file to the root, and what they hold."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from krmfn.core.positions import Inner, Location, line_in
from krmfn.core.resource import Resource
from krmfn.core.stream import documents_in
from krmfn.errors import Position
from krmfn.repo.kustomizations import PATCH_LISTS, Kustomizations
from krmfn.repo.recipes import Recipe
from krmfn.repo.root import Root
from krmfn.repo.workspace import folder_of, joined
from krmfn.yaml import Document, Steps
from krmfn.yaml.data import mappings

_MOST_CHAINS = 64


class Text(NamedTuple):
    """A document in a file of its own, or in a field of another."""

    document: Resource
    holder: Location | None = None

    def position(self, steps: Steps = (), inner: Inner = None) -> Position:
        if self.holder is None:
            return Location(self.document, steps, inner).position
        return self.holder._replace(inner=line_in(self.document, steps, inner)).position


class Level(NamedTuple):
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


class Lineage(NamedTuple):
    written: Text | None
    at: Steps  # in `written`, for a generator's entry
    levels: list[tuple[Level, set[str]]]  # innermost first, with the names that it had there
    namespaces: set[str]  # all that it may have had


class Overlays:
    """Those of one build, whose objects are `items`."""

    def __init__(
        self, root: Root, recipe: Recipe, kustomizations: Kustomizations, items: Sequence[Resource]
    ) -> None:
        self._root = root
        self._recipe = recipe
        self.items = items
        self._kustomizations = kustomizations
        self._workspace = kustomizations.workspace
        self._contents = {recipe.origins.get(p, p): content for p, content in recipe.files.items()}
        self._parents: dict[str, list[str]] = {}
        for folder, paths in recipe.includes.items():
            for path in paths:
                self._parents.setdefault(path, []).append(folder)
        self._documents = cache(self._read)
        self._patches: dict[tuple[str, Steps], list[tuple[Location, Any, list[Text]]]] = {}

    def lineage(self, item: Resource, name: str, file: str | None, is_generated: bool) -> Lineage:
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
                options.append((fit, document, at, levels, own))
        _, document, at, levels, own = max(options, key=lambda option: option[0])
        moves = (level.get(level.namespace_field) for level, _ in levels)
        namespaces = {str(each) for each in (own or "default", item.namespace, *moves) if each}
        return Lineage(Text(document) if document else None, at, levels, namespaces)

    def patches(self, level: Level) -> list[tuple[Location, Any, list[Text]]]:
        """Each entry, its target and its documents, in the order in which they apply."""
        if (key := (level.folder, level.at)) not in self._patches:
            self._patches[key] = found = []
            for at, entry in (each for field in PATCH_LISTS for each in level.entries(field)):
                target = entry.get("target") if isinstance(entry, dict) else None
                found.append((Location(level.document, at), target, self._texts(level, at, entry)))
        return self._patches[key]

    def replacements(self, level: Level) -> Iterator[tuple[Text, Steps, dict[str, Any]]]:
        for at, entry in level.entries("replacements"):
            if isinstance(entry, dict) and "path" not in entry:
                yield Text(level.document), at, entry
                continue
            for text in self._texts(level, at, entry):
                if isinstance(value := text.document.value, dict):
                    yield text, (), value
                yield from ((text, (n,), rule) for n, rule in enumerate(mappings(value)))

    def generated(self, level: Level, at: Steps, key: str, inner: Inner) -> Position | None:
        """Where a generator's entry gets this key."""
        document = level.document
        for steps, text in document.find((*at, "literals")):
            for index, literal in enumerate(text if isinstance(text, list) else ()):
                if str(literal).partition("=")[0] == key:
                    return Location(document, (*steps, index)).position
        for named in map(str, document.get((*at, "files")) or ()):
            name, _, path = named.rpartition("=")
            if (name or posixpath.basename(path)) == key:
                file = self._workspace.real(joined(level.folder, path))
                if isinstance(inner, tuple):
                    inner = Document(self._text_of(file), duplicate_keys=True).line(inner)
                return Position(self._workspace.shown(file), inner or 1)
        for path in map(str, document.get((*at, "envs")) or ()):
            file = self._workspace.real(joined(level.folder, path))
            for number, line in enumerate(self._text_of(file).splitlines(), start=1):
                if line.strip().partition("=")[0] == key:
                    return Position(self._workspace.shown(file), number)
        return None

    def _texts(self, level: Level, at: Steps, entry: Any) -> list[Text]:
        if isinstance(entry, dict) and not entry.get("path"):
            at, entry = (*at, "patch"), f"{entry.get('patch') or ''}\n"
        if isinstance(entry, str) and "\n" in entry:
            return [Text(each, Location(level.document, at)) for each in documents_in(entry)]
        path = entry.get("path") if isinstance(entry, dict) else entry
        return list(
            map(Text, self._documents(self._workspace.real(joined(level.folder, str(path)))))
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
    ) -> tuple[list[tuple[Level, set[str]]], str, str]:
        levels: list[tuple[Level, set[str]]] = []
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

    def _levels(self, folder: str) -> list[Level]:
        file = self._kustomizations.file_in(folder) if folder in self._recipe.inputs else None
        levels = [Level(each, folder) for each in (self._documents(file) if file else ())[:1]]
        if folder == self._root.path and self._root.declaration:
            levels.append(Level(self._root.declaration, folder, ("spec",)))
        return levels

    def _components(self, levels: list[Level], passed: Sequence[str]) -> Iterator[Level]:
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
