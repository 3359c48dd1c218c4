"""The fields that the API server refuses to change."""

from collections.abc import Iterator
from typing import Any

from krmfn.kube.kinds import RBAC
from krmfn.kube.manifests import Object, identity
from krmfn.yaml import same


def _spec(*names: str) -> dict[str, Any]:
    return dict.fromkeys(f"spec.{name}" for name in names)


# Each immutable field and its server-side default. A default that is a mapping is merged in.
_FIELDS: dict[tuple[str, str], dict[str, Any]] = {
    ("apps", "Deployment"): _spec("selector"),
    ("apps", "ReplicaSet"): _spec("selector"),
    ("apps", "DaemonSet"): _spec("selector"),
    ("apps", "StatefulSet"): _spec("selector", "serviceName", "volumeClaimTemplates")
    | {"spec.podManagementPolicy": "OrderedReady"},
    ("batch", "Job"): _spec("template", "selector", "podFailurePolicy", "successPolicy")
    | _spec("backoffLimitPerIndex", "managedBy")
    | {"spec.completions": 1, "spec.completionMode": "NonIndexed"},
    ("", "PersistentVolumeClaim"): _spec("storageClassName", "accessModes", "selector")
    | _spec("dataSource", "dataSourceRef")
    | {"spec.volumeMode": "Filesystem"},
    ("", "PersistentVolume"): _spec("csi.driver", "csi.volumeHandle", "csi.volumeAttributes")
    | _spec("csi.fsType", "nfs", "hostPath", "local", "iscsi", "fc")
    | {"spec.volumeMode": "Filesystem"},
    ("", "Secret"): {"type": "Opaque"},
    (RBAC, "RoleBinding"): {"roleRef": {"apiGroup": RBAC}},
    (RBAC, "ClusterRoleBinding"): {"roleRef": {"apiGroup": RBAC}},
    ("storage.k8s.io", "StorageClass"): dict.fromkeys(("provisioner", "parameters"))
    | {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    ("storage.k8s.io", "CSIDriver"): {
        "spec.attachRequired": True,
        "spec.volumeLifecycleModes": ["Persistent"],
    },
    ("scheduling.k8s.io", "PriorityClass"): {
        "value": 0,
        "preemptionPolicy": "PreemptLowerPriority",
    },
    ("networking.k8s.io", "IngressClass"): _spec("controller"),
    ("node.k8s.io", "RuntimeClass"): {"handler": None},
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _spec("scope", "names.kind"),
}
_POD_MAY_CHANGE = ("activeDeadlineSeconds", "tolerations", "schedulingGates")
_UNITS = {unit: 1000.0**power for power, unit in enumerate("kMGTPE", start=1)} | {
    f"{unit}i": 1024.0**power for power, unit in enumerate("KMGTPE", start=1)
}


def refused_fields(old: Object, new: Object) -> list[str]:
    """The immutable fields that differ, and so make an update from `old` to `new` fail."""
    kind = identity(old)[:2]
    fields = [
        field
        for field, default in _FIELDS.get(kind, {}).items()
        if not same(_with_default(old, field, default), _with_default(new, field, default))
    ]
    if "spec.completions" in fields and _at(old, "spec.completionMode") == "Indexed":
        fields.remove("spec.completions")
    return fields + ([] if kind[0] else list(_in_core_kinds(kind[1], old, new)))


def _in_core_kinds(kind: str, old: Object, new: Object) -> Iterator[str]:
    """The changed fields of core kinds that are immutable only for some values."""

    def changed(*fields: str) -> Iterator[str]:
        return (field for field in fields if not same(_at(old, field), _at(new, field)))

    if kind in ("ConfigMap", "Secret") and old.get("immutable") is True:
        yield from changed("data", "binaryData", "immutable")
    elif kind == "Service":
        types = {_at(old, "spec.type"), _at(new, "spec.type")}
        if _at(new, "spec.clusterIP") and "ExternalName" not in types:  # if unset, the old IP stays
            yield from changed("spec.clusterIP")
        if types == {"LoadBalancer"}:
            yield from changed("spec.loadBalancerClass")
    elif kind == "PersistentVolumeClaim":
        if _at(old, "spec.volumeName"):
            yield from changed("spec.volumeName")
        size = "spec.resources.requests.storage"
        if 0 < _quantity(_at(new, size)) < _quantity(_at(old, size)):
            yield size
    elif kind == "Pod" and not same(_fixed_in_pod(old), _fixed_in_pod(new)):
        yield "spec"


def _at(value: Any, field: str) -> Any:
    for name in field.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return None if value in ("", [], {}) else value


def _with_default(value: Object, field: str, default: Any) -> Any:
    found = _at(value, field)
    if isinstance(found, dict) and isinstance(default, dict):
        return default | {key: child for key, child in found.items() if child}
    if field == "spec.volumeClaimTemplates" and isinstance(found, list):
        names = ("metadata.name", "metadata.labels", "metadata.annotations", "spec.resources")
        fields = _FIELDS["", "PersistentVolumeClaim"] | dict.fromkeys(names)
        return [[_with_default(claim, *each) for each in fields.items()] for claim in found]
    return default if found is None else found


def _fixed_in_pod(pod: Object) -> Any:
    spec = _at(pod, "spec")
    if not isinstance(spec, dict):
        return spec
    fixed = {key: child for key, child in spec.items() if key not in _POD_MAY_CHANGE}
    for key in ("containers", "initContainers"):
        if isinstance(fixed.get(key), list):
            fixed[key] = [c | {"image": ""} if isinstance(c, dict) else c for c in fixed[key]]
    return fixed


def _quantity(value: Any) -> float:
    """Parse a Kubernetes quantity, such as 10Gi. 0 if the value is not one."""
    text = str(value)
    number = text.rstrip("kKMGTPEi")
    try:
        return float(number) * _UNITS.get(text[len(number) :], 1)
    except ValueError:
        return 0
