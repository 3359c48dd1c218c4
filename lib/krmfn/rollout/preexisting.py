"""Objects that exist before Argo CD syncs, so nothing waits for the Application that has them."""

from krmfn.core.resource import Resource
from krmfn.releases.installers import APPLICATION, created_namespace, type_of
from krmfn.rollout.edges import Edge
from krmfn.rollout.inventory import Inventory
from krmfn.rollout.needs import Implicit

_OWN_KINDS = ("Application", "ApplicationSet", "AppProject")


class Preexisting:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._given = {item.id for item in inventory.resources.given}
        # Argo CD is running, and so its own namespace exists.
        self._argo_namespaces = {
            item.namespace
            for item in inventory.of_kind(APPLICATION[1])
            if type_of(item) == APPLICATION and item not in inventory.parent
        }

    def meets(self, edge: Edge) -> bool:
        """Whether the edge comes from an implicit need for something that exists already."""
        need, provider = edge.why, edge.provider
        if not isinstance(need, Implicit) or not isinstance(provider, Resource):
            return False
        subject, is_here = need.subject, not need.cluster
        if subject.sort == "api" and subject.group == APPLICATION[0] and subject.kind in _OWN_KINDS:
            return is_here
        if subject.kind == "Namespace":
            made = map(created_namespace, self._inventory.ancestors(need.item))
            if subject.name in made or (is_here and subject.name in self._argo_namespaces):
                return True
        is_argos = subject.namespace in self._argo_namespaces and subject.name.startswith("argocd-")
        return is_here and (
            provider.id in self._given or (is_argos and provider.kind == subject.kind)
        )
