"""What Helm is given in place of the values from Secrets, to see where those end up."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from krmfn.errors import YamlError
from krmfn.yaml import load, same

_SHORTEST_PART = 4


def masked(value: Any, public: Any) -> Any:
    """With other text and numbers wherever it differs from `public`, and the same shape."""
    if same(value, public):
        return value
    if isinstance(value, dict):
        below = public if isinstance(public, dict) else {}
        return {key: masked(child, below.get(key)) for key, child in value.items()}
    if isinstance(value, list):
        return [masked(child, None) for child in value]
    if isinstance(value, bool) or not value:
        return value
    return "masked" if isinstance(value, str) else 7919


def hidden(value: Any, variables: Collection[str], *, cut: bool = True) -> Any:
    """With a stand-in for each scalar that one of these variables may have made. None if none.

    Flux puts a variable into YAML text, perhaps `cut` or in another case, so it can arrive as a
    number, without its quotes, or as a whole mapping.
    """
    texts = {form.lower() for text in variables for form in _forms(text) if form}
    found: list[Any] = []

    def hide(node: Any) -> Any:
        if isinstance(node, dict):
            return {hide(key): hide(child) for key, child in node.items()}
        if isinstance(node, list | tuple):
            return [hide(child) for child in node]
        own = "" if node is None or isinstance(node, bool) else str(node).lower()
        may_be_part = cut and len(own) >= _SHORTEST_PART
        ends = (text.startswith(own) or text.endswith(own) for text in texts)
        if not (any(text in own for text in texts) or (may_be_part and any(ends))):
            return node
        found.append(node)
        return masked(node, None)

    result = hide(value) if texts else value
    return result if found else None


def _forms(text: str) -> Iterator[str]:
    yield text
    with suppress(YamlError):
        yield from _scalars(load(text))


def _scalars(node: Any) -> Iterator[str]:
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _scalars(child)
    elif node is not None and not isinstance(node, bool):
        yield str(node)
