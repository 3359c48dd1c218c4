"""Adding objects to a kustomize overlay, and patching the ones that it includes."""

import posixpath
from collections.abc import Sequence
from copy import copy
from typing import Any

from krmfn.core.resource import Resource, ResourceId
from krmfn.flux import helmrelease
from krmfn.flux.kustomization import FluxSpec
from krmfn.repo.builds import Build
from krmfn.repo.editor import Editor, file_stem, replace_element
from krmfn.repo.kustomize.selectors import exactly
from krmfn.repo.paths import folder_of, joined
from krmfn.repo.root import Root
from krmfn.workflows.overlay_files import FOLDER, is_own_file, is_own_patch, patch_suffix
from krmfn.yaml import dump

_KEEP_NAME, _REFERENCES_FILE = ".keep-name.yaml", "name-references"
_REFERENCES = (
    ("spec.valuesFrom[*].name", None),
    ("spec.kubeConfig.secretRef.name", "Secret"),
)
_NAME_REFERENCES = """\
# Makes kustomize add the hash of a generated ConfigMap or Secret to the names in HelmReleases.
nameReference:
- kind: ConfigMap
  version: v1
  fieldSpecs:
  - {kind: HelmRelease, path: spec/valuesFrom/name}
- kind: Secret
  version: v1
  fieldSpecs:
  - {kind: HelmRelease, path: spec/valuesFrom/name}
  - {kind: HelmRelease, path: spec/kubeConfig/secretRef/name}
"""


def identity_in_overlay(item: Resource, root: Root) -> ResourceId:
    """The ID before the Flux Kustomization renames it, the same in all roots of an overlay."""
    flux = root.flux or FluxSpec()
    name = item.name.removeprefix(flux.name_prefix).removesuffix(flux.name_suffix)
    return item.id._replace(name=name, namespace="" if flux.target_namespace else item.namespace)


def _scope(entry: dict[str, Any]) -> dict[str, Any]:
    """A patch's target without its names."""
    return {key: value for key, value in (entry.get("target") or {}).items() if key != "name"}


def _names(entry: dict[str, Any]) -> list[str]:
    return str(entry["target"].get("name", "")).split("|")


def _transformer_name(item: Resource) -> str:
    return f"keep-{item.kind.lower()}-{item.name}"


class Overlay:
    """Edits one overlay, writing names as they are before its namespace, prefix and suffix apply.

    kustomize applies those after the patches, and to new files too.
    """

    def __init__(self, editor: Editor, kustomization_file: str | None, build: Build) -> None:
        """With no `kustomization_file`, Flux generates the kustomization, so it is not edited."""
        self._editor = editor
        self._build = build
        self._folder = folder_of(kustomization_file or "")
        self._kustomization = Resource("{}")
        if kustomization_file:
            self._kustomization = editor.open(kustomization_file)
        flux = build.root.flux or FluxSpec()
        prefix, suffix = (str(self._kustomization.get(f, "")) for f in ("namePrefix", "nameSuffix"))
        if kustomization_file and self._folder == build.root.path:
            self._outer = "", ""
            self._affixes = flux.name_prefix or prefix, flux.name_suffix or suffix
        else:
            self._outer = flux.name_prefix, flux.name_suffix
            self._affixes = flux.name_prefix + prefix, suffix + flux.name_suffix
        self._namespace = flux.target_namespace or self._kustomization.get("namespace")

    def name_of(self, name: str) -> str:
        prefix, suffix = self._affixes
        fits = name.startswith(prefix) and name.endswith(suffix)
        return name.removeprefix(prefix).removesuffix(suffix) if fits else name

    def text_of(self, items: Sequence[Resource]) -> str:
        return "---\n".join(self._as_written(item).text for item in items)

    def add(self, items: Sequence[Resource], name: str, suffix: str) -> None:
        """Write the items into one new file, and list it in `resources`."""
        path = self._file(name, suffix, self.text_of(items))
        self._list("resources", path)
        for item in items:
            if self._would_rename(item):
                self._keep_name(item)
            if any(self._hashed_references(item)):
                self._list(
                    "configurations", self._file(_REFERENCES_FILE, ".yaml", _NAME_REFERENCES)
                )

    def patch(self, item: Resource, body: dict[str, Any], purpose: str, comment: str) -> None:
        """Give the object this patch, in place of the one from an earlier stage.

        Objects with the same patch share an entry: for each entry with a target, kustomize
        compares every object with every other, and 100 entries take it half a minute.
        """
        metadata = {"name": "selected-by-the-target"} | body.get("metadata", {})
        patch = {"apiVersion": item.api_version, "kind": item.kind} | body | {"metadata": metadata}
        path = self._file(purpose, patch_suffix(item.kind), f"# {comment}\n{dump(patch)}")
        scope, name = self._target(item)
        self.unpatch(item, keeping=path)
        for position, entry in self._own_patches(item):
            if entry["path"] == path:
                if name not in (names := _names(entry)):
                    self._set_names(position, [*names, name])
                return
        entry = {"path": path, "target": scope | {"name": name}}
        paths = (str(other.get("path")) for other in self._kustomization.get("patches", []))
        first = next((position for position, other in enumerate(paths) if is_own_file(other)), None)
        if item in self._build.places or first is None:
            self._list("patches", entry)
        else:  # an App that comes back gets its cordon where stage 1 had put it
            self._kustomization.insert("patches", first, entry)

    def patch_of(self, item: Resource) -> Resource | None:
        """The patch that a stage has given the object."""
        _, name = self._target(item)
        for _, entry in self._own_patches(item):
            if name in _names(entry):
                return self._read(entry["path"])
        return None

    def unpatch(self, item: Resource, keeping: str = "") -> None:
        """Take the object out of migrate's patches.

        An entry is deleted with its last name, since a target without a name selects every object.
        """
        _, name = self._target(item)
        for position, entry in reversed(self._own_patches(item)):
            path = entry["path"]
            if path == keeping or name not in _names(entry):
                continue
            if others := [other for other in _names(entry) if other != name]:
                self._set_names(position, others)
                continue
            replace_element(self._kustomization, "patches", position, [])
            if all(other.get("path") != path for other in self._kustomization.get("patches", [])):
                self._editor.delete(joined(self._folder, path))

    def unlist(self, file: str) -> None:
        """Take a file of the repository out of the resources."""
        for position, path in reversed(list(enumerate(self._kustomization.get("resources", [])))):
            if joined(self._folder, str(path)) == file:
                replace_element(self._kustomization, "resources", position, [])

    def forget(self, item: Resource, staying: Sequence[Resource]) -> None:
        """Remove the helpers that `add` wrote for the item, and that no other object needs."""
        for position, path in self._own_files("transformers", _KEEP_NAME):
            if (transformer := self._read(path)) and transformer.name == _transformer_name(item):
                replace_element(self._kustomization, "transformers", position, [])
                self._editor.delete(joined(self._folder, path))
        entry = self._build.places[item].entry
        beside = [other for other in staying if self._build.places[other].entry == entry]
        for position, path in self._own_files("configurations", f"{_REFERENCES_FILE}.yaml"):
            if not any(map(self._hashed_references, beside)):
                replace_element(self._kustomization, "configurations", position, [])
                self._editor.delete(joined(self._folder, path))

    def _target(self, item: Resource) -> tuple[dict[str, str], str]:
        scope = ({"group": item.group} if item.group else {}) | {"kind": item.kind}
        if item.namespace and not self._namespace:
            scope["namespace"] = exactly(item.namespace)
        name = self._build.unhashed_name(item) if item in self._build.places else item.name
        return scope, exactly(self.name_of(name))

    def _own_patches(self, item: Resource) -> list[tuple[int, dict[str, Any]]]:
        scope, _ = self._target(item)
        return [
            (position, entry)
            for position, entry in enumerate(self._kustomization.get("patches", []))
            if _scope(entry) == scope and is_own_patch(str(entry.get("path")), item.kind)
        ]

    def _own_files(self, field: str, suffix: str) -> list[tuple[int, str]]:
        """The last first, so that positions hold while entries are removed."""
        entries = enumerate(map(str, self._kustomization.get(field, [])))
        return [(at, path) for at, path in entries if is_own_file(path) and path.endswith(suffix)][
            ::-1
        ]

    def _read(self, path: str) -> Resource | None:
        documents = self._build.builder.workspace.documents(joined(self._folder, path))
        return next(iter(documents), None)

    def _set_names(self, position: int, names: list[str]) -> None:
        self._kustomization.set(("patches", position, "target", "name"), "|".join(names))

    def _as_written(self, item: Resource) -> Resource:
        written = copy(item)
        if item.kind != "Namespace":
            written.set("metadata.name", self.name_of(item.name))
        for steps, name in self._hashed_references(item):
            written.set(steps, name)
        return written

    def _hashed_references(self, item: Resource) -> list[tuple[Sequence[str | int], str]]:
        """References to generated objects, without the hash, which changes with the values."""
        found: list[tuple[Sequence[str | int], str]] = []
        for path, kind in _REFERENCES if item.kind == helmrelease.KIND else ():
            for steps, name in item.find(path):
                named_kind = kind or item.get((*steps[:-1], "kind"))
                named = self._build.by_id.get(ResourceId("", named_kind, item.namespace, name))
                if named and (unhashed := self._build.unhashed_name(named)) != name:
                    found.append((steps, unhashed))
        return found

    def _would_rename(self, item: Resource) -> bool:
        if item.kind == "Namespace":
            return self._namespace not in (None, item.name)
        return any(self._affixes) and self.name_of(item.name) == item.name

    def _keep_name(self, item: Resource) -> None:
        """Undo the overlay's renaming with a transformer, since only those run after it."""
        name = item.name.removeprefix(self._outer[0]).removesuffix(self._outer[1])
        transformer = {
            "apiVersion": "builtin",
            "kind": "PatchTransformer",
            "metadata": {"name": _transformer_name(item)},
            "target": {"kind": item.kind, "name": exactly(item.name)},
            "patch": dump([{"op": "replace", "path": "/metadata/name", "value": name}]),
        }
        text = f"# Undoes this overlay's renaming of the {item.kind}.\n{dump(transformer)}"
        self._list("transformers", self._file(item.name, _KEEP_NAME, text))

    def _file(self, name: str, suffix: str, text: str) -> str:
        path = self._editor.create(joined(self._folder, FOLDER, file_stem(name)), suffix, text)
        return posixpath.relpath(path, self._folder)

    def _list(self, field: str, entry: object) -> None:
        # Not `append`, which would rewrite the text for each entry.
        if entry not in (entries := self._kustomization.value.get(field) or []):
            self._kustomization.set(field, [*entries, entry])
