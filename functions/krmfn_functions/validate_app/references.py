"""The objects that a release names, and that have to exist."""

from krmfn import ResourceList
from krmfn.core.resource import ResourceId
from krmfn.flux import sources
from krmfn.giantswarm.values import ADMISSION_ROLE, CATALOG_ROLE
from krmfn.releases.view import Release
from krmfn_functions.validate_app.findings import Findings

_REMEDY = "add it, or give it with --given if the cluster has it"
_VERSION = "spec.chart.spec.version"
_BROUGHT_IN = {ADMISSION_ROLE: ", which admission adds,", CATALOG_ROLE: ", its catalog's config,"}


def check_references(release: Release, resources: ResourceList, findings: Findings) -> None:
    item = release.item
    for layer in release.effective.layers:
        if layer.gap == "absent" and not layer.optional:
            findings.missing(
                layer,
                f"{layer}{_BROUGHT_IN.get(layer.role, '')} is not in view; {_REMEDY}",
                item,
                field=None if layer.role in _BROUGHT_IN else layer.role,
                code="reference-missing",
            )
    wanted = _kubeconfig(release)
    if wanted and not resources.find(wanted.kind, wanted.name, wanted.namespace):
        message = f"{wanted}, its kubeconfig, is not in view; {_REMEDY}"
        findings.missing(wanted, message, item, field="spec.kubeConfig", code="reference-missing")
    if not release.installation:
        _check_source(release, resources, findings)


def _kubeconfig(release: Release) -> ResourceId | None:
    cluster = release.cluster
    if not cluster or (
        release.installation and not release.installation.spec.kube_config.secret.name
    ):
        return None
    kind = "ConfigMap" if release.item.get("spec.kubeConfig.configMapRef") else "Secret"
    return ResourceId("", kind, cluster.namespace, cluster.name)


def _check_source(release: Release, resources: ResourceList, findings: Findings) -> None:
    item = release.item
    if bool(item.get("spec.chart")) == bool(item.get("spec.chartRef")):
        message = "it must have exactly one of chart and chartRef"
        findings.error(message, item, field="spec", code="invalid-object")
        return
    if not isinstance(item.get(_VERSION, ""), str):
        findings.error(
            "must be text; put it in quotes", item, field=_VERSION, code="invalid-object"
        )
    if release.use and release.use.source:
        return
    source = sources.chart_source(item, resources)
    if source.item or item.get("spec.chart.kind") == sources.OCI_REPOSITORY:
        return
    if source.reference.kind and source.reference.name:
        message = f"{source.reference} is not in view; {_REMEDY}"
        findings.missing(
            source.reference, message, item, field=release.chart_field, code="source-missing"
        )
    else:
        message = "it must give the kind and name of the chart's source"
        findings.error(message, item, field=release.chart_field, code="invalid-object")
