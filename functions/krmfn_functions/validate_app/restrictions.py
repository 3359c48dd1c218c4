"""What a chart's AppCatalogEntry demands of the place where it is installed."""

from krmfn.giantswarm.entries import Restrictions
from krmfn.releases.view import Release
from krmfn_functions.validate_app.findings import Findings


def check_restrictions(
    release: Release, restrictions: Restrictions, provider: str | None, findings: Findings
) -> None:
    item, chart, namespace = release.item, release.identity.chart, release.identity.target_namespace
    providers = ", ".join(restrictions.compatible_providers)
    if not restrictions.allows_provider(provider):
        message = f"{chart} runs only on {providers}, and the provider is {provider}"
        findings.error(message, item, field=release.chart_field, code="provider-incompatible")
    elif providers and not provider:
        message = f"{chart} runs only on {providers}; set the option provider to check that"
        findings.info(message, item, field=release.chart_field, code="provider-unchecked")
    if namespace and not restrictions.allows_namespace(namespace):
        findings.error(
            f"{chart} must be installed in {restrictions.fixed_namespace}, and not in {namespace}",
            item,
            field=release.namespace_field,
            code="namespace-fixed",
        )
