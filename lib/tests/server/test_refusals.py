"""What check says of objects from git."""

import pytest

from krmfn.kube.server.refusals import steps_in
from krmfn.yaml import copied
from support.common_kinds import DISKS
from support.files import documents
from support.one_cluster import UNSEEN, Checked, files, workload
from support.repositories import flux, thing


def disk(**spec):
    return thing("storage.example/v1", "Disk", "data", "shop", spec=spec)


def core(kind, **rest):
    return thing("v1", kind, "web", "shop", **rest)


def service(**spec):
    return core("Service", spec={"ports": [{"port": 80}]} | spec)


@pytest.mark.parametrize(
    ("value", "code", "line", "words"),
    [
        (workload("env: [{name: A, value: a}, {name: B, value: 80}]"), "error invalid-object", "value: 80", "must be text, but is a number; put it in quotes"),
        (workload("env: [{name: A, value: a}, {name: A, value: b}]"), "error invalid-object", "- name: A", 'lists [name="A"] twice'),
        (workload("resources: {limits: {cpu: 1, memory: 1GB}}"), "error invalid-object", "memory: 1GB", "is not a quantity"),
        (workload("volumeMounts: [{name: gone, mountPath: /a}]"), "error invalid-object", "- name: gone", 'not found: "gone"'),
        (workload(spec="replicas: 1.5,"), "error invalid-object", "replicas: 1.5", "must be a whole number"),
        (workload().replace("labels: {app: web}", "labels: {app: wbe}"), "error invalid-object", "labels:", "`selector` does not match"),
        (workload(pod="imagePullPolicy: Always,"), "warning unknown-field", "imagePullPolicy: Always", "Flux drops it"),
        (thing("rbac.authorization.k8s.io/v1", "Role", "a", "shop", rule=[]), "error unknown-field", "rule: []", "Role has no such field"),
        (core("ConfigMap", labels={"a.example/b": "1+2"}), "error invalid-object", "a.example/b: 1+2", "a valid label must"),
        (core("ConfigMap", labels={"enabled": True}), "warning invalid-object", "enabled: true", "drops all of the object's labels"),
        (thing("v1", "ConfigMap", "a/b", "shop"), "error invalid-object", "name: a/b", "RFC 1123"),
        (thing("v1", "ConfigMap", "a"), "error namespace-missing", "metadata:", "Flux has no default namespace"),
        (core("Secret", data={"word": "hunter2"}), "error invalid-object", "word: hunter2", "is not base64"),
        (core("Secret", stringData={"port": 5432}), "error invalid-object", "port: 5432", "put it in quotes"),
        (core("Secret", stringData={"a b": "c"}), "error invalid-object", "a b: c", "a valid config key"),
        (core("Secret", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": "{hunter2"}), "error invalid-object", '.dockerconfigjson: "{hunter2"', "must be JSON"),
        (core("Secret", type="kubernetes.io/ssh-auth", stringData={"ssh-privatekey": ""}), "error invalid-object", 'ssh-privatekey: ""', "is required"),
        (core("Secret", stringData={"a": "a" * 2**20, "b": "c"}), "error invalid-object", "stringData:", "too long"),
        (core("ConfigMap") | {"metadata": {"name": "a", "namespace": "shop", "uid": "a1"}}, "warning invalid-object", "uid: a1", "remove it"),
        (thing("storage.k8s.io/v1", "StorageClass", "gp2", annotations={"a": "b"}), "warning invalid-object", "apiVersion: storage.k8s.io/v1", "if it patches an object that exists"),
        (disk() | {"kind": "Disks"}, "warning api-version-unserved", "kind: Disks", "did you mean Disk?"),
        (workload().replace("apps/v1", "extensions/v1beta1"), "error api-version-unserved", "apiVersion: extensions/v1beta1", "use apps/v1"),
        (core("ConfigMap."), "error api-version-unserved", "kind: ConfigMap.", "did you mean ConfigMap?"),
        (core("ConfigMpa"), "error api-version-unserved", "kind: ConfigMpa", "did you mean ConfigMap?"),
        (thing("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", "a"), "warning api-version-unserved", "apiVersion: admissionregistration.k8s.io/v1", "a newer one may"),
        (thing("autoscaling/v2", "HorizontalPodAutoscaler", "a", "shop", spec={"minReplicas": 0, "maxReplicas": 1, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}, "metrics": [{"type": "External", "external": {"metric": {"name": "a"}, "target": {"type": "Value", "value": "1"}}}]}), "warning invalid-object", "minReplicas: 0", "HPAScaleToZero"),
        (disk(zone="a", size=3, most=2), "error invalid-object", "spec:", "size is over most"),
    ],
)  # fmt: skip
def test_a_fault_is_named_at_its_line(tmp_path, value, code, line, words):
    found = Checked(tmp_path, files(value, DISKS))
    assert (found.codes, found.line) == ([code], line)
    assert words in found.messages
    assert "hunter2" not in str(found.json)


def test_all_faults_of_an_object_come_in_one_run(tmp_path):
    found = Checked(
        tmp_path, files(workload("imagePullPolicy: always", "a: 1, b: 2,", "paused: 1,"))
    )
    assert sorted(each["field"] for each in found.findings) == [
        "spec.paused",
        "spec.template.spec.a",
        "spec.template.spec.b",
        "spec.template.spec.containers[0].imagePullPolicy",
    ]


@pytest.mark.parametrize(
    "value",
    [
        service(clusterIP="172.20.0.10"),
        service(clusterIPs=["172.20.0.10", "fd12::a"], clusterIP="172.20.0.10", ipFamilyPolicy="RequireDualStack"),
        workload("securityContext: {privileged: true}", "priorityClassName: high,"),
        core("Pod", spec={"containers": [{"name": "a", "image": "a"}]}),
        core("ConfigMap") | {"status": {"odd": 1}},
        core("Secret", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": "{}"}),
        core("Secret", type="kubernetes.io/tls", data=dict.fromkeys(("tls.crt", "tls.key"), "YQ==")),
        thing("rbac.authorization.k8s.io/v1", "ClusterRole", "a", "shop"),
    ],
)  # fmt: skip
def test_what_a_cluster_takes_is_no_fault_and_is_checked_whole(tmp_path, value):
    found = Checked(tmp_path, files(value), "--strict")
    assert (found.exit_code, found.codes, found.json["leftOut"]) == (0, [], {})


@pytest.mark.parametrize(
    "value",
    [
        workload(spec="replicas: '${N}',"),
        workload("resources: '${ALL}', imagePullPolicy: '${POLICY}'"),
        workload("ports: [{containerPort: '${PORT}'}], resources: {limits: {memory: '${SIZE}'}}"),
        workload("volumeMounts: [{name: data, mountPath: /a}]", "volumes: [{name: '${V}', emptyDir: {}}],"),
        workload().replace("labels: {app: web}", "labels: {app: '${APP}'}"),
        workload(name="'${NAME}'"),
        service(type="${TYPE}", ports=[{"port": 80, "nodePort": 30080}]),
        service(ports=[{"name": name, "port": f"${{{name}}}"} for name in "ab"]),
        service(ports=[{"name": "a", "port": 53, "protocol": "${P}"}, {"name": "b", "port": 53}]),
        workload("resources: {requests: {memory: 1Gi}, limits: {memory: '${MOST}'}}"),
        workload("securityContext: {privileged: '${P}'}, volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]", "volumes: [{name: a, emptyDir: {}}],"),
        thing("networking.k8s.io/v1", "NetworkPolicy", "a", "shop", spec={"egress": [{"ports": [{"port": "${P}", "endPort": 90}]}]}),
        service(externalIPs=["${ADDRESS}"]),
        core("ConfigMap", labels={"${DOMAIN}/a": "b"}),
        disk(zone="a", size="${SIZE}", most=0),
        disk(zone="a", size="ENC[AES256_GCM,data:AA==,type:int]") | {"sops": {"mac": "a", "version": "3"}},
    ],
)  # fmt: skip
def test_an_unknown_value_is_left_unchecked(tmp_path, value):
    found = Checked(tmp_path, files(value, DISKS, **UNSEEN))
    assert (found.codes, found.json["leftOut"]) == ([], {"object's unknown values": 1})


def test_an_unknown_value_hides_no_fault_beside_it(tmp_path):
    value = workload(
        "env: [{name: A, value: '${A}'}], imagePullPolicy: always", spec="replicas: 1,"
    )
    assert Checked(tmp_path, files(value, **UNSEEN)).line == "imagePullPolicy: always"


def test_a_placeholder_that_nothing_fills_in_is_a_warning_where_it_is_refused(tmp_path):
    found = Checked(tmp_path, files(workload("args: ['${FINE}']", spec="replicas: '${N}',")))
    assert (found.codes, "no postBuild" in found.messages) == (["warning invalid-object"], True)


def test_each_cluster_has_its_own_crds(tmp_path):
    lenient = copied(DISKS)
    del lenient["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"][
        "x-kubernetes-validations"
    ]
    contents = {"apps/disk.yaml": disk(zone="a", size=3, most=2)}
    for name, crd in (("east", DISKS), ("west", lenient)):
        contents[f"clusters/{name}/all.yaml"] = documents(flux("apps", "apps"), crd)
    (error,) = (
        each for each in Checked(tmp_path, contents).findings if each["severity"] == "error"
    )
    assert error["clusters"] == ["clusters/east"]


def test_another_version_of_kubernetes_is_said_and_softens_what_may_differ(tmp_path):
    old = thing("policy/v1beta1", "PodSecurityPolicy", "a")
    assert Checked(tmp_path, files(old), "--kube-version=1.34").codes == [
        "error api-version-unserved"
    ]
    found = Checked(tmp_path, files(old), "--kube-version=1.24")
    assert found.codes == ["warning api-version-unserved"]
    assert "Kubernetes 1.34, and your clusters run 1.24" in found.json["apiServer"]["note"]


@pytest.mark.parametrize(
    ("path", "steps"),
    [
        (".labels.a.b/c", ("labels", "a.b/c")),
        (".labels[a.b/c]", ("labels", "a.b/c")),
        ('.ports[port=81,protocol="TCP"].name', ("ports", 1, "name")),
        ('.ports[protocol="TCP"].odd', ("ports", 2, "odd")),
        (".ports[0].gone[3].more", ("ports", 0, "gone", 3, "more")),
    ],
)
def test_a_path_of_the_server_is_followed_in_the_object(path, steps):
    ports = [{"port": 80, "name": "a"}, {"port": 81, "name": "b"}, {"odd": 1}]
    assert steps_in({"labels": {"a": "b", "a.b/c": "d"}, "ports": ports}, path) == steps
