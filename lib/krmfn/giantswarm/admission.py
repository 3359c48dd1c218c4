"""What the admission webhook and app-operator add to an App, and git therefore lacks."""

import re
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.variables import substitute
from krmfn.giantswarm.app import (
    CLUSTER_VALUES_SUFFIX,
    KUBECONFIG_SUFFIX,
    PLATFORM_NAMESPACE,
    USER_VALUES_SUFFIXES,
    AppSpec,
    ExtraConfig,
    Reference,
)
from krmfn.giantswarm.options import PlatformOptions
from krmfn.giantswarm.target import Target

PSP_PATCH = "psp-removal-patch"
_PSP_LABEL = "policy.giantswarm.io/psp-status"
_CLUSTER_API = "cluster.x-k8s.io"
_CLUSTER_NAME_LABEL = f"{_CLUSTER_API}/cluster-name"
_FIRST_MUTATED_OPERATOR = 3


def admitted(
    app: Resource,
    spec: AppSpec,
    target: Target,
    resources: ResourceList,
    options: PlatformOptions,
    results: Results,
) -> AppSpec:
    """The spec with its cluster values, PSP patch, kubeconfig and adopted user values.

    If the live App is given, it shows what was really added.
    """
    live = target.live.read(AppSpec) if target.live else None
    changes: dict[str, Any] = {}
    extras = _cluster_values(app, spec, target, live, options)
    extras += _psp_patch(app, spec, target, live, resources, options, results)
    if extras:
        changes["extra_configs"] = (*spec.extra_configs, *extras)
    if target.is_remote and not spec.kube_config.secret.name:
        secret = _kubeconfig(app, target, live, resources, options)
        changes["kube_config"] = spec.kube_config.model_copy(update={"secret": secret})
    if not target.is_remote and (adopted := _user_values(app, spec, resources, options)):
        changes["user_config"] = spec.user_config.model_copy(update=adopted)
    return spec.model_copy(update=changes) if changes else spec


def is_mutated(target: Target) -> bool:
    """Whether admission does more than set labels. An unknown operator is taken to be current."""
    if target.is_org_remote or target.uses_management_operator:
        return True
    if target.operator_version is None:
        return target.is_remote
    major = re.match(r"v?(\d+)", target.operator_version)
    return bool(major and int(major[1]) >= _FIRST_MUTATED_OPERATOR)


def _cluster_values(
    app: Resource, spec: AppSpec, target: Target, live: AppSpec | None, options: PlatformOptions
) -> list[ExtraConfig]:
    applies = target.is_remote and is_mutated(target) and not target.uses_management_operator
    if not (applies and options.cluster_values and target.cluster):
        return []
    layer = ExtraConfig(
        name=f"{target.cluster}{CLUSTER_VALUES_SUFFIX}", namespace=app.namespace, priority=1
    )

    def is_among(references: Any) -> bool:
        return any(_is_same(reference, layer, options) for reference in references)

    if is_among((spec.config.config_map, spec.user_config.config_map, *spec.extra_configs)):
        return []
    return [layer] if live is None or is_among(live.extra_configs) else []


def _psp_patch(
    app: Resource,
    spec: AppSpec,
    target: Target,
    live: AppSpec | None,
    resources: ResourceList,
    options: PlatformOptions,
    results: Results,
) -> list[ExtraConfig]:
    if any(extra.name.startswith(PSP_PATCH) for extra in spec.extra_configs):
        return []
    if live:
        return [extra for extra in live.extra_configs if extra.name.startswith(PSP_PATCH)]
    is_exempt = target.uses_management_operator and app.namespace == PLATFORM_NAMESPACE
    if not target.cluster or is_exempt or not is_mutated(target):
        return []
    names = {target.cluster, substitute(target.cluster, options.vars)}
    clusters = [c for n in names for c in resources.in_view("Cluster", group=_CLUSTER_API, name=n)]
    if not any(item.labels.get(_PSP_LABEL) == "disabled" for item in (app, *clusters)):
        return []
    results.warning(
        f"its cluster has PodSecurityPolicies disabled, so assumed that admission added "
        f"{PSP_PATCH}; some charts get a variant of it, which only the live App shows",
        app,
        code="psp-patch-assumed",
    )
    return [ExtraConfig(name=PSP_PATCH, namespace=app.namespace, priority=150)]


def _kubeconfig(
    app: Resource,
    target: Target,
    live: AppSpec | None,
    resources: ResourceList,
    options: PlatformOptions,
) -> Reference:
    if not target.cluster or not is_mutated(target):
        return live.kube_config.secret if live else Reference()
    usual = Reference(name=target.cluster + KUBECONFIG_SUFFIX, namespace=app.namespace)
    if live and not _is_same(live.kube_config.secret, usual, options):
        return live.kube_config.secret
    if not resources.find("Secret", usual.name, app.namespace, variables=options.vars):
        for secret in resources.in_view("Secret", name=usual.name):
            if secret.labels.get(_CLUSTER_NAME_LABEL) == app.namespace:
                return Reference(name=usual.name, namespace=secret.namespace)
    return usual


def _user_values(
    app: Resource, spec: AppSpec, resources: ResourceList, options: PlatformOptions
) -> dict[str, Reference]:
    """Without a userConfig, app-operator uses NAME-user-values and NAME-user-secrets if found."""
    candidates = (
        ("config_map", spec.user_config.config_map, "ConfigMap"),
        ("secret", spec.user_config.secret, "Secret"),
    )
    found = {}
    for field, written, kind in candidates:
        name = app.name + USER_VALUES_SUFFIXES[kind]
        if not written.name and resources.find(
            kind, name, PLATFORM_NAMESPACE, variables=options.vars
        ):
            found[field] = Reference(name=name, namespace=PLATFORM_NAMESPACE)
    return found


def _is_same(
    left: Reference | ExtraConfig, right: Reference | ExtraConfig, options: PlatformOptions
) -> bool:
    ours, theirs = (substitute(f"{r.namespace}/{r.name}", options.vars) for r in (left, right))
    return ours == theirs
