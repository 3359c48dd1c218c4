"""A registry that Helm values give to several images at once."""

from collections.abc import Sequence

from krmfn.kube.images import is_prefix
from krmfn.yaml import Steps
from krmfn.yaml.path import scalars_in
from krmfn_functions.set_image.places import NAME_KEYS, Node, Slot, has_key, last_with

OVERRIDING = (("global", "imageRegistry"), ("global", "image", "registry"))
"""In many charts these also replace an image's own registry."""

# Where a mapping may set the registry of the images below it. The first path that is set wins.
_PATHS = (
    *OVERRIDING,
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


def is_registry_key(key: object) -> bool:
    name = str(key).lower()
    return "registry" in name or name.endswith(("repo", "hub", "prefix"))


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


def overriding_in(shared: dict[tuple[str, ...], Slot]) -> Slot | None:
    return next((shared[path] for path in OVERRIDING if path in shared), None)


def has_other_registry(nodes: Sequence[Node]) -> bool:
    """Whether a registry that `shared_registries` does not give stands here or under `global`."""
    for node in nodes:
        is_secret = node.holder.item.kind == "Secret"
        for key, child in node.value.items():
            is_near = key == "global" or is_registry_key(key) or (is_secret and key == "image")
            for steps, value in scalars_in(child, (key,)) if is_near else ():
                is_other = (is_secret or steps not in _PATHS) and _names_registry(steps)
                if is_other and isinstance(value, str) and is_prefix(value):
                    return True
    return False


def _names_registry(steps: Steps) -> bool:
    """Such as `global.cattle.systemRegistry` or `privateRegistry.url`, but no image's own part."""
    return is_registry_key(steps[-1]) or (len(steps) == 2 and is_registry_key(steps[0]))
