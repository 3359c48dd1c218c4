"""The user's JSON patches on generated objects."""

from typing import Any

from krmfn import Document, KrmError, Resource, Results
from krmfn.errors import ConfigError, YamlError
from krmfn.yaml import load, same
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease, Patch

_PROVEN_FIELDS = ("releaseName", "targetNamespace", "storageNamespace", "values", "valuesFrom")


def apply_patches(
    wanted: dict[str, Any], config: AppToHelmRelease, app: Resource, results: Results
) -> dict[str, Any]:
    matching = [patch for patch in config.patches if patch.target.matches(wanted, config.vars)]
    if not matching:
        return wanted
    document = Document.from_value(wanted)
    subject = f"the generated {wanted['kind']} {wanted['metadata']['name']}"
    for patch in matching:
        try:
            document.patch(_operations(patch))
        except KrmError as error:
            message = f"{subject}: {error.message}; correct the option patches"
            raise KrmError(message, app, code=error.code) from None

    before = Document.from_value(wanted)
    fixed = ("apiVersion", "kind", "metadata.name", "metadata.namespace")
    if any(document.get(field) != before.get(field) for field in fixed):
        message = f"a patch renames {subject}, which others refer to; correct the option patches"
        raise KrmError(message, app, code="patch-failed")
    for field in _PROVEN_FIELDS:
        if not same(document.get(("spec", field)), before.get(("spec", field))):
            results.warning(
                f"a patch changes spec.{field} of {subject}, so it may no longer match the App",
                app,
                code="patch-unproven",
            )
    patched: dict[str, Any] = document.value
    return patched


def _operations(patch: Patch) -> list[dict[str, Any]]:
    """A list, or the YAML text of one as in a kustomization."""
    try:
        operations = load(patch.patch) if isinstance(patch.patch, str) else patch.patch
    except YamlError as error:
        raise ConfigError(f"a patch is not YAML: {error.message}") from None
    if not isinstance(operations, list) or not all(isinstance(op, dict) for op in operations):
        raise ConfigError("a patch must be a list of JSON patch operations")
    return operations
