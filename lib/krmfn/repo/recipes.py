"""All that one kustomize build reads.

kustomize is shown these files and no others. So it sees what Flux would, nothing reaches it
unchecked, and two recipes with the same key give the same build.
"""

import json
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from krmfn.core import cache
from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.core.stream import decode, documents_in, read_stream
from krmfn.core.urls import shown
from krmfn.errors import KrmError, YamlError
from krmfn.repo import root_file
from krmfn.repo.artifacts import Artifact
from krmfn.repo.kustomizations import (
    Kustomizations,
    Reference,
    plugin_references,
    references,
)
from krmfn.repo.paths import folder_of, is_outside, is_within, joined
from krmfn.repo.root import Root
from krmfn.yaml import limits
from krmfn.yaml.data import mapping, mappings
from krmfn.yaml.load import load_loosely

ENTRY_LABEL = "krmfn.dev/entry"

_COPYING = ("replacements", "vars", "transformers", "generators", "secretgenerator")
_ORIGINS = "originAnnotations"
_WRAPPERS = ".krmfn-entries"
_REMOTE = re.compile(r"[a-z+]+://|git::|[\w.-]+@[\w.-]+[:/]|github\.com[:/]", re.I)
_PINNED = re.compile(r"[?&](?:ref|version)=[0-9a-f]{40}(?:&|$)")
_ALIAS = re.compile(rb"(?:^|[\s\[{,:])\*[\w-]")
_SELECTOR = re.compile(r"[a-z][\w./-]*\w *(?:!=|==?) *[A-Za-z0-9]+")
_TARGET = {"kind": re.compile(r"\w+"), "labelSelector": _SELECTOR, "annotationSelector": _SELECTOR}
_INLINE = re.compile(r"\n|^\s*\{")


@dataclass(eq=False)
class Recipe:
    """`folder`, `files` and `links` use artifact paths. `origins` maps those to the repository."""

    folder: str = "."
    files: dict[str, bytes] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    entries: list[str] = field(default_factory=list)  # the overlays and loose files at its top
    inputs: dict[str, None] = field(default_factory=dict)  # files and folders, outermost first
    data_files: set[str] = field(default_factory=set)  # of `files`, what generators read
    remotes: list[str] = field(default_factory=list)
    keeps_origin: bool = False  # the user asks for kustomize's origin annotation too
    copies_values: bool = False  # a kustomization can move a value from one object to another
    # Set if Flux's version is assumed, and another one would build this kustomization instead.
    alternative: dict[str, Any] | None = None
    patched_kinds: set[str] = field(default_factory=set)  # all that Flux's patches can change
    unpatched: dict[str, bytes] = field(default_factory=dict)  # the top file without those patches
    fault: KrmError | None = None

    @cached_property
    def key(self) -> str:
        parts = (
            part for entries in (self.files, self.links) for e in entries.items() for part in e
        )
        return cache.key_of(self.folder, *parts)

    @property
    def is_pinned(self) -> bool:
        return all(map(_PINNED.search, self.remotes))

    def mentions(self, word: bytes) -> bool:
        """Whether the built objects may contain this word. With a remote base, they always may."""
        return bool(self.remotes) or self.has_word(word)

    def has_word(self, word: bytes) -> bool:
        # Without their zero bytes, since kustomize also reads UTF-16.
        return any(word in content.replace(b"\0", b"") for content in self.files.values())


def recipe_for(root: Root, kustomizations: Kustomizations) -> Recipe:
    """Collect what a root reads from the current workspace. Invalid files set its `fault`."""
    collector = _RecipeCollector(root, kustomizations)
    try:
        collector.run()
    except KrmError as error:
        collector.recipe.fault = collector.recipe.fault or error
    return collector.recipe


class _RecipeCollector:
    def __init__(self, root: Root, kustomizations: Kustomizations) -> None:
        self._root = root
        self._kustomizations = kustomizations
        self._workspace = kustomizations.workspace
        self._artifact = root.artifact or Artifact(self._workspace)
        is_packed = root.flux and root.artifact
        self.recipe = Recipe(root.flux.folder if root.flux and is_packed else root.path)
        self._pending: list[str] = []
        self._plugin_bases: dict[str, str] = {}  # a folder of plugins, and the overlay that uses it

    def run(self) -> None:
        recipe, flux, top = self.recipe, self._root.flux, self.recipe.folder
        recipe.origins[top] = self._root.path
        if file := root_file.file_in(self._artifact, top):
            recipe.entries = [self._root.path]
            recipe.inputs[self._root.path] = None
            kustomization = self._kustomization(file)
            if self._root.artifact:
                kustomization = root_file.as_flux_reads(kustomization)
        else:
            entries = list(root_file.scan(self._artifact, top))
            recipe.entries = list(map(self._artifact.origin, entries))
            kustomization = {"resources": [f"./{posixpath.relpath(e, top)}" for e in entries]}
        if flux:
            components = [name for name in flux.components if self._is_wanted(name)]
            spec, controller = (
                flux.model_copy(update={"components": components}),
                self._root.controller,
            )
            replaced, merged = (spec.amended(kustomization, merges_images=m) for m in (False, True))
            kustomization = merged if controller.merges_images else replaced
            if controller.is_assumed and merged != replaced:
                recipe.alternative = replaced if controller.merges_images else merged
        self._follow(top, kustomization, file)
        for folder in self._pending:
            if included := root_file.file_in(self._artifact, folder):
                self._follow(folder, self._kustomization(included), included)

        if not file and len(recipe.entries) > 1:
            kustomization["resources"] = list(
                map(self._with_entry_label, kustomization["resources"])
            )
        asked = kustomization.get("buildMetadata") or []
        if isinstance(asked, list):
            recipe.keeps_origin = _ORIGINS in asked or bool(
                flux and file and not kustomization.get("resources")
            )
            kustomization = kustomization | {"buildMetadata": [*asked, _ORIGINS]}
        file = file or joined(top, KUSTOMIZATION_FILES[0])
        recipe.files[file] = _as_json(kustomization)
        if flux and flux.patches and all(kinds := set(map(_selected_kind, flux.patches))):
            own = kustomization["patches"][: -len(flux.patches)]
            plain = {k: v for k, v in (kustomization | {"patches": own}).items() if v != []}
            recipe.patched_kinds, recipe.unpatched = kinds, {file: _as_json(plain)}

    def _is_wanted(self, component: str) -> bool:
        assert self._root.flux
        is_there = self._artifact.is_folder(joined(self.recipe.folder, component))
        return is_there or not self._root.flux.ignore_missing_components

    def _kustomization(self, file: str) -> dict[str, Any]:
        origin = self._add_file(file, self._artifact.real(file))
        if len(files := list(root_file.files_in(self._artifact, folder_of(file)))) > 1:
            self.recipe.inputs |= dict.fromkeys(map(self._artifact.origin, files))
            message = f"{posixpath.basename(files[1])} is there too, and kustomize takes only one"
            self.recipe.fault = self.recipe.fault or self._workspace.located(
                KrmError(message), origin
            )
        value = self._kustomizations.loaded(origin) or {}
        if not isinstance(value, dict):
            raise self._workspace.located(YamlError("this must be a mapping", 1, 1), origin)
        return value

    def _follow(self, folder: str, kustomization: dict[str, Any], file: str | None) -> None:
        for name in ("helmCharts", "helmChartInflationGenerator"):
            if kustomization.get(name):
                cause = f"{name} needs kustomize's --enable-helm, which Flux never passes"
                self._fail(f"{cause}; use a HelmRelease", file, Reference(name, "yaml", (name,)))
        self.recipe.copies_values |= any(key.lower() in _COPYING for key in kustomization)
        for reference in references(kustomization):
            if reference.role == "resource" and folder in self._plugin_bases:
                reference = reference._replace(role="plugin")
            self._add(folder, reference, file)
        for patch in mappings(kustomization.get("patches")):
            self._check_limits(str(patch.get("patch")).encode(errors="replace"), file, inline=True)

    def _add(self, folder: str, reference: Reference, file: str | None) -> None:
        recipe, artifact, (text, role, _) = self.recipe, self._artifact, reference
        base = self._plugin_bases.get(folder, folder)
        if role != "data" and _INLINE.search(text):
            self._check_limits(text.encode(errors="replace"), file, inline=True)
            self._add_for_plugins(base, [text] if role == "plugin" else [], reference, file)
            return
        if _REMOTE.match(text):
            recipe.remotes.append(text)
            return
        named = joined(folder, text.replace("\0", ""))
        path = artifact.real(named)
        if text.startswith("/") or (is_outside(path) and self._escapes(path, folder)):
            self._fail(f"{text} is outside the repository", file, reference)
            return
        if artifact.is_file(path):
            origin = self._add_file(named, path)
            if role == "data":
                recipe.data_files.add(named)
            else:
                self._check_limits(recipe.files[named], origin)
            if role == "plugin":
                content = recipe.files[named].decode(errors="replace")
                self._add_for_plugins(base, [content], reference, file)
        elif artifact.is_folder(path):
            if not root_file.file_in(artifact, path):
                self._fail(f"the folder {text} has no {KUSTOMIZATION_FILES[0]}", file, reference)
                return
            if path not in recipe.origins:
                recipe.origins[path] = artifact.origin(path)
                self._pending.append(path)
            recipe.inputs[origin := recipe.origins[path]] = None
            recipe.links |= {named: path} if named != path else {}
            self._plugin_bases |= {path: base} if role == "plugin" else {}
        elif artifact.is_included(path):
            message = f"{text} comes from the source's spec.include, which is not fetched"
            recipe.fault = recipe.fault or KrmError(message, code="offline")
            return
        else:
            self._fail(self._missing_message(text, named), file, reference)
            return
        if origin != path:
            self._kustomizations.relocated[recipe.origins.get(folder, folder), text] = origin

    def _add_for_plugins(
        self, folder: str, texts: Iterable[str], via: Reference, file: str | None
    ) -> None:
        """A plugin's paths count from the overlay that uses it."""
        for config in (item.value for text in texts for item in documents_in(text)):
            if isinstance(config, dict) and config.get("apiVersion") == "builtin":
                for reference in plugin_references(config):
                    self._add(folder, reference._replace(field=via.field), file)

    def _escapes(self, path: str, folder: str) -> bool:
        """Whether a path outside the repository is refused. Without Flux, a base may be there."""
        is_own_file = is_outside(folder) and is_within(path, folder)
        return bool(self._root.artifact) or not (is_own_file or self._artifact.is_folder(path))

    def _missing_message(self, text: str, path: str) -> str:
        if cause := self._artifact.why_absent(path):
            return f"{text} is not in what Flux fetches: {cause}"
        return f"{shown(text) if '@' in text else text} does not exist"

    def _add_file(self, named: str, path: str) -> str:
        origin = self.recipe.origins[named] = self._artifact.origin(path)
        self.recipe.files[named] = self._workspace.read(origin) or b""
        self.recipe.inputs[origin] = None
        return origin

    def _with_entry_label(self, resource: str) -> str:
        """Wrap an overlay to label its objects with its path, since overlays can share a base."""
        recipe = self.recipe
        path = joined(recipe.folder, resource)
        if path in recipe.files:
            return resource
        wrapper = joined(_WRAPPERS, path, "wrapper")
        label = {"pairs": {ENTRY_LABEL: f"./{recipe.origins[path]}"}}
        wrapping = {"resources": [posixpath.relpath(path, wrapper)], "labels": [label]}
        recipe.files[joined(wrapper, KUSTOMIZATION_FILES[0])] = _as_json(wrapping)
        return posixpath.relpath(wrapper, recipe.folder)

    def _check_limits(self, content: bytes, file: str | None, *, inline: bool = False) -> None:
        if not (fault := limit_fault(content)):
            return
        if not inline:
            raise self._workspace.located(fault, file or ".")
        holder = self.recipe.origins[file] if file else f"Flux Kustomization {self._root.flux_name}"
        raise KrmError(f"an inline document in {holder}: {fault.message}", code=fault.code)

    def _fail(self, message: str, file: str | None, reference: Reference) -> None:
        """Record the first fault without raising, so that the other inputs are still collected."""
        if self.recipe.fault:
            return
        self.recipe.fault = KrmError(message)
        if file is None:
            return
        origin, line = self.recipe.origins[file], None
        with suppress(KrmError):
            document = self._kustomizations.read(folder_of(origin))
            if not document.has(reference.field[:2]):
                return  # it is the Flux Kustomization's
            line = document.line(reference.field)
        self.recipe.fault = self._workspace.located(KrmError(message), origin)
        self.recipe.fault.line = line


@lru_cache(maxsize=256)
def limit_fault(content: bytes) -> KrmError | None:
    """kustomize expands aliases without bound. Text that has none needs no parsing."""
    has_aliases = b"&" in content and _ALIAS.search(content.replace(b"\0", b""))
    if has_aliases or len(content) > limits.MAX_INPUT_BYTES:
        return syntax_fault(content)
    return None


def syntax_fault(content: bytes) -> KrmError | None:
    try:
        for item in read_stream(decode(content)).items:
            item._read(load_loosely)
    except KrmError as error:
        return error
    return None


def _as_json(value: dict[str, Any]) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _selected_kind(patch: dict[str, Any]) -> str:
    """The one kind that a patch can change. "" unless it is sure to pass where that is absent."""
    target, text = mapping(patch.get("target")), patch.get("patch")
    is_plain = patch.keys() == {"patch", "target"} and isinstance(text, str) and _is_object(text)
    is_valid = all(
        key in _TARGET and _TARGET[key].fullmatch(value if isinstance(value, str) else "?")
        for key, value in target.items()
    )
    return str(target.get("kind", "")) if is_plain and is_valid else ""


@lru_cache(maxsize=256)
def _is_object(text: str) -> bool:
    found = [mapping(item.value) for item in documents_in(text)]
    return len(found) == 1 and all(
        (found[0].get("kind"), mapping(found[0].get("metadata")).get("name"))
    )
