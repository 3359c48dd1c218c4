"""Check that Flux will give Helm the same values as the platform, and add a layer if not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from krmfn import KrmError, Resource, Results
from krmfn.core.results import Result, listed
from krmfn.flux.target_path import assigned
from krmfn.flux.values import Finder, release_values
from krmfn.giantswarm.values import app_values
from krmfn.helm.values.layers import (
    Effective,
    Layer,
    Values,
    describe_gaps,
    differences,
    fold,
    leaves,
    lookup,
    merge,
)
from krmfn.helm.values.objects import read_values
from krmfn.yaml import Steps, format_path, same

# Go's templates print a float of this size or more with an exponent, such as 1e+06.
_EXPONENT_FROM = 1_000_000
_ABSENT = object()


class Parity(NamedTuple):
    repair: Values  # a last layer that makes Flux's values equal the App's; usually empty
    is_complete: bool  # whether every layer was in view


def prove(
    app: Resource,
    platform: Effective,
    release: Mapping[str, Any],
    find: Finder,
    variables: Mapping[str, str],
    results: Results,
) -> Parity:
    """Compare the App's values with what Flux makes of the generated release."""
    flux = release_values(Resource.from_value(release), find, results, variables)
    repair: Values = {}
    if next(differences(platform.values, flux.values), None):
        repair = _repair(platform.layers, flux.layers)
        results.warning(
            f"at {_paths([path for path, _ in leaves(repair)])} the platform keeps a ConfigMap's "
            "value where Flux would let a Secret replace it. A last layer restores those values, "
            "and beats later edits to them; better, make the Secret agree and drop that layer",
            app,
            code="values-repaired",
        )
    if gaps := platform.gaps:
        message = f"some values were not compared with what Flux reads: {describe_gaps(gaps)}"
        is_said = all(layer.is_key_assumed for layer in gaps)
        result = Result("warning", "values-unproven", message, app, _is_consequence=is_said)
        results.extend([result])
    elif not platform.values:
        results.warning(
            "it has no values. If it ever had some, Helm kept reusing them, whereas Flux will "
            "reset the release to the chart's defaults; check with 'helm get values'",
            app,
            code="values-empty",
        )
    if large := [path for path, value in leaves(platform.values) if _is_large(value)]:
        results.warning(
            f"{_paths(large)}: the platform made whole numbers integers, but Flux leaves them "
            "floats, which print like 1e+06 unless the template casts them; quote them, "
            "or check the chart",
            app,
            code="values-large-number",
        )
    return Parity(repair, is_complete=not gaps)


def _repair(platform_layers: Sequence[Layer], flux_layers: Sequence[Layer]) -> Values:
    """Return the layer that makes the values equal. It goes into git, so `${var}`s are kept."""
    platform_layers = [_unsubstituted(layer) for layer in platform_layers]
    wanted = app_values(platform_layers).values
    actual = fold(map(_unsubstituted, flux_layers))
    public = fold(layer for layer in platform_layers if not layer.is_secret)
    repair: Values = {}
    for path in differences(wanted, actual):
        repair = assigned(repair, path, lookup(wanted, path))
    is_public = all(same(lookup(public, path, _ABSENT), value) for path, value in leaves(repair))
    if not (repair and is_public and same(merge(actual, repair), wanted)):
        raise KrmError(
            "Flux would give the chart other values than the platform does, and no layer of "
            "ConfigMap values mends that; compare the two with 'krmfn explain --diff'",
            code="values-differ",
        )
    return repair


def _unsubstituted(layer: Layer) -> Layer:
    if layer.item is None or layer.key is None or not layer.values:
        return layer
    return replace(layer, values=read_values(layer.item, layer.key, {})[0])


def _is_large(value: object) -> bool:
    return type(value) is int and abs(value) >= _EXPONENT_FROM


def _paths(paths: list[Steps]) -> str:
    return listed([format_path(path) for path in paths], most=20)
