"""The kustomization at the top of a build, which Flux reads leniently and writes anew."""

from collections.abc import Iterator
from typing import Any

from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.repo.artifacts import Artifact
from krmfn.repo.paths import joined
from krmfn.repo.workspace import YAML_SUFFIXES

_Shape = dict[str, Any] | type[str] | None  # known keys, text, or anything


def _texts(*keys: str) -> dict[str, _Shape]:
    return dict.fromkeys(keys, str)


def _anything(*keys: str) -> dict[str, _Shape]:
    return dict.fromkeys(keys)


_OPTIONS = _texts("labels", "annotations") | _anything("disableNameSuffixHash", "immutable")
_GENERATOR = _texts("name", "namespace", "behavior", "literals", "files", "envs", "env")
_TARGET = _texts("group", "version", "kind", "name", "namespace")
_PATCH = _texts("path", "patch") | {
    "target": _TARGET | _texts("labelSelector", "annotationSelector"),
    "options": None,
}
_IMAGE = _texts("name", "newName", "newTag", "tagSuffix", "digest")
_KUSTOMIZATION = {
    **_texts("apiVersion", "kind", "namespace", "namePrefix", "nameSuffix", "openapi"),
    **_texts("resources", "bases", "components", "crds", "configurations", "buildMetadata"),
    **_texts("generators", "transformers", "validators", "patchesStrategicMerge"),
    **_texts("commonLabels", "commonAnnotations"),
    **_anything("replacements", "vars", "sortOptions", "helmGlobals", "helmCharts"),
    "helmChartInflationGenerator": None,
    "metadata": _texts("name", "namespace", "labels", "annotations"),
    "labels": _texts("pairs") | _anything("includeSelectors", "includeTemplates", "fields"),
    "replicas": _texts("name") | _anything("count"),
    "images": _IMAGE,
    "imageTags": _IMAGE,
    "patches": _PATCH,
    "patchesJson6902": _PATCH,
    "generatorOptions": _OPTIONS,
    "configMapGenerator": _GENERATOR | {"options": _OPTIONS},
    "secretGenerator": _GENERATOR | {"options": _OPTIONS, "type": str},
}


def as_flux_reads(kustomization: dict[str, Any]) -> dict[str, Any]:
    """Drop unknown keys, ignore the case of keys, and turn numbers into text where it is needed."""
    coerced: dict[str, Any] = _coerced(kustomization, _KUSTOMIZATION)
    return coerced


def scan(artifact: Artifact, folder: str) -> Iterator[str]:
    """What Flux deploys from a folder without a kustomization file: each YAML file, and each
    folder that has one."""
    for path in (joined(folder, name) for name in artifact.names(folder)):
        if artifact.is_file(path):
            yield from [path] if path.endswith(YAML_SUFFIXES) else ()
        elif artifact.is_folder(path):
            yield from [path] if file_in(artifact, path) else scan(artifact, path)


def files_in(artifact: Artifact, folder: str) -> Iterator[str]:
    files = (joined(folder, name) for name in KUSTOMIZATION_FILES)
    return (file for file in files if artifact.is_file(artifact.real(file)))


def file_in(artifact: Artifact, folder: str) -> str | None:
    return next(files_in(artifact, folder), None)


def _coerced(value: Any, shape: _Shape) -> Any:
    if shape is None:
        return value
    if isinstance(value, list):
        return [_coerced(element, shape) for element in value]
    if isinstance(value, dict) and isinstance(shape, dict):
        known = {key.lower(): key for key in shape}
        entries = ((known.get(key.lower()), child) for key, child in value.items())
        return {key: _coerced(child, shape[key]) for key, child in entries if key}
    if isinstance(value, dict):
        return {key: _coerced(child, shape) for key, child in value.items()}
    if shape is str and isinstance(value, int | float):
        return f"{value:.7g}" if isinstance(value, float) else str(value).lower()
    return value
