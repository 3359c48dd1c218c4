"""Small GitOps repositories, and running `krmfn migrate` on them."""

import json

from click.testing import CliRunner

from krmfn.cli.main import main
from support.files import documents, objects_in
from support.hosts import PATH, call, program

APPS = "application.giantswarm.io/v1alpha1"
CORDON = {
    "chart-operator.giantswarm.io/cordon-reason": "Handed over to Flux by krmfn",
    "chart-operator.giantswarm.io/cordon-until": "2999-12-31T00:00:00Z",
}
PRUNE = "kustomize.toolkit.fluxcd.io/prune"


def thing(api_version, kind, name, namespace=None, labels=None, annotations=None, **rest):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | rest


def app(name="dns", cluster="c1", namespace="org-acme", annotations=None, labelled=True, **spec):
    """A remote App named CLUSTER-NAME."""
    labels = {"giantswarm.io/cluster": cluster} if labelled else None
    usual = {"catalog": "giantswarm", "name": name, "namespace": "kube-system", "version": "1.0.0"}
    spec = usual | {"kubeConfig": {"inCluster": False}} | spec
    return thing(APPS, "App", f"{cluster}-{name}", namespace, labels, annotations, spec=spec)


def local_app(name="dns", **spec):
    labels = {"app-operator.giantswarm.io/version": "0.0.0"}
    spec = app(name, kubeConfig={"inCluster": True})["spec"] | spec
    return thing(APPS, "App", name, "giantswarm", labels, spec=spec)


def user_config(name, namespace="org-acme", kind="configMap"):
    return {kind: {"name": name, "namespace": namespace}}


def config_map(name, values="replicas: 2\n", namespace="org-acme"):
    return thing("v1", "ConfigMap", name, namespace, data={"values": values})


def catalog(**spec):
    storage = {"type": "oci", "URL": "oci://registry.example/charts"}
    usual = {"title": "t", "description": "d", "logoURL": "", "storage": storage}
    return thing(
        APPS, "Catalog", "giantswarm", "default", spec=usual | {"repositories": [storage]} | spec
    )


def live_app(written, status="deployed", version="1.0.0"):
    """With a status, and the kubeconfig that admission adds."""
    metadata = written["metadata"]
    secret = {
        "name": f"{metadata['labels']['giantswarm.io/cluster']}-kubeconfig",
        "namespace": metadata["namespace"],
    }
    spec = written["spec"] | {"kubeConfig": {"inCluster": False, "secret": secret}}
    state = {"appVersion": "1", "release": {"status": status}, "version": version}
    return written | {"spec": spec, "status": state}


def chart(name="dns", owner="c1-dns", cordoned=True, namespace="org-acme"):
    notes = {
        "chart-operator.giantswarm.io/app-name": owner,
        "chart-operator.giantswarm.io/app-namespace": namespace,
    }
    spec = {"name": name, "namespace": "kube-system", "tarballURL": "unused", "version": "1.0.0"}
    return thing(
        APPS, "Chart", name, "giantswarm", None, notes | (CORDON if cordoned else {}), spec=spec
    )


def flux(name, path, variables=None, **spec):
    usual = {"interval": "1m", "path": path, "prune": True}
    usual["sourceRef"] = {"kind": "GitRepository", "name": "fleet"}
    if variables:
        usual["postBuild"] = {"substitute": variables}
    return thing(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "default", spec=usual | spec
    )


def resource_set(name, resources=(), **spec):
    return thing("fluxcd.controlplane.io/v1", "ResourceSet", name, "default", spec={"resources": list(resources)} | spec)  # fmt: skip


def dynamic_set(name="previews", resources=()):
    """A ResourceSet whose inputs are not in git."""
    return resource_set(name, resources, inputsFrom=[{"kind": "ResourceSetInputProvider", "name": "pulls"}])  # fmt: skip


def given(folder, *objects):
    """The arguments that give these objects, from a file beside the repository."""
    file = folder.parent / f"{folder.name}-given.yaml"
    file.write_text(documents(*objects))
    return "--given", file


def krmfn(*arguments, env=None):
    program("kustomize")
    env = {"PATH": PATH, "KRMFN_DEBUG": "1", **(env or {})}
    return CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)


class Outcome:
    def __init__(self, done):
        assert done.stdout, done.stderr
        self.exit_code = done.exit_code
        self.json = json.loads(done.stdout)
        self.statuses = {app["name"]: app["status"] for app in self.json["apps"]}
        self.errors = {
            app["name"]: codes
            for app in self.json["apps"]
            if (codes := [f["code"] for f in app["findings"] if f["severity"] == "error"])
        }

    def said(self, code, name=None):
        """The messages with a code: about the App of this name, else about the repository."""
        holders = [app for app in self.json["apps"] if app["name"] == name] if name else [self.json]
        return [f["message"] for each in holders for f in each["findings"] if f["code"] == code]


def migrate(repository, *arguments):
    return Outcome(krmfn("migrate", repository, "--format=json", *arguments))


def hand_over(repository, *arguments):
    """All three stages, in none of which an App may be blocked."""
    for stage in (["--write"], ["--adopt", "--confirmed"], ["--finish", "--confirmed"]):
        outcome = migrate(repository, *stage, *arguments)
        assert (outcome.exit_code, outcome.errors) == (0, {}), outcome.json
    return outcome


def built(folder):
    """What kustomize itself makes of a folder, by kind and name."""
    items = objects_in(call("kustomize", "build", folder).stdout)
    return {(item.kind, item.name): item for item in items}
