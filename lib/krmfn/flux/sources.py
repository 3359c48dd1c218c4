"""Where a HelmRelease gets its chart."""

import posixpath
from typing import NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.urls import public
from krmfn.core.variables import has_placeholder
from krmfn.flux.helmrelease import kubeconfig_name, text_at, values_references
from krmfn.helm import versions

GROUP = "source.toolkit.fluxcd.io"
API_VERSION = f"{GROUP}/v1"
GIT_REPOSITORY = "GitRepository"
OCI_REPOSITORY = "OCIRepository"
HELM_REPOSITORY = "HelmRepository"
HELM_CHART = "HelmChart"
EXTERNAL_ARTIFACT = "ExternalArtifact"
OF_MANIFESTS = (GIT_REPOSITORY, OCI_REPOSITORY, "Bucket", EXTERNAL_ARTIFACT)
BOOTSTRAP_NAME = "flux-system"  # the name and namespace of what `flux bootstrap` makes
DEFAULT_TAG = "latest"
DIGEST_WARNING = (
    "with an OCIRepository, Flux appends +DIGEST to .Chart.Version, which can restart pods or "
    "break a chart that puts it in a label; the option source: helm avoids that"
)
CHART_MEDIA_TYPE = versions.CHART_MEDIA_TYPE


class ChartSource(NamedTuple):
    """Where a release's chart comes from. A field is None if it is not in view."""

    reference: ResourceId
    item: Resource | None
    repository_url: str | None  # without credentials, the chart's name or a final slash
    chart: str | None
    version: str | None  # exact, a range, or "" for the latest; None also for a digest alone
    version_holder: Resource | None
    version_field: str


def chart_source(release: Resource, resources: ResourceList) -> ChartSource:
    path = "spec.chartRef" if release.get("spec.chartRef") else "spec.chart.spec.sourceRef"
    kind, name = text_at(release, f"{path}.kind"), text_at(release, f"{path}.name")
    namespace = text_at(release, f"{path}.namespace") or release.namespace
    reference = ResourceId(GROUP, kind, namespace, name)
    return described(release, reference, resources.find(kind, name, namespace, group=GROUP))


def described(release: Resource, reference: ResourceId, source: Resource | None) -> ChartSource:
    url = public(text_at(source, "spec.url")) if source else None
    if not release.get("spec.chartRef"):
        field = "spec.chart.spec.version"
        chart = text_at(release, "spec.chart.spec.chart") or None
        return ChartSource(reference, source, url, chart, typed(release, field), release, field)
    if source is None or url is None or source.kind != OCI_REPOSITORY:
        return ChartSource(reference, source, None, None, None, None, "")
    repository, _, chart = url.rpartition("/")
    field = "spec.ref.semver" if source.get("spec.ref.semver") else "spec.ref.tag"
    text = typed(source, field)
    version: str | None = text if has_placeholder(text) else text.replace("_", "+")
    if source.get("spec.ref.digest"):
        # Flux uses only the digest, but by convention a tag beside it names the version.
        version = version if text and field == "spec.ref.tag" else None
    elif not text:
        version = DEFAULT_TAG
    return ChartSource(reference, source, repository, chart, version, source, field)


def git_repository(source: ChartSource, resources: ResourceList) -> Resource | None:
    """The GitRepository that the chart is in, also where a HelmChart stands between."""
    item = source.item
    if item and item.kind == HELM_CHART:
        kind, name = (text_at(item, f"spec.sourceRef.{key}") for key in ("kind", "name"))
        item = resources.find(kind, name, item.namespace, group=GROUP)
    return item if item and item.kind == GIT_REPOSITORY else None


def repository_url(source: Resource) -> str:
    """A source's URL as a Catalog lists it: without credentials, the chart or a final slash."""
    url = public(text_at(source, "spec.url"))
    return url.rpartition("/")[0] if source.kind == OCI_REPOSITORY else url


def oci_tag(version: str) -> str:
    """A tag cannot hold `+`, so Helm pushes it as `_`."""
    return version.replace("+", "_")


def typed(item: Resource, field: str) -> str:
    """A version as the file spells it, even where YAML reads 1.10 as a number."""
    value = item.get(field, "")
    return value if isinstance(value, str) else item.spelling(field) or ""


def objects_named_by(release: Resource) -> list[ResourceId]:
    """The HelmRelease itself, its source, its target Namespace, its kubeconfig and its values."""
    namespace = release.namespace
    named = (
        release.id,
        chart_source(release, ResourceList()).reference,
        ResourceId("", "Namespace", "", text_at(release, "spec.targetNamespace")),
        ResourceId("", "Secret", namespace, kubeconfig_name(release) or ""),
        *(ResourceId("", each.kind, namespace, each.name) for each in values_references(release)),
    )
    return list(dict.fromkeys(named))


def path_inside(path: str) -> str:
    """Flux keeps a path inside the source, whatever it starts with."""
    return posixpath.normpath(f"/{path}").strip("/") or "."
