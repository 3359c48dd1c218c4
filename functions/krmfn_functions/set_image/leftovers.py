"""Images that a rule or mirror matches, in fields that set-image does not edit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from krmfn import Resource
from krmfn.core.packages import is_applied
from krmfn.kube.images import Reference, registry_of
from krmfn.yaml import Steps, format_path
from krmfn.yaml.path import Match, Step, value_at
from krmfn_functions.set_image.changes import Changes, Key
from krmfn_functions.set_image.places import Holder, Node
from krmfn_functions.set_image.references import (
    FLAG,
    may_hold_short_name,
    references_in,
)
from krmfn_functions.set_image.registries import is_registry_key
from krmfn_functions.set_image.releases import Release
from krmfn_functions.set_image.rules import Rules
from krmfn_functions.set_image.values import places_in_field


class Leftover(NamedTuple):
    holder: Holder
    steps: Steps
    images: list[str]
    is_editable: bool = False  # the option fields could reach it

    @property
    def remedy(self) -> str:
        if not self.is_editable or self.holder.at:
            return "change it by hand"
        item = self.holder.item
        path = format_path(_by_names(item.value, self.steps)).replace("'", "''")
        return f"add {{kind: {item.kind}, path: '{path}'}} to the option fields"


def leftovers(
    items: Iterable[Resource],
    releases: list[Release],
    changes: Changes,
    known: set[Key],
    rules: Rules,
) -> Iterator[Leftover]:
    """Search each release's values, and then the rest of each object. `known` is passed over."""
    searched = set(known)
    for release in releases:
        for rank, node in enumerate(release.layers):
            if not (node.holder.is_editable or node.holder.is_default):
                continue
            higher = release.layers[rank + 1 :] if node.holder.is_default else ()
            yield from _in_node(node, known, rules, higher)
            if not node.holder.is_default:
                searched.add((changes.holder(node.holder.item), node.holder.at or node.steps))
    hosts = rules.mirrors.hosts
    for item in items:
        may_match = rules.all or may_hold_short_name(item) or any(map(item.mentions, hosts))
        if may_match and is_applied(item) and not item.is_skipped:
            yield from _in_node(Node(changes.holder(item), (), item.value), searched, rules)


def _in_node(
    node: Node, known: set[Key], rules: Rules, higher: Sequence[Node] = ()
) -> Iterator[Leftover]:
    """`higher` are the layers that may override what this one sets."""
    holder = node.holder
    searched: set[Steps] = set()
    for parent, steps in _candidates(node.value, holder, node.steps, known):
        value = parent[steps[-1]]
        if isinstance(value, dict):
            for place in places_in_field(holder, steps, value):
                if (holder, place.name.steps) in known or _is_overridden(place.name.steps, higher):
                    continue
                searched.update(slot.steps for slot in place.slots)
                if _would_change(str(place.image), True, rules):
                    yield Leftover(holder, steps, [str(place.image)], is_editable=True)
        elif steps not in searched and not _is_overridden(steps, higher):
            words = references_in(parent, steps)
            if images := [word for word in words if _would_change(word, words[word], rules)]:
                yield Leftover(holder, steps, images, _is_editable(value, images, rules))
            elif is_registry_key(steps[-1]) and rules.mirrors.location(value) != value:
                rules.mirrors.mark_used(value)
                yield Leftover(holder, steps, [value])


def _is_overridden(steps: Steps, higher: Sequence[Node]) -> bool:
    return any(value_at(layer.value, steps) is not None for layer in higher)


def _candidates(value: Any, holder: Holder, at: Steps, known: set[Key]) -> list[tuple[Any, Steps]]:
    """The parent and path of each string, or mapping of parts, that could hold an image."""
    found = []
    is_listed = bool(at) and "mages" in str(at[-1])
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(child, str):
            may_matter = "/" in child or "mage" in child or "MAGE" in child or _is_hint(step)
            # In an entry of kustomize's images, `name` is the image to replace.
            is_selector = step == "name" and "newName" in value
            if (may_matter or is_listed) and not is_selector and (holder, (*at, step)) not in known:
                found.append((value, (*at, step)))
        elif isinstance(child, (dict, list)):
            steps = (*at, step)
            if steps == ("metadata",) or (holder, steps) in known:
                continue
            if isinstance(child, dict):
                if child.get("kind") == "Secret":  # such as one among a chart's extraObjects
                    continue
                if step == "image" or _has_parts(child):
                    found.append((value, steps))
            found += _candidates(child, holder, steps, known)
    return found


def _has_parts(value: dict[Any, Any]) -> bool:
    if "registry" in value:
        return "image" in value or "repository" in value
    return "repository" in value and "tag" in value


@lru_cache(maxsize=4096)
def _is_hint(key: object) -> bool:
    """Whether even a single word under this key, or at this index, may be an image or registry."""
    is_general = not isinstance(key, str) or key == "value"
    return (
        is_general
        or "image" in str(key).lower()
        or "Repository" in str(key)
        or is_registry_key(key)
    )


def _would_change(word: str, is_sure: bool, rules: Rules) -> bool:
    image = Reference.parse(word)
    if is_sure or rules.has_rule_for(image):
        rewrite = rules.rewrite(image)
        return rewrite.image != image or bool(rewrite.obstacles)
    # A wildcard would also match words such as example.com/v1, so only the mirrors are asked.
    rules.mirrors.mark_used(word)
    return bool(registry_of(word)) and rules.mirrors.location(word) != word


def _is_editable(text: str, images: list[str], rules: Rules) -> bool:
    flag = FLAG.match(text)
    if images != [text[flag.end() :] if flag else text]:
        return False
    # If the name has no version, another key may hold it.
    old = Reference.parse(images[0])
    return bool(old.tag or old.digest) or rules.preview(old).image[1:] == old[1:]


def _by_names(value: Any, steps: Steps) -> list[Step]:
    """The path with names in place of indexes, so that it holds when a list gains an element."""
    path: list[Step] = []
    for step in steps:
        value = value[step]
        name = value.get("name") if isinstance(value, dict) else None
        path.append(
            Match("name", name) if isinstance(step, int) and isinstance(name, str) else step
        )
    return path
