"""The CRDs and the example CronJob's own commands, against a real API server."""

import pytest

from krmfn.yaml import Document
from support.files import documents, objects_in
from support.functions import FOLDERS
from support.hosts import ROOT, call, data

pytestmark = pytest.mark.xdist_group("apiserver")

FOLDER = FOLDERS["aggregate-appcat"]
BACKUPS = "vshnpostgresbackups,vshnredisbackups,vshnmariadbbackups,vshnkeycloakbackups,vshnnextcloudbackups"


def open_crd(item):
    """A stand-in for the CRD of an object that the job exports."""
    plural = item.kind.lower().removesuffix("s") + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": item.group,
        "names": {"kind": item.kind, "plural": plural},
        "scope": "Namespaced" if item.namespace else "Cluster",
    }
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{item.group}"},
        "spec": spec,
    }


def test_the_job_lists_and_prunes_with_its_own_role(api_server, tmp_path):
    kubectl = api_server.kubectl
    exported = (ROOT / "testdata/aggregate-appcat/backups/given.yaml").read_text()
    items = objects_in(exported) + objects_in(data("appcat/compositions.yaml").read_text())
    (tmp_path / "sources.yaml").write_text(
        documents(*{item.kind: open_crd(item) for item in items}.values())
    )
    api_server.install_crds(tmp_path / "sources.yaml", FOLDER / "crds.yaml")
    api_server.create_namespaces({item.namespace for item in items} - {""})
    foreign = {
        "apiVersion": "api.appcat.vshn.io/v1",
        "kind": "VSHNRedisBackup",
        "metadata": {"name": "foreign", "namespace": "blog"},
    }
    kubectl("apply", "-f=-", stdin=documents(*(item.text for item in items), foreign))
    kubectl("apply", "--validate=strict", "-f", FOLDER / "cronjob.yaml")

    kubeconfig = Document(api_server.kubeconfig.read_text())
    kubeconfig.set(
        "users[0].user.token",
        kubectl("create", "token", "aggregate-appcat", "-n=aggregate-appcat").stdout.strip(),
    )
    (tmp_path / "kubeconfig").write_text(kubeconfig.text)
    job = next(
        item for item in objects_in((FOLDER / "cronjob.yaml").read_text()) if item.kind == "CronJob"
    )
    pod = job.get("spec.jobTemplate.spec.template.spec")

    def run_job():
        for container in pod["initContainers"] + pod["containers"]:
            env = {each["name"]: each["value"] for each in container.get("env", ())}
            env |= {
                "KUBECONFIG": str(tmp_path / "kubeconfig"),
                "KUBECACHEDIR": str(tmp_path / "cache"),
            }
            call(*container["command"], cwd=tmp_path, env=env)

    def backups():
        listed = kubectl(
            "get",
            BACKUPS,
            "-A",
            "--no-headers",
            "-o=custom-columns=:metadata.namespace,:metadata.name",
        )
        return {"/".join(line.split()) for line in listed.stdout.splitlines()}

    run_job()
    table = [" ".join(line.split()) for line in kubectl("get", "appcats").stdout.splitlines()]
    assert (table[0], len(table)) == ("NAME DISPLAY NAME ZONE DOCS", 1 + 5)
    assert (
        "vshnkeycloak.vshn.appcat.vshn.io Keycloak by VSHN rma1 https://vs.hn/vshn-keycloak"
        in table
    )
    plan = kubectl(
        "get", "appcat", "vshnkeycloak.vshn.appcat.vshn.io", "-o=jsonpath={.plans.standard-2}"
    ).stdout
    assert plan == '{"size":{"cpu":"500m","disk":"16Gi","memory":"2Gi"}}'
    assert "stock-nightly stock completed 2024-05-01T02:00:00Z" in " ".join(
        kubectl("get", "vshnpostgresbackups", "-n=shop").stdout.split()
    )
    before = backups()
    assert {"blog/aa11", "blog/cc33", "office/nightly", "office/dd44", "blog/foreign"} < before

    kubectl("delete", "vshnredis/cache", "vshnmariadbs/posts", "-n=blog")
    kubectl("delete", "snapshots/dd44", "-n=files-x1")
    kubectl("delete", "compositions/vshnkeycloak.vshn.appcat.vshn.io")
    run_job()
    assert backups() == before - {"blog/aa11", "blog/cc33", "office/dd44"}
    assert len(kubectl("get", "appcats", "-o=name").stdout.split()) == 4
    assert (
        api_server.accepts((ROOT / "testdata/aggregate-appcat/backups/expected.yaml").read_text())
        == 9
    )
