"""How two versions of one object differ, and what that does to its pods."""

import re
from collections.abc import Mapping
from typing import Any

from krmfn.core.resource import Resource
from krmfn.core.results import listed
from krmfn.core.variables import placeholders
from krmfn.kube import manifests
from krmfn.kube.image_fields import images_in
from krmfn.kube.immutable import refused_fields
from krmfn.kube.manifests import Field, Manifest, restarts_pods
from krmfn.kube.secrets import MASK, masked
from krmfn.workflows.diff.changes import Change, Difference, ImageChange
from krmfn.yaml import format_path
from krmfn.yaml.data import mapping, with_texts
from krmfn.yaml.path import Match

_VERSION_LABELS = ("helm.sh/chart", "chart", "app.kubernetes.io/version")


def manifest_of(item: Resource, fingerprints: Mapping[str, str]) -> Manifest:
    """An object from git, for comparing. Texts get the fingerprints of their Secret variables."""

    def marked(node: Any) -> Any:
        if isinstance(node, dict):
            # A key is printed as a part of a field's path, so its value takes the fingerprint.
            keys = {key: secrets_in(str(key), fingerprints) for key in node}
            return {k: f"{marked(v)}{keys[k]}" if keys[k] else marked(v) for k, v in node.items()}
        if isinstance(node, list):
            return list(map(marked, node))
        return node + secrets_in(node, fingerprints) if isinstance(node, str) else node

    value = manifests.normal(item.value)
    if item.is_encrypted:
        del value["sops"]  # SOPS rewrites this block on every save
    value = manifests.with_decoded_data(value)
    return Manifest(marked(value) if fingerprints else value, masked(value))


def secrets_in(text: str, fingerprints: Mapping[str, str]) -> str:
    """The fingerprints of the Secret variables that the text uses. Never print it."""
    found = placeholders(text) if "${" in text else ()
    return "".join(fingerprints.get(v.name, "") for each in found for v in each.with_nested())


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


def add_effects(
    change: Change, old: Manifest, new: Manifest, fields: list[Field], *, is_forced: bool = False
) -> None:
    """Adds the effects of an update. With `force`, Flux recreates what it cannot update."""
    kind = change.id.kind
    if refused := listed(refused_fields(old.value, new.value)):
        if not is_forced:
            change.effects["immutable-field"] = f"{refused} cannot be changed, so the apply fails"
        else:
            cause = f"{refused} cannot be changed, so Flux's force deletes it and makes it again"
            change.effects["restart" if restarts_pods(kind, ()) else "prune"] = cause
        return
    in_pods = [_in_template(field) for field in fields if restarts_pods(kind, field)]
    if in_pods and (kind != "Pod" or change.images):
        names = listed(list(dict.fromkeys(in_pods)), most=3)
        restart(change, new, f"its pod template changes: {names}")


def restart(change: Change, new: Manifest, cause: str) -> None:
    spec = mapping(new.value.get("spec"))
    if mapping(spec.get("updateStrategy")).get("type") == "OnDelete":
        change.notes.append(
            "Its updateStrategy is OnDelete, so the pods that run stay as they are."
        )
    elif spec.get("paused") is True:
        change.notes.append("It is paused, so the pods that run stay as they are.")
    elif spec.get("replicas") != 0:
        change.effects["restart"] = cause


def _in_template(field: Field) -> str:
    """A short name for a field of a pod template, such as "label helm.sh/chart" or "image"."""
    for index, step in enumerate(field[:-1]):
        if step in ("labels", "annotations"):
            return f"{str(step)[:-1]} {field[index + 1]}"
        if step in ("containers", "initContainers") and len(field) > index + 2:
            named = (each.value for each in field[index + 3 : index + 4] if isinstance(each, Match))
            return " ".join(map(str, (field[index + 2], *named)))
    return format_path(field[3:4] or field)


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
