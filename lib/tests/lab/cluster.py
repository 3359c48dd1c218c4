"""What runs in a cluster, read from its API server and never through krmfn."""

import base64
import gzip
import json
import ssl
from dataclasses import dataclass

import httpx

from support.apiserver import TOKEN, ApiServer
from support.files import documents

_APIS = {
    "apps": "apis/application.giantswarm.io/v1alpha1",
    "charts": "apis/application.giantswarm.io/v1alpha1",
    "configmaps": "api/v1",
    "secrets": "api/v1",
    "deployments": "apis/apps/v1",
    "gitrepositories": "apis/source.toolkit.fluxcd.io/v1",
    "helmcharts": "apis/source.toolkit.fluxcd.io/v1",
    "helmrepositories": "apis/source.toolkit.fluxcd.io/v1",
    "helmreleases": "apis/helm.toolkit.fluxcd.io/v2",
    "kustomizations": "apis/kustomize.toolkit.fluxcd.io/v1",
}


@dataclass(frozen=True)
class Workload:
    """A Deployment. Its pods stay as long as these two do."""

    uid: str
    pod_template: dict

    @property
    def environment(self):
        (container,) = self.pod_template["spec"]["containers"]
        return {entry["name"]: entry["value"] for entry in container["env"]}


@dataclass(frozen=True)
class Revision:
    """One of Helm's records of a release."""

    number: int
    status: str
    manifest: str

    @property
    def by_flux(self):
        return "helm.toolkit.fluxcd.io/name" in self.manifest


class Cluster(ApiServer):
    """Polled over HTTP, which costs far less than a kubectl each time."""

    def start(self):
        # With etcd 3.4, app-operator's watches fail on the cache: "Too large resource version".
        super().start("--watch-cache=false")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {TOKEN}"},
            verify=ssl.create_default_context(cafile=self.certificate),
            trust_env=False,
            timeout=60,
        )

    def apply(self, *objects):
        self.kubectl("apply", "--server-side", "-f=-", stdin=documents(*objects))

    def get(self, plural, namespace, name):
        """The object, or None."""
        reply = self._http.get(_path(plural, namespace, name))
        return None if reply.status_code == 404 else reply.raise_for_status().json()

    def find(self, plural, namespace, labels=""):
        reply = self._http.get(_path(plural, namespace), params={"labelSelector": labels})
        return reply.raise_for_status().json()["items"]

    def annotate(self, plural, namespace, name, annotations):
        self._http.patch(
            _path(plural, namespace, name),
            json={"metadata": {"annotations": annotations}},
            headers={"Content-Type": "application/merge-patch+json"},
        ).raise_for_status()

    def workload(self, namespace, name):
        found = self.get("deployments", namespace, name)
        return found and Workload(found["metadata"]["uid"], found["spec"]["template"])

    def history(self, namespace, release):
        """Oldest first."""
        revisions = []
        for secret in self.find("secrets", namespace, f"owner=helm,name={release}"):
            packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
            record = json.loads(gzip.decompress(packed))
            revisions.append(
                Revision(record["version"], record["info"]["status"], record.get("manifest", ""))
            )
        return sorted(revisions, key=lambda revision: revision.number)


def _path(plural, namespace, *name):
    return "/".join([_APIS[plural], "namespaces", namespace, plural, *name])
