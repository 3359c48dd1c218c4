"""Reading from clusters what git lacks. Only kubectl's get and api-versions are used."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from krmfn.core import annotations, programs
from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.errors import KrmError
from krmfn.flux import helmrelease, sources
from krmfn.flux import kustomization as flux_kustomization
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.admission import PSP_PATCH

KIND = "Snapshot"
Object = dict[str, Any]

_CHARTS = f"charts.{apps.GROUP}"
_WHOLE = {
    "Catalog": f"catalogs.{apps.GROUP}",
    "AppCatalogEntry": f"appcatalogentries.{apps.GROUP}",
    "Release": "releases.release.giantswarm.io",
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
_CRDS = "customresourcedefinitions.apiextensions.k8s.io"
_KUSTOMIZATIONS = f"kustomizations.{flux_kustomization.GROUP}"
# Without these, it is not the management cluster of an App platform.
_EXPECTED = (_WHOLE["Catalog"], _WHOLE[apps.KIND], _CHARTS)

_KEPT_METADATA = ("name", "namespace", "uid", "generation", "labels", "annotations")
# These repeat the whole object, a Secret's values included.
_COPIES = ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original")
_VALUES_REFERENCES = (
    "spec.config[*]",
    "spec.userConfig[*]",
    "spec.extraConfigs[*]",
    "spec.valuesFrom[*]",
    "spec.postBuild.substituteFrom[*]",
)
_FOUND_BY_NAME = {
    "ConfigMap": re.compile(rf".+-(cluster|user)-values|{PSP_PATCH}.*"),
    "Secret": re.compile(r".+-user-secrets"),
}
_HELM_STORAGE = "helm.sh/release.v1"


class Coverage(NamedTuple):
    """What snapshots are complete about, so that an absence means something."""

    kinds: set[str]
    api_versions: set[str]


def coverage(resources: ResourceList) -> Coverage:
    heads = resources.in_view(KIND, group=annotations.API_VERSION.partition("/")[0])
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

    def objects(self, resource: str, kind: str | None = None, namespace: str = "") -> list[Object]:
        """None of a kind that cannot be listed. `kind` is noted if it can."""
        self.progress(f"Listing {resource} in {self}")
        scope = f"--namespace={namespace}" if namespace else "--all-namespaces"
        output, fault = self._kubectl("get", resource, scope, "--output=json")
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
    found = {kind: management.objects(resource, kind) for kind, resource in _WHOLE.items()}
    users = (*found["Catalog"], *found[apps.KIND], *found[helmrelease.KIND])
    used = {reference for user in users for reference in _values_of(user)}
    for kustomization in management.objects(_KUSTOMIZATIONS):
        used |= {reference for reference in _values_of(kustomization) if reference[0] != "Secret"}

    def is_used(item: Object) -> bool:
        kind, namespace, name = (
            item["kind"],
            item["metadata"]["namespace"],
            item["metadata"]["name"],
        )
        return (kind, namespace, name) in used or bool(_FOUND_BY_NAME[kind].fullmatch(name))

    found["ConfigMap"] = list(filter(is_used, found["ConfigMap"]))
    found["Secret"] = [
        item if secrets and is_used(item) else _redacted(item)
        for item in found["Secret"]
        if item.get("type") != _HELM_STORAGE
    ]
    for kind, resource in _METADATA_ONLY.items():
        found[kind] = [_only(item) for item in management.objects(resource, kind)]
    found["CRD"] = list(map(_without_schemas, management.objects(_CRDS)))
    found["Chart"] = [
        chart
        for cluster in (management, *workloads)
        for chart in cluster.objects(_CHARTS, namespace=apps.PLATFORM_NAMESPACE)
    ]
    head = {
        "apiVersion": annotations.API_VERSION,
        "kind": KIND,
        "metadata": {"name": "snapshot", "annotations": {annotations.LOCAL_CONFIG: "true"}},
        "spec": {"kinds": management.kinds, "apiVersions": served},
    }
    objects = (_trimmed(item) for items in found.values() for item in items)
    return [Resource.from_value(value) for value in (head, *objects)]


def _values_of(user: Object) -> Iterator[tuple[str, str, str]]:
    """The kind, namespace and name of each object that it reads values from. Not credentials."""
    item = Resource.from_value(user)
    for path in _VALUES_REFERENCES:
        for steps, reference in item.find(path):
            if isinstance(reference, dict):
                is_secret = "secret" in (steps[-1], str(reference.get("kind")).lower())
                namespace = reference.get("namespace") or item.namespace
                yield "Secret" if is_secret else "ConfigMap", namespace, reference.get("name", "")


def _redacted(secret: Object) -> Object:
    """Without annotations too: some tools keep a copy or a digest of the values there."""
    metadata = secret["metadata"] | {"annotations": {annotations.REDACTED: "true"}}
    return secret | {"metadata": metadata, "data": dict.fromkeys(secret.get("data") or {}, "")}


def _only(item: Object) -> Object:
    return {key: item[key] for key in ("apiVersion", "kind", "metadata")}


def _without_schemas(crd: Object) -> Object:
    spec = {key: crd["spec"][key] for key in ("group", "names", "scope")}
    spec["versions"] = [
        {key: version[key] for key in ("name", "served", "storage")}
        for version in crd["spec"]["versions"]
    ]
    return _only(crd) | {"spec": spec}


def _trimmed(item: Object) -> Object:
    metadata = {key: item["metadata"][key] for key in _KEPT_METADATA if key in item["metadata"]}
    notes = {k: v for k, v in metadata.pop("annotations", {}).items() if k not in _COPIES}
    head = _only(item) | {"metadata": metadata | ({"annotations": notes} if notes else {})}
    return head | {key: value for key, value in item.items() if key not in head}
