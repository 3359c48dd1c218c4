"""What a kustomization does to its objects, as a list of steps in kustomize's order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.stream import decode, documents_in
from krmfn.repo.builds import Builder
from krmfn.repo.kustomizations import Patch
from krmfn.repo.root import Root
from krmfn.workflows.overlay_files import is_own_patch
from krmfn.yaml import Document, Steps

_LATE_PATCHES = "patchesJson6902"


class Listed(NamedTuple):
    """An entry in one of a kustomization's lists."""

    file: str
    field: str
    position: int


@dataclass(eq=False)
class Step:
    """One document of a patch, one replacement, or the settings that act on every object."""

    action: Literal["patch", "replacement", "settings"]
    folder: str
    document: Document
    listed: Listed | None = None  # None if no kustomization file has it in a list
    entry: dict[str, Any] = field(default_factory=dict)  # as it is in that list
    file: str | None = None  # None if it is inline
    index: int = 0  # among the documents, or the replacements, of its text

    @property
    def target(self) -> dict[str, Any]:
        return self.entry.get("target") or {}

    @property
    def body(self) -> Any:
        return self.document.value

    @property
    def is_own(self) -> bool:
        """Whether it is one of the patches that migrate writes."""
        return "name" in self.target and is_own_patch(self.file or "", self.kind)

    @property
    def is_json_patch(self) -> bool:
        return isinstance(self.body, list)

    @property
    def deletes(self) -> bool:
        return isinstance(self.body, dict) and self.body.get("$patch") == "delete"

    @property
    def kind(self) -> str:
        """Of the objects that a patch is for: a pattern, or empty for any."""
        return str((self.target or self.document).get("kind", ""))

    def fields(self) -> Iterator[tuple[Steps, Steps]]:
        """Each field that a patch sets, and where in the patch it does."""
        if not self.is_json_patch:
            yield from ((path, path) for path, value in leaves(self.body) if value != {})
            return
        for number, operation in enumerate(self.body):
            if isinstance(operation, dict) and operation.get("op") != "test":
                yield steps_of(str(operation.get("path"))), (number,)


def steps_in(builder: Builder, folder: str) -> list[Step]:
    kustomization = builder.kustomizations.read(folder)
    patches = list(builder.kustomizations.patches(folder))

    def of_patches(*, late: bool) -> Iterator[Step]:
        for patch in patches:
            if (patch.field == _LATE_PATCHES) == late:
                yield from _of_patch(patch, folder, kustomization)

    return [
        *of_patches(late=False),
        Step("settings", folder, kustomization),
        *of_patches(late=True),
        *_of_replacements(builder, folder, kustomization),
    ]


def flux_patches(root: Root) -> Iterator[Step]:
    for entry in root.flux.patches if root.flux else ():
        patch = entry.get("patch")
        yield Step("patch", root.path, Resource(str(patch)), entry=entry)


def leaves(value: Any, at: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """A list counts as one value, since a merge patch replaces it whole."""
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from leaves(child, (*at, key))
    else:
        yield at, value


def steps_of(pointer: str) -> Steps:
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:])


def pointer_to(steps: Steps) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def _of_patch(patch: Patch, folder: str, kustomization: Document) -> Iterator[Step]:
    entry = kustomization.get((patch.field, patch.position))
    listed = Listed(patch.kustomization, patch.field, patch.position)
    if not isinstance(entry, dict):
        entry = {"path" if patch.file else "patch": entry}
    for index, document in enumerate(patch.documents):
        yield Step("patch", folder, document, listed, entry, patch.file, index)


def _of_replacements(builder: Builder, folder: str, kustomization: Document) -> Iterator[Step]:
    workspace = builder.workspace
    for steps, entry in kustomization.find("replacements[*]"):
        if not isinstance(entry, dict):
            continue
        listed = Listed(
            builder.kustomizations.file_in(folder) or "", "replacements", int(steps[-1])
        )
        file = workspace.resolve(folder, str(entry["path"])) if "path" in entry else None
        documents = documents_in(decode(workspace.read(file) or b"")) if file else []
        found = documents[0].value if documents else entry
        for index, rule in enumerate(found if isinstance(found, list) else [found]):
            yield Step("replacement", folder, Document.from_value(rule), listed, entry, file, index)
