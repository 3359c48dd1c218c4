"""Telling a repository's objects from the kustomize patches that only look like objects."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.core.resource import Resource
from krmfn.core.stream import decode
from krmfn.errors import KrmError
from krmfn.yaml import Document


def without_patches(items: Iterable[Resource]) -> list[Resource]:
    patches_named_in = cache(_patches_named_in)

    @cache
    def is_patch(source: str) -> bool:
        # kustomize reads patches only from below the kustomization that names them.
        file = Path(source).resolve()
        return any(file in patches_named_in(folder) for folder in file.parents)

    return [item for item in items if not (item.source and is_patch(item.source))]


def _patches_named_in(folder: Path) -> set[Path]:
    for name in KUSTOMIZATION_FILES:
        try:
            kustomization = Document(decode((folder / name).read_bytes()))
            found = [
                *kustomization.find("patches[*].path"),
                *kustomization.find("patchesStrategicMerge[*]"),
            ]
        except (OSError, KrmError):
            continue
        # An entry with a line break is an inline patch, and not a path.
        names = (path for _, path in found if isinstance(path, str) and path.isprintable())
        return {(folder / path).resolve() for path in names}
    return set()
