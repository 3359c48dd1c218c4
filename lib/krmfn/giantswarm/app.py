"""The App, and the labels and annotations that its operators read."""

from typing import Annotated, Literal

from pydantic import Field

from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError

GROUP = "application.giantswarm.io"
API_VERSION = f"{GROUP}/v1alpha1"
KIND = "App"

APP_OPERATOR = "app-operator.giantswarm.io/"
CHART_OPERATOR = "chart-operator.giantswarm.io/"
OPERATOR_VERSION_LABEL = APP_OPERATOR + "version"
CLUSTER_LABEL = "giantswarm.io/cluster"
CATALOG_LABEL = f"{GROUP}/catalog"
TEAM_LABEL = f"{GROUP}/team"
DEPENDS_ON = APP_OPERATOR + "depends-on"

MANAGEMENT_OPERATOR = "0.0.0"
LEGACY_OPERATOR = "1.0.0"  # admission treats it as unset
PLATFORM_NAMESPACE = "giantswarm"
ORGANIZATION_PREFIX = "org-"
# The platform finds these objects by name: a cluster's ID or an App's name, plus the suffix.
KUBECONFIG_SUFFIX, CLUSTER_VALUES_SUFFIX = "-kubeconfig", "-cluster-values"
USER_VALUES_SUFFIXES = {"ConfigMap": "-user-values", "Secret": "-user-secrets"}
VALUES_SUFFIXES = (CLUSTER_VALUES_SUFFIX, *USER_VALUES_SUFFIXES.values())
# HelmReleases in these namespaces are exempt from the multi-tenancy policy.
PRIVILEGED_NAMESPACES = (PLATFORM_NAMESPACE, "flux-giantswarm", "monitoring")
ACTIONS = ("install", "upgrade", "rollback", "uninstall")


class Reference(Model):
    """An empty name means that none is set."""

    name: str = ""
    namespace: str = ""


class ConfigPair(Model):
    # A default that is validated would build its schema at import, which slows every start-up.
    config_map: Reference = Reference.model_construct()
    secret: Reference = Reference.model_construct()


class ExtraConfig(Model):
    kind: Literal["configMap", "secret", ""] = "configMap"
    name: str
    namespace: str = ""
    priority: Annotated[int, Field(ge=1, le=150)] = 25


class KubeConfig(Model):
    in_cluster: bool
    secret: Reference = Reference.model_construct()


class Action(Model):
    timeout: str = ""
    skip_crds: Annotated[bool, Field(alias="skipCRDs")] = False


class NamespaceConfig(Model):
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class AppSpec(Model):
    catalog: str
    catalog_namespace: str = ""
    name: str
    namespace: str
    version: str = ""
    kube_config: KubeConfig
    config: ConfigPair = ConfigPair.model_construct()
    user_config: ConfigPair = ConfigPair.model_construct()
    extra_configs: tuple[ExtraConfig, ...] = ()
    install: Action = Action.model_construct()
    upgrade: Action = Action.model_construct()
    rollback: Action = Action.model_construct()
    uninstall: Action = Action.model_construct()
    namespace_config: NamespaceConfig | None = None


def is_app(item: Resource) -> bool:
    return (item.group, item.kind) == (GROUP, KIND)


def apps(resources: ResourceList) -> list[Resource]:
    """The Apps among the items. Local-config ones count: they are ordinary input."""
    return resources.select(kind=KIND, group=GROUP)


def read_spec(app: Resource) -> AppSpec:
    required = (
        "metadata.name",
        "spec.catalog",
        "spec.name",
        "spec.namespace",
        "spec.kubeConfig.inCluster",
    )
    if missing := [field for field in required if app.get(field, "") == ""]:
        raise KrmError(
            f"lacks {', '.join(missing)}, so it is a patch or unfinished; use the App as "
            "'kustomize build' gives it, or add what it lacks",
            app,
            field=missing[0],
            code="partial-app",
        )
    return app.read(AppSpec)


def dependencies(app: Resource) -> list[str]:
    """The names of the Apps that it waits for, in its own namespace."""
    names = (name.strip() for name in app.annotations.get(DEPENDS_ON, "").split(","))
    return [name for name in dict.fromkeys(names) if name and name != app.name]


def live_app(name: str, namespace: str, resources: ResourceList) -> Resource | None:
    """The App as a cluster has it, if an export is given."""
    for item in resources.in_view(KIND, group=GROUP, name=name, namespace=namespace):
        if item not in resources and (item.has("status") or item.has("metadata.uid")):
            return item
    return None


def is_platform_namespace(namespace: str) -> bool:
    """Whether the platform makes this namespace, and objects of its own in it."""
    return namespace == PLATFORM_NAMESPACE or namespace.startswith(ORGANIZATION_PREFIX)
