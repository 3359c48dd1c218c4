"""Which Flux serves which API, and has which field. Versions are the minor of 2.x."""

from krmfn import Resource
from krmfn.flux import helmrelease, sources
from krmfn_functions.validate_app.findings import Findings

_REMOVED_IN = {
    f"{helmrelease.GROUP}/v2beta1": (7, helmrelease.API_VERSION),
    f"{helmrelease.GROUP}/v2beta2": (8, helmrelease.API_VERSION),
    f"{sources.GROUP}/v1beta1": (7, sources.API_VERSION),
    f"{sources.GROUP}/v1beta2": (8, sources.API_VERSION),
}

# What came after Flux 2.6. With `=`, it is the value that is new.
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
}


def check_flux_version(item: Resource, minor: int | None, findings: Findings) -> None:
    if item.api_version in _REMOVED_IN:
        removed, current = _REMOVED_IN[item.api_version]
        report = findings.warning if minor and minor < removed else findings.error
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
                    f"Flux has {new_value or 'this field'} from 2.{added} on, and fluxVersion is "
                    f"2.{minor}; remove it, or upgrade Flux",
                    item,
                    field=field,
                    code="field-unsupported",
                )
