"""Every result code of validate-app. The option `ignore` accepts these."""

from krmfn.core.model import nearest

CODES = (
    # Structure
    "invalid-object",
    "unknown-field",
    "api-version-unserved",
    "crd-rules-unchecked",
    "variable-invalid",
    "release-unchecked",
    "ignore-unknown",
    # Admission
    "app-namespace-mismatch",
    "catalog-ambiguous",
    "catalog-assumed",
    "catalog-elsewhere",
    "catalog-missing",
    "cluster-unknown",
    "cluster-assumed",
    "operator-version-invalid",
    "reference-namespace-missing",
    "kubeconfig-incomplete",
    "reference-missing",
    "name-too-long",
    "target-namespace-forbidden",
    "namespace-config-conflict",
    "user-config-misnamed",
    "in-cluster-name-taken",
    "app-denied",
    "reference-denied",
    "psp-patch-assumed",
    # Restrictions and neighbours
    "provider-incompatible",
    "provider-unchecked",
    "namespace-fixed",
    "singleton-repeated",
    "release-duplicate",
    "object-duplicate",
    "dependency-missing",
    "dependency-cycle",
    # Changes
    "target-namespace-changed",
    "identity-changed",
    "app-removed",
    # Flux
    "source-missing",
    "reference-external",
    "controller-refuses",
    "api-version-removed",
    "field-unsupported",
    "tenancy-violated",
    # Values
    "invalid-values",
    "values-key-ambiguous",
    "values-key-missing",
    "values-namesake",
    "values-rejected",
    "values-typo",
    "integer-pin-stale",
    "values-placeholder",
    "values-unchecked",
    "schema-invalid",
    "schema-missing",
    "schema-remote-ref",
    # Versions
    "version-assumed",
    "version-missing",
    "version-floating",
    "version-not-offered",
    "upgrade-available",
    "attestation-failed",
    "attestation-missing",
)
# Only `krmfn check` finds these. It shares the option `ignore` and its annotation.
_OF_CHECK = (
    "argocd-passed-over",
    "base-unfetched",
    "build-failed",
    "chart-unchecked",
    "not-followed",
    "path-missing",
    "render-failed",
    "rollout-cycle",
    "root-elsewhere",
    "root-unreadable",
    "variable-undefined",
    "variables-unchecked",
)


def unknown_code(code: str) -> str | None:
    """Return an error message if `code` is not a known result code."""
    if code in (known := CODES + _OF_CHECK):
        return None
    close = nearest(code, known)
    return f"{code!r} is not a result code" + (f"; did you mean {close!r}?" if close else "")


def split_codes(text: str) -> list[str]:
    return text.replace(",", " ").split()
