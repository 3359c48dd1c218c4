"""Checks of the YAML engine against a whole parse, for any text at all."""

from krmfn import Document, KrmError
from krmfn.core.stream import read_stream
from krmfn.yaml import copied, load, same
from support.random_yaml import edit

TOKENS = [
    "\n", "\n", "\n  ", "\n    ", "\n- ", "\n- a: ", "\n  b: ", "\n  - ", "\nc: ", "\n    d: ", "e: ", "- ", " ", "x", "1.10",
    "é", '"', "'", "[", "]", "{", "}", ", ", ": ", "? ", " # c", "\n# c", "|", "|+", ">-", "|2", "&a ", "*a", "<<: ", "!!str ",
    "\t", "\r\n", "\n---\n", "\n...\n", "\\", "\u2028", "\x85",
]  # fmt: skip
HEAD = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:"


def _loaded(text):
    try:
        return load(text)
    except KrmError:
        return None


def check_splitting(body):
    """If the whole list loads, so do its pieces, alike; and they can be written back."""
    text = f"{HEAD}{body}\n"
    whole = _loaded(text)
    items = whole and whole.get("items")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return False
    stream = read_stream(text)
    assert same([item.value for item in stream.items], items), text
    written = stream.write_resource_list(stream.write_items(stream.items), [])
    assert same(load(written), whole | {"results": []}), text
    plain = stream.write_documents(stream.items)
    assert same([item.value for item in read_stream(plain).items], items), text
    return True


def check_splicing(text, rng):
    """An edit gives the intended value, or is refused. Returns whether it was made."""
    if not isinstance(value := _loaded(text), dict):
        return None
    document, model = Document(text), copied(value)
    try:
        edit(rng, document, model)
        assert same(load(document.text), model), text
    except KrmError as error:
        if error.code != "unsupported-layout":
            raise
        return False
    return True
