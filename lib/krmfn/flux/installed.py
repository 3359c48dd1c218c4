"""Which Flux a cluster runs, as its objects or the user say."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator

from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError
from krmfn.flux import helmrelease, versions
from krmfn.flux.groups import FLUX_INSTANCE, OPERATOR_GROUP
from krmfn.flux.versions import LAST_PATCH, Flux, Version
from krmfn.kube.crds import CRD, CRD_GROUP

VERSION_LABEL = "app.kubernetes.io/version"
RELEASE_CRD = f"helmreleases.{helmrelease.GROUP}"
_CONTROLLERS = ("helm-controller", "kustomize-controller")
TELLING = ((FLUX_INSTANCE[1], ""), (CRD, RELEASE_CRD), *(("Deployment", n) for n in _CONTROLLERS))
"""The kind and name of each object that tells which Flux runs. "" is any name."""

_VERSION = re.compile(r"([v~]?)2\.([0-9]{1,4})(?:\.(?:([0-9]{1,4})|x))?")
_UNBOUNDED = re.compile(r"v?2(?:\.[x*]){0,2}|[x*]|(?:\^|>=? ?)v?2\S*")
_SPEC_FIELDS = "spec.versions[name=v2].schema.openAPIV3Schema.properties.spec.properties"
# For each Flux minor, a HelmRelease field that the next minor added.
_NEXT_FIELDS = {6: "commonMetadata", 7: "waitStrategy", 8: "postRenderStrategy"}


def minor_of(version: str) -> int:
    """Parse a version that the user gives, such as 2.7. Raises if it is malformed or too old."""
    found = _parsed(version) if re.fullmatch(r"v?[0-9.]+", version) else None
    if not found or found < versions.OLDEST:
        raise ValueError(f"must be a version of Flux from 2.{versions.OLDEST[0]} on")
    return found[0]


FluxVersion = Annotated[str, AfterValidator(lambda version: minor_of(version) and version)]


def flux_of(resources: ResourceList, stated: str | None = None) -> Flux:
    """The Flux that the user has `stated`, or else the one in view, with its feature gates."""
    version = _parsed(stated) if stated else installed_version(resources)
    settings: list[Any] = []
    with suppress(KrmError):
        for item in resources.in_view(FLUX_INSTANCE[1], group=OPERATOR_GROUP):
            settings.append(item.get("spec.kustomize"))
            if not version and _UNBOUNDED.fullmatch(str(item.get("spec.distribution.version"))):
                version = versions.NEWEST  # the operator upgrades to each new release
        for name in _CONTROLLERS:
            found = resources.in_view("Deployment", group="apps", name=name)
            settings += (item.get("spec.template.spec.containers") for item in found)
    flux = versions.flux_at(version) if version else versions.ASSUMED
    for gate, changes in versions.GATES.items():
        flux = flux._replace(**changes) if gate in str(settings) else flux
    return flux


def installed_version(resources: ResourceList) -> Version | None:
    """The newest Flux in view, or None."""
    with suppress(KrmError):
        return max(_versions(resources), default=None)
    return None


def installed_minor(resources: ResourceList) -> int | None:
    """From a CRD without a version label, 9 means 9 or newer."""
    version = installed_version(resources)
    return version[0] if version else None


def _parsed(text: str) -> Version | None:
    if not (found := _VERSION.fullmatch(text)):
        return None
    return int(found[2]), int(found[3]) if found[3] and found[1] != "~" else LAST_PATCH


def _versions(resources: ResourceList) -> Iterator[Version]:
    for item in resources.in_view(FLUX_INSTANCE[1], group=OPERATOR_GROUP):
        if found := _parsed(str(item.get("spec.distribution.version"))):
            yield found
    for item in resources.in_view(CRD, group=CRD_GROUP, name=RELEASE_CRD):
        if found := _parsed(item.labels.get(VERSION_LABEL, "")):
            yield found
        elif isinstance(fields := item.get(_SPEC_FIELDS), dict):
            lacking = (minor for minor, field in _NEXT_FIELDS.items() if field not in fields)
            yield next(lacking, max(_NEXT_FIELDS) + 1), LAST_PATCH
