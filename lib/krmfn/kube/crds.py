"""What CustomResourceDefinitions add to a cluster."""

from collections.abc import Iterable, Mapping
from typing import Any

from krmfn.yaml.data import mapping, mappings

CRD, CRD_GROUP = "CustomResourceDefinition", "apiextensions.k8s.io"


def defined_kind(crd: Mapping[str, Any]) -> tuple[str, str]:
    """The group and the kind."""
    spec = mapping(crd.get("spec"))
    return str(spec.get("group")), str(mapping(spec.get("names")).get("kind"))


def served_versions(crd: Mapping[str, Any]) -> list[str]:
    versions = mappings(mapping(crd.get("spec")).get("versions"))
    return [str(each.get("name")) for each in versions if each.get("served")]


def served_apis(crds: Iterable[Mapping[str, Any]]) -> tuple[str, ...]:
    """The entries that these CRDs add to a chart's .Capabilities.APIVersions."""
    found = set()
    for crd in crds:
        group, kind = defined_kind(crd)
        for version in served_versions(crd):
            found |= {f"{group}/{version}", f"{group}/{version}/{kind}"}
    return tuple(sorted(found))
