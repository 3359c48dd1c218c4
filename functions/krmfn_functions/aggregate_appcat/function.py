"""The entry point."""

from typing import Any

from krmfn import Generated, Resource, ResourceList, function
from krmfn.core.results import note_unchecked
from krmfn_functions.aggregate_appcat.backups import Backups
from krmfn_functions.aggregate_appcat.config import AggregateAppcat
from krmfn_functions.aggregate_appcat.services import offered, service_fields

API_VERSION = "api.appcat.vshn.io/v1"
# What `kubectl apply --prune` selects by.
LABELS = {"krmfn.dev/aggregated": "appcat"}


@function
def aggregate_appcat(resources: ResourceList, config: AggregateAppcat) -> None:
    """Generate VSHN's AppCat services and backups as plain resources, with no API server to run.

    Each offered Crossplane Composition becomes an AppCat. Each backup of a claim's instance
    becomes a backup object in the claim's namespace.

    Example:
      kubectl get compositions -o yaml | aggregate-appcat --only-generated | kubectl apply -f -
    """
    generated = Generated(resources)

    def put(kind: str, name: str, fields: dict[str, Any], origin: Resource) -> None:
        is_namespaced = kind != "AppCat" and origin.namespace
        metadata = {"name": name} | ({"namespace": origin.namespace} if is_namespaced else {})
        head = {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata | {"labels": LABELS}}
        with resources.results._guarding():
            generated.put(head | fields, origin)

    for composition in offered(resources):
        put("AppCat", composition.name, service_fields(composition, resources.results), composition)
    for backup in Backups(resources).all():
        put(backup.kind, backup.name, {"status": backup.status}, backup.claim)
    generated.prune()
    note_unchecked(resources.results, "whether the input holds all services and backups")
