"""The annotations that `kpt live apply` orders by."""

from typing import Any

from krmfn.core.resource import Resource, ResourceId
from krmfn.errors import KrmError
from krmfn.yaml import format_path, load

DEPENDS_ON_FIELD = ("metadata", "annotations", "config.kubernetes.io/depends-on")
MUTATION_FIELD = ("metadata", "annotations", "config.kubernetes.io/apply-time-mutation")


def reference(identity: ResourceId) -> str:
    group, kind, namespace, name = identity
    return (
        f"{group}/namespaces/{namespace}/{kind}/{name}" if namespace else f"{group}/{kind}/{name}"
    )


def dependencies(item: Resource) -> list[ResourceId]:
    found = []
    for word in item.annotations.get(DEPENDS_ON_FIELD[-1], "").split(","):
        match word.strip().split("/"):
            case [group, kind, name]:
                found.append(ResourceId(group, kind, "", name))
            case [group, "namespaces", namespace, kind, name]:
                found.append(ResourceId(group, kind, namespace, name))
            case [""]:
                pass
            case _:
                message = f"{word} is neither GROUP/KIND/NAME nor GROUP/namespaces/NS/KIND/NAME"
                field = format_path(DEPENDS_ON_FIELD)
                raise KrmError(message, item, field=field, code="invalid-object")
    return found


def mutations(item: Resource) -> list[dict[str, Any]]:
    if not (text := item.annotations.get(MUTATION_FIELD[-1])):
        return []
    try:
        entries = load(text)
    except KrmError:
        entries = None
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get("sourceRef"), dict) for entry in entries
    ):
        message = "must be a YAML list whose entries have a sourceRef"
        raise KrmError(message, item, field=format_path(MUTATION_FIELD), code="invalid-object")
    return entries


def mutation_sources(item: Resource) -> list[ResourceId]:
    return [
        ResourceId(
            str(ref.get("group") or str(ref.get("apiVersion", "")).rpartition("/")[0]),
            str(ref.get("kind")),
            str(ref.get("namespace") or item.namespace),
            str(ref.get("name")),
        )
        for ref in (entry["sourceRef"] for entry in mutations(item))
    ]
