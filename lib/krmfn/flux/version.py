"""Which Helm the Flux in view is built on."""

import re

from krmfn.core import annotations
from krmfn.core.resource_list import ResourceList
from krmfn.flux.helmrelease import GROUP

# On the HelmRelease CRD in a snapshot, which leaves out the schema.
HELM_MAJOR = annotations.PREFIX + "helm"

_FIRST_CONTROLLER_ON_HELM_4 = (1, 5)
_CONTROLLER_IMAGE = re.compile(r"helm-controller:v?(\d+)\.(\d+)")
_IMAGES = "spec.template.spec.containers[*].image"
_SPEC = "spec.versions[*].schema.openAPIV3Schema.properties.spec.properties"
_HELM_4_FIELD = "install.properties.serverSideApply"


def helm_major(resources: ResourceList) -> int | None:
    """By helm-controller's Deployment, or else the HelmRelease CRD. None if neither is in view."""
    for deployment in resources.in_view("Deployment", group="apps"):
        if deployment.mentions("helm-controller"):
            for _, image in deployment.find(_IMAGES):
                if found := _CONTROLLER_IMAGE.search(str(image)):
                    return 4 if (int(found[1]), int(found[2])) >= _FIRST_CONTROLLER_ON_HELM_4 else 3
    kind, group = "CustomResourceDefinition", "apiextensions.k8s.io"
    for crd in resources.in_view(kind, group=group, name=f"helmreleases.{GROUP}"):
        if any(crd.find(_SPEC)):
            return 4 if any(crd.find(f"{_SPEC}.{_HELM_4_FIELD}")) else 3
        if (noted := crd.annotations.get(HELM_MAJOR, "")).isdecimal():
            return int(noted)
    return None
