"""snapshot, and the cleanup commands, against real API servers. No operator runs in them.

One server stands for the management cluster, and a second for a workload cluster.
"""

import json

import pytest

from krmfn import Document, Results
from krmfn.workflows.migrate.scripts import Call, script
from support.files import documents, objects_in, write
from support.hosts import call, data
from support.repositories import (
    CORDON,
    app,
    built,
    catalog,
    chart,
    config_map,
    krmfn,
    live_app,
    migrate,
    thing,
    user_config,
)

pytestmark = pytest.mark.xdist_group("apiserver")

FINALIZERS = {
    "App": "operatorkit.giantswarm.io/app-operator-app",
    "Chart": "operatorkit.giantswarm.io/chart-operator-chart",
}
READY = {
    "type": "Ready",
    "status": "True",
    "reason": "UpgradeSucceeded",
    "message": "",
    "lastTransitionTime": "2026-01-01T00:00:00Z",
}


class Platform:
    def __init__(self, management, workload, folder, name):
        self.management, self.workload = management, workload
        self.cluster, self.namespace, self.name = name, f"org-{name}", f"{name}-dns"
        self.app = app("dns", name, self.namespace, catalogNamespace=self.namespace)
        self.repository = write(
            folder / "fleet",
            {"kustomization.yaml": {"resources": ["app.yaml"]}, "app.yaml": self.app},
        )
        self.file = folder / "live.yaml"
        self.env = {
            "KUBECONFIG": str(folder / "kubeconfig"),
            "KUBECACHEDIR": str(management.kubeconfig.parent / "cache"),
        }
        self._write_kubeconfig(folder / "kubeconfig")
        management.create_namespaces([self.namespace, "giantswarm"])
        workload.create_namespaces(["giantswarm"])

    def _write_kubeconfig(self, file):
        config = Document(self.management.kubeconfig.read_text())
        config.append(
            "clusters",
            Document(self.workload.kubeconfig.read_text()).get("clusters[0]")
            | {"name": "workload"},
        )
        config.append(
            "users", {"name": "tenant", "user": config.get("users[0].user") | {"as": "tenant"}}
        )
        for name, cluster, user in (("workload", "workload", "test"), ("tenant", "test", "tenant")):
            config.append("contexts", {"name": name, "context": {"cluster": cluster, "user": user}})
        file.write_text(config.text)

    def put(self, *objects, server=None):
        """As kubectl's client-side apply does, which keeps a copy of the object in an annotation."""
        server = server or self.management
        for item in objects:
            if finalizer := FINALIZERS.get(item["kind"]):
                item = item | {"metadata": item["metadata"] | {"finalizers": [finalizer]}}
            server.kubectl("apply", "-f=-", stdin=documents(item))
            if "status" in item:
                self.set_status(f"{item['kind']}/{item['metadata']['name']}", item["status"])

    def set_status(self, reference, status):
        patch = json.dumps({"status": status})
        self.management.kubectl(
            "patch",
            "-n",
            self.namespace,
            reference,
            "--subresource=status",
            "--type=merge",
            "-p",
            patch,
        )

    def put_chart(self, **details):
        self.put(
            chart(**{"owner": self.name, "namespace": self.namespace} | details),
            server=self.workload,
        )

    def put_catalog(self, **spec):
        self.put(
            catalog(**spec) | {"metadata": {"name": "giantswarm", "namespace": self.namespace}}
        )

    def deploy(self):
        objects = [item.value for item in built(self.repository).values()]
        self.put(*(live_app(item) if item["kind"] == "App" else item for item in objects))

    def snapshot(self, *arguments):
        done = krmfn("snapshot", *arguments, env=self.env)
        assert done.exit_code == 0, done.stderr
        self.file.write_text(done.stdout)
        return done

    def stage(self, flag):
        self.snapshot("--workload", "workload")
        return migrate(self.repository, flag, "--no-render", "--given", self.file)

    def clean_up(self, commands, context="workload"):
        env = self.env | {"CONTEXT": "test", f"CONTEXT_{self.cluster}": context}
        return call("sh", stdin=commands, env=env, check=False)

    def note(self, key):
        """Of the Chart."""
        chart = self.workload.kubectl("get", "-n", "giantswarm", "chart/dns", "-o=json").stdout
        return json.loads(chart)["metadata"]["annotations"].get(
            f"chart-operator.giantswarm.io/{key}"
        )

    def left(self):
        found = self.management.kubectl(
            "get", "-n", self.namespace, "apps,helmreleases", "-o=name"
        ).stdout
        found += self.workload.kubectl(
            "get", "-n", "giantswarm", "chart/dns", "--ignore-not-found", "-o=name"
        ).stdout
        return [line.split(".")[0] for line in found.split()]


@pytest.fixture
def platform(api_servers, tmp_path):
    return lambda name: Platform(api_servers("crds"), api_servers("crds-flux-2.6"), tmp_path, name)


def test_a_snapshot_has_what_git_lacks_and_secret_values_only_on_request(platform):
    live = platform("s1")
    namespace = live.namespace
    live.put_catalog(
        config=user_config("catalog-values", namespace)
        | user_config("catalog-secret", namespace, "secret")
    )
    live.put(
        live_app(live.app),
        *(
            config_map(name, namespace=namespace)
            for name in ("catalog-values", "s1-cluster-values", "unrelated")
        ),
        thing(
            "v1", "Secret", "catalog-secret", namespace, stringData={"values": "password: hunter2"}
        ),
        thing("v1", "Secret", "s1-kubeconfig", namespace, stringData={"kubeConfig": "swordfish"}),
        thing("v1", "Secret", "unrelated", namespace, stringData={"token": "swordfish"}),
        thing(
            "v1",
            "Secret",
            "history",
            namespace,
            type="helm.sh/release.v1",
            stringData={"release": "swordfish"},
        ),
    )
    live.put_chart(cordoned=False)

    def taken(*arguments):
        done = live.snapshot(*arguments)
        assert done.stderr == ""
        assert [
            text
            for text in ("hunter2", "swordfish", "c3dvcmRmaXNo", "managedFields")
            if text in done.stdout
        ] == []
        return {
            (item.kind, item.name): item
            for item in objects_in(done.stdout)
            if item.namespace in (namespace, "giantswarm", "")
        }

    found = taken("--workload", "workload")
    assert {key for key, item in found.items() if item.namespace == namespace} == {
        ("Catalog", "giantswarm"), ("App", "s1-dns"), ("ConfigMap", "catalog-values"), ("ConfigMap", "s1-cluster-values"),
        ("Secret", "catalog-secret"), ("Secret", "s1-kubeconfig"), ("Secret", "unrelated"),
    }  # fmt: skip
    assert {
        ("Chart", "dns"),
        ("Namespace", namespace),
        ("CustomResourceDefinition", "helmreleases.helm.toolkit.fluxcd.io"),
    } <= found.keys()
    assert "helm.toolkit.fluxcd.io/v2" in found["Snapshot", "snapshot"].get("spec.apiVersions")
    assert found["App", "s1-dns"].get("status.release.status") == "deployed"
    assert found["Secret", "catalog-secret"].get("data") == {"values": ""}

    found = taken("--secrets")
    assert found["Secret", "catalog-secret"].get("data") == {"values": "cGFzc3dvcmQ6IGh1bnRlcjI="}
    assert ("Chart", "dns") not in found


def test_a_kind_that_may_not_be_listed_is_a_warning_and_list_is_all_it_needs(platform):
    live = platform("s2")
    live.put(live_app(live.app))
    live.management.kubectl(
        "create",
        "clusterrole",
        "list-apps",
        "--verb=list",
        "--resource=apps.application.giantswarm.io",
    )
    live.management.kubectl(
        "create", "clusterrolebinding", "list-apps", "--clusterrole=list-apps", "--user=tenant"
    )
    done = live.snapshot("--context", "tenant")
    assert "warning: you may not list secrets in context tenant" in done.stderr
    assert "[kind-forbidden]" in done.stderr
    head, *apps = objects_in(done.stdout)
    assert head.get("spec.kinds") == ["App"]
    assert "s2-dns" in [item.name for item in apps]


@pytest.mark.parametrize("option", ["--context", "--workload"])
def test_a_cluster_that_cannot_be_read_gives_no_snapshot(platform, option):
    done = krmfn("snapshot", option, "mistyped", env=platform("s3").env)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "mistyped" in done.stderr
    assert "[cluster-unreachable]" in done.stderr


def test_a_handover_led_by_snapshots_ends_with_only_the_helm_release(platform):
    live = platform("s4")
    live.put_catalog()
    live.put(
        live_app(live.app),
        thing("v1", "Secret", "s4-kubeconfig", live.namespace, stringData={"kubeConfig": "x"}),
    )
    live.put_chart(cordoned=False)
    assert live.stage("--write").errors == {}
    assert (
        built(live.repository)["HelmRelease", "s4-dns"].get("spec.kubeConfig.secretRef.key")
        == "kubeConfig"
    )
    live.deploy()
    assert live.stage("--adopt").errors == {"s4-dns": ["chart-not-cordoned"]}
    live.put_chart()
    assert live.stage("--adopt").errors == {}
    live.deploy()
    live.set_status("helmrelease/s4-dns", {"observedGeneration": 2, "conditions": [READY]})
    finished = live.stage("--finish")
    assert finished.errors == {}

    def refusal(context="workload"):
        done = live.clean_up(finished.json["commands"], context)
        assert (done.returncode, live.left()) == (1, ["app", "helmrelease", "chart"])
        return done.stderr

    assert "the last commit is not deployed" in refusal()
    live.deploy()
    assert "context test has no charts" in refusal("test")
    live.set_status("helmrelease/s4-dns", {"conditions": [READY | {"status": "False"}]})
    assert "is not Ready" in refusal()
    live.set_status("helmrelease/s4-dns", {"conditions": [READY]})
    live.put_chart(owner="other-dns")
    assert "belongs to org-s4/other-dns" in refusal()
    for annotation in CORDON:
        live.put_chart()
        live.workload.kubectl("annotate", "-n", "giantswarm", "chart/dns", f"{annotation}-")
        assert "does not carry the cordon" in refusal()

    live.put_chart()
    merged = (
        config_map("s4-dns-chart-values", namespace="giantswarm"),
        thing("v1", "Secret", "s4-dns-chart-secrets", "giantswarm"),
    )
    for _ in range(2):  # the second time as after an earlier release's script, which left these
        live.put(*merged, server=live.workload)
        done = live.clean_up(finished.json["commands"])
        assert (done.returncode, done.stderr, live.left()) == (0, "", ["helmrelease"])
        assert "s4-dns" not in live.workload.kubectl("get", "-n", "giantswarm", "cm,secret").stdout
    assert live.stage("--finish").json["commands"] == ""


def test_backing_out_deletes_only_a_suspended_release_and_wakes_chart_operator(platform):
    live = platform("s5")
    namespace, kubectl = live.namespace, live.management.kubectl
    sharing = [
        app(name, "s5", namespace, userConfig=user_config("shared", "default"))
        for name in ("dns", "mesh")
    ]
    write(live.repository, {"app.yaml": documents(*sharing, config_map("shared", "", "default"))})
    for flags in (["--write"], ["--adopt", "--confirmed"]):
        migrate(live.repository, *flags)
    live.deploy()
    live.put_chart()
    back = ("--back-out", "--confirmed", "--only=s5-dns")
    migrate(live.repository, *back)
    commands = migrate(live.repository, *back).json["commands"]

    def refusal():
        done = live.clean_up(commands)
        assert (done.returncode, live.left().count("helmrelease")) == (1, 2)
        assert live.note("cordon-until")
        return done.stderr

    assert "the last commit is not deployed" in refusal()
    live.put(sharing[0])
    assert "is not suspended" in refusal()
    suspension = '--patch={"spec": {"suspend": true}}'
    kubectl("patch", "-n", namespace, "helmrelease/s5-dns", "--type=merge", suspension)

    shared = next(name for kind, name in built(live.repository) if name.startswith("default-"))
    commands = commands.replace("/s5-dns ||", f"/s5-dns configmap/{shared} ||")
    live.management.install_crds(*data("crds-flux-2.6-more").glob("*helmchart*"))
    source = {
        "chart": "dns",
        "interval": "5m",
        "sourceRef": {"kind": "HelmRepository", "name": "a"},
    }
    live.put(
        thing("source.toolkit.fluxcd.io/v1", "HelmChart", "org-s5-s5-dns", namespace, spec=source)
    )
    done = live.clean_up(commands)
    assert (done.returncode, done.stderr) == (0, "")
    kinds = "helmreleases,helmrepositories,helmcharts,configmaps"
    left = kubectl("get", "-n", namespace, kinds, "-o=name").stdout.split()
    assert [name.partition("/")[2] for name in left] == ["s5-mesh", "s5-mesh", shared]
    keys = ("cordon-reason", "cordon-until", "values-md5-checksum")
    assert list(map(live.note, keys)) == [None, None, "backed-out"]

    checksum = "chart-operator.giantswarm.io/values-md5-checksum=abc"
    live.workload.kubectl("annotate", "--overwrite", "-n", "giantswarm", "chart/dns", checksum)
    assert (live.clean_up(commands).returncode, live.note(keys[2])) == (0, "abc")
    live.put_chart()
    pause = "chart-operator.giantswarm.io/paused"
    live.workload.kubectl("annotate", "-n", "giantswarm", "chart/dns", f"{pause}=true")
    assert "its Chart is paused" in live.clean_up(commands).stdout
    assert list(map(live.note, keys)) == [None] * 3


def test_a_bundle_is_retired_with_helms_records_and_only_once_it_is_cordoned(platform):
    live = platform("s6")
    namespace, kubectl = live.namespace, live.management.kubectl
    commands = script(
        "cleanup.sh", [Call("retire_bundle", namespace, "s6-all", "s6-all", None)], Results()
    )
    own = chart("s6-all", "s6-all", cordoned=False, namespace=namespace)
    own["spec"]["namespace"] = namespace
    records = [
        thing(
            "v1",
            "Secret",
            name,
            namespace,
            {"owner": "helm", "name": name},
            type="helm.sh/release.v1",
        )
        for name in ("s6-all", "s6-other")
    ]
    live.put(app("all", "s6", namespace), live.app, own, *records)

    def left():
        return kubectl("get", "-n", namespace, "apps,secrets", "-o=name").stdout.count("/s6-all")

    assert "does not carry the cordon" in live.clean_up(commands).stderr
    assert left() == 2
    own["metadata"]["annotations"] |= CORDON
    live.put(own)
    assert (live.clean_up(commands).stderr, left()) == ("", 0)
    kubectl("get", "-n", namespace, "app/s6-dns", "secret/s6-other")


def test_names_reach_kubectl_as_they_are(tmp_path):
    name = "it's $(echo run) `echo run`; #CALLS"
    retire = Call("retire", "org-acme", f"c1-{name}", name, "c$1")
    commands = script("cleanup.sh", [retire], Results())
    write(tmp_path, {"bin/kubectl": '#!/bin/sh\nprintf "%s\\n" "$@" >> "$0.log"\n'})
    (tmp_path / "bin/kubectl").chmod(0o755)
    call(
        "sh",
        stdin=commands,
        env={"PATH": str(tmp_path / "bin"), "CONTEXT": "m", "CONTEXT_c_1": "a b"},
    )
    arguments = (tmp_path / "bin/kubectl.log").read_text().splitlines()
    assert {
        f"apps.application.giantswarm.io/c1-{name}",
        f"charts.application.giantswarm.io/{name}",
        "--context=a b",
    } <= set(arguments)
