"""Which Flux serves which API, and has which field. Versions are the minor of 2.x."""

from krmfn import Resource
from krmfn.flux import helmrelease, kustomization, sources
from krmfn.flux.groups import GENERATOR_GROUP, IMAGE_GROUP
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.flux_fields import NEWEST_MINOR, NOTIFICATION_GROUP, VERSIONS

REMOVED_IN = {
    f"{helmrelease.GROUP}/v2beta1": 7,
    f"{helmrelease.GROUP}/v2beta2": 8,
    **{
        f"{group}/v1beta1": 7
        for group in VERSIONS
        if group not in (helmrelease.GROUP, GENERATOR_GROUP)
    },
    **{f"{group}/v1beta2": 8 for group in (sources.GROUP, kustomization.GROUP)},
    **{f"{group}/v1beta2": 9 for group in (IMAGE_GROUP, NOTIFICATION_GROUP)},
}
_IMAGE_V1 = {f"apiVersion={IMAGE_GROUP}/v1": 7}

# Fields added after Flux 2.6. In `path=value`, only that value is new.
ADDED_IN = {
    helmrelease.KIND: {
        "spec.chartRef.kind=ExternalArtifact": 7,
        "spec.commonMetadata": 7,
        "spec.dependsOn[*].readyExpr": 7,
        "spec.install.strategy": 7,
        "spec.kubeConfig.configMapRef": 7,
        "spec.upgrade.strategy": 7,
        "spec.healthCheckExprs": 8,
        "spec.install.serverSideApply": 8,
        "spec.rollback.serverSideApply": 8,
        "spec.upgrade.serverSideApply": 8,
        "spec.waitStrategy": 8,
        "spec.postRenderStrategy": 9,
        "spec.upgrade.chartNameChangeStrategy": 9,
        "spec.valuesFrom[*].literal": 9,
        "spec.chart.kind": 10,
    },
    sources.OCI_REPOSITORY: {"spec.verify.trustedRootSecretRef": 9},
    kustomization.KIND: {
        "spec.dependsOn[*].readyExpr": 7,
        "spec.ignoreMissingComponents": 7,
        "spec.kubeConfig.configMapRef": 7,
        "spec.sourceRef.kind=ExternalArtifact": 7,
        "spec.buildMetadata": 9,
        "spec.ignore": 9,
        "spec.postBuild.substituteStrategy": 9,
    },
    "Bucket": {"spec.serviceAccountName": 7},
    "GitRepository": {"spec.serviceAccountName": 7},
    "ExternalArtifact": {"kind=ExternalArtifact": 7},
    "ArtifactGenerator": {
        "kind=ArtifactGenerator": 7,
        "spec.commonMetadata": 9,
        "spec.pathPattern": 9,
    },
    "ImageRepository": _IMAGE_V1,
    "ImagePolicy": _IMAGE_V1 | {"spec.suspend": 7},
    "ImageUpdateAutomation": _IMAGE_V1 | {"spec.git.commit.signingKey.type": 9},
    "Provider": {"spec.proxySecretRef": 7},
    "Receiver": {"spec.oidcProviders": 9, "spec.resources[*].filter": 9},
}


def check_flux_version(
    item: Resource, minor: int | None, is_running: bool, findings: Findings
) -> None:
    """If Flux's version is unknown and `is_running`, a removed API only warns: Flux may be old."""
    versions = VERSIONS[item.group].get(item.kind)
    if versions and (removed := REMOVED_IN.get(item.api_version)):
        is_gone = minor >= removed if minor else not is_running and removed < NEWEST_MINOR
        report = findings.error if is_gone else findings.warning
        current = f"{item.group}/{versions[0]}"
        report(
            f"{item.api_version} is not served from Flux 2.{removed} on; use {current}",
            item,
            field="apiVersion",
            code="api-version-removed",
        )
    if minor is None:
        return
    for feature, added in ADDED_IN.get(item.kind, {}).items():
        path, _, new_value = feature.partition("=")
        for field, value in item.find(path) if minor < added else ():
            if value is not None and new_value in ("", value):
                findings.error(
                    f"Flux has {new_value or 'this field'} from 2.{added} on, and yours is "
                    f"2.{minor}; remove it, or upgrade Flux",
                    item,
                    field=field,
                    code="field-unsupported",
                )
