"""Checks of the YAML engine against a whole parse, for any text at all."""

from unittest.mock import patch

from krmfn import Document, KrmError
from krmfn.core.stream import read_stream
from krmfn.yaml import copied, load, load_values, quick_load, same
from krmfn.yaml.load import load_loosely, load_with_spans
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


def _exactly(value, spans):
    """With what `==` overlooks: types, the order of keys, and where each mapping stands."""
    if isinstance(value, dict):
        return [(type(k), k, _exactly(v, spans)) for k, v in value.items()], spans.get(id(value))
    if isinstance(value, list):
        return [_exactly(child, spans) for child in value]
    return type(value), repr(value)


def _outcomes(text):
    outcomes = []
    for reader in (load, load_loosely, load_values, load_with_spans):
        try:
            loaded = reader(text)
            outcomes.append(_exactly(*(loaded if reader is load_with_spans else (loaded, {}))))
        except KrmError as error:
            outcomes.append((error.code, error.message, error.line))
    return outcomes


def check_loading(text):
    """Every reader gives what it gives from events alone. Returns whether nodes were enough."""
    with patch.object(quick_load, "composed", lambda _: None):
        from_events = _outcomes(text)
    assert _outcomes(text) == from_events, text
    return bool(quick_load.quick_load(text))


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
