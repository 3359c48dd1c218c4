"""Valid objects of the common kinds, and random edits to them."""

from krmfn.yaml import copied, load

POD = """{containers: [{name: web, image: "web:1", args: [serve], imagePullPolicy: IfNotPresent,
    ports: [{name: http, containerPort: 8080}], env: [{name: MODE, value: fast}],
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}},
    readinessProbe: {httpGet: {path: /, port: http}, periodSeconds: 10},
    volumeMounts: [{name: scratch, mountPath: /tmp}]}],
  volumes: [{name: scratch, emptyDir: {}}], tolerations: [], restartPolicy: POLICY}"""
PODS = f"selector: {{matchLabels: {{app: web}}}}, template: {{metadata: {{labels: {{app: web}}}}, spec: {POD.replace('POLICY', 'Always')}}}"
JOB = f"{{backoffLimit: 2, template: {{spec: {POD.replace('POLICY', 'Never')}}}}}"
CLAIM = (
    "{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}"
)
RBAC = "rbac.authorization.k8s.io"
BODIES = {
    ("apps/v1", "Deployment"): f"spec: {{replicas: 2, {PODS}}}",
    ("apps/v1", "DaemonSet"): f"spec: {{minReadySeconds: 1, {PODS}}}",
    ("apps/v1", "StatefulSet"): f"spec: {{serviceName: web, {PODS}, volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {CLAIM}}}]}}",
    ("batch/v1", "Job"): f"spec: {JOB}",
    ("batch/v1", "CronJob"): f"spec: {{schedule: '0 3 * * *', jobTemplate: {{spec: {JOB}}}}}",
    ("v1", "Service"): "spec: {type: ClusterIP, selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}",
    ("v1", "ConfigMap"): "data: {mode: fast}, immutable: true",
    ("v1", "Secret"): "type: Opaque, data: {word: aHVudGVyMg==}, immutable: true",
    ("v1", "PersistentVolumeClaim"): f"spec: {CLAIM}",
    ("networking.k8s.io/v1", "Ingress"): "spec: {rules: [{host: a.example, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}",
    ("policy/v1", "PodDisruptionBudget"): "spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}",
    ("autoscaling/v2", "HorizontalPodAutoscaler"): "spec: {minReplicas: 1, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}",
    (f"{RBAC}/v1", "Role"): "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]",
    (f"{RBAC}/v1", "RoleBinding"): f"roleRef: {{apiGroup: {RBAC}, kind: Role, name: web}}, subjects: [{{kind: ServiceAccount, name: web}}]",
    ("storage.example/v1", "Disk"): "spec: {zone: a, size: 1, most: 2, tags: [old]}",
}  # fmt: skip
DISKS = load("""
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: disks.storage.example}
spec:
  group: storage.example
  scope: Namespaced
  names: {plural: disks, kind: Disk}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [zone]
              x-kubernetes-validations:
                - {rule: "!has(self.size) || !has(self.most) || self.size <= self.most", message: size is over most}
              properties:
                zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: zone is immutable}]}
                size: {type: integer}
                most: {type: integer}
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
""")
# Other valid values, and other spellings of the same one.
OTHERS = {
    "500m": [0.5, "600m"], "1Gi": ["1024Mi", "2Gi", "512Mi"], "ClusterIP": ["NodePort"],
    "IfNotPresent": ["Always"], "Opaque": ["a.example/word"], "ReadWriteOnce": ["ReadWriteMany"],
    "aHVudGVyMg==": ["b3RoZXI="], "Role": ["ClusterRole"],
}  # fmt: skip
ADDITIONS = {
    "Deployment": [{"strategy": {"type": "Recreate"}}, {"revisionHistoryLimit": 10}],
    "StatefulSet": [{"updateStrategy": {"type": "OnDelete"}}, {"podManagementPolicy": "Parallel"}],
    "DaemonSet": [{"updateStrategy": {"type": "OnDelete"}}],
    "Job": [{"completions": 2}, {"suspend": True}],
    "Service": [{"clusterIP": "None"}],
}


def valid(api_version, kind, name, namespace):
    metadata = f"{{name: {name}, namespace: {namespace}, labels: {{tier: web}}}}"
    head = f"apiVersion: {api_version}, kind: {kind}, metadata: {metadata}"
    return load(f"{{{head}, {BODIES[api_version, kind]}}}")


def _fields(node):
    for step, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, step
        if isinstance(child, dict | list):
            yield from _fields(child)


def _any_field(value, random, wanted=lambda child: True):
    body = [(value, key) for key in value if key not in ("apiVersion", "kind", "metadata")]
    inner = (value[key] for _, key in body if isinstance(value[key], dict | list))
    fields = [*body, *(f for node in (value["metadata"]["labels"], *inner) for f in _fields(node))]
    return random.choice([(node, step) for node, step in fields if wanted(node[step])])


def damaged(value, random):
    """A copy with one careless edit, which may well be harmless.

    Labels and Secrets keep their types: Flux's command mends those, and its controller does not.
    """
    value = copied(value)
    node, step = _any_field(value, random)
    edit = random.choice(["remove", "misspell", "replace", "replace"])
    if edit == "remove":
        del node[step]
    elif edit == "misspell" and isinstance(node, dict):
        node[f"{step}x"] = node.pop(step)
    elif edit == "misspell":
        node.append(copied(node[step]))
    elif node is value["metadata"]["labels"] or value["kind"] == "Secret":
        node[step] = "Not Valid!" if isinstance(node[step], str) else node[step]
    else:
        node[step] = random.choice(
            [8080, -1, True, "Not Valid!", "8080", "", ["a"], {"a": "b"}, 1.5]
        )
    return value


def edited(value, random):
    """A copy with one edit that someone might make on purpose."""
    value = copied(value)
    if value["kind"] in ADDITIONS and random.random() < 0.25:
        value["spec"] |= random.choice(ADDITIONS[value["kind"]])
        return value
    prefers_known = random.random() < 0.5 and any(text in str(value) for text in ("1Gi", "Opaque"))
    node, step = _any_field(
        value,
        random,
        lambda child: str(child) in OTHERS if prefers_known else not isinstance(child, dict | list),
    )
    old = node[step]
    if old in OTHERS:
        node[step] = random.choice(OTHERS[old])
    else:
        node[step] = (
            not old if isinstance(old, bool) else old + (1 if isinstance(old, int) else "x")
        )
    return value
