"""Generates Jobs that wait for an object or an image. A Job may read only its one object."""

import re
from typing import Any

from krmfn import Generated, Resource
from krmfn.core.generated import generator_of, origin_of
from krmfn.helm.values.copies import short_digest
from krmfn.kube.kinds import RBAC, is_namespaced
from krmfn.rollout.edges import Gate
from krmfn.rollout.plan import Plan
from krmfn.rollout.subjects import Subject
from krmfn_functions.order_rollout.config import OrderRollout

Gates = dict[Gate, list[Resource]]
"""The objects generated for each gate. The Job comes last."""

_NOBODY = 65534
_READY_KINDS = (
    *("Certificate", "ClusterIssuer", "ClusterSecretStore", "ExternalSecret", "HelmRelease"),
    *("Issuer", "Kustomization", "SecretStore"),
)
_USUAL_TESTS = dict.fromkeys(_READY_KINDS, "condition=Ready") | {
    "Application": "jsonpath={.status.health.status}=Healthy",
    "CustomResourceDefinition": "condition=Established",
    "Deployment": "condition=Available",
    "Job": "condition=Complete",
}


def generate_gates(plan: Plan, config: OrderRollout) -> Gates:
    resources = plan.inventory.resources
    generated = Generated(resources)
    plurals = {
        (crd.get("spec.group"), crd.get("spec.names.kind")): crd.get("spec.names.plural")
        for crd in plan.inventory.of_kind("CustomResourceDefinition")
    }
    gates: Gates = {}
    for gate, beside in plan.gates.items():
        subject = gate.subject
        plural = plurals.get((subject.group, subject.kind)) or plural_of(subject.kind)
        origin = "/".join(filter(None, (subject.kind, subject.namespace, subject.name)))
        gates[gate] = [
            generated.put(wanted, origin, beside=beside)
            for wanted in _objects(gate, plural, config)
        ]
    # Prune old gates, also those of subpackages' pipelines: the outermost one decides the order.
    wanted_now = {item for objects in gates.values() for item in objects}
    for item in resources:
        if generator_of(item) == "order-rollout" and item not in wanted_now:
            resources.remove(item)
    return gates


def _objects(gate: Gate, plural: str, config: OrderRollout) -> list[dict[str, Any]]:
    subject = gate.subject
    containers = _containers(gate, plural, config)
    # A Job's pod template is immutable, so the name includes a digest of the content.
    parent = gate.parent and origin_of(gate.parent)
    digest = short_digest(repr((containers, parent, config.gate_deadline_seconds)))[:8]
    words = re.findall("[a-z0-9]+", subject.name.lower().rpartition("/")[2])
    name = f"{'-'.join(['wait', *words])[:50].rstrip('-')}-{digest}"
    metadata = {"name": name, "namespace": subject.namespace or config.gate_namespace}
    is_image = subject.sort == "image"
    pod = {
        "restartPolicy": "OnFailure",
        **({"automountServiceAccountToken": False} if is_image else {"serviceAccountName": name}),
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _NOBODY,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        **({"initContainers": containers[:-1]} if containers[:-1] else {}),
        "containers": containers[-1:],
    }
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {
            "activeDeadlineSeconds": config.gate_deadline_seconds,
            "backoffLimit": 1000,  # retry until the deadline
            "template": {"spec": pod},
        },
    }
    return [job] if is_image else [*_access(subject, plural, metadata), job]


def _containers(gate: Gate, plural: str, config: OrderRollout) -> list[dict[str, Any]]:
    """Wait for creation first, as kubectl cannot wait for a condition of a missing object."""
    subject = gate.subject
    if subject.sort == "image":
        arguments = ["image", "digest", "--", subject.name]
        return [_container("pushed", config.registry_gate_image, arguments)]
    test = f"condition={gate.condition}" if gate.condition else _USUAL_TESTS.get(subject.kind)
    tests = {"exists": "create"} | ({"ready": test} if test else {})
    flags = [f"--timeout={config.gate_deadline_seconds}s"]
    flags += [f"--namespace={subject.namespace}"] if subject.namespace else []
    target = f"{plural}.{subject.group}".rstrip(".") + f"/{subject.name}"
    return [
        _container(name, config.gate_image, ["wait", f"--for={test}", *flags, "--", target])
        for name, test in tests.items()
    ]


def _container(name: str, image: str, arguments: list[str]) -> dict[str, Any]:
    return {
        "name": name,
        "image": image,
        # The kubelet would expand $(NAME).
        "args": [argument.replace("$(", "$$(") for argument in arguments],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def _access(subject: Subject, plural: str, account: dict[str, str]) -> list[dict[str, Any]]:
    is_cluster_wide = not subject.namespace and not is_namespaced(subject.group, subject.kind)
    role = "ClusterRole" if is_cluster_wide else "Role"
    metadata = {"name": account["name"]} if is_cluster_wide else account
    rule = {
        "apiGroups": [subject.group],
        "resources": [plural],
        "resourceNames": [subject.name],
        "verbs": ["get", "list", "watch"],
    }
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account},
        {"apiVersion": f"{RBAC}/v1", "kind": role, "metadata": metadata, "rules": [rule]},
        {
            "apiVersion": f"{RBAC}/v1",
            "kind": f"{role}Binding",
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": role, "name": account["name"]},
            "subjects": [{"kind": "ServiceAccount", **account}],
        },
    ]


def plural_of(kind: str) -> str:
    """Guess a kind's plural by kubebuilder's rules."""
    name = kind.lower()
    if name == "endpoints":
        return name
    if re.search("[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith(("s", "x", "ch", "sh")) else f"{name}s"
