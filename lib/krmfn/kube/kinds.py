"""Which API groups Kubernetes itself serves, and which kinds have no namespace."""

RBAC = "rbac.authorization.k8s.io"

_BUILT_IN_GROUPS = frozenset(("", "apps", "autoscaling", "batch", "extensions", "policy")) | {
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "authentication"),
        *("authorization", "certificates", "coordination", "discovery", "events"),
        *("flowcontrol.apiserver", "internal.apiserver", "networking", "node"),
        *("rbac.authorization", "resource", "scheduling", "storage", "storagemigration"),
    )
}
# What a cluster is assumed to serve if nothing tells.
USUAL_APIS = (
    *("v1", "autoscaling/v2"),
    *(f"{group}/v1" for group in sorted(_BUILT_IN_GROUPS - {"", "extensions"})),
)
_CLUSTER_SCOPED = frozenset(
    (
        *("APIService", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding"),
        *("ClusterTrustBundle", "CSIDriver", "CSINode", "CustomResourceDefinition", "DeviceClass"),
        *("FlowSchema", "IngressClass", "IPAddress", "MutatingAdmissionPolicy", "Namespace"),
        *("MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "Node", "ServiceCIDR"),
        *("PersistentVolume", "PriorityClass", "PriorityLevelConfiguration", "ResourceSlice"),
        *("RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy", "VolumeAttachment"),
        *("ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration"),
        "VolumeAttributesClass",
    )
)
_CUSTOM_CLUSTER_SCOPED = ("CompositeResourceDefinition", "GatewayClass", "VolumeSnapshotClass")


def is_built_in_group(group: str) -> bool:
    return group in _BUILT_IN_GROUPS


def is_custom_group(group: str) -> bool:
    """Whether only a CRD or an APIService can serve it. Such a group has a domain."""
    return "." in group and group not in _BUILT_IN_GROUPS


def is_cluster_scoped(group: str, kind: str) -> bool:
    """Exact for built-in kinds. For custom kinds it is a guess from names like ClusterIssuer."""
    if group in _BUILT_IN_GROUPS:
        return kind in _CLUSTER_SCOPED
    return kind in _CUSTOM_CLUSTER_SCOPED or (
        kind.startswith("Cluster") and kind != "Cluster" and "x-k8s.io" not in group
    )


def is_namespaced(group: str, kind: str) -> bool:
    """Whether the kind is known to need a namespace."""
    return group in _BUILT_IN_GROUPS and kind not in _CLUSTER_SCOPED
