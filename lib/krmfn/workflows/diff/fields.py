"""How two versions of one object differ."""

import re
from typing import Any

from krmfn.kube import manifests
from krmfn.kube.image_fields import images_in
from krmfn.kube.manifests import Field, Manifest
from krmfn.kube.secrets import MASK, masked
from krmfn.workflows.diff.changes import Change, Difference, ImageChange
from krmfn.yaml.data import with_texts

_VERSION_LABELS = ("helm.sh/chart", "chart", "app.kubernetes.io/version")


def compare(change: Change, old: Manifest | None, new: Manifest | None) -> list[Field]:
    """Records the differences in `change`, and returns the fields that differ."""
    if old is None or new is None:
        change.change = "added" if new else "removed"
        if new:
            change.content = _masked_with_ciphertext(new.shown)
            change.images = _image_changes({}, change.content)
        return []
    if old.value == new.value:
        return []
    old, new = (each._replace(shown=_masked_with_ciphertext(each.shown)) for each in (old, new))
    found = manifests.changes([old], [new], change.id.namespace)
    for each in found:
        if change.is_rendered and _is_version_label(each.field):
            change.folded.append(each.path)
        elif each.field != ("metadata", "namespace"):  # same namespace, now explicit or implicit
            change.differences.append(Difference(each.path, each.old, each.new))
    change.images = _image_changes(old.shown, new.shown)
    return [each.field for each in found]


def _is_version_label(field: Field) -> bool:
    return (
        len(field) > 2 and field[-3:-1] == ("metadata", "labels") and field[-1] in _VERSION_LABELS
    )


def _image_changes(old: dict[str, Any], new: dict[str, Any]) -> list[ImageChange]:
    before, after = (list(dict.fromkeys(images_in(value))) for value in (old, new))
    gone = [image for image in before if image not in after]
    added = [image for image in after if image not in before]
    if len(gone) == len(added) == 1:
        return [ImageChange(*gone, *added)]
    found = []
    for image in added:
        earlier = next((each for each in gone if _last_name(each) == _last_name(image)), None)
        gone = [each for each in gone if each != earlier]
        found.append(ImageChange(earlier, image))
    return found + [ImageChange(image, None) for image in gone]


def _last_name(image: str) -> str:
    return re.split("[:@]", image.rpartition("/")[2])[0]


def _masked_with_ciphertext(shown: dict[str, Any]) -> Any:
    """Masks secret values, and SOPS ciphertext too, which tells a reader nothing."""
    return with_texts(masked(shown), lambda text: MASK if "ENC[AES" in text else text)
