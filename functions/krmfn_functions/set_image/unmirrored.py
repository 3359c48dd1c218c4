"""Warnings for images that still name a mirror's `from`, in fields unknown to set-image."""

import re
from collections.abc import Container, Iterator
from typing import Any

from krmfn import Resource, Results
from krmfn.core.results import listed
from krmfn.kube.images import Reference, is_prefix, registry_of
from krmfn.yaml import Steps
from krmfn_functions.set_image.mirrors import Mirrors

# Matches HOST/PATH as a whole word. A URL matches only if its scheme is oci:// or docker://.
_IMAGE = re.compile(r"(?:(?<![\w./:@-])|(?<=oci://)|(?<=docker://))\w[\w.:-]*/\w(?:[\w./:@-]*\w)?")
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_MOST_NAMED = 20


def report_unmirrored(
    item: Resource, mirrors: Mirrors, named: Container[tuple[Resource, str]], results: Results
) -> None:
    """Warn of each such image in `item`, except those in `named`, which have a warning already."""
    for steps, text in _texts({key: item.value[key] for key in item.value if key != "metadata"}):
        words = [word for word in _IMAGE.findall(_COMMENT.sub("", text)) if registry_of(word)]
        words += [text] if _is_registry_key(steps[-1]) and is_prefix(text) else []
        left = []
        for word in dict.fromkeys(words):
            name = word if is_prefix(word) else Reference.parse(word).name
            if mirrors.location(name) != name and (item, name) not in named:
                mirrors.mark_used(name)
                left.append(word)
        if left:
            results.warning(
                f"{listed(left, _MOST_NAMED)} is not mirrored, because set-image does not know "
                "this field. If it is an image, change it by hand or name it in the option fields",
                item,
                field=steps,
                code="image-not-set",
            )


def _texts(value: Any, at: Steps = ()) -> Iterator[tuple[Steps, str]]:
    """Yield the strings in a mapping or list that could hold an image or a registry."""
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        if step == "name" and "newName" in value:
            continue  # in a kustomize images entry, `name` is the image to replace
        if isinstance(child, str):
            if "/" in child or _is_registry_key(step):
                yield (*at, step), child
        elif isinstance(child, (dict, list)):
            yield from _texts(child, (*at, step))


def _is_registry_key(step: str | int) -> bool:
    return "registry" in str(step).lower()
