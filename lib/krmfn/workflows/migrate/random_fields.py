"""The random values that adoption draws again, and what that does."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from krmfn.core.resource import ResourceId
from krmfn.helm.output import outlives_hook
from krmfn.kube.manifests import (
    RANDOM,
    Field,
    Manifest,
    identity,
    restarts_pods,
    with_decoded_data,
)
from krmfn.releases.existing import Existing
from krmfn.releases.rendered import Rendered
from krmfn.yaml import format_path
from krmfn.yaml.path import value_at

# Anything else may be a credential, or make a controller restart pods.
_HARMLESS_KEY = re.compile(r"time|date\b|stamp|revision|generated", re.I)


class RandomField(NamedTuple):
    object: ResourceId
    field: Field
    blocks: bool

    def __str__(self) -> str:
        is_replaced = self.field in (("metadata", "name"), ("metadata", "namespace"))
        note = " (pods restart)" * self.restarts + " (the object is replaced)" * is_replaced
        return f"{self.object} {format_path(self.field)}{note}"

    @property
    def restarts(self) -> bool:
        return restarts_pods(self.object.kind, self.field)


def drawn_again(
    flux: Rendered, hooks: Sequence[Manifest], existing: Existing | None
) -> Iterator[RandomField]:
    """Not those that the chart keeps with `lookup`. `hooks` are the ones that adoption runs."""
    lasting = (h for h in hooks if h.id.kind in ("ConfigMap", "Secret") and outlives_hook(h.value))
    for each in (*flux.objects, *lasting):
        for field in each.random:
            if not (existing and _is_kept(each, field, existing)):
                yield RandomField(each.id, field, not _is_harmless(each, field))


def _is_harmless(made: Manifest, field: Field) -> bool:
    """True for an object's own label or annotation, and for a time in a ConfigMap."""
    if field[:2] in (("metadata", "labels"), ("metadata", "annotations")):
        return True
    is_note = made.id.kind == "ConfigMap" and not made.value.get("immutable")
    return (
        is_note
        and bool(_HARMLESS_KEY.search(str(field[-1])))
        and value_at(made.shown, field) == RANDOM
    )


def _is_kept(new: Manifest, field: Field, existing: Existing) -> bool:
    """Whether the field has the value that the cluster has, in both of the runs."""
    name = identity(new.value)
    old = next((each for each in existing.own if identity(each.value) == name), None)
    return old is not None and all(
        value_at(with_decoded_data(before or {}), field)
        == value_at(with_decoded_data(after or {}), field)
        for before, after in zip(old.draws[:2], new.draws[:2], strict=True)
    )
