"""How an App and a HelmRelease differ, for `krmfn explain --diff`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.flux import helmrelease
from krmfn.flux.sources import chart_source
from krmfn.flux.values import release_values
from krmfn.giantswarm.installation import Installation
from krmfn.giantswarm.options import ValuesOptions
from krmfn.giantswarm.values import app_values, read_layer
from krmfn.helm.values.copies import Copy
from krmfn.helm.values.layers import Effective, Layer, describe_gaps, differences, lookup
from krmfn.helm.values.origins import explained, nested
from krmfn.helm.versions import bare
from krmfn.releases.identity import identity_changes, identity_of_app
from krmfn.yaml import Steps, emit, format_path

_UNSET: Any = object()


class Difference(NamedTuple):
    subject: str
    app: Any
    release: Any
    path: Steps = ()  # of a value

    def __str__(self) -> str:
        ours, theirs = ("unset" if v is _UNSET else emit.flow(v) for v in (self.app, self.release))
        return f"{self.subject}: {ours} in the App, {theirs} in the HelmRelease"

    def to_json(self) -> dict[str, Any]:
        sides = {"app": self.app, "helmRelease": self.release}
        return {"subject": self.subject} | {k: v for k, v in sides.items() if v is not _UNSET}


def compare(
    installation: Installation,
    release: Resource,
    resources: ResourceList,
    variables: Mapping[str, str],
    *,
    show_secrets: bool,
) -> list[Difference]:
    """Returns the differences. Whatever cannot be compared becomes a warning in the results."""
    layers = [_as_flux_sees(layer, release, resources) for layer in installation.effective.layers]
    platform = app_values(layers)
    flux = release_values(release, resources.find, resources.results, variables)
    if gaps := describe_gaps([*platform.layers, *flux.layers]):
        message = f"only the order of these layers was compared: {gaps}"
        resources.results.warning(message, installation.app, code="values-unproven")
    return [
        *_identity(installation, release, resources, variables),
        *_unread_layers(platform.layers, flux.layers),
        *(
            Difference(f"layer {layer}", "all of it", f"one value, at {entry.target_path}")
            for layer in platform.gaps
            for entry in helmrelease.values_references(release)
            if entry.target_path and (entry.kind, entry.name) == (layer.kind, layer.name)
        ),
        *_values(platform, flux, show_secrets),
    ]


def _identity(
    installation: Installation,
    release: Resource,
    resources: ResourceList,
    variables: Mapping[str, str],
) -> Iterator[Difference]:
    spec, source = installation.spec, chart_source(release, resources)
    actual = helmrelease.identity(release, source.chart)
    for change in identity_changes(identity_of_app(installation), actual, variables):
        yield Difference(*change)

    secret, theirs = spec.kube_config.secret, helmrelease.kubeconfig_name(release)
    if not installation.target.is_remote:
        if theirs:
            yield Difference("kubeconfig", _UNSET, theirs)
    elif theirs not in (secret.name, Copy("Secret", secret.namespace, secret.name, "").name):
        yield Difference("kubeconfig", secret.name, theirs or _UNSET)

    if source.chart is None:
        message = "its source is not in view, so the chart was not compared"
        resources.results.warning(message, release, code="chart-unknown")
    elif installation.version not in (None, bare(source.version or "")):
        message = f"its version is {source.version or 'not pinned'}, and the App's {spec.version}"
        resources.results.warning(message, release, code="release-differs")


def _as_flux_sees(layer: Layer, release: Resource, resources: ResourceList) -> Layer:
    """Replaces a layer that is not in view by its copy in the HelmRelease's namespace, if any."""
    if layer.item or layer.namespace == release.namespace:
        return layer
    name = Copy(layer.kind, layer.namespace, layer.name, release.namespace).name
    if not (copy := resources.find(layer.kind, name, release.namespace)):
        return layer
    message = f"{layer} is not in view; assumed that its copy {name} is current"
    resources.results.warning(message, release, code="values-unproven")
    stand_in = replace(layer, namespace=release.namespace, name=name, item=copy, gap=None)
    return read_layer(stand_in, release, ValuesOptions(), resources.results)


def _unread_layers(platform: Sequence[Layer], flux: Sequence[Layer]) -> Iterator[Difference]:
    """A layer that cannot be read must be on both sides, above the same layers."""
    ours, theirs = list(map(str, platform)), list(map(str, flux))
    shared = set(ours) & set(theirs)

    def place(name: str, names: list[str]) -> Any:
        if name not in names:
            return _UNSET
        below = sorted(shared.intersection(names[: names.index(name)]))
        return f"above {', '.join(below)}" if below else "lowest"

    for name in dict.fromkeys(str(layer) for layer in (*platform, *flux) if layer.gap):
        if place(name, ours) != place(name, theirs):
            yield Difference(f"layer {name}", place(name, ours), place(name, theirs))


def _values(platform: Effective, flux: Effective, show_secrets: bool) -> Iterator[Difference]:
    shown = [nested(explained(side, show_secrets=show_secrets)) for side in (platform, flux)]
    for path in differences(platform.values, flux.values):
        ours, theirs = (lookup(values, path, _UNSET) for values in shown)
        yield Difference(f"values.{format_path(path)}", ours, theirs, path)
