"""The places in an object, outside Helm values, that hold an image or a chart's registry."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from krmfn import KrmError, Resource
from krmfn.errors import ConfigError, PathError
from krmfn.flux.groups import IMAGE_GROUP
from krmfn.kube.image_fields import WELL_KNOWN, at_path, by_kind, in_pods, is_in_values
from krmfn.kube.images import registry_of
from krmfn.yaml import Steps, format_path
from krmfn.yaml.path import Every, Step, parse_path
from krmfn_functions.set_image import values
from krmfn_functions.set_image.config import ImageField
from krmfn_functions.set_image.places import Holder, Place, Registry, Slot
from krmfn_functions.set_image.references import FLAG, references_in

_OCI = "oci://"
_CHART_SOURCES = by_kind(
    {
        "application.giantswarm.io Catalog": ("spec/storage/URL", "spec/repositories/URL"),
        "argoproj.io Application": ("spec/source/repoURL", "spec/sources/repoURL"),
        "source.toolkit.fluxcd.io HelmRepository OCIRepository": ("spec/url",),
    }
)
_KUSTOMIZE_IMAGES = by_kind(
    {
        "helm.toolkit.fluxcd.io HelmRelease": ("spec/postRenderers/kustomize/images",),
        "kustomize.toolkit.fluxcd.io Kustomization": ("spec/images",),
    }
)
_IMAGE_REPOSITORY = (IMAGE_GROUP, "ImageRepository")
_KNOWN_KINDS = {*WELL_KNOWN, *_CHART_SOURCES, *_KUSTOMIZE_IMAGES, _IMAGE_REPOSITORY}


class Fields:
    def __init__(self, extra: Sequence[ImageField]) -> None:
        self._extra = [(field, _steps(field.path)) for field in extra]

    def may_have_any(self, item: Resource) -> bool:
        """Whether its kind or its text suggests an image or a chart's registry."""
        is_known = (item.group, item.kind) in _KNOWN_KINDS
        return is_known or bool(self._extra) or item.mentions("image")

    def places(self, holder: Holder) -> list[Place]:
        """Find an object's images. It is parsed only if its kind or text suggests any."""
        item = holder.item
        kind = item.group, item.kind
        found = []
        if item.mentions("image") and (item.mentions("ontainers") or item.mentions("volumes")):
            found += [
                Place(Slot(holder, steps, text))
                for steps, text in in_pods(item.value)
                if not is_in_values(kind, steps)
            ]
        for steps, text in _known(item, WELL_KNOWN, str):
            # A Crossplane package without a registry comes from Crossplane's own, not Docker Hub.
            is_certain = steps[-1] != "package" or bool(registry_of(text))
            found.append(Place(Slot(holder, steps, text), is_certain=is_certain))
        if kind in _KUSTOMIZE_IMAGES and item.mentions("newName"):
            for steps, entry in _known(item, _KUSTOMIZE_IMAGES, dict):
                name, tag, digest = (
                    Slot.of(holder, (*steps, key), entry.get(key))
                    for key in ("newName", "newTag", "digest")
                )
                found.append(Place(name, tag=tag, digest=digest, is_rule=True))
        for field, path in self._extra:
            if _selects(field, item):
                _refuse_text_on_the_way(field, path, item)
                for steps, value in at_path(item.value, path):
                    if isinstance(value, dict):
                        found += values.places_in_field(holder, steps, value)
                    elif isinstance(value, str):
                        found += _in_named_field(holder, steps, value)
        return list({place.name.steps: place for place in found if place.name.text}.values())


def _in_named_field(holder: Holder, steps: Steps, text: str) -> Iterator[Place]:
    """Among a container's arguments, only those that look like images are taken."""
    flag = found[0] if (found := FLAG.match(text)) else ""
    place = Place(Slot(holder, steps, text.removeprefix(flag), flag=flag))
    if not flag and steps[-2:-1] not in (("args",), ("command",)):
        yield place
    elif place.name.text in (words := references_in(holder.item.get(steps[:-1]), steps)):
        yield place._replace(
            is_certain=words[place.name.text] or bool(registry_of(place.name.text))
        )


def registries_in(holder: Holder) -> Iterator[Registry]:
    item = holder.item
    if (item.group, item.kind) == _IMAGE_REPOSITORY:
        yield Registry(Slot.of(holder, ("spec", "image"), item.get("spec.image")), is_image=True)
    elif item.mentions(_OCI) or item.mentions("chart"):
        for steps, url in _known(item, _CHART_SOURCES, str):
            if url.startswith(_OCI):
                yield Registry(Slot(holder, steps, url), _OCI)
            elif "://" not in url and item.has((*steps[:-1], "chart")):
                yield Registry(Slot(holder, steps, url))  # as Argo CD writes an OCI registry


def _selects(field: ImageField, item: Resource) -> bool:
    return (
        field.kind in ("", item.kind)
        and field.group in ("", item.group)
        and field.version in ("", item.api_version.rpartition("/")[2])
    )


def _known(
    item: Resource, table: dict[tuple[str, str], tuple[str, ...]], wanted: type
) -> Iterator[tuple[Steps, Any]]:
    for path in table.get((item.group, item.kind), ()):
        for steps, value in at_path(item.value, path.split("/")):
            if isinstance(value, wanted):
                yield steps, value


def _steps(path: str) -> Sequence[Step]:
    """Parse kustomize's `a/b[]/c` or a dotted field path. Both may hold `b[name=x]` or `*`."""
    try:
        if path.startswith(("$", "{")) or "[?" in path:
            raise PathError("it is JSONPath; write it like spec/images[]/ref or spec.images[*].ref")
        if "/" not in re.sub(r"\[.*?\]", "", path):
            steps = list(parse_path(path))
        else:
            steps = []
            for part in filter(None, re.split(r"(?<!\\)/(?![^\[]*\])", path)):
                key, bracket, rest = part.removesuffix("[]").replace("\\/", "/").partition("[")
                steps += [key] * bool(key) + [*parse_path(bracket + rest)]
        if not steps:
            raise PathError("it names no field")
    except PathError as error:
        raise ConfigError(f"option fields: cannot follow {path}: {error.message}") from None
    return [Every() if step == "*" else step for step in steps]


def _refuse_text_on_the_way(field: ImageField, path: Sequence[Step], item: Resource) -> None:
    """Raise if the path leads into a multi-line string, such as a file in a ConfigMap.

    A field without a `kind` is exempt, because its keys may mean something else in another kind.
    """
    for length in range(1, len(path)) if field.kind else ():
        for steps, value in at_path(item.value, path[:length]):
            if isinstance(value, str) and "\n" in value:
                message = f"the path {field.path} in the option fields leads into this text"
                raise KrmError(
                    f"{message}, where set-image cannot follow it",
                    item,
                    field=format_path(steps),
                    code="invalid-path",
                )
