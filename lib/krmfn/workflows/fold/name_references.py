"""The `configurations` with which kustomize keeps an App's references in step with renaming."""

from collections.abc import Collection, Iterable
from typing import Any

from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.repo.editor import Editor

_KUBECONFIG, _VALUES = "spec/kubeConfig/secretRef/name", "spec/valuesFrom/name"


def write_name_references(
    files: Iterable[str], needed: Collection[str], editor: Editor
) -> set[str]:
    """Returns the files that now cover HelmReleases. The `needed` ones keep their App entries."""
    covering = set()
    for file in files:
        document = editor.open(file)
        for steps, specs in list(document.find("nameReference[*].fieldSpecs")):
            for_apps = [spec for spec in specs or () if spec.get("kind") == apps.KIND]
            kept = [spec for spec in specs or () if spec not in for_apps or file in needed]
            for new in map(_for_release, for_apps):
                covering.add(file)
                kept += [] if new in kept else [new]
            if for_apps:
                document.set(steps, kept)
    return covering


def _for_release(spec: dict[str, Any]) -> dict[str, Any]:
    path = _KUBECONFIG if "kubeConfig" in str(spec.get("path")) else _VALUES
    return {"kind": helmrelease.KIND, "path": path}
