"""An object as it may be shown: without the values of a Secret."""

from typing import Any

MASK = "***"
# These annotations repeat the whole object.
COPIES = ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original")


def masked(value: dict[str, Any]) -> dict[str, Any]:
    """A Secret keeps its keys. Any other object is returned as it is."""
    if value.get("kind") != "Secret":
        return value
    shown = {key: child for key, child in value.items() if key != "sops"}
    for section in ("data", "stringData"):
        if data := shown.get(section):
            shown[section] = dict.fromkeys(data, MASK) if isinstance(data, dict) else MASK
    metadata = shown.get("metadata")
    if isinstance(metadata, dict) and isinstance(notes := metadata.get("annotations"), dict):
        kept = {key: text for key, text in notes.items() if key not in COPIES}
        shown["metadata"] = metadata | {"annotations": kept}
    return shown
