"""The order as sync waves, with the settings that make Argo CD honour them."""

import re

from krmfn import Resource
from krmfn.core.variables import has_placeholder
from krmfn.releases.installers import APPLICATION, is_release, type_of
from krmfn.rollout import loops
from krmfn.rollout.edges import Gate, Vertex
from krmfn.rollout.edits import Edits
from krmfn.rollout.levels import Level, Link
from krmfn.rollout.plan import Plan
from krmfn.yaml import emit
from krmfn_functions.order_rollout.findings import inexpressible, object_of
from krmfn_functions.order_rollout.gates import Gates
from krmfn_functions.order_rollout.waves import Waves

_WAVE = ("metadata", "annotations", "argocd.argoproj.io/sync-wave")
_SYNC_OPTIONS = ("metadata", "annotations", "argocd.argoproj.io/sync-options")
_PHASES = ("PreSync", "Sync", "PostSync")
_HELM_PHASES = {"pre-install": "PreSync", "post-install": "PostSync"}
_HEALTH_KEY = "resource.customizations.health.argoproj.io_Application"
_HEALTH_CHECK = """\
local seen = obj.status and obj.status.health or {}
return {status = seen.status or "Progressing", message = seen.message or ""}
"""


def write(plan: Plan, gates: Gates, edits: Edits) -> None:
    awaited = []
    for level in plan.levels.levels:
        fixed = _fixed_waves(plan, level)
        waves = Waves(level, fixed)
        for vertex, other, chain in waves.conflicts:
            _report(plan, vertex, other, chain, fixed)
        for vertex, number in waves.numbers.items():
            # Wave 0 is the default.
            if vertex not in fixed and (number or is_release(vertex)):
                for item in gates[vertex] if isinstance(vertex, Gate) else [vertex]:
                    if isinstance(item, Resource) and _WAVE[-1] not in item.annotations:
                        edits.set(item, _WAVE, str(number))
        for link in level.links():
            _skip_dry_run(link, edits)
            _check_phases(plan, link)
            awaited += [link.provider] * (type_of(link.provider) == APPLICATION)
    for need, *_ in plan.ungated:
        inexpressible(plan, need.item, f"no Job can wait for {need} from here")
    if awaited:
        _make_applications_wait(plan, edits)


def _fixed_waves(plan: Plan, level: Level) -> dict[Vertex, int]:
    fixed: dict[Vertex, int] = {}
    for item in level.needs:
        if not isinstance(item, Resource):
            continue
        text = plan.inventory.resolved(item.annotations.get(_WAVE[-1], ""))
        if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            fixed[item] = int(text)
        elif has_placeholder(text):
            inexpressible(plan, item, "its wave is a placeholder; give its value with vars")
        elif text:
            plan.results.error("must be a whole number", item, field=_WAVE, code="invalid-object")
        elif item.is_encrypted or item.is_skipped:
            fixed[item] = 0
    return fixed


def _report(
    plan: Plan, vertex: Vertex, other: Vertex, chain: list[Link], fixed: dict[Vertex, int]
) -> None:
    where = f"{other} (wave {fixed[other]})" if other in fixed else str(other)
    rule = f"come after {where}. {'. '.join(loops.reasons(chain))}"
    if not chain:
        rule = f"share a wave with {where}, because their objects need each other"
    plan.results.error(
        f"it is in wave {fixed[vertex]}, but must {rule}. Change or remove one of the two waves",
        object_of(vertex),
        field=_WAVE,
        code="wave-conflict",
    )


def _check_phases(plan: Plan, link: Link) -> None:
    """Argo CD sorts by the phase of hooks first, and by wave only within a phase."""
    after, before = _phase(link.consumer), _phase(link.provider)
    if after < before:
        inexpressible(
            plan,
            object_of(link.consumer),
            f"{loops.reason(link)}. Argo CD runs {_PHASES[after]} before {_PHASES[before]}, "
            "whatever the waves; put the two in one phase",
        )


def _phase(vertex: Vertex) -> int:
    """The first in which it runs."""
    notes = vertex.annotations if isinstance(vertex, Resource) else {}
    hooks = notes.get("argocd.argoproj.io/hook") or notes.get("helm.sh/hook") or ""
    names = [_HELM_PHASES.get(name, name) for name in hooks.replace(" ", "").split(",")]
    return min((_PHASES.index(name) for name in names if name in _PHASES), default=1)


def _skip_dry_run(link: Link, edits: Edits) -> None:
    """Argo CD tries every wave before it applies the first, and fails on an unknown kind."""
    item = link.consumer
    if not isinstance(item, Resource) or item.is_encrypted or item.is_skipped:
        return
    for edge in link.edges:
        is_own_api = edge.consumer is item and edge.subject == ("api", *type_of(item), "", "")
        if is_own_api and type_of(link.provider)[1] != "CustomResourceDefinition":
            edits.add(item, _SYNC_OPTIONS, ["SkipDryRunOnMissingResource=true"])


def _make_applications_wait(plan: Plan, edits: Edits) -> None:
    inventory = plan.inventory
    settings = inventory.resources.in_view("ConfigMap", name="argocd-cm")
    # Argo CD's chart takes the same keys in its values.
    charts = [
        item for item in inventory.deployed if is_release(item) and item.mentions(_HEALTH_KEY)
    ]
    if any(map(_has_health_check, settings)) or any(_HEALTH_KEY in str(i.value) for i in charts):
        return
    own = [item for item in settings if item in inventory.deployed and not item.is_encrypted]
    for item in own:
        edits.set(item, ("data", _HEALTH_KEY), _HEALTH_CHECK)
    if not own:
        plan.results.warning(
            "Argo CD does not wait for an Application in an earlier wave unless the ConfigMap "
            "argocd-cm has a health check, and this package cannot add it. Put this into its "
            f"data: {_HEALTH_KEY}: {emit.quoted(' '.join(_HEALTH_CHECK.split()), chr(39))}",
            code="health-check-missing",
        )


def _has_health_check(settings: Resource) -> bool:
    older = str(settings.get(("data", "resource.customizations"), ""))
    return settings.has(("data", _HEALTH_KEY)) or "argoproj.io/Application:" in older
