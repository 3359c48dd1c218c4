"""The policy that Giant Swarm's management clusters hold their tenants' HelmReleases to."""

from krmfn.flux.helmrelease import text_at
from krmfn.giantswarm.app import ORGANIZATION_PREFIX, PLATFORM_NAMESPACE, PRIVILEGED_NAMESPACES
from krmfn.releases.view import Release
from krmfn_functions.validate_app.findings import Findings, differ


def check_tenancy(release: Release, findings: Findings) -> None:
    item, own = release.item, release.id.namespace
    if own in PRIVILEGED_NAMESPACES:
        return

    def violated(field: str, demand: str) -> None:
        message = f"under the multi-tenancy policy, {demand}"
        findings.error(message, item, field=field, code="tenancy-violated")

    def elsewhere(field: str) -> str:
        namespace = text_at(item, field)
        return namespace if differ(namespace or None, own or None) else ""

    for field in ("spec.chartRef.namespace", "spec.chart.spec.sourceRef.namespace"):
        if elsewhere(field) not in ("", "default"):
            violated(field, f"the source must be in {own} or default")
    if item.get("spec.kubeConfig.secretRef.name"):
        return
    if not item.get("spec.serviceAccountName"):
        violated("spec.serviceAccountName", "it needs serviceAccountName or kubeConfig.secretRef")
    if elsewhere("spec.storageNamespace"):
        violated("spec.storageNamespace", f"without a kubeConfig it must be {own}")
    target = elsewhere("spec.targetNamespace")
    is_tenants = target.startswith(ORGANIZATION_PREFIX)
    if target and (not is_tenants or target == ORGANIZATION_PREFIX + PLATFORM_NAMESPACE):
        violated(
            "spec.targetNamespace", f"without a kubeConfig it must be {own} or a tenant's org-*"
        )
