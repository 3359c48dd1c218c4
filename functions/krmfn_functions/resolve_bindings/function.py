"""The entry point: the steps, in order."""

from krmfn import ResourceList, function
from krmfn.core import annotations
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Inventory
from krmfn.rollout.needs import Needs
from krmfn_functions.resolve_bindings.bindings import bind_placeholders
from krmfn_functions.resolve_bindings.conditions import Conditions
from krmfn_functions.resolve_bindings.config import ResolveBindings
from krmfn_functions.resolve_bindings.injection import fill_injection_points, yield_to_porch
from krmfn_functions.resolve_bindings.proposals import Proposals
from krmfn_functions.resolve_bindings.requirements import check_implicit, resolve_requirements

_RECORD = annotations.PREFIX + "bound"


@function
def resolve_bindings(resources: ResourceList, config: ResolveBindings) -> None:
    """Match what packages require to what others provide, and pass values along.

    Requirements, placeholders and the needs that objects' content shows are looked up among the
    Provisions and objects in view. An unmet one blocks approval through a Kptfile readiness gate.

    Example:
      kustomize build prod | resolve-bindings --given cluster.yaml implicit=require
    """
    edits = Edits(resources, _RECORD)
    yield_to_porch(resources, edits)
    edits.undo()
    inventory = Inventory(resources, config)
    inventory.mark_declarations()
    conditions = Conditions(inventory, config.strict)
    proposals = Proposals(resources, config)

    if inventory.placeholders:
        fill_injection_points(inventory, config, edits, conditions)
        bind_placeholders(inventory, config, edits, conditions)
        inventory = Inventory(resources, config)  # names and namespaces may have changed
    needs = Needs(inventory)
    if config.propose == "inline" and proposals.add_namespaces(needs):
        needs = Needs(Inventory(resources, config))

    if resolve_requirements(needs, edits, conditions, proposals):
        needs = Needs(Inventory(resources, config))
    check_implicit(needs, conditions, proposals)
    inventory.note_unseen_content()
    proposals.finish()
    conditions.write()
    edits.record()
