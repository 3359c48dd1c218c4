"""Which cluster an App goes to, and which operator takes it there."""

from dataclasses import dataclass

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import placeholders, substitute
from krmfn.giantswarm.app import (
    CLUSTER_LABEL,
    GROUP,
    KIND,
    LEGACY_OPERATOR,
    MANAGEMENT_OPERATOR,
    OPERATOR_VERSION_LABEL,
    ORGANIZATION_PREFIX,
    AppSpec,
    live_app,
)
from krmfn.giantswarm.options import PlatformOptions


@dataclass(frozen=True, slots=True)
class Target:
    is_remote: bool
    in_organization: bool | None  # None if the namespace is unset or a placeholder
    cluster: str | None  # for an in-cluster App, only its label
    operator_version: str | None  # the label, after admission has defaulted it
    live: Resource | None

    @property
    def is_org_remote(self) -> bool:
        return self.is_remote and self.in_organization is not False

    @property
    def uses_management_operator(self) -> bool:
        return self.operator_version == MANAGEMENT_OPERATOR


def target_of(
    app: Resource, spec: AppSpec, resources: ResourceList, options: PlatformOptions
) -> Target:
    namespace = substitute(app.namespace, options.vars)
    live = live_app(substitute(app.name, options.vars), namespace, resources)
    is_remote = not spec.kube_config.in_cluster
    in_organization = _in_organization(namespace)

    def label(key: str) -> str | None:
        return app.labels.get(key) or (live.labels.get(key) if live else None)

    version = label(OPERATOR_VERSION_LABEL)
    if version in (None, LEGACY_OPERATOR) and in_organization is False:
        operator = resources.find(
            KIND, "chart-operator", app.namespace, group=GROUP, variables=options.vars
        )
        version = operator.labels.get(OPERATOR_VERSION_LABEL) if operator else version

    cluster = label(CLUSTER_LABEL)
    if (
        CLUSTER_LABEL not in app.labels
        and substitute(options.cluster or "", options.vars) == cluster
    ):
        cluster = options.cluster  # what goes into git keeps its placeholder
    if is_remote and in_organization is False:
        # Outside org-*, the namespace is the cluster ID, though git may hold a dummy namespace.
        is_settled = cluster or version or (spec.kube_config.secret.name and not options.cluster)
        cluster = app.namespace if is_settled else options.cluster
    elif is_remote:
        cluster = cluster or options.cluster
    return Target(is_remote, in_organization, cluster, version, live)


def stated_cluster(app: Resource) -> str | None:
    """What `target_of` finds from the App alone, with no options and nothing else in view."""
    label = app.labels.get(CLUSTER_LABEL)
    is_remote = app.get("spec.kubeConfig.inCluster") is False
    if not is_remote or _in_organization(app.namespace) is not False:
        return label
    has_version = app.labels.get(OPERATOR_VERSION_LABEL)
    return app.namespace if label or has_version or app.get("spec.kubeConfig.secret.name") else None


def _in_organization(namespace: str) -> bool | None:
    if namespace.startswith(ORGANIZATION_PREFIX):
        return True
    found = placeholders(namespace)
    is_open = not namespace or (
        found and ORGANIZATION_PREFIX.startswith(namespace[: found[0].start])
    )
    return None if is_open else False
