"""The images in Helm values. A release's layers are read together, as each may hold a part."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from krmfn.kube.images import Reference, is_name, is_prefix, registry_of
from krmfn.yaml import Steps
from krmfn.yaml.path import scalars_in, value_at
from krmfn_functions.set_image.places import (
    NAME_KEYS,
    USE_DIGEST,
    Holder,
    Node,
    Place,
    Registry,
    Slot,
    has_key,
    last_with,
)
from krmfn_functions.set_image.registries import (
    OVERRIDING,
    has_other_registry,
    overriding_in,
    shared_registries,
)

GUARD = ("global", "security", "allowInsecureImages")
"""Bitnami's charts refuse an image under another name, unless this key is true."""

_IMAGE_KEY = re.compile(r"image|.*(?:Image|[_-]image)")
_IMAGES_KEY = re.compile(r"images|.*(?:Images|[_-]images)")
_CONTAINERS_KEY = re.compile(r"(?i).*(?:containers|sidecars)")
_VERSION = re.compile(r"v?\d+\.\d+[\w.+-]*$")
_PART_KEYS = ("registry", "tag", "digest")
_FALLBACK_REGISTRY = "defaultRegistry"


class _Context(NamedTuple):
    """The key of a mapping, and what the mappings around it say about its images."""

    key: str = ""
    parent_key: str = ""
    is_grouped: bool = False  # a key further up is `image` or `images`
    registry: Slot | None = None
    namespace: Slot | None = None  # the path between the shared registry and each name
    overriding_registry: str = ""  # a subchart's own global registry
    may_get_registry: bool = False
    allows_other_names: bool | None = None  # the outermost GUARD, which is the one that Helm uses

    def inner(self, key: str) -> "_Context":
        is_grouped = self.is_grouped or self.key in ("image", "images")
        return self._replace(key=key, parent_key=self.key, is_grouped=is_grouped)


def places_in_values(layers: Sequence[Node]) -> Iterator[Place | Registry]:
    """`layers` are in rising precedence. The first may be the chart's defaults."""
    overriding = overriding_in(shared_registries(layers))
    knows_defaults = bool(layers) and layers[0].holder.is_default
    may_be_guarded = not (knows_defaults or any(value_at(node.value, GUARD) for node in layers))
    for found in _walk(layers, _Context(may_get_registry=not knows_defaults)):
        if isinstance(found, Registry):
            is_bitnamis_key = found.slot.steps[-2:] in (OVERRIDING[0], ("image", "registry"))
            yield found._replace(may_be_guarded=may_be_guarded and is_bitnamis_key)
        elif not (found.is_overridden and found.name.holder.is_default):
            if overriding and found.is_guarded:
                yield Registry(overriding, is_guarded=True)
            yield found._replace(
                in_values=True,
                overriding_registry=overriding.text if overriding else found.overriding_registry,
                knows_defaults=knows_defaults,
            )


def tags_without_name(layers: Sequence[Node]) -> list[Slot]:
    """The deciding tag of each image whose own keys hold no name, in any layer."""
    tags = {
        steps: Slot.of(node.holder, (*node.steps, *steps), tag)
        for node in layers
        for steps, tag in scalars_in(node.value)
        if steps[-2:] == ("image", "tag") and steps[0] != "global"
    }
    return [
        slot
        for steps, slot in tags.items()
        if slot.holder.item.kind != "Secret"
        and not any(value_at(n.value, (*steps[:-1], key)) for n in layers for key in NAME_KEYS)
    ]


def places_in_field(holder: Holder, steps: Steps, value: dict[str, Any]) -> Iterator[Place]:
    """Read a mapping that the option fields names as an image in parts."""
    nodes = [Node(holder, steps, value)]
    if key := _name_key(nodes, _Context("image")):
        yield from _places_of(nodes, key, is_split=True, is_certain=True)


def _walk(nodes: Sequence[Node], context: _Context) -> Iterator[Place | Registry]:
    if context.allows_other_names is None and has_key(nodes, GUARD[:1]):
        settings = (value_at(node.value, GUARD) for node in reversed(nodes))
        allows = next((bool(setting) for setting in settings if setting is not None), None)
        context = context._replace(allows_other_names=allows)
    name_key = _name_key(nodes, context)
    if name_key:
        yield from _split_images(nodes, name_key, context)
    yield from _lone_registries(nodes, context.key, name_key)
    if not name_key and (shared := shared_registries(nodes)):
        # A bare `registry` could be anything, so it counts only if an image turns out to need it.
        yield from (Registry(slot) for path, slot in shared.items() if len(path) > 1)
        namespace = _part(nodes, 0, ["imageNamespace"])
        context = context._replace(registry=next(iter(shared.values())), namespace=namespace)
        if overriding := overriding_in(shared):
            context = context._replace(overriding_registry=overriding.text)
    if not context.may_get_registry and has_other_registry(nodes):
        context = context._replace(may_get_registry=True)

    for key in dict.fromkeys(key for node in nodes for key in node.value if isinstance(key, str)):
        mappings = []
        for node in nodes:
            value = node.value.get(key)
            if isinstance(value, dict):
                mappings.append(node.child(key))
            elif isinstance(value, list):
                is_overridden = node is not last_with(nodes, key)
                yield from _walk_list(node, context.inner(key), is_overridden=is_overridden)
        if mappings:
            yield from _walk(mappings, context.inner(key))
        is_part = name_key and key in (*NAME_KEYS, *_PART_KEYS)
        is_listed = _IMAGES_KEY.fullmatch(context.key) and key not in _PART_KEYS
        is_flat = key == "imageRepository" and has_key(nodes, ("imageTag",))
        if is_flat or (not is_part and (_IMAGE_KEY.fullmatch(key) or is_listed)):
            is_certain = is_flat or key == "image"
            for place in _places_of(nodes, key, is_split=False, is_certain=is_certain):
                yield from _in_context(place, context)


def _split_images(
    nodes: Sequence[Node], name_key: str, context: _Context
) -> Iterator[Place | Registry]:
    # An empty `repository` beside a name is there to replace a prefix that the chart adds.
    is_last_part = has_key(nodes, ("repository",)) and not _text(nodes, "repository")
    if is_last_part or has_other_registry(nodes):
        context = context._replace(may_get_registry=True)
    if name_key != "name":
        context = context._replace(namespace=None)
    is_certain = name_key != "name" or is_last_part or has_key(nodes, ("pullPolicy",))
    for place in _places_of(nodes, name_key, is_split=True, is_certain=is_certain):
        yield from _in_context(place, context)


def _walk_list(node: Node, context: _Context, *, is_overridden: bool) -> Iterator[Place | Registry]:
    if _CONTAINERS_KEY.fullmatch(context.key):  # charts copy these into a pod as they are
        context = context._replace(may_get_registry=False, allows_other_names=True)
    for index, element in enumerate(node.value[context.key]):
        steps = (*node.steps, context.key, index)
        if isinstance(element, dict):
            for found in _walk([Node(node.holder, steps, element)], context.inner("")):
                if isinstance(found, Place) and is_overridden:
                    found = found._replace(is_overridden=True)
                yield found
        elif isinstance(element, str) and element and _IMAGES_KEY.fullmatch(context.key):
            yield Place(
                Slot(node.holder, steps, element),
                may_get_registry=context.may_get_registry,
                is_certain=_looks_like_image(element),
                is_overridden=is_overridden,
            )


def _in_context(place: Place, context: _Context) -> Iterator[Place | Registry]:
    """Give the shared registry to an image that has none and is not a whole reference."""
    place = place._replace(
        may_get_registry=context.may_get_registry,
        allows_other_names=context.allows_other_names,
        overriding_registry=context.overriding_registry,
    )
    shared, written = context.registry, Reference.parse(place.name.text)
    if shared and place.registry and place.registry.steps[-1] == _FALLBACK_REGISTRY:
        place = place._replace(registry=None)
    is_part = place.tag or not (written.tag or written.digest)
    is_mirrored_alone = place.is_chart_default or place.common_registry
    if shared and is_part and not (place.prefix or registry_of(written.name)):
        path = context.namespace if context.namespace and context.namespace.text else None
        place = place._replace(
            path=path or place.path,
            common_registry=f"{shared.text}/{path.text}" if path else shared.text,
            common_registry_is_default=shared.holder.is_default,
        )
        yield from [Registry(shared, is_guarded=place.is_guarded)] if place.is_certain else []
    elif place.registry and is_mirrored_alone and not place.is_overridden:
        yield Registry(place.registry, is_guarded=place.is_guarded)
    yield place._replace(registry=None) if place.common_registry else place


def _name_key(nodes: Sequence[Node], context: _Context) -> str | None:
    """Return the key that holds the name, if this mapping is an image in parts."""
    texts = {
        key: text
        for node in nodes
        for key in NAME_KEYS
        if isinstance(text := node.value.get(key), str) and text
    }
    if not texts:
        return None
    if _repository_is_path(nodes):
        texts.pop("repository", None)
    key = next(key for key in NAME_KEYS if key in texts)
    if _IMAGE_KEY.fullmatch(context.key):
        return key
    has_parts = has_key(nodes, _PART_KEYS)
    if _IMAGES_KEY.fullmatch(context.parent_key) or (context.is_grouped and has_parts):
        return key if has_parts or key == "repository" else None
    # Under other keys, `repository` and `tag` could be git's, so a registry is required too.
    has_registry = has_key(nodes, ("registry",)) or registry_of(texts[key])
    is_image = key == "repository" and has_parts and has_registry and is_name(texts[key])
    return key if is_image else None


def _places_of(
    nodes: Sequence[Node], key: str, *, is_split: bool, is_certain: bool
) -> Iterator[Place]:
    """One place for each layer that names the image, with the parts that apply to that name."""
    ranks = [rank for rank, node in enumerate(nodes) if isinstance(node.value.get(key), str)]
    for rank, end in zip(ranks, [*ranks[1:], len(nodes)], strict=False):
        name, anchor = nodes[rank].slot(key), None
        if not name.text:
            continue
        part_keys = _part_keys(key, nodes, is_split=is_split)
        if name.holder.is_default:
            # Only the chart names the image, so edit the highest layer that sets its version.
            versions = [*part_keys["tag"], *part_keys["digest"]]
            rank = next((r for r in reversed(range(1, end)) if has_key([nodes[r]], versions)), rank)
            if not nodes[rank].holder.is_default:
                anchor = nodes[rank].slot(key)
                name = name._replace(is_inherited=anchor.holder.takes_new_keys)
        parts = {
            p: slot for p, keys in part_keys.items() if (slot := _part(nodes[:end], rank, keys))
        }
        looks_right = bool(parts) or _looks_like_image(name.text) or (is_split and "/" in name.text)
        written, lacks_tag_key = Reference.parse(name.text), False
        if written.tag or ":" in written.digest or (written.digest and "tag" not in parts):
            parts = {part: slot for part, slot in parts.items() if part in ("registry", "path")}
        elif is_split and "tag" not in parts:
            # If a lower layer names the image too, a tag added there is inherited by this one.
            own = (one for one in ranks if not nodes[one].holder.is_default)
            lowest = min(next(own, rank), rank) if nodes[rank].holder.takes_new_keys else rank
            parts["tag"] = nodes[lowest].slot("tag")._replace(is_inherited=lowest < rank)
            lacks_tag_key = True
        registry, path = (parts.get(part) for part in ("registry", "path"))
        prefixes = [slot.text for slot in (registry, path) if slot and slot.text]
        yield Place(
            name,
            registry if registry and (registry.text or not path) else path,
            parts.get("tag"),
            parts.get("digest"),
            parts.get(USE_DIGEST) if "digest" in parts else None,
            path,
            anchor,
            common_registry="/".join(prefixes) if len(prefixes) == 2 else "",
            lacks_tag_key=lacks_tag_key,
            version_key=_version_key(nodes) if lacks_tag_key else "",
            is_certain=is_certain or looks_right,
            is_overridden=end < len(nodes),
        )


def _version_key(nodes: Sequence[Node]) -> str:
    keys = (key for node in nodes if node.holder.item.kind != "Secret" for key in node.value)
    return next((str(key) for key in keys if _VERSION.match(_text(nodes, key))), "")


def _part_keys(key: str, nodes: Sequence[Node], *, is_split: bool) -> dict[str, list[str]]:
    """The keys beside a name that may hold each part. `path` goes between registry and name."""
    stem = key.removesuffix("Repository")
    found = {part: [] if is_split else [stem + part.title()] for part in _PART_KEYS}
    found["tag"] += [] if is_split else [f"{stem}Version"]
    if is_split or key == "image":
        falls_back = _text(nodes, _FALLBACK_REGISTRY) and not _text(nodes, "registry")
        found["registry"] += [_FALLBACK_REGISTRY if falls_back else "registry"]
        found["tag"] += ["tag", "version"]
        found["digest"] += ["digest", "sha"]
        found[USE_DIGEST] = [USE_DIGEST]
        found["path"] = ["repository"] if _repository_is_path(nodes) else []
    return found


def _part(nodes: Sequence[Node], name_rank: int, keys: Sequence[str]) -> Slot | None:
    for key in keys:
        for rank in reversed(range(len(nodes))):
            if not isinstance(nodes[rank].value.get(key, {}), dict | list):
                is_inherited = rank < name_rank and nodes[name_rank].holder.takes_new_keys
                return nodes[rank].slot(key)._replace(is_inherited=is_inherited)
    return None


def _lone_registries(
    nodes: Sequence[Node], own_key: str, name_key: str | None
) -> Iterator[Registry]:
    """Find registries that a layer sets without a name, which the chart or a higher layer has."""
    for node in nodes:
        if node.holder.is_default:
            continue
        if name_key and node.value.get(name_key):
            return
        if node.value.get("registry") and _IMAGE_KEY.fullmatch(own_key):
            yield Registry(node.slot("registry"))
        if node.value.get("imageRegistry") and not _names_flat_image(node):
            yield Registry(node.slot("imageRegistry"))


def _names_flat_image(node: Node) -> bool:
    return isinstance(node.value.get("image") or node.value.get("imageRepository"), str)


def _repository_is_path(nodes: Sequence[Node]) -> bool:
    """Whether `repository` is only a prefix, as in `repository: ghcr.io` beside `name: a/app`."""
    repository, image, name = (_text(nodes, key) for key in ("repository", "image", "name"))
    is_host = "/" not in repository and "${" not in repository and is_prefix(repository)
    if is_host:
        return bool(image or name)
    is_bare = is_name(image) and not registry_of(image)
    return is_bare and (is_name(repository) or is_prefix(repository)) and repository != image


def _text(nodes: Sequence[Node], key: str) -> str:
    node = last_with(nodes, key)
    return node.slot(key).text if node else ""


def _looks_like_image(text: str) -> bool:
    """Require a tag, digest or registry, because machine images and logos are "images" too."""
    image = Reference.parse(text)
    return image.is_valid and bool(image.tag or image.digest or registry_of(image.name))
