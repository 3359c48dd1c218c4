"""A HelmRelease's values: `valuesFrom` in order, then `spec.values`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder, substitute
from krmfn.errors import KrmError
from krmfn.flux.helmrelease import KIND, ValuesReference, values_references
from krmfn.flux.post_build import substituted_text
from krmfn.flux.target_path import assigned, assignments
from krmfn.helm.values.layers import Effective, Layer, Values, merge
from krmfn.helm.values.objects import keys_of, read_values, sealed, text_of
from krmfn.yaml import Steps, load_values, same
from krmfn.yaml.path import matches

Finder = Callable[[str, str, str], Resource | None]
"""Finds an object by kind, name and namespace, as `ResourceList.find` does."""


def release_values(
    release: Resource, find: Finder, results: Results, variables: Mapping[str, str] | None = None
) -> Effective:
    """What Flux gives Helm. Whatever would make Flux fail is an error in `results`."""
    variables = variables or {}
    values: Values = {}
    layers: list[Layer] = []
    targeted: list[tuple[Layer, Steps, Any]] = []
    for index, reference in enumerate(values_references(release)):
        item = find(reference.kind, reference.name, release.namespace)
        if item is None and variables:
            names = (substitute(text, variables) for text in (reference.name, release.namespace))
            item = find(reference.kind, *names)
        layer = Layer(
            reference.kind,
            release.namespace,
            reference.name,
            f"spec.valuesFrom[{index}]",
            reference.values_key,
            item,
            optional=reference.optional,
        )
        try:
            layer, settings = _read(layer, reference, variables)
        except KrmError as error:
            error.field = error.field or layer.role
            results.caught(error, release)
            layer, settings = replace(layer, gap="unreadable"), []
        layers.append(layer)
        for steps, value in settings:
            values = assigned(values, steps, value)
            targeted.append((layer, steps, value))
        if layer.values and not settings:
            values = merge(values, layer.values)

    if inline := _inline_values(release, variables):
        # A targetPath beats spec.values, though not a later entry of valuesFrom.
        standing = [entry for entry in targeted if _holds(values, *entry[1:])]
        layers.append(
            Layer(KIND, release.namespace, release.name, "spec.values", None, release, inline)
        )
        values = merge(values, inline)
        for layer, steps, value in standing:
            values = assigned(values, steps, value)
            layers.append(layers.pop(layers.index(layer)))
    return Effective(values, layers)


def _read(
    layer: Layer, reference: ValuesReference, variables: Mapping[str, str]
) -> tuple[Layer, list[tuple[Steps, Any]]]:
    item, key = layer.item, substitute(reference.values_key, variables)
    if item is None:
        return replace(layer, gap="absent"), []
    if key not in (keys := keys_of(item)):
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
    if not reference.target_path:
        values, gap = read_values(item, key, variables)
        return replace(layer, values=values, gap=gap), []
    if gap := sealed(item):
        return replace(layer, gap=gap), []
    text = substitute(text_of(item, key), variables)
    settings = assignments(reference.target_path, text, literal=reference.literal)
    # What follows a comma would become a key, and keys are shown.
    if settings is None or (layer.is_secret and len(settings) > 1):
        raise KrmError(
            f"Flux cannot set {reference.target_path} from {layer}: it reads the text as "
            "helm --set does; escape commas with a backslash",
            code="invalid-values",
        )
    values = {}
    for steps, value in settings:
        values = assigned(values, steps, value)
    return replace(layer, values=values), settings


def _inline_values(release: Resource, variables: Mapping[str, str]) -> Values:
    inline = release.get("spec.values")
    return load_values(substituted_text(inline, variables)) if inline else {}


def _holds(values: Values, steps: Steps, value: Any) -> bool:
    return any(same(found, value) for _, found in matches(values, steps))
