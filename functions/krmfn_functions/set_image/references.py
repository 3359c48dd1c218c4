"""Finding image references in text that is not known to be an image."""

import re
from typing import Any

from krmfn import Resource
from krmfn.kube.images import Reference, registry_of
from krmfn.yaml import Steps

FLAG = re.compile(r"--?[\w.-]+=")

# PATH/NAME as a whole word. A URL matches only if its scheme is oci:// or docker://.
_PATH = re.compile(r"(?:(?<![\w./:@-])|(?<=oci://)|(?<=docker://))\w[\w.:-]*/\w(?:[\w./:@-]*\w)?")
_TAGGED = re.compile(r"/[\w.-]++[:@]\w")
_LABELLED = re.compile(
    r"""(?<![\w-])([\w-]{0,60}?image[\w-]{0,60})["']?(?:=|: +)["']?"""
    r"(\w[\w./:@-]*\w)(?![\w./:@$({-])",
    re.IGNORECASE,
)
# With a single word, only these tell a container's image from a machine's, a picture or a setting.
_OTHER_LABEL = re.compile(r"(?i)(?:\b|_)(?:os|machine|vm|node|ami|bg|background|logo)[_-]?image$")
_OTHER_WORD = re.compile(
    r"\d+|true|false|yes|no|none|always|never|.*\.(?:png|jpe?g|svg|gif|img|iso)"
)
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


def may_hold_short_name(item: Resource) -> bool:
    """A quick test, so that most other objects need not be parsed."""
    if item.mentions("mage") or item.mentions("MAGE") or item.mentions("repository"):
        return True
    return _TAGGED.search(item.text) is not None


def references_in(parent: Any, steps: Steps) -> dict[str, bool]:
    """The words of one text field that may be images, each with whether it looks sure to be one.

    A short name such as `redis:7` could be a host and port, so it needs a label that says "image".
    """
    text: str = parent[steps[-1]]
    label = _label_of(parent, steps)
    labelled = [(label, text)] if "image" in label.lower() else []
    if "\n" in text:
        text = _COMMENT.sub("", text)
    if "image" in text.lower():
        labelled += _LABELLED.findall(text)
    found = {word: _is_image(word, label) for label, word in labelled}
    for word in _PATH.findall(text) if "/" in text else ():
        image = Reference.parse(word)
        if image.tag or image.digest or registry_of(word):
            found.setdefault(word, bool(image.tag or image.digest))
    return {word: is_sure for word, is_sure in found.items() if Reference.parse(word).is_valid}


def _label_of(parent: Any, steps: Steps) -> str:
    """What a field is called: by its key, its variable's name, or the flag before it."""
    step = steps[-1]
    if steps[1:] and str(steps[-2]).lower().endswith("images"):
        return "image"
    if steps[-2:-1] == ("image",) and "Repository" in str(step):
        return "image"
    if isinstance(parent, list):
        before = str(parent[int(step) - 1]) if step else ""
        return before if before.startswith("-") and "=" not in before else ""
    return str(parent.get("name") if step == "value" else step)


def _is_image(word: str, label: str) -> bool:
    if "/" in word or ":" in word:
        return True
    is_other = _OTHER_LABEL.search(label) or _OTHER_WORD.fullmatch(word)
    return label.lower().endswith("image") and not is_other
