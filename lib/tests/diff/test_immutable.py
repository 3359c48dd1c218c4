"""Each verdict on an update is that of a real API server."""

import copy

from krmfn.core.resource import Resource
from krmfn.kube.immutable import refused_fields
from krmfn.kube.manifests import with_decoded_data
from support.diffs import deployment
from support.files import documents
from support.repositories import thing

POD = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
RBAC = "rbac.authorization.k8s.io"
ROLE = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}
PORTS = {"ports": [{"port": 80}]}
TEMPLATES = [{"metadata": {"name": "data"}, "spec": CLAIM}]
CLAIMS = "spec.volumeClaimTemplates[0]"

# An object, the changes that are refused, and those that are not.
CASES = [
    (
        deployment(""),
        {"spec.selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}},
        {"spec.replicas": 2},
    ),
    (
        deployment("", kind="StatefulSet", serviceName="a", volumeClaimTemplates=TEMPLATES),
        {
            "spec.serviceName": "b",
            "spec.podManagementPolicy": "Parallel",
            f"{CLAIMS}.spec.resources.requests.storage": "3Gi",
            f"{CLAIMS}.metadata.labels": {"version": "v2"},
        },
        {
            "spec.podManagementPolicy": "OrderedReady",
            f"{CLAIMS}.spec.volumeMode": "Filesystem",
            f"{CLAIMS}.kind": "PersistentVolumeClaim",
            "spec.minReadySeconds": 5,
        },
    ),
    (
        thing("batch/v1", "Job", "", spec={"template": {"spec": POD}}),
        {"spec.template.spec.containers[0].image": "a:2", "spec.completions": 2},
        {"spec.parallelism": 2, "spec.completions": 1},
    ),
    (
        thing("v1", "Pod", "", spec=POD | {"automountServiceAccountToken": False}),
        {"spec.containers[0].args": ["b"]},
        {"spec.containers[0].image": "a:2"},
    ),
    (thing("v1", "Service", "", spec=PORTS), {"spec.clusterIP": "None"}, {"spec.type": "NodePort"}),
    (thing("v1", "Service", "", spec=PORTS | {"clusterIP": "None"}), {}, {"spec": PORTS}),
    (
        thing("v1", "PersistentVolumeClaim", "", spec=CLAIM | {"storageClassName": "a"}),
        {"spec.storageClassName": "b", "spec.resources.requests.storage": "2G"},
        {"spec.resources.requests.storage": "2048Mi", "spec.volumeName": "a"},
    ),
    (
        thing(f"{RBAC}/v1", "RoleBinding", "", roleRef=ROLE),
        {"roleRef.name": "edit"},
        {"subjects": [{"kind": "User", "name": "a"}]},
    ),
    (
        thing("v1", "ConfigMap", "", data={"a": "1"}, immutable=True),
        {"data.a": "2", "immutable": False},
        {"metadata.labels": {"a": "b"}},
    ),
    (thing("v1", "ConfigMap", "", data={"a": "1"}), {}, {"immutable": True}),
    (thing("v1", "Secret", "", stringData={"a": "1"}), {"type": "example/a"}, {"type": "Opaque"}),
    (thing("v1", "Secret", "", data={"a": "MQ=="}, immutable=True), {"data.a": "Mg=="}, {}),
    (
        thing("storage.k8s.io/v1", "StorageClass", "", provisioner="a"),
        {"parameters": {"a": "b"}, "reclaimPolicy": "Retain"},
        {"allowVolumeExpansion": True},
    ),
]


def test_the_server_refuses_the_same_updates(api_server):
    space = "immutable-fields"
    api_server.create_namespaces([space])
    before, after, expected = [], [], set()
    for original, refused, allowed in CASES:
        for field, value, is_refused in [
            *((*each, True) for each in refused.items()),
            *((*each, False) for each in allowed.items()),
        ]:
            name = f"case-{len(before)}-x"
            old = copy.deepcopy(original) | {"metadata": {"name": name, "namespace": space}}
            new = Resource.from_value(copy.deepcopy(old))
            new.set(field, value)
            before.append(old)
            after.append(new.value)
            expected |= {name} if is_refused else set()
            assert (
                bool(refused_fields(with_decoded_data(old), with_decoded_data(new.value)))
                == is_refused
            ), field
    account = thing("v1", "ServiceAccount", "default", space)
    apply = ("apply", "--server-side", "-f=-")
    api_server.kubectl(*apply, stdin=documents(account, *before))
    done = api_server.kubectl(*apply, "--dry-run=server", stdin=documents(*after), check=False)
    names = {each["metadata"]["name"] for each in after}
    assert {name for name in names if name not in done.stdout} == expected, done.stderr
