"""Finding image references in text that is not known to be an image."""

import re
from functools import lru_cache
from typing import Any

from krmfn import Resource
from krmfn.kube.images import Reference, registry_of

FLAG = re.compile(r"--?[\w.-]+=")

# PATH/NAME as a whole word. A URL matches only if its scheme is oci:// or docker://.
_PATH = re.compile(r"(?:(?<![\w./:@-])|(?<=oci://)|(?<=docker://))\w[\w.:-]*/\w(?:[\w./:@-]*\w)?")
_TAGGED = re.compile(r"/[\w.-]+[:@]\w")
_LABEL = r"(?:images?(?:[_-]?(?:name|ref|repo|repository))?)"
_IMAGE_LABEL = re.compile(rf"(?i){_LABEL}$")
_LABELLED = re.compile(rf"""(?i){_LABEL}["']?(?:=|: +)["']?(\w[\w./:@-]*\w)(?![\w./:@${{-])""")
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


def may_hold_short_name(item: Resource) -> bool:
    """A quick test, so that most other objects need not be parsed."""
    return any(map(item.mentions, ("mage", "MAGE", "repository"))) or bool(
        _TAGGED.search(item.text)
    )


def references_in(parent: Any, step: Any) -> dict[str, bool]:
    """The words of one text field that may be images, each with whether it looks sure to be one.

    A short name such as `redis:7` could be a host and port, so it needs a label that says "image".
    """
    text: str = parent[step]
    found = {text: True} if _is_labelled_image(parent, step) else {}
    if not (found or "/" in text or "image" in text.lower()):
        return found
    if "\n" in text:
        text = _COMMENT.sub("", text)
    for word in _PATH.findall(text):
        image = Reference.parse(word)
        if image.tag or image.digest or registry_of(word):
            found.setdefault(word, bool(image.tag or image.digest))
    found |= dict.fromkeys(_LABELLED.findall(text), True)
    return {
        word: is_sure
        for word, is_sure in found.items()
        if Reference.parse(word).is_valid and word not in ("true", "false")
    }


def is_repository_with_tag(parent: Any, step: Any) -> bool:
    return step == "repository" and "tag" in parent


def _is_labelled_image(parent: Any, step: Any) -> bool:
    if isinstance(parent, list):  # the value of a flag in the argument before it
        label = parent[step - 1] if step and str(parent[step - 1]).startswith("-") else ""
    else:
        label = parent.get("name") if step == "value" else step
    return _is_image_label(str(label)) or is_repository_with_tag(parent, step)


@lru_cache(maxsize=4096)
def _is_image_label(label: str) -> bool:
    return _IMAGE_LABEL.search(label) is not None
