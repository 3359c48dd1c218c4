"""The HelmRelease's spec, which by default behaves as chart-operator did."""

import re
from typing import Any

from krmfn import ResourceList, Results
from krmfn.core.variables import has_placeholder, substitute
from krmfn.flux.helmrelease import MAX_RELEASE_NAME
from krmfn.giantswarm.app import ACTIONS, DEPENDS_ON, PRIVILEGED_NAMESPACES, dependencies
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.giantswarm.installation import Installation
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease

_TENANT_ACCOUNT = "automation"
_HISTORY = 10
_DURATION = re.compile(r"([0-9]+(\.[0-9]+)?(ms|s|m|h))+")


def identity_fields(
    installation: Installation, config: AppToHelmRelease, results: Results
) -> dict[str, Any]:
    app, name, target = installation.app, installation.release_name, installation.spec.namespace
    for field, text, longest in (
        ("metadata.name", name or "", MAX_RELEASE_NAME),
        ("spec.namespace", target, 63),
    ):
        real = substitute(text, config.vars)
        if len(real) > longest and not has_placeholder(real):
            message = f"{text} is longer than the limit of {longest} characters; shorten it"
            results.error(message, app, field=field, code="name-too-long")
    return {"releaseName": name, "targetNamespace": target, "storageNamespace": target}


def service_account(
    installation: Installation, resources: ResourceList, config: AppToHelmRelease, results: Results
) -> dict[str, Any]:
    """Empty for a remote release, because Flux would look for the account in the remote cluster."""
    app = installation.app
    if installation.target.is_remote:
        return {}
    namespace = substitute(app.namespace, config.vars)
    is_tenant = namespace not in PRIVILEGED_NAMESPACES
    if is_tenant and app.namespace and app.namespace != installation.spec.namespace:
        results.warning(
            f"it installs into {installation.spec.namespace}; Giant Swarm's multi-tenancy policy "
            f"rejects a HelmRelease in {app.namespace} that does so. Check that yours allows it",
            app,
            field="spec.namespace",
            code="tenancy-policy",
        )
    account = config.service_account_name
    if account is None and is_tenant:
        account = _TENANT_ACCOUNT
        if not resources.find("ServiceAccount", account, app.namespace, variables=config.vars):
            results.warning(
                f"assumed that its namespace has the ServiceAccount {account}, with the rights "
                "to install the chart; set the option serviceAccountName otherwise",
                app,
                code="service-account-assumed",
            )
    return {"serviceAccountName": account} if account else {}


def depends_on(installation: Installation, results: Results) -> dict[str, Any]:
    app = installation.app
    written = app.annotations.get(DEPENDS_ON, "").split(",")
    if padded := [name.strip() for name in written if name.strip() not in (name, "")]:
        results.warning(
            f"the platform does not trim the spaces around {', '.join(padded)}, so it never "
            "found that App; assumed that the dependency is meant. Flux will wait for it",
            app,
            field=("metadata", "annotations", DEPENDS_ON),
            code="dependency-padded",
        )
    names = dependencies(app)
    return {"dependsOn": [{"name": name} for name in names]} if names else {}


def behaviour(
    installation: Installation, config: AppToHelmRelease, results: Results
) -> dict[str, Any]:
    spec = installation.spec
    lenient = {"disableOpenAPIValidation": True} | ({} if config.wait else {"disableWait": True})
    replaces_crds = config.upgrade_crds and not spec.install.skip_crds
    actions: dict[str, dict[str, Any]] = {
        "install": {"createNamespace": True} | lenient,
        # The documented default is Skip, but the controller's is Create.
        "upgrade": {"crds": "CreateReplace" if replaces_crds else "Skip", **lenient},
        "rollback": {},
        "uninstall": {},
    }
    if spec.install.skip_crds:
        actions["install"]["crds"] = "Skip"
    for action in ACTIONS:
        if timeout := getattr(spec, action).timeout:
            actions[action]["timeout"] = timeout
            if not (_DURATION.fullmatch(timeout) or has_placeholder(timeout)):
                results.error(
                    f"{timeout} is not a duration; write it like 90s or 10m",
                    installation.app,
                    field=f"spec.{action}.timeout",
                    code="invalid-object",
                )

    if config.retries or config.rollback:
        remediation = {"retries": config.retries, "remediateLastFailure": config.rollback}
        actions["upgrade"]["remediation"] = remediation
    # Flux uninstalls between install attempts, which would delete what the release adopted.
    if config.retries and config.apps != "handover" and not is_cluster_chart(spec):
        actions["install"]["remediation"] = {"retries": config.retries}

    fields: dict[str, Any] = {action: set_ for action, set_ in actions.items() if set_}
    if config.drift_detection != "disabled":
        fields["driftDetection"] = {"mode": config.drift_detection}
    return fields | {"maxHistory": _HISTORY}
