"""The places where one object names another."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux.groups import ARTIFACT_GENERATOR
from krmfn.flux.sources import GROUP as FLUX_SOURCE
from krmfn.kube.kinds import RBAC
from krmfn.releases.installers import APP, APPLICATION, HELM_RELEASE, KUSTOMIZATION
from krmfn.rollout.subjects import Subject, resource
from krmfn.yaml import Steps

CERT_MANAGER = "cert-manager.io"
EXTERNAL_SECRETS = "external-secrets.io"
_NETWORKING = "networking.k8s.io"
_GATEWAY = "gateway.networking.k8s.io"


class Rule(NamedTuple):
    group: str
    kind: str
    # Whether the mapping that holds the name may also set `kind` and `group`, or `namespace`.
    is_typed: bool = False
    has_namespace: bool = False
    is_ordered: bool = True
    # Whether the named object is in the cluster that the release installs into.
    is_remote: bool = False


class Reference(NamedTuple):
    subject: Subject
    field: Steps
    rule: Rule
    is_optional: bool


_SECRET, _CONFIG_MAP = Rule("", "Secret"), Rule("", "ConfigMap")
_ACCOUNT, _TARGET_NAMESPACE = Rule("", "ServiceAccount"), Rule("", "Namespace", is_remote=True)
_STORAGE_CLASS = Rule("storage.k8s.io", "StorageClass")
_INGRESS_CLASS = Rule(_NETWORKING, "IngressClass")
_SOURCE = Rule(FLUX_SOURCE, "GitRepository", is_typed=True, has_namespace=True)
_STORE = Rule(EXTERNAL_SECRETS, "SecretStore", is_typed=True)
_BACKEND = Rule("", "Service", is_ordered=False)

_CONTAINER = {
    "env.*.valueFrom.secretKeyRef.name": _SECRET,
    "env.*.valueFrom.configMapKeyRef.name": _CONFIG_MAP,
    "envFrom.*.secretRef.name": _SECRET,
    "envFrom.*.configMapRef.name": _CONFIG_MAP,
}
_POD = {
    f"{containers}.*.{path}": rule
    for containers in ("containers", "initContainers", "ephemeralContainers")
    for path, rule in _CONTAINER.items()
} | {
    "serviceAccountName": _ACCOUNT,
    "priorityClassName": Rule("scheduling.k8s.io", "PriorityClass"),
    "imagePullSecrets.*.name": _SECRET,
    "volumes.*.secret.secretName": _SECRET,
    "volumes.*.configMap.name": _CONFIG_MAP,
    "volumes.*.projected.sources.*.secret.name": _SECRET,
    "volumes.*.projected.sources.*.configMap.name": _CONFIG_MAP,
    # A claim may stay Pending until its first pod exists, so waiting for it would never end.
    "volumes.*.persistentVolumeClaim.claimName": Rule(
        "", "PersistentVolumeClaim", is_ordered=False
    ),
}
_ANY_KIND = {
    f"{pod}.{path}": rule
    for pod in ("spec.template.spec", "spec.jobTemplate.spec.template.spec")
    for path, rule in _POD.items()
} | {"spec.volumeClaimTemplates.*.spec.storageClassName": _STORAGE_CLASS}
_BINDING = {
    "roleRef.name": Rule(RBAC, "Role", is_typed=True),
    "subjects.*.name": _ACCOUNT._replace(is_typed=True, has_namespace=True, is_ordered=False),
}
_FLUX = {
    "spec.targetNamespace": _TARGET_NAMESPACE,
    "spec.serviceAccountName": _ACCOUNT._replace(is_remote=True),
    "spec.kubeConfig.secretRef.name": _SECRET,
    "spec.kubeConfig.configMapRef.name": _CONFIG_MAP,
}
# A key is a group and kind, or a group alone for all of its kinds.
_RULES: dict[tuple[str, str] | str, dict[str, Rule]] = {
    ("", "Pod"): {f"spec.{path}": rule for path, rule in _POD.items()},
    ("", "PersistentVolumeClaim"): {"spec.storageClassName": _STORAGE_CLASS},
    ("", "ServiceAccount"): {"imagePullSecrets.*.name": _SECRET._replace(is_ordered=False)},
    (RBAC, "RoleBinding"): _BINDING,
    (RBAC, "ClusterRoleBinding"): _BINDING,
    (_NETWORKING, "Ingress"): {
        "spec.ingressClassName": _INGRESS_CLASS,
        "spec.tls.*.secretName": _SECRET,
        "spec.defaultBackend.service.name": _BACKEND,
        "spec.rules.*.http.paths.*.backend.service.name": _BACKEND,
    },
    _GATEWAY: {
        "spec.parentRefs.*.name": Rule(_GATEWAY, "Gateway", is_typed=True, has_namespace=True),
        "spec.rules.*.backendRefs.*.name": _BACKEND._replace(is_typed=True, has_namespace=True),
    },
    (CERT_MANAGER, "Certificate"): {
        "spec.issuerRef.name": Rule(CERT_MANAGER, "Issuer", is_typed=True)
    },
    EXTERNAL_SECRETS: {
        "spec.secretStoreRef.name": _STORE,
        "spec.data.*.sourceRef.storeRef.name": _STORE,
        "spec.dataFrom.*.sourceRef.storeRef.name": _STORE,
    },
    ARTIFACT_GENERATOR: {"spec.sources.*.name": _SOURCE},
    FLUX_SOURCE: {"spec.secretRef.name": _SECRET, "spec.sourceRef.name": _SOURCE},
    HELM_RELEASE: _FLUX
    | {
        "spec.chart.spec.sourceRef.name": _SOURCE,
        "spec.chartRef.name": _SOURCE,
        "spec.valuesFrom.*.name": _CONFIG_MAP._replace(is_typed=True),
    },
    KUSTOMIZATION: _FLUX
    | {
        "spec.sourceRef.name": _SOURCE,
        "spec.decryption.secretRef.name": _SECRET,
        "spec.postBuild.substituteFrom.*.name": _CONFIG_MAP._replace(is_typed=True),
    },
    APPLICATION: {"spec.destination.namespace": _TARGET_NAMESPACE},
    APP: {
        f"spec.{layer}.{key}.name": rule._replace(has_namespace=True)
        for layer in ("config", "userConfig")
        for key, rule in (("configMap", _CONFIG_MAP), ("secret", _SECRET))
    }
    | {"spec.extraConfigs.*.name": Rule("", "ConfigMap", is_typed=True, has_namespace=True)},
}
ISSUER_ANNOTATIONS = {
    f"{CERT_MANAGER}/issuer": Rule(CERT_MANAGER, "Issuer"),
    f"{CERT_MANAGER}/cluster-issuer": Rule(CERT_MANAGER, "ClusterIssuer"),
}
_ANNOTATIONS = ISSUER_ANNOTATIONS | {"kubernetes.io/ingress.class": _INGRESS_CLASS}


def references(item: Resource, namespace: str) -> list[Reference]:
    """`namespace` is the item's own namespace, which is the default for its references."""
    found: list[Reference] = []
    _walk(item.value, _tree(item.group, item.kind), (), namespace, found)
    if item.kind in ("Ingress", "Gateway"):
        found += _in_annotations(item, namespace)
    return found


@dataclass
class _Tree:
    """The paths of all rules as one tree, so that one walk over an object finds every reference."""

    branches: dict[str, "_Tree"] = field(default_factory=dict)
    rule: Rule | None = None


@cache
def _tree(group: str, kind: str) -> _Tree:
    root = _Tree()
    for path, rule in (_ANY_KIND | _RULES.get(group, {}) | _RULES.get((group, kind), {})).items():
        node = root
        for step in path.split("."):
            node = node.branches.setdefault(step, _Tree())
        node.rule = rule
    return root


def _walk(value: Any, tree: _Tree, at: Steps, namespace: str, found: list[Reference]) -> None:
    if isinstance(value, list) and "*" in tree.branches:
        for index, element in enumerate(value):
            _walk(element, tree.branches["*"], (*at, index), namespace, found)
    elif isinstance(value, dict):
        for key, child in value.items():
            if (branch := tree.branches.get(key)) is None:
                continue
            if (rule := branch.rule) is None:
                _walk(child, branch, (*at, key), namespace, found)
            elif child and isinstance(child, str):
                subject = _subject(rule, value, child, namespace)
                if subject.kind not in ("User", "Group"):
                    found.append(
                        Reference(subject, (*at, key), rule, value.get("optional") is True)
                    )


def _subject(rule: Rule, holder: dict[str, Any], name: str, namespace: str) -> Subject:
    group, kind = rule.group, rule.kind
    if rule.is_typed:
        kind = str(holder.get("kind") or kind)
        kind = kind[0].upper() + kind[1:]  # an App writes configMap
        group = str(holder.get("group") or ("" if kind == "Service" else group))
    if rule.has_namespace:
        namespace = str(holder.get("namespace") or namespace)
    return resource(group, kind, namespace, name)


def _in_annotations(item: Resource, namespace: str) -> Iterator[Reference]:
    notes = item.annotations
    for key, rule in _ANNOTATIONS.items():
        if name := notes.get(key):
            group, kind = rule.group, rule.kind
            if kind == "Issuer":
                group = notes.get(f"{key}-group", group)
                kind = notes.get(f"{key}-kind", kind)
            subject = resource(group, kind, namespace, name)
            yield Reference(subject, ("metadata", "annotations", key), rule, is_optional=False)
