"""An object from git in the form that rendered objects have, for comparing and for sending."""

from collections.abc import Mapping
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.variables import placeholders
from krmfn.kube import manifests
from krmfn.kube.flaws import flaws_in
from krmfn.kube.manifests import Manifest
from krmfn.kube.secrets import masked


def manifest_of(item: Resource, fingerprints: Mapping[str, str]) -> Manifest:
    """In its `value`, texts get the fingerprints of their Secret variables."""

    def marked(node: Any) -> Any:
        if isinstance(node, dict):
            # A key is printed as a part of a field's path, so its value takes the fingerprint.
            keys = {key: secrets_in(str(key), fingerprints) for key in node}
            return {k: f"{marked(v)}{keys[k]}" if keys[k] else marked(v) for k, v in node.items()}
        if isinstance(node, list):
            return list(map(marked, node))
        return node + secrets_in(node, fingerprints) if isinstance(node, str) else node

    value = manifests.normal(item.value)
    if item.is_encrypted:
        del value["sops"]  # SOPS rewrites this block on every save
    value = manifests.with_decoded_data(value)
    flaws = flaws_in(item.value)
    return Manifest(marked(value) if fingerprints else value, masked(value), flaws=flaws)


def secrets_in(text: str, fingerprints: Mapping[str, str]) -> str:
    """The fingerprints of the Secret variables that the text uses. Never print it."""
    found = placeholders(text) if "${" in text else ()
    return "".join(fingerprints.get(v.name, "") for each in found for v in each.with_nested())
