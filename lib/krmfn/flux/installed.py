"""Which Flux a cluster runs, as far as its objects say. A version is the minor of 2.x."""

import re
from collections.abc import Iterator
from contextlib import suppress

from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError
from krmfn.flux import helmrelease

_VERSION = re.compile(r"[v~]?2\.([0-9]{1,4})(?:\.(?:[0-9]+|x))?")
_SPEC_FIELDS = "spec.versions[name=v2].schema.openAPIV3Schema.properties.spec.properties"
# A field of the HelmRelease, by the last version without it.
_NEXT_FIELDS = {6: "commonMetadata", 7: "waitStrategy", 8: "postRenderStrategy"}


def installed_minor(resources: ResourceList) -> int | None:
    """None if Flux is not in view. Of several, the newest. Without a label, 9 means 9 or later."""
    with suppress(KrmError):
        return max(_minors(resources), default=None)
    return None


def _minors(resources: ResourceList) -> Iterator[int]:
    for item in resources.in_view("FluxInstance", group="fluxcd.controlplane.io"):
        if found := _VERSION.fullmatch(str(item.get("spec.distribution.version"))):
            yield int(found[1])
    name = f"helmreleases.{helmrelease.GROUP}"
    for item in resources.in_view(
        "CustomResourceDefinition", group="apiextensions.k8s.io", name=name
    ):
        fields = item.get(_SPEC_FIELDS)
        if found := _VERSION.fullmatch(item.labels.get("app.kubernetes.io/version", "")):
            yield int(found[1])
        elif isinstance(fields, dict):
            lacking = (minor for minor, field in _NEXT_FIELDS.items() if field not in fields)
            yield next(lacking, max(_NEXT_FIELDS) + 1)
