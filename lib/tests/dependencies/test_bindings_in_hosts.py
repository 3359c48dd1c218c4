import shutil

import pytest

from krmfn import Resource
from krmfn.yaml import dump
from support.dependencies import LOCAL, conditions, declaration, obj, provision, requirement, value
from support.files import contents, documents, kptfile, kustomize_plugin, objects_in, write
from support.hosts import call, data, kpt_render, kustomize_build

DB = "krmfn.dev/requirement.db"


def read(path):
    return Resource(path.read_text())


def shop(folder, provider):
    """A parent with the subpackage `m-web`, and the files of a provider that is not there yet."""
    patch = [{"op": "add", "path": "/spec/args/-", "value": "--db=$(value)"}]
    values = [
        value("host", "ConfigMap", "web", path="data.DB_HOST"),
        value("host", "Worker", "web", patch=patch),
    ]
    write(folder, {
        "Kptfile": kptfile("resolve-bindings", name="shop"),
        "m-web/Kptfile": kptfile("resolve-bindings", name="web"),
        "m-web/needs.yaml": requirement("db", capability="postgres", version=">=15 <17", values=values),
        "m-web/namespace.yaml": obj("v1", "Namespace", "example", notes={"config.kubernetes.io/local-config": "binding"}),
        "m-web/config.yaml": obj("v1", "ConfigMap", "web", "example", data={"DB_HOST": "unset"}),
        "m-web/worker.yaml": obj("example.com/v1", "Worker", "web", spec={"args": ["serve"]}),
    })  # fmt: skip
    return {
        f"{provider}/Kptfile": kptfile("resolve-bindings", name="db"),
        f"{provider}/namespace.yaml": obj("v1", "Namespace", "orders"),
        f"{provider}/offer.yaml": provision("orders-db", capability="postgres", version="15.4.0", values={"host": "db.orders.svc"}),
    }  # fmt: skip


@pytest.mark.parametrize("provider", ["a-db", "z-db"])
def test_a_parent_resolves_between_its_subpackages(tmp_path, provider):
    provider_files = shop(tmp_path, provider)
    kpt_render(tmp_path)
    assert conditions(read(tmp_path / "m-web/Kptfile"))[DB] == "False"
    assert conditions(read(tmp_path / "Kptfile")) == {"krmfn.dev/subpackages": "False"}

    kpt_render(write(tmp_path, provider_files))
    assert set(conditions(read(tmp_path / "m-web/Kptfile")).values()) == {"True"}
    assert conditions(read(tmp_path / "Kptfile")) == {"krmfn.dev/subpackages": "True"}
    config = read(tmp_path / "m-web/config.yaml")
    assert (config.namespace, config.get("data.DB_HOST")) == ("orders", "db.orders.svc")
    assert read(tmp_path / "m-web/worker.yaml").get("spec.args") == ["serve", "--db=db.orders.svc"]

    rendered = contents(tmp_path)
    kpt_render(tmp_path)
    assert contents(tmp_path) == rendered
    kpt_render(tmp_path / "m-web")  # as when parents render first
    assert contents(tmp_path) == rendered

    shutil.rmtree(tmp_path / provider)
    kpt_render(tmp_path)
    assert set(conditions(read(tmp_path / "m-web/Kptfile")).values()) == {"False"}
    assert read(tmp_path / "m-web/config.yaml").namespace == "example"
    assert read(tmp_path / "m-web/worker.yaml").get("spec.args") == ["serve"]


def test_a_nephio_package_gets_its_injection_point_filled(tmp_path):
    package = shutil.copytree(
        data("nephio/pkg-example-upf-bp"), tmp_path / "upf", copy_function=shutil.copyfile
    )
    package.chmod(0o755)
    manifest = read(package / "Kptfile")
    manifest.set("pipeline", {"mutators": [{"exec": "resolve-bindings"}]})
    spec = {"clusterName": "edge01", "cnis": ["macvlan"]}
    cluster = obj("infra.nephio.org/v1alpha1", "WorkloadCluster", "edge01", notes=LOCAL, spec=spec)
    kpt_render(write(package, {"Kptfile": manifest.text, "edge01.yaml": cluster}))

    point = read(package / "workload-cluster.yaml")
    assert (point.name, point.get("spec")) == ("workload-cluster", spec)
    assert point.annotations["kpt.dev/injected-resource"] == "edge01"
    kind = "config.injection.WorkloadCluster.workload-cluster"
    assert conditions(read(package / "Kptfile")) == {kind: "True"}
    assert read(package / "Kptfile").get("info.readinessGates") == [{"conditionType": kind}]
    rendered = contents(package)
    kpt_render(package)
    assert contents(package) == rendered


def test_kustomize_may_rename_everything_first(tmp_path):
    port = value("value", "Service", "web", path="spec.ports[0].nodePort")
    objects = documents(
        obj("v1", "Service", "web", spec={"ports": [{"port": 80}]}),
        declaration("Pool", "ports", values=[30080]),
        requirement("port", pool="ports", values=[port]),
        requirement("self", resource={"apiVersion": "v1", "kind": "Service", "name": "web"}),
    )
    kustomization = {
        "namePrefix": "prod-",
        "namespace": "shop",
        "resources": ["all.yaml"],
        "transformers": ["fn.yaml"],
    }
    plugin = kustomize_plugin("resolve-bindings", "ResolveBindings", {})
    write(tmp_path, {"kustomization.yaml": kustomization, "all.yaml": objects, "fn.yaml": plugin})
    (service,) = objects_in(kustomize_build(tmp_path).stdout)
    assert (service.name, service.get("spec.ports[0].nodePort")) == ("prod-web", 30080)


@pytest.mark.xdist_group("apiserver")
def test_kpt_live_fills_in_a_live_value_across_subpackages(tmp_path, api_server):
    address = value("spec.clusterIP", "ConfigMap", "live-client", path='data["db.address"]')
    service = {"apiVersion": "v1", "kind": "Service", "name": "live-db"}
    write(tmp_path, {
        "Kptfile": kptfile("resolve-bindings", name="live"),
        "db/Kptfile": kptfile(name="db"),
        "db/service.yaml": obj("v1", "Service", "live-db", "default", spec={"ports": [{"port": 5432}]}),
        "web/Kptfile": kptfile(name="web"),
        "web/config.yaml": obj("v1", "ConfigMap", "live-client", "default"),
        "web/needs.yaml": dump(requirement("db", resource=service, timing="live", values=[address])),
    })  # fmt: skip
    kpt_render(tmp_path)
    env = {"KUBECONFIG": str(api_server.kubeconfig), "HOME": str(tmp_path / ".home")}
    call("kpt", "live", "init", tmp_path, env=env)
    call(
        "kpt",
        "live",
        "apply",
        "--install-resource-group",
        "--reconcile-timeout=60s",
        tmp_path,
        env=env,
    )

    def live(name):
        return Resource(api_server.kubectl("get", name, "-o=yaml").stdout)

    expected = live("service/live-db").get("spec.clusterIP")
    assert expected.startswith("10.96.")
    assert live("configmap/live-client").get("data") == {"db.address": expected}
