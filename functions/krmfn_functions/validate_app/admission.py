"""The rules of app-admission-controller that need only the App itself."""

from collections.abc import Iterator
from dataclasses import replace

from krmfn import Result, Results
from krmfn.core.results import Severity
from krmfn.core.variables import has_placeholder
from krmfn.flux.helmrelease import MAX_RELEASE_NAME
from krmfn.giantswarm import cluster_release
from krmfn.giantswarm.app import (
    CHART_OPERATOR,
    CLUSTER_LABEL,
    LEGACY_OPERATOR,
    MANAGEMENT_OPERATOR,
    OPERATOR_VERSION_LABEL,
    PLATFORM_NAMESPACE,
    AppSpec,
    ExtraConfig,
    Reference,
)
from krmfn.giantswarm.installation import Installation
from krmfn.releases.rules import Rule
from krmfn_functions.validate_app.config import Deny
from krmfn_functions.validate_app.findings import Findings, differ

_APP_NAMESPACE = CHART_OPERATOR + "app-namespace"
_KUBECONFIG = "spec.kubeConfig.secret"

# Result codes from reading an App that `regraded` gives another severity, or drops.
_UNSEEN = (
    "catalog-ambiguous",
    "catalog-assumed",
    "catalog-elsewhere",
    "catalog-missing",
    "values-namesake",
)
_ASSUMPTIONS = ("psp-patch-assumed", "version-assumed")
_ONLY_FOR_CONVERSION = ("release-name-assumed", "release-name-unknown")


def regraded(installation: Installation, results: Results, findings: Findings) -> Iterator[Result]:
    takes_release = cluster_release.is_cluster_chart(installation.spec)
    catalog = installation.spec.catalog + installation.spec.catalog_namespace
    for result in results:
        severity: Severity = result.severity
        if result.code in _UNSEEN or (result.code == "version-missing" and takes_release):
            is_open = result.code.startswith("catalog-") and has_placeholder(catalog)
            severity = "warning" if is_open else findings.if_unseen
        elif result.code == "cluster-unknown" and findings.is_from_git:
            # Admission asks for the label only in an organization's namespace.
            severity = severity if installation.target.in_organization else "warning"
        elif result.code in _ASSUMPTIONS:
            severity = "info"
        is_unasked = result.code == "catalog-assumed" and Rule.COVERAGE not in findings.rules
        if result.code not in _ONLY_FOR_CONVERSION and not is_unasked:
            yield replace(result, severity=severity)


def check_admission(installation: Installation, deny: Deny, findings: Findings) -> None:
    _check_names(installation, findings)
    _check_operator(installation, findings)
    _check_references(installation, findings)
    _check_user_config(installation, findings)
    if installation.target.uses_management_operator:
        _check_denied(installation, deny, findings)


def _check_names(installation: Installation, findings: Findings) -> None:
    app, spec = installation.app, installation.spec
    own = app.namespace or None
    if differ(app.annotations.get(_APP_NAMESPACE) or None, own):
        findings.error(
            f"it must be the App's own namespace, {own}; remove it, since app-operator sets it",
            app,
            field=("metadata", "annotations", _APP_NAMESPACE),
            code="app-namespace-mismatch",
        )
    if len(app.name) > MAX_RELEASE_NAME and not has_placeholder(app.name):
        findings.error(
            f"it has {len(app.name)} characters, but a Helm release's name may have at most "
            f"{MAX_RELEASE_NAME}; shorten it",
            app,
            field="metadata.name",
            code="name-too-long",
        )
    is_tenants = not installation.target.is_remote and differ(own, PLATFORM_NAMESPACE)
    if is_tenants and differ(spec.namespace, own):
        findings.error(
            f"an in-cluster App outside {PLATFORM_NAMESPACE} may install only into its own "
            f"namespace, {own}, and not into {spec.namespace}",
            app,
            field="spec.namespace",
            code="target-namespace-forbidden",
        )


def _check_operator(installation: Installation, findings: Findings) -> None:
    app, target = installation.app, installation.target
    version = target.operator_version
    if target.is_org_remote:
        return
    if version in (None, LEGACY_OPERATOR):
        wanted = (
            "the version of its cluster's app-operator" if target.is_remote else MANAGEMENT_OPERATOR
        )
        message = (
            f"no app-operator would reconcile this App; "
            f"set the label {OPERATOR_VERSION_LABEL} to {wanted}"
        )
        if not target.in_organization:
            message += (
                ". Or let admission copy the label from the cluster's chart-operator App, and add "
                "that App with --given"
            )
        report = findings.error if target.in_organization else findings.unseen
        report(message, app, field="metadata.labels", code="operator-version-invalid")
    elif not target.is_remote and differ(version, MANAGEMENT_OPERATOR):
        findings.error(
            f"it must be {MANAGEMENT_OPERATOR} for an in-cluster App, and not {version}",
            app,
            field=("metadata", "labels", OPERATOR_VERSION_LABEL),
            code="operator-version-invalid",
        )


def _references(spec: AppSpec) -> Iterator[tuple[str, Reference | ExtraConfig]]:
    for field, pair in (("spec.config", spec.config), ("spec.userConfig", spec.user_config)):
        yield f"{field}.configMap", pair.config_map
        yield f"{field}.secret", pair.secret
    for index, extra in enumerate(spec.extra_configs):
        yield f"spec.extraConfigs[{index}]", extra


def _check_references(installation: Installation, findings: Findings) -> None:
    app, spec, target = installation.app, installation.spec, installation.target
    for field, reference in _references(spec):
        if reference.name and not reference.namespace and app.has(field):
            findings.error(
                f"{reference.name} has no namespace, and the platform does not assume one; add it",
                app,
                field=field,
                code="reference-namespace-missing",
            )
    if not target.is_remote:
        return
    name, namespace = (app.get(f"{_KUBECONFIG}.{key}") for key in ("name", "namespace"))
    # Admission defaults both fields or neither. A missing cluster is reported as cluster-unknown.
    is_defaulted = spec.kube_config.secret.name or not target.cluster
    if not (name and namespace) and (name or namespace or not is_defaulted):
        findings.error(
            "a remote App needs both the name and the namespace of its kubeconfig Secret",
            app,
            field=_KUBECONFIG,
            code="kubeconfig-incomplete",
        )


def _check_user_config(installation: Installation, findings: Findings) -> None:
    app, spec = installation.app, installation.spec
    if spec.catalog != "default":
        return
    cluster = app.labels.get(CLUSTER_LABEL)
    stems = [app.name]
    if cluster and not installation.target.in_organization:
        stems.append(app.name.removeprefix(f"{cluster}-"))
    for key, reference, suffix in (
        ("configMap", spec.user_config.config_map, "user-values"),
        ("secret", spec.user_config.secret, "user-secrets"),
    ):
        if reference.name and all(differ(reference.name, f"{stem}-{suffix}") for stem in stems):
            findings.error(
                f"for an App from the catalog default, it must be {app.name}-{suffix}",
                app,
                field=f"spec.userConfig.{key}.name",
                code="user-config-misnamed",
            )


def _check_denied(installation: Installation, deny: Deny, findings: Findings) -> None:
    app, spec = installation.app, installation.spec
    if app.namespace in deny.namespaces:
        return
    if spec.name in deny.apps and (spec.catalog in deny.catalogs or not deny.catalogs):
        findings.error(
            f"tenants may not install {spec.name} from the catalog {spec.catalog} (option deny)",
            app,
            field="spec.name",
            code="app-denied",
        )
    affixes = tuple(entry for entry in deny.namespaces if "-" in (entry[:1], entry[-1:]))
    for field, reference in (*_references(spec), (_KUBECONFIG, spec.kube_config.secret)):
        namespace = reference.namespace
        is_matched = namespace.startswith(affixes) or namespace.endswith(affixes)
        if is_matched or namespace in deny.namespaces:
            findings.error(
                f"tenants may not read from the namespace {namespace} (option deny); "
                f"move {reference.name} out of it",
                app,
                field=field,
                code="reference-denied",
            )
