"""Variables that would make Flux's substitution fail."""

from collections.abc import Mapping

from krmfn import KrmError, Resource, ResourceList
from krmfn.core.positions import Location
from krmfn.core.variables import dollar_texts, fault_in, is_name
from krmfn.flux.kustomization import is_flux_kustomization
from krmfn.flux.post_build import is_exempt
from krmfn_functions.validate_app.findings import Findings

_NAME_RULE = "a variable's name has only letters, digits and _, and does not start with a digit"


def check_variables(
    resources: ResourceList, variables: Mapping[str, str], findings: Findings
) -> None:
    """Placeholders are checked only if `variables` is set; otherwise `${...}` may be plain text."""
    for name in variables:
        if not is_name(name):
            message = f"Flux would refuse {name} of the option vars: {_NAME_RULE}"
            findings.error(message, code="variable-invalid")
    for item in resources:
        try:
            if is_flux_kustomization(item):
                _check_names(item, findings)
            if variables and item.mentions("${") and not (is_exempt(item) or item.is_local_config):
                _check_texts(item, findings)
        except KrmError:
            continue  # the other rules report an object that cannot be read


def _check_names(item: Resource, findings: Findings) -> None:
    names = item.get("spec.postBuild.substitute")
    for name in names if isinstance(names, dict) else ():
        if not is_name(name) and "${" not in name:
            findings.error(
                f"Flux refuses this name, and fails the whole Kustomization: {_NAME_RULE}",
                item,
                field=("spec", "postBuild", "substitute", name),
                code="variable-invalid",
            )


def _check_texts(item: Resource, findings: Findings) -> None:
    for field, text in dollar_texts(item.value):
        if fault := fault_in(text):
            location = Location(item, field, text.count("\n", 0, fault.start) + 1)
            findings.error(fault.message, item, field=field, location=location, code=fault.code)
