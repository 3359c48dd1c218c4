import json
import re
import shutil
import subprocess

import pytest

from krmfn import Resource
from krmfn.testing import run
from krmfn_functions.order_rollout.function import order_rollout
from support.dependencies import obj, provision, requirement
from support.files import contents, documents, kustomize_plugin, objects_in, write
from support.hosts import ROOT, call, data, kpt_render, kustomize_build, program

EXAMPLE = ROOT / "examples/platform"
STEPS = ["unseal", "keycloak-image"]


def platform(folder, engine):
    shutil.copytree(EXAMPLE, folder)
    if engine != "flux":
        (folder / "flux.yaml").unlink()
    if engine == "argocd":
        (folder / "argocd.yaml.example").rename(folder / "argocd.yaml")
    return folder


def render(folder, check=True, **options):
    config = Resource((folder / "rollout.yaml").read_text())
    config.set("spec", config.get("spec") | options)
    return kpt_render(write(folder, {"rollout.yaml": config.text}), check=check)


def objects(folder):
    files = (text for name, text in contents(folder).items() if name.endswith(".yaml"))
    return {str(item): item for text in files for item in objects_in(text)}


def without_devices(folder):
    needs = objects_in((folder / "needs.yaml").read_text())
    for need in needs:
        need.delete("spec.bootstrap")
        need.delete("spec.manual")
    return write(folder, {"needs.yaml": documents(*(need.text for need in needs))})


@pytest.mark.parametrize("engine", ["flux", "argocd", "kpt"])
def test_the_example_renders_both_generations(tmp_path, engine):
    folder = platform(tmp_path / "staged", engine)
    render(folder, engine=engine)
    found = objects(folder)
    assert found["HelmRelease platform/argocd"].get("spec.values.configs.cm") == {
        "admin.enabled": True
    }
    held = {name for name, item in found.items() if "krmfn.dev/held-by" in item.annotations}
    assert {"ClusterSecretStore vault", "HelmRelease platform/registry"} <= held
    assert not held & {
        "HelmRelease platform/vault",
        "HelmRelease platform/argocd",
        "ClusterIssuer acme",
    }
    rendered = contents(folder)
    render(folder)
    assert contents(folder) == rendered

    render(folder, phase="final", completed=STEPS)
    direct = platform(tmp_path / "direct", engine)
    render(direct, engine=engine, phase="final", completed=STEPS)
    assert {n: i.value for n, i in objects(folder).items()} == {
        n: i.value for n, i in objects(direct).items()
    }
    assert "# Everyone signs in" in (folder / "components/argocd/argocd.yaml").read_text()
    assert "held-by" not in "".join(contents(folder).values())


def test_the_example_is_refused_without_its_devices(tmp_path):
    done = render(without_devices(platform(tmp_path / "p", "flux")), check=False)
    assert done.returncode == 1
    assert "these need each other: Kustomization flux-system/" in done.stderr


@pytest.mark.parametrize(("index", "member"), [(0, "argocd"), (1, "issuers"), (3, "registry")])
def test_each_device_breaks_a_real_cycle(tmp_path, index, member):
    folder = platform(tmp_path / "p", "flux")
    needs = objects_in((folder / "needs.yaml").read_text())
    for need in (needs[index], needs[2]):  # unsealing stays, but as a plain need
        need.delete("spec.bootstrap")
        need.delete("spec.manual")
    write(folder, {"needs.yaml": documents(*(need.text for need in needs))})
    done = call("krmfn", "graph", folder, "--format=json", check=False)
    (cycle,) = json.loads(done.stdout)["cycles"]
    assert done.returncode == 1
    assert member in [name.rpartition("/")[2] for name in cycle["loop"]]


def test_kustomize_runs_it_and_leaves_out_what_is_held(tmp_path):
    db, web, late = (
        obj("helm.toolkit.fluxcd.io/v2", "HelmRelease", name) for name in ("db", "web", "late")
    )
    needs = provision("db", db, capability="db"), requirement("db", web, capability="db")
    write(tmp_path, {
        "all.yaml": documents(db, web, late, *needs, requirement("sign-off", late, manual="Ask first.")),
        "fn.yaml": kustomize_plugin("order-rollout", "OrderRollout", {"engine": "flux"}),
        "kustomization.yaml": {"namePrefix": "p-", "namespace": "apps", "resources": ["all.yaml"], "transformers": ["fn.yaml"]},
    })  # fmt: skip
    built = objects_in(kustomize_build(tmp_path).stdout)
    assert {item.name: item.get("spec.dependsOn") for item in built} == {
        "p-db": None,
        "p-web": [{"name": "p-db"}],
    }


@pytest.mark.xdist_group("apiserver")
def test_flux_accepts_the_examples_releases(tmp_path, each_flux):
    folder = platform(tmp_path / "p", "kpt")
    render(folder, engine="flux", completed=STEPS)
    releases = [item for item in objects(folder).values() if item.kind == "HelmRelease"]
    assert sum(item.has("spec.dependsOn") for item in releases) == 6
    assert each_flux.accepts(documents(*(item.text for item in releases))) == 7


@pytest.mark.xdist_group("apiserver")
def test_gates_pass_pod_security_and_wait_with_their_own_rights(api_server):
    web = obj("v1", "ConfigMap", "web", "gates")
    awaited = {"apiVersion": "v1", "kind": "Secret", "name": "token", "namespace": "gates"}
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "name": "helmreleases.helm.toolkit.fluxcd.io",
    }
    needs = [
        requirement("token", web, resource=awaited),
        requirement("crd", web, resource=crd),
        requirement("image", web, image="registry.example.com/web:1"),
    ]
    gates = run(
        order_rollout,
        documents(web, *needs),
        {"engine": "argocd", "gateNamespace": "gates"},
        only_generated=True,
    ).items
    kubectl = api_server.kubectl
    api_server.create_namespaces(["gates"])
    kubectl("label", "namespace", "gates", "pod-security.kubernetes.io/enforce=restricted")
    kubectl("create", "serviceaccount", "default", "-n=gates")
    kubectl("apply", "--validate=strict", "-f=-", stdin=documents(*(item.text for item in gates)))
    pods = {
        job.name.split("-")[1]: job.get("spec.template.spec") for job in gates if job.kind == "Job"
    }
    assert (
        api_server.accepts(
            documents(*(obj("v1", "Pod", name, "gates", spec=pod) for name, pod in pods.items()))
        )
        == 3
    )

    def account(pod):
        return f"--as=system:serviceaccount:gates:{pod['serviceAccountName']}"

    for container in pods["helmreleases"]["initContainers"] + pods["helmreleases"]["containers"]:
        kubectl(account(pods["helmreleases"]), *container["args"])
    command = [program("kubectl"), f"--kubeconfig={api_server.kubeconfig}", account(pods["token"])]
    with subprocess.Popen([*command, *pods["token"]["containers"][0]["args"]]) as waiting:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                waiting.wait(1.5)
            kubectl("create", "secret", "generic", "token", "-n=gates")
            assert waiting.wait(60) == 0
        finally:
            waiting.kill()
    assert (
        "Forbidden"
        in kubectl(account(pods["token"]), "get", "secrets", "-n=gates", check=False).stderr
    )


def test_kubefirsts_content_puts_the_secret_store_before_its_users(tmp_path):
    source = data("kubefirst")
    for file in source.rglob("*.yaml"):
        text = re.sub(r"<CERT_MANAGER_ISSUER_ANNOTATION_[234]>", "", file.read_text())
        text = text.replace(
            "<CERT_MANAGER_ISSUER_ANNOTATION_1>", "cert-manager.io/cluster-issuer: letsencrypt-prod"
        )
        write(tmp_path, {str(file.relative_to(source)): re.sub(r"<[A-Z_]+>", "demo", text)})
    done = call("krmfn", "graph", tmp_path, "--root=registry/clusters/demo", "--format=json")
    waves = {
        node["id"].rpartition("/")[2]: node["wave"] for node in json.loads(done.stdout)["nodes"]
    }
    assert waves["chartmuseum-components"] > waves["cluster-secret-store"]
