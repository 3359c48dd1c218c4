"""A registry that Helm values give to several images at once."""

from collections.abc import Sequence

from krmfn.kube.images import is_prefix
from krmfn_functions.set_image.places import NAME_KEYS, Node, Slot, has_key, last_with

OVERRIDING = ("global", "imageRegistry")
"""By convention, global.imageRegistry also replaces an image's own registry."""

# Where a mapping may set the registry of the images below it. The first path that is set wins.
_PATHS = (
    OVERRIDING,
    ("global", "image", "registry"),
    ("global", "images", "registry"),
    ("global", "registry"),
    ("global", "hub"),
    ("image", "registry"),
    ("images", "registry"),
    ("registry", "domain"),
    ("imageRegistry",),
    ("registry",),
    ("hub",),
)


def shared_registries(nodes: Sequence[Node]) -> dict[tuple[str, ...], Slot]:
    """Return the shared registries that a mapping sets, by their path within it."""
    found: dict[tuple[str, ...], Slot] = {}
    for path in _PATHS:
        *parents, key = path
        inner = nodes
        for parent in parents:
            inner = [
                node.child(parent) for node in inner if isinstance(node.value.get(parent), dict)
            ]
        node = last_with(inner, key)
        if not node or node.holder.item.kind == "Secret":
            continue
        slot, is_of_image = node.slot(key), parents[-1:] == ["image"]
        is_registry = slot.text if is_of_image or key == "imageRegistry" else is_prefix(slot.text)
        if is_registry and not (is_of_image and has_key(inner, NAME_KEYS)):
            found[path] = slot
    return found
