"""What can be required and provided, and what every cluster has."""

from typing import Literal, NamedTuple

from krmfn.core.resource import ResourceId
from krmfn.flux.groups import is_flux_group
from krmfn.flux.sources import BOOTSTRAP_NAME
from krmfn.kube.kinds import RBAC, is_built_in_group, is_cluster_scoped

_BUILT_IN_NAMES = {
    "Namespace": ("default", "kube-system", "kube-public", "kube-node-lease"),
    "ServiceAccount": ("default",),
    "ConfigMap": ("kube-root-ca.crt",),
    "Role": ("extension-apiserver-authentication-reader",),
    "ClusterRole": ("cluster-admin", "admin", "edit", "view"),
    "PriorityClass": ("system-cluster-critical", "system-node-critical"),
}


class Subject(NamedTuple):
    """What is required or provided. An API has a group and a kind, and most others just a name."""

    sort: Literal["capability", "resource", "api", "image", "pool", "step"]
    group: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        if self.sort == "resource":
            return str(ResourceId(*self[1:])) if self.name else f"any {self.kind}"
        if self.sort == "api":
            return f"the API {self.group}/{self.kind}"
        return "a manual step" if self.sort == "step" else f"the {self.sort} {self.name}"

    @property
    def is_built_in(self) -> bool:
        if self.sort not in ("api", "resource") or not is_built_in_group(self.group):
            return False
        is_system_role = self.group == RBAC and self.name.startswith("system:")
        is_known = self.name in _BUILT_IN_NAMES.get(self.kind, ())
        return self.sort == "api" or is_system_role or is_known

    @property
    def comes_with_flux(self) -> bool:
        """Whether installing Flux provides it. A cluster that applies Flux objects has Flux."""
        if self.sort == "api":
            return is_flux_group(self.group)
        return (self.kind, self.name) == ("Namespace", BOOTSTRAP_NAME)


def resource(group: str, kind: str, namespace: str, name: str) -> Subject:
    return Subject(
        "resource", group, kind, "" if is_cluster_scoped(group, kind) else namespace, name
    )
