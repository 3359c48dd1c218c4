"""Finds what an object needs in order to become healthy, though it can be applied without that.

Argo CD and kpt wait for applied objects to become healthy before they go on. So what an object's
health needs must not be applied later than the object itself.
"""

from collections.abc import Iterator
from typing import Any

from krmfn import Resource
from krmfn.kube.graph import strong_components
from krmfn.kube.kinds import RBAC
from krmfn.releases.installers import type_of
from krmfn.rollout.edges import Edge, Vertex
from krmfn.rollout.levels import Link
from krmfn.rollout.plan import Plan
from krmfn.rollout.subjects import resource
from krmfn_functions.order_rollout.gates import plural_of

_CLAIM, _SERVICE = ("", "PersistentVolumeClaim"), ("", "Service")
_DEPLOYMENT, _SECRET = ("apps", "Deployment"), ("", "Secret")
# For each kind: the fields that refer to an object, and that object's default group and kind.
_NAMED = {
    "APIService": {"spec.service": _SERVICE},
    "MutatingWebhookConfiguration": {"webhooks[*].clientConfig.service": _SERVICE},
    "ValidatingWebhookConfiguration": {"webhooks[*].clientConfig.service": _SERVICE},
    "HorizontalPodAutoscaler": {"spec.scaleTargetRef": _DEPLOYMENT},
    "ScaledObject": {"spec.scaleTargetRef": _DEPLOYMENT},
    "Canary": {"spec.targetRef": _DEPLOYMENT},
    "Gateway": {
        "spec.gatewayClassName": ("gateway.networking.k8s.io", "GatewayClass"),
        "spec.listeners[*].tls.certificateRefs[*]": _SECRET,
    },
    "Issuer": {"spec.ca.secretName": _SECRET},
    "PersistentVolumeClaim": {
        "spec.volumeName": ("", "PersistentVolume"),
        "spec.dataSource": _CLAIM,
        "spec.dataSourceRef": _CLAIM,
    },
    "VolumeSnapshot": {"spec.source.persistentVolumeClaimName": _CLAIM},
}
# Objects of these kinds are healthy as soon as they are applied, so they never block a wave.
_PASSIVE = (
    *("ConfigMap", "CSIDriver", "CustomResourceDefinition", "Endpoints", "EndpointSlice"),
    *("IngressClass", "LimitRange", "Namespace", "NetworkPolicy", "PersistentVolume"),
    *("PriorityClass", "ResourceQuota", "RuntimeClass", "Secret", "ServiceAccount", "StorageClass"),
)


def is_passive(vertex: Vertex) -> bool:
    group, kind = type_of(vertex)
    if isinstance(vertex, Resource) and (group, kind) == _SERVICE:
        return bool(vertex.get("spec.type") != "LoadBalancer")
    return group == RBAC or kind in _PASSIVE


def is_mount(link: Link) -> bool:
    """Whether the link leads from a workload to a claim that its pods mount."""
    has_pods = isinstance(link.consumer, Resource) and _pod_of(link.consumer) is not None
    return has_pods and type_of(link.provider) == _CLAIM


def health_edges(plan: Plan) -> list[Edge]:
    return [
        Edge(item, needed, "implicit", why)
        for item, needed, why in _Health(plan).needs()
        if item is not needed and item not in plan.held and needed not in plan.held
    ]


_Need = tuple[Resource, Resource, str]


class _Health:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._inventory = plan, plan.inventory
        self._workloads: dict[tuple[str, str], list[Resource]] = {}
        self._by_account: dict[tuple[str, str, str], list[Resource]] = {}
        for item in self._inventory.deployed:
            if (pod := _pod_of(item)) is not None:
                self._workloads.setdefault(self._location(item), []).append(item)
                account = str(item.get((*pod, "spec", "serviceAccountName")) or "default")
                self._by_account.setdefault((*self._location(item), account), []).append(item)

    def needs(self) -> Iterator[_Need]:
        yield from self._of_claims()
        yield from self._of_roles()
        for item in self._inventory.deployed:
            for path, default in _NAMED.get(item.kind, {}).items():
                for _, named in item.find(path):
                    if needed := self._find(item, named, default):
                        yield item, needed, "it does not work without it"
                        for backend in self._backends(needed):
                            yield item, backend, f"it calls that through {needed}"

    def _of_claims(self) -> Iterator[_Need]:
        """Yield references that create no order, such as to claims, and each claim's first pod."""
        users: dict[Resource, list[Resource]] = {}
        for need in self._plan.needs.implicit(even_if_ignored=True):
            needed = need.providers[0].node if need.providers else None
            if isinstance(needed, Resource) and not need.is_ordered and not is_passive(need.item):
                yield need.item, needed, need.reason
                if type_of(needed) == _CLAIM and need.item.kind != "CronJob":
                    users.setdefault(needed, []).append(need.item)
        graph: dict[Vertex, list[Vertex]] = {}
        for edge in self._plan.found.edges if users else ():
            graph.setdefault(edge.consumer, []).append(edge.provider)
        position = {
            one: index
            for index, component in enumerate(strong_components(graph))
            for one in component
        }
        for claim, pods in users.items():
            if not self._binds_at_once(claim):
                first = min(pods, key=lambda pod: position.get(pod, -1))
                yield claim, first, "a claim may stay Pending until a pod uses it"

    def _binds_at_once(self, claim: Resource) -> bool:
        name = claim.get("spec.storageClassName")
        classes = [one for one in self._inventory.of_kind("StorageClass") if one.name == name]
        is_immediate = all(one.get("volumeBindingMode") in (None, "Immediate") for one in classes)
        return bool(claim.get("spec.volumeName") or name == "" or (classes and is_immediate))

    def _of_roles(self) -> Iterator[_Need]:
        """A workload needs its role bindings. A kind whose status they cover needs the workload."""
        controllers: dict[tuple[str, str, str], dict[Resource, None]] = {}
        for binding in self._inventory.deployed:
            if binding.group != RBAC:
                continue
            cluster, namespace = self._location(binding)
            role = self._find(binding, binding.get("roleRef"), (RBAC, "Role"))
            for _, subject in binding.find("subjects[*]"):
                if not isinstance(subject, dict) or subject.get("kind") != "ServiceAccount":
                    continue
                account = str(subject.get("namespace") or namespace), str(subject.get("name"))
                for workload in self._by_account.get((cluster, *account), ()):
                    yield workload, binding, "that gives its ServiceAccount its permissions"
                    for controlled in _statuses(role) if role else ():
                        controllers.setdefault((cluster, *controlled), {})[workload] = None
        for item in self._inventory.deployed if controllers else ():
            if not is_passive(item) and _pod_of(item) is None:
                key = self._inventory.cluster_of(item), item.group, plural_of(item.kind)
                for workload in controllers.get(key, ()):
                    yield item, workload, "that is its controller"

    def _find(self, item: Resource, named: Any, default: tuple[str, str]) -> Resource | None:
        """The object that the reference names, or its creator, if that is applied from here."""
        ref = named if isinstance(named, dict) else {"name": named}
        group = ref.get("apiGroup") or str(ref.get("apiVersion", "")).rpartition("/")[0]
        cluster, namespace = self._location(item)
        subject = resource(
            str(group or default[0]),
            str(ref.get("kind") or default[1]),
            str(ref.get("namespace") or namespace),
            str(ref.get("name")),
        )
        search = self._plan.needs.providers.search(
            subject, self._inventory.package_of(item), cluster
        )
        nodes = (provider.node for provider in next(search, []))
        return next((node for node in nodes if isinstance(node, Resource)), None)

    def _backends(self, service: Resource) -> Iterator[Resource]:
        selector = service.get("spec.selector") if type_of(service) == _SERVICE else None
        if selector and isinstance(selector, dict):
            for workload in self._workloads.get(self._location(service), ()):
                labels = workload.get((*(_pod_of(workload) or ()), "metadata", "labels"))
                if isinstance(labels, dict) and all(labels.get(k) == selector[k] for k in selector):
                    yield workload

    def _location(self, item: Resource) -> tuple[str, str]:
        return self._inventory.cluster_of(item), self._inventory.namespace_of(item)


def _pod_of(item: Resource) -> tuple[str, ...] | None:
    """The path to the item's pod template: () for a Pod, and None if it has no template."""
    if type_of(item) == ("", "Pod"):
        return ()
    return ("spec", "template") if item.has("spec.template.spec.containers") else None


def _statuses(role: Resource) -> Iterator[tuple[str, str]]:
    """The group and plural of each kind whose status the role covers."""
    for steps, name in role.find("rules[*].resources[*]"):
        if str(name).endswith("/status"):
            groups = role.get((*steps[:2], "apiGroups"))
            for group in groups if isinstance(groups, list) else ():
                yield str(group), str(name).removesuffix("/status")
