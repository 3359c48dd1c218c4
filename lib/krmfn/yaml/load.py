"""Parser events to plain values, within the limits."""

import base64
import math
from collections.abc import Collection
from typing import Any

from ruamel.yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from krmfn.errors import YamlError
from krmfn.yaml import limits, scalars
from krmfn.yaml.events import Events, parse, position
from krmfn.yaml.quick_load import Spans, quick_load

_TAG = "tag:yaml.org,2002:"
_RESOLVED_TAGS = frozenset(_TAG + name for name in ("int", "float", "bool", "null"))


def load(text: str) -> Any:
    """One document, read as a Kubernetes object is. A duplicate key is an error."""
    return quick_load(text) or parse(text, lambda events: _Loader(events, text).document())


def load_with_spans(text: str) -> tuple[Any, Spans]:
    """`load`, plus the offsets of its block mappings. There are none if it has anchors or `<<`."""
    spans: Spans = {}
    if value := quick_load(text, spans):
        return value, spans

    def consume(events: Events) -> tuple[Any, Spans]:
        loader = _Loader(events, text)
        return loader.document(), {} if loader.anchored or loader.has_merged else loader.spans

    return parse(text, consume)


def load_values(text: str) -> dict[str, Any]:
    """Helm values, read as Helm, Flux and the App platform read them (sigs.k8s.io/yaml)."""
    text = text.removeprefix("\ufeff")
    values = quick_load(text, as_helm=True) or parse(
        text, lambda events: _ValuesLoader(events, text).document()
    )
    if values is None:
        return {}
    if not isinstance(values, dict):
        raise YamlError("values must be a mapping, not a list or a scalar", 1, 1)
    return values


def load_loosely(text: str) -> Any:
    """Like `load`, but the last of two equal keys wins."""
    return quick_load(text) or parse(text, lambda events: _LooseLoader(events, text).document())


def load_anchored(text: str) -> dict[int, Any]:
    """The value of each anchored node, by its offset in the text."""

    def consume(events: Events) -> dict[int, Any]:
        loader = _LooseLoader(events, text)
        loader.document()
        return loader.anchored

    return parse(text, consume)


def load_keys(text: str, keys: Collection[str]) -> dict[str, Any]:
    """Some top-level entries of a mapping, reading no further than the last of them."""
    return parse(text, lambda events: _Loader(events, text).head(keys))


def is_merge_key(event: Any) -> bool:
    return bool(event.value == "<<" and (event.implicit[0] or event.tag == _TAG + "merge"))


def key_text(event: Any) -> str:
    """A scalar as a mapping key. JSON has only text keys, so `on:` is "true"."""
    key = _scalar(event)
    return key if isinstance(key, str) else scalars.spell(key).removesuffix(".0")


def _scalar(event: Any) -> scalars.Scalar:
    text: str = event.value
    if event.ctag is None:
        return scalars.untagged(text, event.style)
    if event.tag in _RESOLVED_TAGS:
        return scalars.resolve(text)
    if event.tag == _TAG + "binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            raise YamlError("!!binary is not valid base64", *position(event)) from None
    return text


class _Loader:
    refuses_duplicates = True
    merge_overrides = False
    scalar = staticmethod(_scalar)

    def __init__(self, events: Events, text: str) -> None:
        self._events = events
        self._anchors: dict[str, Any] = {}
        self._alias_budget = limits.alias_budget(text)
        self.anchored: dict[int, Any] = {}
        self.has_merged = False
        self.spans: Spans = {}

    def document(self) -> Any:
        root = self._root()
        if root is None:
            return None
        value = self._node(root, 0)
        next(self._events)  # the document's end: trailing text fails here
        self._finish()
        return value

    def head(self, keys: Collection[str]) -> dict[str, Any]:
        root = self._root()
        return self._mapping(1, [], set(keys)) if type(root) is MappingStartEvent else {}

    def _root(self) -> Any:
        next(self._events)
        return next(self._events) if type(next(self._events)) is DocumentStartEvent else None

    def _finish(self) -> None:
        if type(event := next(self._events)) is DocumentStartEvent:
            raise YamlError("a second document starts where one is expected", *position(event))

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self._alias(event, depth)
        if depth >= limits.MAX_DEPTH:
            raise limits.too_deep(*position(event))
        if event.anchor:
            self._anchors.pop(event.anchor, None)
        value: Any
        if kind is MappingStartEvent:
            offsets: list[int] = []
            value = self._mapping(depth + 1, offsets)
            if not event.flow_style:
                self.spans[id(value)] = offsets
        elif kind is SequenceStartEvent:
            value = []
            for child in self._events:
                if type(child) is SequenceEndEvent:
                    break
                value.append(self._node(child, depth + 1))
        else:
            value = self.scalar(event)
        if event.anchor:
            self._anchors.setdefault(event.anchor, value)
            self.anchored[event.start_mark.index] = value
        return value

    def _mapping(
        self, depth: int, offsets: list[int], wanted: set[str] | None = None
    ) -> dict[str, Any]:
        """A hot loop, so plain text is handled without a call."""
        mapping: dict[str, Any] = {}
        inherited: set[str] = set()
        events, words, numeric = self._events, scalars.RESERVED_WORDS, scalars.NUMBER_START
        key: str
        for event in events:
            kind = type(event)
            offsets.append(event.start_mark.index)
            if kind is MappingEndEvent:
                break
            key = event.value if kind is ScalarEvent and not event.anchor else ""
            if key in words or key[0] in numeric:  # the empty text is one of the words
                if kind is ScalarEvent and is_merge_key(event):
                    self._merge(mapping, inherited, event, depth)
                    continue
                key = self._key(event, depth)
            if key in mapping and self.refuses_duplicates:
                if key not in inherited:
                    raise YamlError(f"the key {key!r} appears twice; keep one", *position(event))
                inherited.remove(key)
            event = next(events)
            is_bare = type(event) is ScalarEvent and not event.anchor and event.ctag is None
            text = event.value if is_bare else ""
            if text in words or text[0] in numeric or "${" in text:
                mapping[key] = self._node(event, depth)
            else:
                mapping[key] = text
            if wanted and mapping.keys() >= wanted and not inherited:
                break
        return mapping

    def _key(self, event: Any, depth: int) -> str:
        key = self._node(event, depth)
        if key is None or isinstance(key, dict | list):
            raise YamlError("a key must be text, a number or a boolean", *position(event))
        return key_text(event) if type(event) is ScalarEvent else str(key)

    def _merge(self, mapping: dict[str, Any], inherited: set[str], event: Any, depth: int) -> None:
        merged = self._node(next(self._events), depth)
        self.has_merged = True
        combined: dict[str, Any] = {}
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise YamlError("'<<' needs a mapping or a list of mappings", *position(event))
            for key, value in source.items():
                combined.setdefault(key, value)
        for key, value in combined.items():
            if key not in mapping or self.merge_overrides:
                mapping[key] = value
                inherited.add(key)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise YamlError("this alias has no finished anchor before it", *position(event))
        value = self._anchors[event.anchor]
        # An alias costs no memory here, but code that walks the value visits each use. Count those.
        pending = [(value, depth)]
        while pending:
            node, level = pending.pop()
            self._alias_budget -= 1 + (len(node) // 100 if isinstance(node, str) else 0)
            if self._alias_budget < 0:
                raise limits.too_many_aliases(*position(event))
            if level >= limits.MAX_DEPTH:
                raise limits.too_deep(*position(event))
            if isinstance(node, dict | list):
                children = node.values() if isinstance(node, dict) else node
                pending.extend((child, level + 1) for child in children)
        return value


class _LooseLoader(_Loader):
    refuses_duplicates = False

    def _finish(self) -> None:
        """Helm never looks past the first document."""


class _ValuesLoader(_LooseLoader):
    # go-yaml v2 applies `<<` where it stands, over the keys written before it.
    merge_overrides = True

    @staticmethod
    def scalar(event: Any) -> scalars.Scalar:
        value = _scalar(event)
        if value is None or isinstance(value, str | bool):
            return value
        if not math.isfinite(value):
            raise YamlError("Helm values cannot hold .inf or .nan", *position(event))
        return scalars.as_float64(value)
