"""Images that a rule or mirror matches, in fields that set-image does not edit."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from krmfn import Resource
from krmfn.core.packages import is_applied
from krmfn.kube.images import Reference, registry_of
from krmfn.yaml import Steps, format_path
from krmfn.yaml.path import Every, Match, Step, value_at
from krmfn_functions.set_image.changes import Changes, Key
from krmfn_functions.set_image.places import Holder, Node
from krmfn_functions.set_image.references import (
    FLAG,
    is_repository_with_tag,
    may_hold_short_name,
    references_in,
)
from krmfn_functions.set_image.registries import is_registry_key
from krmfn_functions.set_image.releases import Release
from krmfn_functions.set_image.rules import Rules


class Leftover(NamedTuple):
    holder: Holder
    steps: Steps
    images: list[str]
    editable_at: Steps = ()  # the field with which the option fields would reach it, if any

    @property
    def remedy(self) -> str:
        if not self.editable_at or self.holder.at:
            return "change it by hand"
        item = self.holder.item
        path = format_path(_general(item.value, self.editable_at)).replace("'", "''")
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
            for found in _in_node(node, known, rules):
                if all(value_at(layer.value, found.steps) is None for layer in higher):
                    yield found
            if not node.holder.is_default:
                searched.add((changes.holder(node.holder.item), node.holder.at or node.steps))
    for item in items:
        hints = rules.all or any(map(item.mentions, rules.mirrors.hosts))
        if (hints or may_hold_short_name(item)) and is_applied(item) and not item.is_skipped:
            yield from _in_node(Node(changes.holder(item), (), item.value), searched, rules)


def _in_node(node: Node, known: set[Key], rules: Rules) -> Iterator[Leftover]:
    for parent, steps in _texts(node.value, node.holder, node.steps, known):
        step, text = steps[-1], parent[steps[-1]]
        words = references_in(parent, step)
        if images := [word for word in words if _would_change(word, words[word], rules)]:
            yield Leftover(node.holder, steps, images, _editable_at(parent, steps, images, rules))
        elif is_registry_key(step) and rules.mirrors.location(text) != text:
            rules.mirrors.mark_used(text)
            yield Leftover(node.holder, steps, [text])


def _texts(value: Any, holder: Holder, at: Steps, known: set[Key]) -> list[tuple[Any, Steps]]:
    """The parent and path of each string that could hold an image or a registry."""
    found = []
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(child, str):
            may_matter = "/" in child or "mage" in child or "MAGE" in child or _is_hint(step)
            # In an entry of kustomize's images, `name` is the image to replace.
            is_selector = step == "name" and "newName" in value
            if may_matter and not is_selector and (holder, (*at, step)) not in known:
                found.append((value, (*at, step)))
        elif isinstance(child, (dict, list)):
            steps = (*at, step)
            if steps != ("metadata",) and (holder, steps) not in known:
                found += _texts(child, holder, steps, known)
    return found


@lru_cache(maxsize=4096)
def _is_hint(key: object) -> bool:
    """Whether even a single word under this key, or at this index, may be an image or registry."""
    is_general = not isinstance(key, str) or key in ("value", "repository")
    return is_general or "image" in str(key).lower() or is_registry_key(key)


def _would_change(word: str, is_sure: bool, rules: Rules) -> bool:
    image = Reference.parse(word)
    if is_sure or rules.has_rule_for(image):
        rewrite = rules.rewrite(image)
        return rewrite.image != image or bool(rewrite.obstacles)
    # A wildcard would also match words such as example.com/v1, so only the mirrors are asked.
    rules.mirrors.mark_used(word)
    return bool(registry_of(word)) and rules.mirrors.location(word) != word


def _editable_at(parent: Any, steps: Steps, images: list[str], rules: Rules) -> Steps:
    text = parent[steps[-1]]
    flag = FLAG.match(text)
    if images != [text[flag.end() :] if flag else text]:
        return ()
    if is_repository_with_tag(parent, steps[-1]):
        return steps[:-1]
    # If the name has no version, another key may hold it.
    old = Reference.parse(images[0])
    return steps if old.tag or old.digest or rules.preview(old).image[1:] == old[1:] else ()


def _general(value: Any, steps: Steps) -> list[Step]:
    """A path that still leads to the field when a list gains an element."""
    path: list[Step] = []
    for step in steps:
        value = value[step]
        name = value.get("name") if isinstance(value, dict) else None
        if isinstance(step, int) and isinstance(name, str):
            path.append(Match("name", name))
        else:
            path.append(Every() if path[-1:] in (["args"], ["command"]) else step)
    return path
