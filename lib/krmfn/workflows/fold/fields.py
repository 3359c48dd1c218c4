"""Which fields of a HelmRelease and its source follow from which fields of an App.

A base's App can be too incomplete to convert, and the release that runs may come from other
options or have been edited since. So a release that exists serves as the example.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from krmfn.core import annotations
from krmfn.core.generated import origin_of
from krmfn.core.resource import Resource
from krmfn.flux import sources
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.release_name import RELEASE_NAME
from krmfn.helm.versions import bare
from krmfn.workflows.fold.definitions import RELEASE, SOURCE
from krmfn.workflows.fold.values import ValuesList
from krmfn.yaml import Steps

Slot = Steps  # a role, then the path in that object

# Stands in a base for a cluster that only the overlays know. No Secret can have such a name.
ANY_CLUSTER = "CLUSTER"

VALUES: Slot = (RELEASE, "spec", "valuesFrom")
VERSION: Steps = ("spec", "version")
_NAME, _NAMESPACE = ("metadata", "name"), ("metadata", "namespace")
_CHART = (RELEASE, "spec", "chart", "spec")
_KUBECONFIG = (RELEASE, "spec", "kubeConfig", "secretRef")
_SOURCE_NAMES = ((RELEASE, "spec", "chartRef", "name"), (*_CHART, "sourceRef", "name"))


class Cell(NamedTuple):
    value: Any
    field: Steps | None = None  # the App's field that the value is taken from


@dataclass
class Example:
    app: Resource  # as it was built
    objects: dict[str, Resource]  # by role
    values: ValuesList

    @property
    def cluster(self) -> str:
        release = self.objects[RELEASE]
        is_remote = release.has("spec.kubeConfig")
        return release.labels.get(apps.CLUSTER_LABEL, "") if is_remote else ""

    @property
    def version_slot(self) -> Slot:
        is_referred = self.objects[RELEASE].has("spec.chartRef")
        return (SOURCE, "spec", "ref", "tag") if is_referred else (*_CHART, "version")

    @property
    def address(self) -> dict[str, Any]:
        """The source's fields that say where its Catalog is."""
        source = self.objects.get(SOURCE, Resource("{}"))
        found = {key: source.get(("spec", key)) for key in ("type", "url")}
        if source.kind == sources.OCI_REPOSITORY:
            found["url"] = str(found["url"]).rpartition("/")[0]
        return {key: value for key, value in found.items() if value}

    def get(self, slot: Slot) -> Any:
        item = self.objects.get(str(slot[0]))
        return item.get(slot[1:]) if item else None


Addresses = Mapping[tuple[str, str], dict[str, Any]]  # by Catalog and kind of source


def fields_for(
    app: Resource, cluster: str, example: Example, addresses: Addresses
) -> dict[Slot, Cell]:
    """What the example's fields would be for this App, in this cluster."""
    cells = (
        *_metadata(app, cluster, example),
        *_chart(app, example, addresses),
        *_installation(app, cluster, example),
        (VALUES, Cell(example.values.for_app(app, example.cluster, cluster) or None)),
    )
    return {s: cell for s, cell in cells if cell.value is not None and s[0] in example.objects}


def is_name(slot: Slot) -> bool:
    """Whether the slot is a name or namespace, which kustomize may change after the base."""
    return slot[1:] in (_NAME, _NAMESPACE) or slot in _SOURCE_NAMES


def is_about_values(field: Steps) -> bool:
    return field[:2] in (("spec", "config"), ("spec", "userConfig"), ("spec", "extraConfigs"))


def is_record(slot: Slot) -> bool:
    """Whether the slot records the App's built name, which kustomize's renaming does not update."""
    return slot[-1] in (annotations.ORIGIN, "releaseName")


def _metadata(app: Resource, cluster: str, example: Example) -> Iterator[tuple[Slot, Cell]]:
    for role, item in example.objects.items():
        labels = (role, "metadata", "labels")
        yield (role, *_NAME), _from(app, _NAME)
        yield (role, *_NAMESPACE), _from(app, _NAMESPACE)
        yield (*labels, apps.CATALOG_LABEL), _from(app, ("spec", "catalog"))
        if annotations.ORIGIN in item.annotations:
            yield (role, "metadata", "annotations", annotations.ORIGIN), Cell(origin_of(app))
        is_added = apps.CLUSTER_LABEL in item.labels.keys() - example.app.labels.keys()
        if is_added and cluster not in ("", ANY_CLUSTER):
            yield (*labels, apps.CLUSTER_LABEL), Cell(cluster)
        for section in ("labels", "annotations"):
            for key in getattr(app, section):
                path = ("metadata", section, key)
                is_for_operators = key.startswith((apps.APP_OPERATOR, apps.CHART_OPERATOR))
                if item.has(path) if example.app.has(path) else not is_for_operators:
                    yield (role, *path), _from(app, path)


def _chart(app: Resource, example: Example, addresses: Addresses) -> Iterator[tuple[Slot, Cell]]:
    version, slot = app.get(VERSION), example.version_slot
    if isinstance(version, str) and (version.startswith("v") or "+" in version):
        version = sources.oci_tag(version) if slot[0] == SOURCE else version
        version = bare(version)
    if example.get(slot) is not None:
        yield slot, Cell(version or None, VERSION)
    chart = _from(app, ("spec", "name"))
    if example.get(_CHART):
        yield (*_CHART, "chart"), chart
    if (source := example.objects.get(SOURCE)) is None:
        return
    yield from ((slot, _from(app, _NAME)) for slot in _SOURCE_NAMES if example.get(slot))
    address = example.address
    if app.get("spec.catalog") != example.app.get("spec.catalog"):
        address = addresses.get((app.get("spec.catalog"), source.kind), address)
    for key, text in address.items():
        is_chart_url = source.kind == sources.OCI_REPOSITORY and chart.value
        yield (SOURCE, "spec", key), Cell(f"{text}/{chart.value}" if is_chart_url else text)


def _installation(app: Resource, cluster: str, example: Example) -> Iterator[tuple[Slot, Cell]]:
    spec = (RELEASE, "spec")
    yield (*spec, "releaseName"), Cell(_release_name(app, example))
    for key in ("targetNamespace", "storageNamespace"):
        yield (*spec, key), _from(app, ("spec", "namespace"))
    if app.get("spec.kubeConfig.inCluster", not example.get(_KUBECONFIG)):
        yield (*spec, "serviceAccountName"), Cell(example.get((*spec, "serviceAccountName")))
    else:
        secret = _from(app, ("spec", "kubeConfig", "secret", "name"))
        usual = Cell((cluster or ANY_CLUSTER) + apps.KUBECONFIG_SUFFIX)
        yield (*_KUBECONFIG, "name"), secret if secret.value else usual
        yield (*_KUBECONFIG, "key"), Cell(example.get((*_KUBECONFIG, "key")))
    for action in apps.ACTIONS:
        yield (*spec, action, "timeout"), _from(app, ("spec", action, "timeout"))
    if app.get(skips := ("spec", "install", "skipCRDs")):
        yield (*spec, "install", "crds"), Cell("Skip", skips)
    needs = [{"name": name} for name in apps.dependencies(app)]
    yield (*spec, "dependsOn"), Cell(needs or None, ("metadata", "annotations", apps.DEPENDS_ON))


def _release_name(app: Resource, example: Example) -> str:
    """The release-name annotation, or the App's name less the affixes that the example drops."""
    if chosen := app.annotations.get(RELEASE_NAME):
        return chosen
    built, name = example.app.name, str(example.get((RELEASE, "spec", "releaseName")))
    if RELEASE_NAME in example.app.annotations or name not in built:
        return app.name
    prefix, _, suffix = built.rpartition(name)
    return app.name.removeprefix(prefix).removesuffix(suffix)


def _from(app: Resource, field: Steps) -> Cell:
    value = app.get(field)
    return Cell(None if value == "" and field[0] == "spec" else value, field)
