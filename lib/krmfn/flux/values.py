"""A HelmRelease's values: `valuesFrom` in order, then `spec.values`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder, substitute
from krmfn.errors import KrmError
from krmfn.flux.helmrelease import KIND, ValuesReference, values_references
from krmfn.flux.post_build import substituted_text
from krmfn.flux.target_path import BlockedPathError, assign, assigned, assignments, is_path
from krmfn.helm.values.layers import Effective, Layer, Values, merge
from krmfn.helm.values.objects import (
    has_unknown_keys,
    keys_of,
    read_values,
    text_of,
    why_unreadable,
)
from krmfn.yaml import Steps, copied, format_path, load_values

Finder = Callable[[str, str, str], Resource | None]
"""Finds an object by kind, name and namespace, as `ResourceList.find` does."""


@dataclass(frozen=True, slots=True)
class _ReleaseValues(Effective):
    integers: frozenset[Steps]


# A command reads each release several times.
_loaded = lru_cache(maxsize=256)(load_values)


class _Targeted(NamedTuple):
    """A value that a targetPath set, marked so that it can be found after the merges."""

    value: Any
    layer: Layer


def integer_paths(effective: Effective) -> frozenset[Steps]:
    """Where Helm is given an integer. Only a targetPath makes one: other numbers are floats."""
    return effective.integers if isinstance(effective, _ReleaseValues) else frozenset()


def release_values(
    release: Resource, find: Finder, results: Results, variables: Mapping[str, str] | None = None
) -> Effective:
    """What Flux gives Helm. Whatever would make Flux fail is an error in `results`.

    Flux merges `spec.values` in before each targetPath, and again at the end. So a targetPath
    beats an inline value only by writing into a mapping or list of `spec.values` itself, which
    happens where no earlier layer has that mapping. The steps here share objects as Flux's do.
    """
    variables = variables or {}
    references = values_references(release)
    has_targets = any(reference.target_path for reference in references)
    written = _inline_values(release, variables)
    inline = copied(written) if has_targets else written
    values: Values = {}
    layers: list[Layer] = []
    for index, reference in enumerate(references):
        layer = _layer(release, index, reference, find, variables)
        try:
            layer, settings = _read(layer, reference, variables)
            if settings:
                values = merge(values, inline)
            elif layer.values:
                values = merge(values, copied(layer.values) if has_targets else layer.values)
            for steps, value in settings:
                assign(values, steps, _marked(value, layer))
        except BlockedPathError as error:
            message = (
                f"Flux cannot set {reference.target_path}: {format_path(error.path)} already has "
                f"a value that is not {error.needed}; remove that value, or change the path"
            )
            results.error(message, release, field=f"{layer.role}.targetPath", code="invalid-values")
            layer = replace(layer, values=None, gap="unreadable")
        except KrmError as error:
            error.field = error.field or layer.role
            results.caught(error, release)
            layer = replace(layer, gap="unreadable")
        layers.append(layer)

    values = merge(values, inline)
    targeted_values: dict[Steps, _Targeted] = {}
    if has_targets:
        values = _unmarked(values, (), targeted_values)
    if written:
        above = {targeted.layer for targeted in targeted_values.values()}
        layers.append(
            Layer(KIND, release.namespace, release.name, "spec.values", None, release, written)
        )
        layers.sort(key=lambda layer: layer in above)
    integers = (path for path, targeted in targeted_values.items() if type(targeted.value) is int)
    return _ReleaseValues(values, layers, frozenset(integers))


def _layer(
    release: Resource,
    index: int,
    reference: ValuesReference,
    find: Finder,
    variables: Mapping[str, str],
) -> Layer:
    item = find(reference.kind, reference.name, release.namespace)
    if item is None and variables:
        names = (substitute(text, variables) for text in (reference.name, release.namespace))
        item = find(reference.kind, *names)
    return Layer(
        reference.kind,
        release.namespace,
        reference.name,
        f"spec.valuesFrom[{index}]",
        reference.values_key,
        item,
        optional=reference.optional,
    )


def _read(
    layer: Layer, reference: ValuesReference, variables: Mapping[str, str]
) -> tuple[Layer, list[tuple[Steps, Any]]]:
    item, key = layer.item, substitute(reference.values_key, variables)
    path = substitute(reference.target_path, variables)
    if path and not has_placeholder(path) and not is_path(path):
        raise KrmError(
            f"Flux cannot follow the path {path}; write keys with one dot between them and list "
            "indexes in brackets, such as a.b[0].c",
            field=f"{layer.role}.targetPath",
            code="invalid-values",
        )
    if item is None:
        return replace(layer, gap="absent"), []
    if key not in (keys := keys_of(item)) and not has_unknown_keys(item):
        if has_placeholder(key) or any(map(has_placeholder, keys)):
            return replace(layer, gap="templated"), []
        if reference.optional:
            return replace(layer, values={}), []
        raise KrmError(
            f"{layer} has no key {key!r}, so Flux would fail; "
            f"set valuesKey to one that it has ({', '.join(keys) or 'none'})",
            code="values-key-missing",
        )
    layer = replace(layer, key=key) if key != layer.key else layer
    if not path:
        values, gap = read_values(item, key, variables)
        return replace(layer, values=values, gap=gap), []
    if gap := why_unreadable(item):
        return replace(layer, gap=gap), []
    text = substitute(text_of(item, key), variables)
    settings = assignments(path, text, literal=reference.literal)
    # Text after a comma would become a key, and output shows keys, so refuse it in a Secret.
    if settings is None or (layer.is_secret and len(settings) > 1):
        raise KrmError(
            f"Flux cannot set {path} from {layer}: it reads the text as "
            "helm --set does; escape commas with a backslash",
            code="invalid-values",
        )
    values = {}
    for steps, value in settings:
        values = assigned(values, steps, value)
    return replace(layer, values=values), settings


def _inline_values(release: Resource, variables: Mapping[str, str]) -> Values:
    inline = release.get("spec.values")
    values: Values = copied(_loaded(substituted_text(inline, variables))) if inline else {}
    return values


def _marked(value: Any, layer: Layer) -> Any:
    if isinstance(value, list):
        return [_Targeted(element, layer) for element in value]
    return _Targeted(value, layer)


def _unmarked(node: Any, at: Steps, found: dict[Steps, _Targeted]) -> Any:
    if isinstance(node, _Targeted):
        found[at] = node
        return node.value
    if isinstance(node, dict):
        return {key: _unmarked(value, (*at, key), found) for key, value in node.items()}
    if isinstance(node, list):
        return [_unmarked(value, (*at, index), found) for index, value in enumerate(node)]
    return node
