"""Reading from clusters what git lacks. Only kubectl's get, api-versions and api-resources run."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from krmfn.core import annotations, programs
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.urls import redacted
from krmfn.errors import KrmError
from krmfn.flux import helmrelease, sources
from krmfn.flux import kustomization as flux_kustomization
from krmfn.flux.installed import VERSION_LABEL, installed_minor
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import cluster_release
from krmfn.giantswarm.admission import PSP_PATCH
from krmfn.kube.crds import CRD_GROUP
from krmfn.kube.manifests import Object, digest
from krmfn.kube.secrets import COPIES
from krmfn.live import records

KIND = "Snapshot"


_CHARTS = f"charts.{apps.GROUP}"
_KEPT_WHOLE = {
    "Catalog": f"catalogs.{apps.GROUP}",
    "AppCatalogEntry": f"appcatalogentries.{apps.GROUP}",
    "Release": f"releases.{cluster_release.GROUP}",
    apps.KIND: f"apps.{apps.GROUP}",
    helmrelease.KIND: f"helmreleases.{helmrelease.GROUP}",
    sources.OCI_REPOSITORY: f"ocirepositories.{sources.GROUP}",
    sources.HELM_REPOSITORY: f"helmrepositories.{sources.GROUP}",
    "ConfigMap": "configmaps",
    "Secret": "secrets",
}
_METADATA_ONLY = {
    "Namespace": "namespaces",
    "ServiceAccount": "serviceaccounts",
    "Cluster": "clusters.cluster.x-k8s.io",
}
_CRDS = f"customresourcedefinitions.{CRD_GROUP}"
_KUSTOMIZATIONS = f"kustomizations.{flux_kustomization.GROUP}"
# Without these, it is not the management cluster of an App platform.
_EXPECTED = (_KEPT_WHOLE["Catalog"], _KEPT_WHOLE[apps.KIND], _CHARTS)

_KEPT_METADATA = ("name", "namespace", "uid", "generation", "labels", "annotations")
_VALUES_REFERENCES = (
    "spec.config[*]",
    "spec.userConfig[*]",
    "spec.extraConfigs[*]",
    "spec.valuesFrom[*]",
    "spec.postBuild.substituteFrom[*]",
)
_FOUND_BY_NAME = {
    "ConfigMap": re.compile(
        f".+({apps.CLUSTER_VALUES_SUFFIX}|{apps.USER_VALUES_SUFFIXES['ConfigMap']})|{PSP_PATCH}.*"
    ),
    "Secret": re.compile(f".+{apps.USER_VALUES_SUFFIXES['Secret']}"),
}


class Coverage(NamedTuple):
    """The kinds and APIs that the snapshots list in full, so a missing one does not exist."""

    kinds: set[str]
    api_versions: set[str]


class Capabilities(NamedTuple):
    """What Helm tells a chart about a cluster."""

    kube_version: str = ""
    api_versions: tuple[str, ...] = ()


def heads_in(resources: ResourceList) -> list[Resource]:
    """The first object of each snapshot in view."""
    return resources.in_view(KIND, group=annotations.API_VERSION.partition("/")[0])


def capabilities(resources: ResourceList) -> dict[str, Capabilities]:
    """The capabilities of each cluster in the snapshots, keyed by `Record.cluster`."""
    return {
        key: Capabilities(str(found.get("kubeVersion", "")), tuple(found.get("apis", ())))
        for head in heads_in(resources)
        for key, found in head.get("spec.clusters", {}).items()
    }


def coverage(resources: ResourceList) -> Coverage:
    heads = heads_in(resources)
    return Coverage(
        {kind for head in heads for kind in head.get("spec.kinds", [])},
        {version for head in heads for version in head.get("spec.apiVersions", [])},
    )


@dataclass
class Cluster:
    """One kubectl context; None is the current one."""

    context: str | None
    results: Results
    progress: Progress
    kinds: list[str] = field(default_factory=list)

    def api_versions(self) -> list[str]:
        output, fault = self._kubectl("api-versions")
        if not output:
            raise KrmError(f"{self} cannot be read: {fault}", code="cluster-unreachable")
        return output.split()

    def description(self) -> Object:
        """The cluster's version and APIs. Ignores kubectl's failure when only one API is down."""
        rows = (
            row.split() for row in self._kubectl("api-resources", "--no-headers")[0].split("\n")
        )
        kinds = {f"{row[-3]}/{row[-1]}" for row in rows if len(row) > 3}
        version = json.loads(self._kubectl("get", "--raw=/version")[0] or "{}").get("gitVersion")
        return {"kubeVersion": version or "", "apis": sorted({*self.api_versions(), *kinds})}

    def objects(
        self, resource: str, kind: str | None = None, namespace: str = "", only: str = ""
    ) -> list[Object]:
        """Lists a resource and adds `kind` to `kinds`. Empty if it is forbidden or not served."""
        self.progress(f"Listing {resource} in {self}")
        scope = f"--namespace={namespace}" if namespace else "--all-namespaces"
        output, fault = self._kubectl(
            "get", resource, scope, f"--field-selector={only}", "--output=json"
        )
        if fault is None:
            self.kinds += filter(None, [kind])
            return list(json.loads(output)["items"])
        if "(Forbidden)" in fault:
            message = f"you may not list {resource} in {self}, so the snapshot lacks them"
            self.results.warning(message, code="kind-forbidden")
        elif "doesn't have a resource type" not in fault:
            message = f"{resource} cannot be listed in {self}: {fault}"
            raise KrmError(message, code="cluster-unreachable")
        elif resource in _EXPECTED:
            message = f"{self} does not serve {resource}; check that it is the cluster you mean"
            self.results.warning(message, code="kind-not-served")
        return []

    def _kubectl(self, *arguments: str) -> tuple[str, str | None]:
        context = [f"--context={self.context}"] if self.context else []
        done = programs.run("kubectl", *context, *arguments)
        lines = done.stderr.decode(errors="replace").strip().splitlines() or ["kubectl failed"]
        return done.stdout.decode(), lines[-1] if done.returncode else None

    def __str__(self) -> str:
        return f"context {self.context}" if self.context else "the current context"


def take_snapshot(
    management: Cluster, workloads: Sequence[Cluster], *, secrets: bool
) -> list[Resource]:
    served = management.api_versions()
    found = {kind: management.objects(resource, kind) for kind, resource in _KEPT_WHOLE.items()}
    users = (*found["Catalog"], *found[apps.KIND], *found[helmrelease.KIND])
    used = {reference for user in users for reference in _values_references(user)}
    for kustomization in management.objects(_KUSTOMIZATIONS):
        used |= {
            reference for reference in _values_references(kustomization) if reference[0] != "Secret"
        }

    def is_used(item: Object) -> bool:
        kind, namespace, name = (
            item["kind"],
            item["metadata"]["namespace"],
            item["metadata"]["name"],
        )
        return (kind, namespace, name) in used or bool(_FOUND_BY_NAME[kind].fullmatch(name))

    stored = {management.context: found["Secret"]}
    found["ConfigMap"] = list(filter(is_used, found["ConfigMap"]))
    found["Secret"] = [
        item if secrets and is_used(item) else _redacted(item)
        for item in found["Secret"]
        if item.get("type") != records.STORAGE_TYPE
    ]
    for kind, resource in _METADATA_ONLY.items():
        found[kind] = [_metadata_only(item) for item in management.objects(resource, kind)]
    found["CRD"] = list(map(_without_schemas, management.objects(_CRDS)))
    found["Chart"], clusters = [], {}
    for cluster in (management, *workloads):
        if charts := cluster.objects(_CHARTS, namespace=apps.PLATFORM_NAMESPACE):
            description = cluster.description()
            clusters[key := f"cluster-{digest(description)[:8]}"] = description
            found["Chart"] += _with_records(charts, cluster, key, stored.get(cluster.context))
    for kind in (
        "Catalog",
        "AppCatalogEntry",
        "Chart",
        sources.OCI_REPOSITORY,
        sources.HELM_REPOSITORY,
    ):
        found[kind] = redacted(found[kind])
    for item in (*found[apps.KIND], *found[helmrelease.KIND]):
        if "status" in item:  # a failed download's message quotes the URL
            item["status"] = redacted(item["status"])
    head = {
        "apiVersion": annotations.API_VERSION,
        "kind": KIND,
        "metadata": {"name": "snapshot", "annotations": {annotations.LOCAL_CONFIG: "true"}},
        "spec": {"kinds": management.kinds, "apiVersions": served, "clusters": clusters},
    }
    objects = (_trimmed(item) for items in found.values() for item in items)
    return [Resource.from_value(value) for value in (head, *objects)]


def _with_records(
    charts: list[Object], cluster: Cluster, key: str, secrets: list[Object] | None
) -> Iterator[Object]:
    """Adds its Helm record to each Chart. A Chart has the same name as its Helm release."""
    if secrets is None:
        secrets = cluster.objects("secrets", only=f"type={records.STORAGE_TYPE}")
    by_release: dict[tuple[str, str], list[Object]] = {}
    for secret in secrets:
        if secret.get("type") == records.STORAGE_TYPE:
            metadata = secret["metadata"]
            name = metadata.get("labels", {}).get("name")
            by_release.setdefault((metadata["namespace"], name), []).append(secret)
    for chart in charts:
        name, namespace = chart["metadata"]["name"], chart.get("spec", {}).get("namespace", "")
        record = records.summarised(by_release.get((namespace, name), []), namespace, key)
        yield chart | {records.FIELD: record.model_dump(mode="json", exclude_defaults=True)}


def _values_references(user: Object) -> Iterator[tuple[str, str, str]]:
    """The kind, namespace and name of each object that `user` reads values (not logins) from."""
    item = Resource.from_value(user)
    for path in _VALUES_REFERENCES:
        for steps, reference in item.find(path):
            if isinstance(reference, dict):
                is_secret = "secret" in (steps[-1], str(reference.get("kind")).lower())
                namespace = reference.get("namespace") or item.namespace
                yield "Secret" if is_secret else "ConfigMap", namespace, reference.get("name", "")


def _redacted(secret: Object) -> Object:
    """Blanks the values, and drops the annotations: some tools keep a copy or a digest there."""
    metadata = secret["metadata"] | {"annotations": {annotations.REDACTED: "true"}}
    return secret | {"metadata": metadata, "data": dict.fromkeys(secret.get("data") or {}, "")}


def _metadata_only(item: Object) -> Object:
    return {key: item[key] for key in ("apiVersion", "kind", "metadata")}


def _without_schemas(crd: Object) -> Object:
    spec = {key: crd["spec"][key] for key in ("group", "names", "scope")}
    spec["versions"] = [
        {key: version[key] for key in ("name", "served", "storage")}
        for version in crd["spec"]["versions"]
    ]
    trimmed = _metadata_only(crd) | {"spec": spec}
    # The schema is dropped, so record the Flux version that it implies in a label.
    is_helmrelease_crd = spec["group"] == helmrelease.GROUP
    if is_helmrelease_crd and (minor := installed_minor(ResourceList([Resource.from_value(crd)]))):
        labels = crd["metadata"].get("labels", {})
        if not labels.get(VERSION_LABEL, "").startswith(f"v2.{minor}."):
            trimmed["metadata"] = crd["metadata"] | {
                "labels": labels | {VERSION_LABEL: f"v2.{minor}"}
            }
    return trimmed


def _trimmed(item: Object) -> Object:
    metadata = {key: item["metadata"][key] for key in _KEPT_METADATA if key in item["metadata"]}
    notes = {k: v for k, v in metadata.pop("annotations", {}).items() if k not in COPIES}
    head = _metadata_only(item) | {"metadata": metadata | ({"annotations": notes} if notes else {})}
    return head | {key: value for key, value in item.items() if key not in head}
