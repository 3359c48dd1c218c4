"""Which Flux a cluster runs, as far as its objects say. A version is the minor of 2.x."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator

from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.flux.groups import OPERATOR_GROUP
from krmfn.kube.crds import CRD, CRD_GROUP

_OLDEST_MINOR, _FIRST_ON_HELM_4 = 6, 8
_VERSION = re.compile(r"[v~]?2\.([0-9]{1,4})(?:\.(?:[0-9]+|x))?")
_SPEC_FIELDS = "spec.versions[name=v2].schema.openAPIV3Schema.properties.spec.properties"
# For each Flux minor, a HelmRelease field that the next minor added.
_NEXT_FIELDS = {6: "commonMetadata", 7: "waitStrategy", 8: "postRenderStrategy"}


def minor_of(version: str) -> int:
    """Parse a version that the user gives, such as 2.7. Raises if it is malformed or too old."""
    found = re.fullmatch(r"v?2\.([0-9]{1,4})(?:\.[0-9]+)?", version)
    if not found or int(found[1]) < _OLDEST_MINOR:
        raise ValueError(f"must be a version of Flux from 2.{_OLDEST_MINOR} on")
    return int(found[1])


FluxVersion = Annotated[str, AfterValidator(lambda version: minor_of(version) and version)]


def helm_of(minor: int) -> int:
    """The major version of the Helm in this Flux."""
    return 4 if minor >= _FIRST_ON_HELM_4 else 3


def installed_minor(resources: ResourceList) -> int | None:
    """The newest Flux minor in view, or None. From a CRD without a version label, 9 means 9+."""
    with suppress(KrmError):
        return max(_minors(resources), default=None)
    return None


def _minors(resources: ResourceList) -> Iterator[int]:
    for item in resources.in_view("FluxInstance", group=OPERATOR_GROUP):
        if found := _VERSION.fullmatch(str(item.get("spec.distribution.version"))):
            yield int(found[1])
    name = f"helmreleases.{helmrelease.GROUP}"
    for item in resources.in_view(CRD, group=CRD_GROUP, name=name):
        fields = item.get(_SPEC_FIELDS)
        if found := _VERSION.fullmatch(item.labels.get("app.kubernetes.io/version", "")):
            yield int(found[1])
        elif isinstance(fields, dict):
            lacking = (minor for minor, field in _NEXT_FIELDS.items() if field not in fields)
            yield next(lacking, max(_NEXT_FIELDS) + 1)
