"""The images that a chart's templates write, as far as their `image:` lines show them.

set-image reads values by their usual keys. These lines show where a chart does something else.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from krmfn.giantswarm.chart_schema import ChartValues
from krmfn.helm.coalesce import GLOBAL, Defaults, NotAMappingError
from krmfn.helm.values.layers import Values, lookup, merge
from krmfn.kube.images import Reference, is_name
from krmfn.yaml import Steps
from krmfn_functions.set_image.releases import Release

UNKNOWN = "UNKNOWN"
"""Stands for a part of a line that only Helm can work out."""

_INJECTED = "auto"  # Istio's webhook replaces this name
_ACTION = re.compile(r"\{\{-?(.*?)-?\}\}")
# A branch or loop within the line, or an action that ends on a later line.
_CONTROL = re.compile(r"\{\{-? *(?:if|else|end|with|range)\b|\{\{(?!.*\}\})")
_VALUE = re.compile(
    r"\s*(?:default +\S+ +)?\$?\.Values\.([\w.]+)\s*"
    r"(?:\|\s*(?:quote|toString|default +[^\s|]+)\s*)*+"
)
_DEFAULT = re.compile(r'default +"([^"]*)"')
# A helper just before a default name gives a registry only if the release sets one.
_OPTIONAL_REGISTRY = re.compile(r'^"?\{\{ *(?:include|template) [^{}]*\}\}(?=\{\{[^{}]*default ")')


class ImageLine(NamedTuple):
    image: Reference | None  # None if only Helm can work out its name
    keys: tuple[Steps, ...]  # the keys of the release's values that it reads


def shown(image: Reference) -> str:
    return str(image).partition(UNKNOWN)[0].rstrip(":@")


def has_image_lines(chart: ChartValues) -> bool:
    return bool(chart.images) or any(map(has_image_lines, chart.subcharts))


def image_lines(release: Release) -> list[list[ImageLine]]:
    """The lines of the chart and its enabled subcharts. The branches of an `if` stand together."""
    if not release.chart:
        return []
    values: Values = {}
    secrets: Values = {}
    for node in release.layers[1:]:
        values = merge(values, node.value)
        if node.holder.item.kind == "Secret":
            secrets = merge(secrets, node.value)
    try:
        enabled, final = release.chart.final_values(values)
    except NotAMappingError:  # Helm refuses these values, which validate-app reports
        return []
    return list(_lines(release.chart.recorded, enabled, final, secrets, ()))


def _lines(
    chart: ChartValues, enabled: Defaults, values: Values, secrets: Values, at: Steps
) -> Iterator[list[ImageLine]]:
    for branches in chart.images:
        yield [_filled(line, values, secrets, at) for line in branches]
    for subchart in chart.subcharts:
        if (key := subchart.key) in enabled.subcharts:
            yield from _lines(subchart, enabled.subcharts[key], values[key], secrets, (*at, key))


def _filled(line: str, values: Values, secrets: Values, at: Steps) -> ImageLine:
    keys: list[Steps] = []

    def value_of(action: re.Match[str]) -> str:
        if not (found := _VALUE.fullmatch(re.sub("[()]", "", action[1]))):
            return UNKNOWN
        path = tuple(found[1].split("."))
        # Each parent chart can set a global too.
        depths = range(len(at) + 1) if path[0] == GLOBAL else [len(at)]
        own = [(*at[:depth], *path) for depth in depths]
        keys.extend(own)
        is_secret = any(lookup(secrets, key) is not None for key in own)
        value, default = lookup(values, path), _DEFAULT.search(action[1])
        return UNKNOWN if is_secret else _text(default[1] if default and not value else value)

    text = _ACTION.sub(value_of, _OPTIONAL_REGISTRY.sub("", line)).strip("\"'")
    image = Reference.parse(text)
    is_known = is_name(image.name) and UNKNOWN not in image.name and not _CONTROL.search(line)
    # A custom resource may take the registry and the tag in fields of their own.
    is_part = keys and not (image.tag or image.digest or "/" in text)
    return ImageLine(image if is_known and not is_part and text != _INJECTED else None, tuple(keys))


def _text(value: Any) -> str:
    is_plain = type(value) in (str, int, float) and value != "" and "{{" not in str(value)
    return str(value) if is_plain else UNKNOWN
