"""Sets a Kptfile condition for each need, and reports the needs that are unmet."""

from krmfn.core import annotations
from krmfn.core.results import listed
from krmfn.rollout.edits import Edits
from krmfn.rollout.inventory import Package
from krmfn.rollout.needs import Implicit, Needs, Requirement
from krmfn.rollout.subjects import Subject
from krmfn_functions.resolve_bindings.conditions import Condition, Conditions
from krmfn_functions.resolve_bindings.proposals import Proposals
from krmfn_functions.resolve_bindings.transfers import Shortfall, Transfers

_IMPLICIT = annotations.PREFIX + "implicit"


def resolve_requirements(
    needs: Needs, edits: Edits, conditions: Conditions, proposals: Proposals
) -> bool:
    """Returns whether a value has moved an object to another namespace."""
    transfers = Transfers(needs.inventory, edits)
    transfers.run(needs.requirements)
    for need in needs.requirements:
        kind = f"{annotations.PREFIX}requirement.{need.item.name}"
        request = None if need.is_imposed else need.item.value["spec"]
        is_gated, shortfall = not need.spec.optional, transfers.shortfalls.get(need)
        scope = transfers.scope_of(need).shared_with(needs.inventory.package_of(need.item))
        if need.is_met and not shortfall:
            reason, message = _how_met(need, transfers)
            condition = Condition(kind, True, reason, message, is_gated, scope, request)
            conditions.set(need.package, condition)
            continue
        if request and conditions.is_met_by_parent(need.package, kind, request, need.item):
            continue
        if shortfall is None:
            remedy = proposals.remedy_for(needs, need) if is_gated else "it is optional"
            shortfall = Shortfall("NoProvider", f"{needs.why_unmet(need)}; {remedy}")
        reason, message = shortfall
        message = f"{need.owner} needs it, but {message}" if need.is_imposed else message
        condition = Condition(kind, False, reason, message, is_gated, None if request else scope)
        conditions.unmet(need.package, condition, need.item, code="requirement-unmet")
    return transfers.has_moved_objects


def check_implicit(needs: Needs, conditions: Conditions, proposals: Proposals) -> None:
    inventory = needs.inventory
    by_package: dict[Package, list[Implicit]] = {}
    for need in needs.implicit():
        if not needs.stated(need):
            by_package.setdefault(inventory.package_of(need.item), []).append(need)
    for package, found in by_package.items():
        missing: dict[tuple[Subject, str], list[Implicit]] = {}
        for need in found:
            if not need.providers:
                missing.setdefault((need.subject, need.cluster), []).append(need)
        if inventory.options.implicit == "require":
            _require(needs, package, found, missing, conditions, proposals)
            continue
        for users in missing.values():
            message = _describe(needs, users, proposals)
            inventory.resources.results.warning(
                message, users[0].item, field=users[0].field, code="implicit-unmet"
            )


def _require(
    needs: Needs,
    package: Package,
    found: list[Implicit],
    missing: dict[tuple[Subject, str], list[Implicit]],
    conditions: Conditions,
    proposals: Proposals,
) -> None:
    """One condition stands for all the implicit needs of a package."""
    request = sorted({need.subject for need in found})
    if not missing:
        scope = package
        for other in {need.providers[0].package for need in found}:
            scope = scope.shared_with(other)
        message = "all that its objects refer to is provided"
        conditions.set(
            package, Condition(_IMPLICIT, True, "Provided", message, True, scope, request)
        )
    elif not conditions.is_met_by_parent(package, _IMPLICIT, request, found[0].item):
        message = f"nothing in view provides {listed(sorted(str(key[0]) for key in missing))}"
        conditions.set(package, Condition(_IMPLICIT, False, "NoProvider", message))
        for users in missing.values():
            condition = Condition(_IMPLICIT, False, "", _describe(needs, users, proposals))
            conditions.unmet(
                package, condition, users[0].item, code="implicit-unmet", field=users[0].field
            )


def _describe(needs: Needs, users: list[Implicit], proposals: Proposals) -> str:
    first, count = users[0], len({need.item for need in users})
    place = f" in cluster {first.cluster}" if first.cluster else ""
    version = f" at {first.item.api_version}" if first.subject.sort == "api" else ""
    others = f", which {count} objects need" if count > 1 else ""
    remedy = proposals.remedy_for(needs, first)
    return f"nothing in view provides {first.subject}{version}{place}{others}; {remedy}"


def _how_met(need: Requirement, transfers: Transfers) -> tuple[str, str]:
    if need in transfers.allocations:
        return "Allocated", f"{transfers.allocations[need]} from {need}"
    if need.providers:
        return "Provided", f"{need} is provided by {listed(need.providers)}"
    if need.spec.manual:
        return "ManualStep", need.spec.manual
    if need.spec.is_seeded:
        return "Seeded", f"{need} is seeded"
    return "BuiltIn", f"{need} is built in"
