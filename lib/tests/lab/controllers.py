"""A management cluster and a workload cluster, with the App platform's operators and Flux's.

Left to their defaults these programs listen on every interface and name a public registry, so each
address is given here, and they inherit nothing from the environment.
"""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from krmfn.yaml import dump, load
from lab.cluster import Cluster
from lab.servers import GitServer
from support.hosts import data, free_port
from support.repositories import APPS, thing

HELM_3, HELM_4 = "helm-controller-1.3.0", "helm-controller-1.6.2"
SHARED = ("app-operator", "chart-operator", "source-controller", "kustomize-controller")
CLUSTER, ORGANIZATION, CATALOG = "c1", "org-acme", "acme"
KUBECONFIG = {
    "inCluster": False,
    "secret": {"name": f"{CLUSTER}-kubeconfig", "namespace": ORGANIZATION},
}
# For a scenario in which Helm's version plays no part.
on_one_lab = pytest.mark.parametrize("lab", [HELM_3], indirect=True)
_PATIENCE = 240


def find_programs(*names):
    folder = os.environ.get("KRMFN_CONTROLLERS")
    if not folder:
        pytest.exit("set KRMFN_CONTROLLERS to the folder with the controllers; see docs/lab.md", 1)
    programs = {name: Path(folder, name).absolute() for name in names}
    if missing := [name for name, file in programs.items() if not os.access(file, os.X_OK)]:
        pytest.fail(
            f"KRMFN_CONTROLLERS ({folder}) lacks {', '.join(missing)}; see docs/lab.md",
            pytrace=False,
        )
    return programs


class Lab(ExitStack):
    def __init__(self, folder, helm_controller):
        super().__init__()
        self.folder, self.helm_controller = folder, helm_controller
        self.kubeconfig = folder / "kubeconfig"
        self._programs = find_programs(*SHARED, helm_controller)
        self._running = {}

    def start(self, index, registry):
        self.git = GitServer()
        self.callback(self.git.stop)
        self.management, self.workload = self._cluster("management"), self._cluster(CLUSTER)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Cluster.start, (self.management, self.workload)))
        self._write_kubeconfig()
        self._install_crds()
        self._furnish(index, registry)
        self._start_operators(registry.split("/")[2])
        self._start_flux()

    def wait(self, goal, reached):
        """Poll until `reached()` gives something, and return that."""
        deadline = time.monotonic() + _PATIENCE
        while not (found := reached()):
            stopped = [name for name, each in self._running.items() if each.poll() is not None]
            assert not stopped, f"{', '.join(stopped)} stopped; the logs are in {self.folder}"
            assert time.monotonic() < deadline, f"no sign that {goal}; see {self.folder}"
            time.sleep(0.3)
        return found

    def _cluster(self, name):
        (self.folder / name).mkdir()
        cluster = Cluster(self.folder / name)
        self.callback(cluster.stop)
        return cluster

    def _write_kubeconfig(self):
        """The user's, with a context for each cluster."""
        config = load(self.management.kubeconfig.read_text())
        config |= {"clusters": [], "contexts": [], "current-context": "management"}
        for name, cluster in (("management", self.management), (CLUSTER, self.workload)):
            (entry,) = load(cluster.kubeconfig.read_text())["clusters"]
            config["clusters"].append(entry | {"name": name})
            config["contexts"].append({"name": name, "context": {"cluster": name, "user": "test"}})
        self.kubeconfig.write_text(dump(config))

    def _install_crds(self):
        self.workload.install_crds(data("crds/application.giantswarm.io_charts.yaml"))
        self.management.install_crds(
            *data("crds").glob("application.giantswarm.io_*"),
            data("crds-flux-2.6"),
            data("crds-flux-2.6-more"),
        )
        if self.helm_controller == HELM_4:
            self.management.install_crds(data("crds/helm.toolkit.fluxcd.io_helmreleases.yaml"))

    def _furnish(self, index, registry):
        """What a Giant Swarm installation has outside git."""
        self.workload.create_namespaces(["giantswarm"])
        self.management.create_namespaces(["giantswarm", ORGANIZATION])
        # Flux installs an organization's in-cluster releases as this account.
        in_organization = ("create", f"--namespace={ORGANIZATION}")
        self.management.kubectl(*in_organization, "serviceaccount", "automation")
        self.management.kubectl(
            *(*in_organization, "rolebinding", "automation", "--clusterrole=cluster-admin"),
            f"--serviceaccount={ORGANIZATION}:automation",
        )
        repositories = [{"type": "helm", "URL": index}, {"type": "oci", "URL": registry}]
        catalog = {"title": CATALOG, "description": "", "logoURL": "", "storage": repositories[0]}
        kubeconfig = {"value": self.workload.kubeconfig.read_text()}
        self.management.apply(
            thing(APPS, "Catalog", CATALOG, "default", spec=catalog | {"repositories": repositories}),
            thing("v1", "Secret", **KUBECONFIG["secret"], stringData=kubeconfig),
            thing(
                "v1", "ConfigMap", f"{CLUSTER}-cluster-values", ORGANIZATION,
                data={"values": f"clusterID: {CLUSTER}\n"},
            ),
            # app-operator watches a workload cluster's Charts through this App's kubeconfig.
            thing(
                APPS, "App", f"{CLUSTER}-chart-operator", ORGANIZATION,
                {"giantswarm.io/cluster": CLUSTER}, {"app-operator.giantswarm.io/paused": "true"},
                spec={
                    "catalog": CATALOG, "name": "chart-operator", "version": "4.2.0",
                    "namespace": "giantswarm", "kubeConfig": KUBECONFIG,
                },
            ),
        )  # fmt: skip

    def _start_operators(self, registry):
        def operator(name, serving, cluster, *flags, **env):
            self._spawn(
                name,
                "daemon",
                f"--server.listen.address=http://{_address()}",
                "--service.kubernetes.incluster=false",
                f"--service.kubernetes.kubeconfig={cluster.kubeconfig.read_text()}",
                f"--service.image.registry={registry}",
                "--service.helm.http.clienttimeout=60s",
                *flags,
                title=f"{name}-{serving}",
                **env,
            )

        watch, provider = (
            "--service.kubernetes.watch.namespace=giantswarm",
            "--service.provider.kind=capa",
        )
        operator("chart-operator", "management", self.management, watch)
        operator("chart-operator", CLUSTER, self.workload, watch)
        operator(
            "app-operator",
            "management",
            self.management,
            provider,
            "--service.app.unique=true",
            POD_NAMESPACE="giantswarm",
        )
        operator(
            "app-operator",
            CLUSTER,
            self.management,
            provider,
            f"--service.app.watchnamespace={ORGANIZATION}",
            f"--service.app.workloadclusterid={CLUSTER}",
            POD_NAMESPACE=ORGANIZATION,
        )

    def _start_flux(self):
        def controller(name, *flags):
            self._spawn(
                name,
                f"--metrics-addr={_address()}",
                f"--health-addr={_address()}",
                "--events-addr=",
                "--enable-leader-election=false",
                "--requeue-dependency=1s",
                *flags,
                title=name,
                KUBECONFIG=str(self.management.kubeconfig),
            )

        storage, artifacts = _address(), self.folder / "artifacts"
        artifacts.mkdir()
        controller(
            "source-controller",
            f"--storage-path={artifacts}",
            f"--storage-addr={storage}",
            f"--storage-adv-addr={storage}",
        )
        controller("kustomize-controller", "--no-remote-bases")
        controller(self.helm_controller)

    def _spawn(self, name, *flags, title, **env):
        home = self.folder / title
        home.mkdir()
        with (self.folder / f"{title}.log").open("w") as log:
            process = subprocess.Popen(
                [self._programs[name], *flags],
                cwd=home,
                env={"HOME": str(home), "TMPDIR": str(home), **env},
                stdout=log,
                stderr=log,
            )
        self.callback(process.wait)
        self.callback(process.kill)
        self._running[title] = process


def _address():
    return f"127.0.0.1:{free_port()}"
