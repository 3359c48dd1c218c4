"""Adding objects to a kustomize overlay, and patching the ones that it includes."""

import posixpath
from collections.abc import Sequence
from copy import copy
from typing import Any

from krmfn.core.resource import Resource, ResourceId
from krmfn.flux import helmrelease
from krmfn.flux.kustomization import FluxSpec
from krmfn.repo.builds import Build
from krmfn.repo.files import Files
from krmfn.repo.kustomizations import exactly
from krmfn.repo.root import Root
from krmfn.repo.workspace import folder_of, joined
from krmfn.yaml import dump

FOLDER = "helmreleases"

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
    """Without what the Flux Kustomization adds, so that all who deploy an overlay agree on it."""
    flux = root.flux or FluxSpec()
    name = item.name.removeprefix(flux.name_prefix).removesuffix(flux.name_suffix)
    return item.id._replace(name=name, namespace="" if flux.target_namespace else item.namespace)


def is_own_patch(path: str, kind: str) -> bool:
    return f"/{FOLDER}/" in f"/{path}" and path.endswith(_patch_suffix(kind))


def _patch_suffix(kind: str) -> str:
    return f".{kind.lower()}-patch.yaml"


def _scope(entry: dict[str, Any]) -> dict[str, Any]:
    """A patch's target without its names."""
    return {key: value for key, value in (entry.get("target") or {}).items() if key != "name"}


class Overlay:
    """An overlay's namespace, prefix and suffix come after its patches, and act on new files too.

    So names are written as they are before that.
    """

    def __init__(self, files: Files, kustomization_file: str | None, build: Build) -> None:
        """Without a file it is the one that Flux generates, which takes no edits."""
        self._files = files
        self._build = build
        self._folder = folder_of(kustomization_file or "")
        self._kustomization = Resource("{}")
        if kustomization_file:
            self._kustomization = files.items(kustomization_file)[0]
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

    def add(self, items: Sequence[Resource], suffix: str) -> None:
        """In one file, named after the first."""
        path = self._file(items[0].name, suffix, self.text_of(items))
        self._list("resources", path)
        for item in items:
            if self._would_rename(item):
                self._keep_name(item)
            if any(self._hashed_references(item)):
                self._list(
                    "configurations", self._file("name-references", ".yaml", _NAME_REFERENCES)
                )

    def patch(self, item: Resource, body: dict[str, Any], purpose: str, comment: str) -> None:
        """Give the object this patch, in place of the one from an earlier stage.

        Objects with the same patch share an entry: for each entry with a target, kustomize
        compares every object with every other, and 100 entries take it half a minute.
        """
        metadata = {"name": "selected-by-the-target"} | body.get("metadata", {})
        patch = {"apiVersion": item.api_version, "kind": item.kind} | body | {"metadata": metadata}
        path = self._file(purpose, _patch_suffix(item.kind), f"# {comment}\n{dump(patch)}")
        scope = ({"group": item.group} if item.group else {}) | {"kind": item.kind}
        if item.namespace and not self._namespace:
            scope["namespace"] = exactly(item.namespace)
        name = exactly(self.name_of(self._build.unhashed_name(item)))

        entries = self._kustomization.get("patches", [])
        for position, entry in reversed(list(enumerate(entries))):
            if _scope(entry) != scope or not is_own_patch(str(entry.get("path")), item.kind):
                continue
            names = [other for other in entry["target"].get("name", "").split("|") if other != name]
            names += [name] if entry["path"] == path else []
            if names:
                self._kustomization.set(("patches", position, "target", "name"), "|".join(names))
            else:
                self._drop_patch(position, entry["path"])
        if not any(e.get("path") == path and _scope(e) == scope for e in entries):
            self._list("patches", {"path": path, "target": scope | {"name": name}})

    def _drop_patch(self, position: int, path: str) -> None:
        self._kustomization.delete(("patches", position))
        if all(entry.get("path") != path for entry in self._kustomization.get("patches", [])):
            self._files.delete(joined(self._folder, path))

    def _as_written(self, item: Resource) -> Resource:
        written = copy(item)
        if item.kind != "Namespace":
            written.set("metadata.name", self.name_of(item.name))
        for steps, name in self._hashed_references(item):
            written.set(steps, name)
        return written

    def _hashed_references(self, item: Resource) -> list[tuple[Sequence[str | int], str]]:
        """With the hash written out, the next edit of the values would break the reference."""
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
        """Transformers are the one thing that runs after the renaming."""
        name = item.name.removeprefix(self._outer[0]).removesuffix(self._outer[1])
        transformer = {
            "apiVersion": "builtin",
            "kind": "PatchTransformer",
            "metadata": {"name": f"keep-{item.kind.lower()}-{item.name}"},
            "target": {"kind": item.kind, "name": exactly(item.name)},
            "patch": dump([{"op": "replace", "path": "/metadata/name", "value": name}]),
        }
        text = f"# Undoes this overlay's renaming of the {item.kind}.\n{dump(transformer)}"
        self._list("transformers", self._file(item.name, ".keep-name.yaml", text))

    def _file(self, name: str, suffix: str, text: str) -> str:
        path = self._files.create(joined(self._folder, FOLDER), name, suffix, text)
        return posixpath.relpath(path, self._folder)

    def _list(self, field: str, entry: object) -> None:
        # Not `append`, which would rewrite the text for each entry.
        if entry not in (entries := self._kustomization.value.get(field) or []):
            self._kustomization.set(field, [*entries, entry])
