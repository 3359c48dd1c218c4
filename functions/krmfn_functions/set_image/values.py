"""The images in Helm values. A release's layers are read together, as each may hold a part."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from krmfn.kube.images import Reference, is_name, is_prefix, registry_of
from krmfn.yaml import Steps
from krmfn_functions.set_image.places import Holder, Location, Place, Slot

_IMAGE_KEY = re.compile(r"image|.*(?:Image|[_-]image)")
_IMAGES_KEY = re.compile(r"images|.*(?:Images|[_-]images)")
_NAME_KEYS = ("repository", "image", "name", "repo")
_PART_KEYS = ("registry", "tag", "digest")
_COMMON_REGISTRIES = (
    ("global", "imageRegistry"),
    ("global", "image", "registry"),
    ("image", "registry"),
)


class Node(NamedTuple):
    """One layer's share of a mapping."""

    holder: Holder
    steps: Steps
    value: dict[str, Any]

    def slot(self, key: str) -> Slot:
        return Slot.of(self.holder, (*self.steps, key), self.value.get(key))

    def child(self, key: str) -> "Node":
        return Node(self.holder, (*self.steps, key), self.value[key])


def places_in_values(layers: Sequence[Node]) -> Iterator[Place | Location]:
    """`layers` are in rising precedence."""
    common = _common_registry(layers)
    for found in _walk(layers, "", ""):
        if isinstance(found, Place):
            needs_registry = not (found.prefix or registry_of(found.name.text))
            is_split = found.tag is not None
            found = found._replace(
                in_values=True, common_registry=common if needs_registry and is_split else ""
            )
        yield found


def places_in_field(holder: Holder, steps: Steps, value: dict[str, Any]) -> Iterator[Place]:
    """A mapping that the user says is an image."""
    if key := _name_key([Node(holder, steps, value)], "image", ""):
        yield from _named_by([Node(holder, steps, value)], key, is_split=True, is_certain=True)


def _walk(nodes: Sequence[Node], own_key: str, parent_key: str) -> Iterator[Place | Location]:
    name_key = _name_key(nodes, own_key, parent_key)
    if name_key:
        yield from _named_by(nodes, name_key, is_split=True, is_certain=name_key != "name")
    yield from _lone_registries(nodes, own_key, name_key)

    for key in dict.fromkeys(key for node in nodes for key in node.value):
        mappings = []
        for node in nodes:
            value = node.value.get(key)
            if isinstance(value, dict):
                mappings.append(node.child(key))
            elif isinstance(value, list):
                yield from _walk_list(node, key, is_overridden=node is not _last(nodes, key))
        if mappings:
            yield from _walk(mappings, key, own_key)
        is_part = name_key and key in (*_NAME_KEYS, *_PART_KEYS)
        if not is_part and (_IMAGE_KEY.fullmatch(key) or _IMAGES_KEY.fullmatch(own_key)):
            yield from _named_by(nodes, key, is_split=False, is_certain=key == "image")
        elif key == "imageRepository" and _has_key(nodes, ("imageTag",)):
            yield from _named_by(nodes, key, is_split=False, is_certain=True)


def _walk_list(node: Node, key: str, *, is_overridden: bool) -> Iterator[Place | Location]:
    for index, element in enumerate(node.value[key]):
        steps = (*node.steps, key, index)
        if isinstance(element, dict):
            for found in _walk([Node(node.holder, steps, element)], "", key):
                if isinstance(found, Place) and is_overridden:
                    found = found._replace(is_overridden=True)
                yield found
        elif isinstance(element, str) and element and _IMAGES_KEY.fullmatch(key):
            slot = Slot(node.holder, steps, element)
            yield Place(slot, is_certain=_looks_like_image(element), is_overridden=is_overridden)


def _name_key(nodes: Sequence[Node], own_key: str, parent_key: str) -> str | None:
    """The key of the name, if this mapping is an image in parts."""
    texts = {
        key: text
        for node in nodes
        for key in _NAME_KEYS
        if isinstance(text := node.value.get(key), str) and text
    }
    if not texts:
        return None
    if _repository_is_host(nodes):
        del texts["repository"]
    key = next(key for key in _NAME_KEYS if key in texts)
    if _IMAGE_KEY.fullmatch(own_key):
        return key
    has_parts = _has_key(nodes, _PART_KEYS)
    if _IMAGES_KEY.fullmatch(parent_key):
        return key if has_parts or key == "repository" else None
    # Elsewhere `repository` and `tag` could as well be git's.
    has_registry = _has_key(nodes, ("registry",)) or registry_of(texts[key])
    return (
        key if key == "repository" and has_parts and has_registry and is_name(texts[key]) else None
    )


def _named_by(
    nodes: Sequence[Node], key: str, *, is_split: bool, is_certain: bool
) -> Iterator[Place]:
    """One place for each layer that names the image, with the parts that apply to that name."""
    ranks = [rank for rank, node in enumerate(nodes) if isinstance(node.value.get(key), str)]
    stem = key.removesuffix("Repository")
    for rank, end in zip(ranks, [*ranks[1:], len(nodes)], strict=False):
        name = nodes[rank].slot(key)
        if not name.text:
            continue
        parts: dict[str, Slot] = {}
        for part in _PART_KEYS:
            keys = [] if is_split else [stem + part.title()]
            keys += _spellings(part, nodes) if is_split or key == "image" else ()
            keys += ["version"] if is_split and part == "tag" else ()
            if slot := _part(nodes[:end], rank, keys):
                parts[part] = slot
        looks_right = bool(parts) or _looks_like_image(name.text) or (is_split and "/" in name.text)
        written = Reference.parse(name.text)
        if written.tag or written.digest:
            parts = {part: slot for part, slot in parts.items() if part == "registry"}
        elif is_split and "tag" not in parts:
            # A tag that is added beside a lower name would reach this one too.
            lowest = ranks[0] if _takes_new_keys(name.holder) else rank
            parts["tag"] = nodes[lowest].slot("tag")._replace(is_inherited=lowest < rank)
        yield Place(
            name,
            parts.get("registry"),
            parts.get("tag"),
            parts.get("digest"),
            is_certain=is_certain or looks_right,
            is_overridden=end < len(nodes),
        )


def _spellings(part: str, nodes: Sequence[Node]) -> list[str]:
    if part == "registry" and _repository_is_host(nodes):
        return [part, "repository"]
    return [part, "sha"] if part == "digest" else [part]


def _part(nodes: Sequence[Node], name_rank: int, keys: Sequence[str]) -> Slot | None:
    for key in keys:
        for rank in reversed(range(len(nodes))):
            if not isinstance(nodes[rank].value.get(key, {}), dict | list):
                is_inherited = rank < name_rank and _takes_new_keys(nodes[name_rank].holder)
                return nodes[rank].slot(key)._replace(is_inherited=is_inherited)
    return None


def _takes_new_keys(holder: Holder) -> bool:
    return holder.is_editable and not holder.is_target_path


def _lone_registries(
    nodes: Sequence[Node], own_key: str, name_key: str | None
) -> Iterator[Location]:
    """Registries for names that the chart, or a higher layer, supplies."""
    for node in nodes:
        if name_key and node.value.get(name_key):
            return
        if node.value.get("registry") and _IMAGE_KEY.fullmatch(own_key):
            yield Location(node.slot("registry"))
        if node.value.get("imageRegistry") and not _names_flat_image(node):
            yield Location(node.slot("imageRegistry"))


def _names_flat_image(node: Node) -> bool:
    return isinstance(node.value.get("image") or node.value.get("imageRepository"), str)


def _common_registry(layers: Sequence[Node]) -> str:
    for *parents, key in _COMMON_REGISTRIES:
        nodes = layers
        for parent in parents:
            nodes = [
                node.child(parent) for node in nodes if isinstance(node.value.get(parent), dict)
            ]
        node = _last(nodes, key)
        is_common = node and node.holder.item.kind != "Secret" and not _has_key(nodes, _NAME_KEYS)
        if node and is_common and (registry := node.slot(key).text):
            return registry
    return ""


def _last(nodes: Sequence[Node], key: str) -> Node | None:
    return next((node for node in reversed(nodes) if key in node.value), None)


def _has_key(nodes: Sequence[Node], keys: Sequence[str]) -> bool:
    return any(key in node.value for node in nodes for key in keys)


def _repository_is_host(nodes: Sequence[Node]) -> bool:
    """As in `repository: ghcr.io` beside `name: acme/app`."""
    node = _last(nodes, "repository")
    text = node.value["repository"] if node else None
    is_host = isinstance(text, str) and "/" not in text and "${" not in text and is_prefix(text)
    return is_host and any(
        isinstance(name := node.value.get(key), str) and name
        for node in nodes
        for key in ("image", "name")
    )


def _looks_like_image(text: str) -> bool:
    """Unlike a machine image or a logo, which are also called images."""
    image = Reference.parse(text)
    return image.is_valid and bool(image.tag or image.digest or registry_of(image.name))
