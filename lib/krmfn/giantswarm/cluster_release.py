"""Cluster charts, whose version and catalog admission takes from a Release."""

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.giantswarm.app import AppSpec
from krmfn.helm.values.layers import Values, lookup

GROUP = "release.giantswarm.io"
CATALOGS = ("cluster", "cluster-test")
_PREFIX = "cluster-"


def is_cluster_chart(spec: AppSpec) -> bool:
    return spec.catalog in CATALOGS and spec.name.startswith(_PREFIX)


def release_named_by(spec: AppSpec, config_map_values: Values) -> str | None:
    version = lookup(config_map_values, ("global", "release", "version"))
    if not version:
        return None
    return f"{spec.name.removeprefix(_PREFIX)}-{str(version).removeprefix('v')}"


def pinned_by(name: str, spec: AppSpec, resources: ResourceList) -> AppSpec | None:
    """The spec with the chart's version and catalog from that Release, if it is in view."""
    releases: list[Resource] = resources.in_view("Release", group=GROUP, name=name)
    for release in releases:
        for _, component in release.find(f"spec.components[name={spec.name}]"):
            pins = {
                key: str(component[key]) for key in ("version", "catalog") if component.get(key)
            }
            return spec.model_copy(update=pins)
    return None
