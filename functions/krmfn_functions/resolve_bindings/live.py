"""Writes kpt's apply-time-mutation for values that exist only once their provider runs."""

import json
import re
from collections.abc import Sequence

from krmfn import Resource
from krmfn.kube.kinds import is_cluster_scoped
from krmfn.rollout import kpt_live
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory
from krmfn.rollout.providers import Provider
from krmfn.yaml import dump, format_path
from krmfn.yaml.path import Every, Match, Step, parse_path
from krmfn_functions.resolve_bindings.sources import Source
from krmfn_functions.resolve_bindings.targets import Destination


def obstacle(
    provider: Provider, source: Source, to: Destination, inventory: Inventory
) -> str | None:
    """Why kpt could not fill the value in while it applies the package."""
    holder = next((item for item in source.holders if item in inventory.deployed), None)
    steps = parse_path(source.path)
    if inventory.root.kptfile is None:
        return "this is not a kpt package"
    if holder is None or to.item not in inventory.deployed:
        return "kpt does not apply both objects itself"
    if provider.cluster or holder in inventory.parent or to.item in inventory.parent:
        return "another cluster or engine applies one of the objects"
    if holder is to.item or not to.is_field or any(isinstance(s, Every) for s in steps + to.steps):
        return "kpt sets only one plain field of another object"
    if not holder.namespace and not is_cluster_scoped(holder.group, holder.kind):
        return f"{holder} has no namespace"
    if _is_encoded(holder, steps) != _is_encoded(to.item, to.steps):
        return "kpt does not convert to or from base64"
    return None


def mutate(source: Source, to: Destination, edits: Edits) -> None:
    holder, item = source.holders[0], to.item
    if not item.has(path := format_path(to.steps)):
        item.set(path, "")  # kpt replaces a field, and creates none
    ref = {"apiVersion": holder.api_version, "kind": holder.kind, "name": holder.name}
    entry = {
        "sourceRef": ref | ({"namespace": holder.namespace} if holder.namespace else {}),
        "sourcePath": _json_path(parse_path(source.path)),
        "targetPath": _json_path(to.steps),
    }
    if entry not in (entries := kpt_live.mutations(item)):
        edits.set(item, kpt_live.MUTATION_FIELD, dump([*entries, entry]))


def _is_encoded(item: Resource, steps: Sequence[Step]) -> bool:
    return item.kind == "Secret" and steps[0] == "data"


def _json_path(steps: Sequence[Step]) -> str:
    parts = ["$"]
    for step in steps:
        if isinstance(step, Match):
            value = step.value if step.value.isdecimal() else json.dumps(step.value)
            parts.append(f"[?(@.{step.key}=={value})]")
        elif isinstance(step, str) and re.fullmatch(r"\w+", step):
            parts.append(f".{step}")
        else:
            parts.append(f"[{json.dumps(step)}]")
    return "".join(parts)
