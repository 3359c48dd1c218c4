"""Fields that are marked for Flux's image automation."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from krmfn import Resource, Results
from krmfn.core.variables import substitute
from krmfn.kube.images import Reference
from krmfn.yaml import Steps
from krmfn.yaml.path import scalars_in
from krmfn_functions.set_image.changes import Changes
from krmfn_functions.set_image.places import Holder, Slot

_KEY = "$imagepolicy"
_MARKER = re.compile(r"(?P<policy>.+?:.+?)(?::(?P<part>name|tag|digest))?")
_VERSION_FIELDS = {
    ("App", ("spec", "version")),
    ("HelmChart", ("spec", "version")),
    ("HelmRelease", ("spec", "chart", "spec", "version")),
    ("OCIRepository", ("spec", "ref", "tag")),
}


class Marker(NamedTuple):
    slot: Slot
    policy: str
    part: str | None


class Policies:
    def __init__(self, images: Mapping[str, str], variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._images = {substitute(name, variables): image for name, image in images.items()}
        self._markers: dict[tuple[Holder, Steps], Marker] = {}

    def read_markers(self, item: Resource, changes: Changes) -> None:
        if not item.mentions(_KEY) or item.is_skipped or _KEY not in item.text:
            return
        holder = changes.holder(item)
        for steps, value in scalars_in(item.value):
            if found := _MARKER.fullmatch(_policy_in(item.comment(steps))):
                policy = substitute(found["policy"], self._variables)
                slot = Slot.of(holder, steps, value)
                self._markers[holder, steps] = Marker(slot, policy, found["part"])

    def set(self, changes: Changes, results: Results) -> None:
        for slot, policy, part in self._markers.values():
            if policy not in self._images:
                continue
            image, item = Reference.parse(self._images[policy]), slot.holder.item
            if part is None and (item.kind, slot.steps) in _VERSION_FIELDS:
                part = "tag"
                results.warning(
                    "only the tag is set here, but Flux would write the whole image reference "
                    "into this version; end the marker's policy with :tag",
                    item,
                    field=slot.field,
                    code="marker-without-tag",
                )
            if text := (getattr(image, part) if part else str(image)):
                changes.plan(slot, text)
            else:
                message = f"it takes the digest of policy {policy}, which has none; add @DIGEST"
                results.error(message, item, field=slot.field, code="policy-incomplete")

    def warn_if_marked(self, changed: list[Slot], results: Results) -> None:
        for slot in changed:
            if marker := self._markers.get((slot.holder, slot.steps)):
                results.warning(
                    f"Flux will overwrite this change with the image of policy {marker.policy}; "
                    "change that policy, or remove the marker",
                    slot.holder.item,
                    field=slot.field,
                    code="marker-overwrites",
                )

    def unused(self) -> list[str]:
        marked = {marker.policy for marker in self._markers.values()}
        return [policy for policy in self._images if policy not in marked]


def _policy_in(comment: str | None) -> str:
    if not comment or _KEY not in comment:
        return ""
    try:
        marker = json.loads(comment)
    except ValueError:
        return ""
    return str(marker.get(_KEY, "")) if isinstance(marker, dict) else ""
