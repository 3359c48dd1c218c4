"""Validate objects against the CRD in view, or else against our table of Flux's kinds."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from krmfn import KrmError, Resource, ResourceList
from krmfn.core.model import nearest
from krmfn.core.results import listed
from krmfn.core.slips import slip_for
from krmfn.core.variables import has_placeholder
from krmfn.kube.crds import CRD, CRD_GROUP
from krmfn.kube.schema.demands import UNKNOWN_KEY
from krmfn.kube.schema.structural import Refusal, Shape, Verdict, verdict_on
from krmfn.yaml import Steps, format_path
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.flux_fields import (
    NEWEST_MINOR,
    PATTERN_WORDS,
    VERSIONS,
    shape_of_kind,
)
from krmfn_functions.validate_app.flux_versions import REMOVED_IN

# Not validated: the API server drops `status`, and Flux's decryption removes `sops`.
_NOT_APPLIED = ("status", "sops")
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_MAYBE_NEWER = f"Flux up to 2.{NEWEST_MINOR} does not have it, though a newer one may"


class Definitions:
    def __init__(self, resources: ResourceList, knows_this_flux: bool, findings: Findings) -> None:
        self._resources = resources
        self._findings = findings
        self._knows_this_flux = knows_this_flux
        self._with_cel_rules: dict[str, Resource] = {}

    def check(self, item: Resource) -> bool:
        """Returns whether there was a schema to check it against."""
        crds = self._crds.get((item.group, item.kind), [])
        known = VERSIONS.get(item.group, {}).get(item.kind)
        if not (crds or known) or item.is_local_config or has_placeholder(item.api_version):
            return False
        version = item.api_version.rpartition("/")[2]
        value = {key: field for key, field in item.value.items() if key not in _NOT_APPLIED}
        if crds and self._check_by_crds(item, value, version, crds):
            return True
        if not known:
            message = f"it has no usable schema, so no {item.kind} is checked against it"
            self._findings.info(message, crds[0], code="crd-rules-unchecked")
        elif version in known:
            refusals = verdict_on(value, shape_of_kind(item.kind)).refusals
            if item.has("spec.chart.kind") and not self._knows_this_flux:  # Flux 2.10's own form
                refusals = [each for each in refusals if each.path[:2] != ("spec", "chart")]
            self._report(item, refusals, is_final=self._knows_this_flux)
        elif item.api_version not in REMOVED_IN:
            is_final = self._knows_this_flux or version[:2] < known[0][:2]
            (self._findings.error if is_final else self._findings.warning)(
                f"Flux up to 2.{NEWEST_MINOR} has no {item.kind} in {version}; use {known[0]}",
                item,
                field="apiVersion",
                code="api-version-unserved",
            )
        return bool(known)

    def say_what_is_unchecked(self) -> None:
        for kind, item in self._with_cel_rules.items():
            message = f"the CRD of {kind} also has CEL rules, which only the API server evaluates"
            self._findings.info(message, item, code="crd-rules-unchecked")

    @cached_property
    def _crds(self) -> dict[tuple[str, str], list[Resource]]:
        """The input's CRDs replace the given ones."""
        found: dict[tuple[str, str], list[Resource]] = {}
        for crd in self._resources.in_view(CRD, group=CRD_GROUP):
            try:
                key = str(crd.get("spec.group")), str(crd.get("spec.names.kind"))
            except KrmError:
                continue
            rivals = found.get(key, [crd])
            if crd.api_version.endswith("/v1") and (
                crd in self._resources or rivals[0] not in self._resources
            ):
                found.setdefault(key, []).append(crd)
        return found

    def _check_by_crds(
        self, item: Resource, value: dict[str, Any], version: str, crds: list[Resource]
    ) -> bool:
        """Return False if the CRDs are incomplete or malformed. Any of several CRDs may be the
        cluster's, so the one that finds the fewest faults is used.
        """
        served: dict[str, None] = {}
        verdicts: list[Verdict] = []
        try:
            for entry in (entry for crd in crds for entry in crd.value["spec"]["versions"]):
                if entry["served"]:
                    served[entry["name"]] = None
                    if entry["name"] == version:
                        shape = entry["schema"]["openAPIV3Schema"]
                        required = [key for key in shape.get("required", ()) if key != "status"]
                        verdicts.append(verdict_on(value, shape | {"required": required}))
        except _MALFORMED:
            return False
        if verdicts:
            verdict = min(verdicts, key=lambda each: len(each.refusals))
            self._report(item, verdict.refusals, is_final=True, related=(crds[0],))
            if verdict.met_cel_rules and item.group not in VERSIONS:
                self._with_cel_rules.setdefault(item.kind, item)
        elif not self._findings.has_error_at(item, "apiVersion"):
            self._findings.error(
                f"the CRD of {item.kind} does not serve {version}; "
                f"it serves {listed(list(served)) or 'no version'}",
                item,
                field="apiVersion",
                related=(crds[0],),
                code="api-version-unserved",
            )
        return True

    def _report(
        self,
        item: Resource,
        refusals: list[Refusal],
        *,
        is_final: bool,
        related: tuple[Resource, ...] = (),
    ) -> None:
        """Unless the schema `is_final`, a newer Flux may know a field or a choice that it lacks."""
        findings = self._findings
        misspelled: set[Steps] = set()
        for path, keyword, problem, shape in refusals:
            if path in misspelled or findings.has_error_at(item, path):
                continue
            code, is_certain = "invalid-object", True
            if keyword == UNKNOWN_KEY:
                key, keys = str(path[-1]), list(shape.get("properties", ()))
                slip = slip_for(key, keys)
                misspelled.add((*path[:-1], slip or key))
                code, is_certain = "unknown-field", is_final or bool(slip) or path[0] != "spec"
                problem = f"{item.kind} has no such field" if is_certain else _MAYBE_NEWER
                if meant := slip or _place_for(item, path) or nearest(key, keys):
                    problem += f"; did you mean {meant}?"
            elif keyword == "enum" and not is_final:
                is_certain = bool(slip_for(str(item.get(path)), shape["enum"]))
                problem += "" if is_certain else f", at least in Flux up to 2.{NEWEST_MINOR}"
            elif keyword == "pattern":
                problem = PATTERN_WORDS.get(shape["pattern"], problem)
            report = findings.error if is_certain else findings.warning
            report(problem, item, field=path, related=related, code=code)


def _place_for(item: Resource, path: Steps) -> str | None:
    """Return the correct path for a Flux field that is indented wrongly, if there is one."""
    if item.kind not in VERSIONS.get(item.group, ()):
        return None
    places = [at for at in _fields(shape_of_kind(item.kind), ()) if at[-1] == path[-1]]
    return format_path(min(places, key=len)) if places and path not in places else None


def _fields(shape: Shape, at: Steps) -> Iterator[Steps]:
    for key, inner in shape.get("properties", {}).items():
        yield (*at, key)
        yield from _fields(inner, (*at, key))
