"""Adding objects to a kustomize overlay, and patching the ones that it includes."""

import posixpath
from collections.abc import Sequence
from copy import copy
from typing import Any

from krmfn.flux import helmrelease
from krmfn.migration.builds import Build, Root
from krmfn.migration.files import Files
from krmfn.migration.flux_kustomization import FluxSpec
from krmfn.migration.kustomizations import exactly
from krmfn.migration.workspace import folder_of, joined
from krmfn.resource import Resource, ResourceId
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
        path = self._create(items[0].name, suffix, self.text_of(items))
        self._list("resources", path)
        for item in items:
            if self._would_rename(item):
                self._keep_name(item)
            if any(self._hashed_references(item)):
                self._shared("configurations", "name-references.yaml", _NAME_REFERENCES)

    def patch(self, item: Resource, body: dict[str, Any], comment: str) -> None:
        """In a file of the object's own, which replaces the one from an earlier stage."""
        target = self._target(item)
        metadata = {"name": self.name_of(self._build.unhashed_name(item))}
        head = {"apiVersion": item.api_version, "kind": item.kind}
        patch = head | body | {"metadata": metadata | body.get("metadata", {})}
        text = f"# {comment}\n{dump(patch)}"
        suffix = f".{item.kind.lower()}-patch.yaml"
        for entry in self._kustomization.value.get("patches") or ():
            path = str(entry.get("path"))
            if entry.get("target") == target and path.startswith(FOLDER) and path.endswith(suffix):
                self._files.replace(joined(self._folder, path), text)
                return
        self._list(
            "patches", {"path": self._create(metadata["name"], suffix, text), "target": target}
        )

    def _target(self, item: Resource) -> dict[str, str]:
        target = {"group": item.group} if item.group else {}
        target |= {
            "kind": item.kind,
            "name": exactly(self.name_of(self._build.unhashed_name(item))),
        }
        if item.namespace and not self._namespace:
            target["namespace"] = exactly(item.namespace)
        return target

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
        self._list("transformers", self._create(item.name, ".keep-name.yaml", text))

    def _shared(self, field: str, name: str, text: str) -> None:
        if joined(FOLDER, name) not in self._kustomization.get(field, []):
            self._list(field, self._create(name.removesuffix(".yaml"), ".yaml", text))

    def _create(self, name: str, suffix: str, text: str) -> str:
        path = self._files.create(joined(self._folder, FOLDER), name, suffix, text)
        return posixpath.relpath(path, self._folder)

    def _list(self, field: str, entry: object) -> None:
        # Not `append`, which would rewrite the text for each entry.
        self._kustomization.set(field, [*(self._kustomization.value.get(field) or ()), entry])
