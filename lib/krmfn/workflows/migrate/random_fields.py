"""The random values that adoption draws again, and what that does."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from krmfn.core.resource import ResourceId
from krmfn.helm.output import outlives_hook
from krmfn.kube.manifests import (
    Field,
    Manifest,
    identity,
    is_secret,
    restarts_pods,
    with_decoded_data,
)
from krmfn.releases.existing import Existing
from krmfn.releases.rendered import Rendered
from krmfn.yaml import format_path
from krmfn.yaml.path import value_at

_CREDENTIAL = re.compile(r"pass|token|secret|key|cert|cabundle|cookie|auth|credential", re.I)


class RandomField(NamedTuple):
    object: ResourceId
    field: Field
    may_be_credential: bool

    def __str__(self) -> str:
        note = " (pods restart)" * self.restarts + " (the object is replaced)" * self._is_name
        return f"{self.object} {format_path(self.field)}{note}"

    @property
    def restarts(self) -> bool:
        return restarts_pods(self.object.kind, self.field)

    @property
    def blocks(self) -> bool:
        return self.restarts or self.may_be_credential or self._is_name

    @property
    def _is_name(self) -> bool:
        return self.field == ("metadata", "name")


def drawn_again(
    flux: Rendered, hooks: Sequence[Manifest], existing: Existing | None
) -> Iterator[RandomField]:
    """Not those that the chart keeps with `lookup`. `hooks` are the ones that adoption runs."""
    lasting = (hook for hook in hooks if is_secret(hook.value) and outlives_hook(hook.value))
    for each in (*flux.objects, *lasting):
        for field in each.random:
            if not (existing and _is_kept(each, field, existing)):
                # Nothing tells what a random line of a longer text is.
                is_text = "\n" in str(value_at(each.shown, field))
                is_content = field[:1] != ("metadata",) and (is_secret(each.value) or is_text)
                is_named = bool(_CREDENTIAL.search(format_path(field[-2:])))
                yield RandomField(each.id, field, is_content or is_named)


def _is_kept(new: Manifest, field: Field, existing: Existing) -> bool:
    """Whether the field has the value that the cluster has, in both of the runs."""
    name = identity(new.value)
    old = next((each for each in existing.own if identity(each.value) == name), None)
    return old is not None and all(
        value_at(with_decoded_data(before or {}), field)
        == value_at(with_decoded_data(after or {}), field)
        for before, after in zip(old.draws[:2], new.draws[:2], strict=True)
    )
