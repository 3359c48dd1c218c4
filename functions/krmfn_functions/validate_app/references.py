"""Check that the objects which releases and other Flux objects refer to exist."""

from krmfn import Resource, ResourceList
from krmfn.core.resource import ResourceId
from krmfn.flux import kustomization, sources
from krmfn.flux.groups import IMAGE_GROUP
from krmfn.giantswarm.values import ADMISSION_ROLE, CATALOG_ROLE
from krmfn.releases.view import Release
from krmfn_functions.validate_app.absences import Absences
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.flux_fields import NOTIFICATION_GROUP

_IMPLICIT_LAYERS = {ADMISSION_ROLE: "which admission adds", CATALOG_ROLE: "its catalog's config"}
_SOURCE = (sources.GROUP, sources.GIT_REPOSITORY)
# For each referring kind: its reference fields, with the target's group and default kind.
_REFERENCE_FIELDS = {
    kustomization.KIND: {
        "spec.sourceRef": _SOURCE,
        "spec.postBuild.substituteFrom[*]": ("", ""),
        "spec.kubeConfig.secretRef": ("", "Secret"),
        "spec.kubeConfig.configMapRef": ("", "ConfigMap"),
    },
    "HelmChart": {"spec.sourceRef": _SOURCE},
    sources.GIT_REPOSITORY: {"spec.include[*].repository": _SOURCE},
    "ArtifactGenerator": {"spec.sources[*]": _SOURCE},
    "ImageUpdateAutomation": {"spec.sourceRef": _SOURCE},
    "ImagePolicy": {"spec.imageRepositoryRef": (IMAGE_GROUP, "ImageRepository")},
    "Alert": {"spec.providerRef": (NOTIFICATION_GROUP, "Provider")},
}


def check_flux_references(item: Resource, absences: Absences) -> None:
    for path, (group, default_kind) in _REFERENCE_FIELDS.get(item.kind, {}).items():
        for field, entry in item.find(path):
            if not isinstance(entry, dict) or entry.get("optional") or not entry.get("name"):
                continue
            kind, namespace = entry.get("kind", default_kind), entry.get("namespace")
            wanted = ResourceId(
                group, str(kind), str(namespace or item.namespace), str(entry["name"])
            )
            code = "source-missing" if group == sources.GROUP else "reference-missing"
            absences.check(wanted, item, field, code)


def check_references(
    release: Release, resources: ResourceList, absences: Absences, findings: Findings
) -> None:
    item = release.item
    cluster = release.installation.target.cluster if release.installation else None
    for layer in release.effective.layers:
        if layer.gap == "absent" and not layer.optional:
            wanted = ResourceId("", layer.kind, layer.namespace, layer.name)
            field = None if layer.role in _IMPLICIT_LAYERS else layer.role
            absences.check(
                wanted,
                item,
                field,
                "reference-missing",
                _IMPLICIT_LAYERS.get(layer.role, ""),
                cluster,
            )
    if kubeconfig := _kubeconfig(release):
        absences.check(
            kubeconfig, item, "spec.kubeConfig", "reference-missing", "its kubeconfig", cluster
        )
    if release.installation or (release.use and release.use.source):
        return
    field = "spec.chartRef" if item.get("spec.chartRef") else "spec.chart.spec.sourceRef"
    source = sources.chart_source(item, resources).reference
    if source.kind and source.name:
        absences.check(source, item, field, "source-missing")


def _kubeconfig(release: Release) -> ResourceId | None:
    cluster = release.cluster
    if not cluster or (
        release.installation and not release.installation.spec.kube_config.secret.name
    ):
        return None
    kind = "ConfigMap" if release.item.get("spec.kubeConfig.configMapRef") else "Secret"
    return ResourceId("", kind, cluster.namespace, cluster.name)
