"""Writes the order as sync waves, with the settings that make Argo CD honour them."""

import re
from itertools import pairwise

from krmfn import Resource
from krmfn.core.variables import has_placeholder
from krmfn.releases.installers import APPLICATION, is_installer, type_of
from krmfn.rollout import loop_text
from krmfn.rollout.edges import Boundary, Gate, Vertex
from krmfn.rollout.edits import Edits
from krmfn.rollout.levels import Level, Link
from krmfn.rollout.needs import Implicit
from krmfn.rollout.plan import Plan
from krmfn.rollout.providers import Rank
from krmfn.yaml import emit
from krmfn_functions.order_rollout.findings import (
    is_editable,
    object_of,
    report_ungated,
    warn_unenforced,
)
from krmfn_functions.order_rollout.gates import Gates
from krmfn_functions.order_rollout.health import health_edges, is_mount, is_passive
from krmfn_functions.order_rollout.hooks import PHASES, SYNC, WAVE, is_hook, phase_of, wave_field
from krmfn_functions.order_rollout.shared_waves import wave_constraints
from krmfn_functions.order_rollout.waves import Waves

_SYNC_OPTIONS = ("metadata", "annotations", "argocd.argoproj.io/sync-options")
_HEALTH_KEY = "resource.customizations.health.argoproj.io_Application"
_HEALTH_CHECK = """\
local seen = obj.status and obj.status.health or {}
return {status = seen.status or "Progressing", message = seen.message or ""}
"""


def write(plan: Plan, gates: Gates, edits: Edits) -> None:
    levels = plan.levels.levels
    health = _health_links(plan)
    children: dict[Resource | None, list[Vertex]] = {}
    for item in plan.inventory.deployed:
        if item not in plan.held:
            children.setdefault(plan.parent.get(item), []).append(item)
    numbers: dict[Vertex, int] = {}
    # Where nothing is ordered, hand-set waves may still put an object before what it needs.
    ordered = {parent for level in levels for parent in tuple(level.parents) or (None,)}
    others = [Level([parent] if parent else []) for parent in children if parent not in ordered]
    for level in (*levels, *others):
        members = [one for parent in level.parents for one in children.get(parent, ())]
        members += [] if level.parents else children.get(None, [])
        vertices = list(dict.fromkeys([*level.needs, *members]))
        found = _number(plan, level, vertices, [one for v in vertices for one in health.get(v, ())])
        # Wave 0 is the default, so it is written only on a release that is part of the order.
        numbers |= {v: n for v, n in found.items() if n or (is_installer(v) and v in level.needs)}
    for parent, own in children.items() if levels else ():
        if parent and plan.inventory.applies_itself(parent):
            _put_last(plan, parent, own, numbers)
    for vertex, number in numbers.items():
        for one in gates[vertex] if isinstance(vertex, Gate) else [vertex]:
            if isinstance(one, Resource) and WAVE[-1] not in one.annotations and is_editable(one):
                edits.set(one, WAVE, str(number))

    links = plan.levels.links()
    for link in links:
        _skip_dry_run(link, edits)
        _check_phases(plan, link)
    for link in (link for vertex, own in health.items() if is_hook(vertex) for link in own):
        if plan.parent.get(link.consumer) is plan.parent.get(link.provider):
            _check_phases(plan, link)
    report_ungated(plan)
    if any(type_of(link.provider) == APPLICATION for link in links):
        _make_applications_wait(plan, edits)


def _health_links(plan: Plan) -> dict[Vertex, list[Link]]:
    """The health needs by consumer, as links between the objects and between their Applications."""
    found: dict[Vertex, list[Link]] = {}
    for edge in health_edges(plan):
        lineages = plan.levels.lineage(edge.consumer), plan.levels.lineage(edge.provider)
        for consumer, provider in zip(*lineages, strict=False):
            if consumer != provider:
                found.setdefault(consumer, []).append(Link(consumer, provider, [edge]))
    return found


def _number(
    plan: Plan, level: Level, vertices: list[Vertex], health: list[Link]
) -> dict[Vertex, int]:
    """Number the objects that have no hand-set wave. Each sync phase is numbered separately."""
    by_hand = _fixed_waves(plan, vertices)

    def holds_now(link: Link) -> bool:
        return by_hand.get(link.consumer, 0) >= by_hand.get(link.provider, 0)

    def can_follow(link: Link) -> bool:
        """Whether the provider can move to an earlier wave without holding that wave up."""
        return link.provider not in by_hand and is_passive(link.provider)

    # Ignore a link that the hand-set waves contradict, if the sync can succeed without it.
    kept = [link for link in health if holds_now(link) or can_follow(link)]
    # No pod can start before its claim, whatever its hand-set wave.
    mounts = _mounts_with_fixed_pod(health, by_hand)
    pods = {(link.provider, link.consumer) for link in mounts}
    binding = {link.consumer: link for link in health if link[:2] in pods}
    kept = [link for link in kept if link[:2] not in pods] + mounts
    loop_links = [Link(a, b, []) for loop in level.together for a, b in pairwise([*loop, loop[0]])]
    ordered = [link for link in level.links() if holds_now(link) or not _can_come_late(link)]
    numbers: dict[Vertex, int] = {}
    for phase in range(len(PHASES)):
        own = dict.fromkeys(v for v in vertices if isinstance(v, Boundary) or phase_of(v) == phase)
        real, unspaced = (
            [link for link in links if link.consumer in own and link.provider in own]
            for links in (ordered, kept + loop_links)
        )
        fixed = {vertex: number for vertex, number in by_hand.items() if vertex in own}
        # A person who has set waves has left the other objects in wave 0 on purpose.
        spaced = {link[:2] for link in real if _is_wait(link) or not fixed}
        if real and not fixed:
            unspaced += wave_constraints(list(own), real + unspaced, _is_wait)
        waves = Waves(own, real + unspaced, fixed, spaced)
        if late := _to_first_pods(mounts, binding, waves.numbers, fixed):
            waves = Waves(own, real + unspaced + late, fixed, spaced)
        for vertex, other, chain in waves.conflicts:
            _report(plan, vertex, other, chain, fixed)
        for link in waves.lost:
            warn_unenforced(
                plan,
                object_of(link.consumer),
                f"{loop_text.reason(link)}. But {link.provider} may not become healthy without it, "
                "so the two share a wave",
            )
        numbers |= {vertex: n for vertex, n in waves.numbers.items() if vertex not in fixed}
    return numbers


def _mounts_with_fixed_pod(health: list[Link], by_hand: dict[Vertex, int]) -> list[Link]:
    """The links from pods to claims, for each claim that a pod with a hand-set wave mounts."""
    mounts = [m for m in health if is_mount(m) and phase_of(m.consumer) == phase_of(m.provider)]
    claims = {link.provider for link in mounts if link.consumer in by_hand}
    return [link for link in mounts if link.provider in claims]


def _to_first_pods(
    mounts: list[Link],
    binding: dict[Vertex, Link],
    waves: dict[Vertex, int],
    fixed: dict[Vertex, int],
) -> list[Link]:
    """Links that move each claim in `binding`, which stays Pending alone, to its earliest pod."""
    first: dict[Vertex, Vertex] = {}
    for pod, claim, _ in sorted(mounts, key=lambda link: waves.get(link.consumer, 0)):
        if claim in binding and claim in waves and claim not in fixed:
            first.setdefault(claim, pod)
    late = ((claim, pod) for claim, pod in first.items() if waves[claim] < waves[pod])
    return [Link(claim, pod, binding[claim].edges) for claim, pod in late]


def _put_last(plan: Plan, parent: Resource, own: list[Vertex], numbers: dict[Vertex, int]) -> None:
    """Put an Application that applies itself in its last wave, or it would wait for itself."""
    waves = numbers | _fixed_waves(plan, [parent, *own])
    last = max((waves.get(one, 0) for one in own if phase_of(one) == SYNC), default=0)
    if last > waves.get(parent, 0):
        numbers[parent] = last
        if WAVE[-1] in parent.annotations:
            message = f"it applies itself, so it would wait for itself; move it to wave {last}"
            plan.results.warning(message, parent, field=WAVE, code="wave-conflict")


def _is_wait(link: Link) -> bool:
    """Whether the user declared this order, or the provider is inside another Application."""
    return any(
        edge.origin != "implicit"
        or (
            isinstance(edge.why, Implicit)
            and (edge.provider != link.provider or edge.why.providers[0].rank == Rank.DECLARED)
        )
        for edge in link.edges
    )


def _is_moved_up(link: Link) -> bool:
    """Argo CD applies a Namespace or a CRD just before the first object that needs it."""
    is_implicit = all(edge.origin == "implicit" for edge in link.edges)
    return is_implicit and type_of(link.provider)[1] in ("Namespace", "CustomResourceDefinition")


def _can_come_late(link: Link) -> bool:
    """Whether the provider may have a later wave, as a TLS Secret or a pull Secret may."""
    fields = (edge.why.field if isinstance(edge.why, Implicit) else () for edge in link.edges)
    return _is_moved_up(link) or all({"tls", "imagePullSecrets"} & {*field} for field in fields)


def _fixed_waves(plan: Plan, vertices: list[Vertex]) -> dict[Vertex, int]:
    fixed: dict[Vertex, int] = {}
    for item in vertices:
        if not isinstance(item, Resource):
            continue
        field = wave_field(item)
        text = plan.inventory.resolved(item.annotations.get(field[-1], ""))
        if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            fixed[item] = int(text)
        elif has_placeholder(text):
            message = "its wave is a placeholder. Give its value with the option vars"
            warn_unenforced(plan, item, message)
        elif text:
            plan.results.error("must be a whole number", item, field=field, code="invalid-object")
        elif not is_editable(item):
            fixed[item] = 0
    return fixed


def _report(
    plan: Plan, vertex: Vertex, other: Vertex, chain: list[Link], fixed: dict[Vertex, int]
) -> None:
    where = f"{other} (wave {fixed[other]})" if other in fixed else str(other)
    rule = (
        f"come after {where}. {'. '.join(loop_text.reasons([one for one in chain if one.edges]))}"
    )
    if not chain:
        rule = f"share a wave with {where}, because they need each other"
    item = object_of(vertex)
    plan.results.error(
        f"it is in wave {fixed[vertex]}, but must {rule}. Change or remove one of the two waves",
        item,
        field=wave_field(item) if item else WAVE,
        code="wave-conflict",
    )


def _check_phases(plan: Plan, link: Link) -> None:
    """Warn if hook phases contradict the link. Argo CD sorts by phase first, and then by wave."""
    after, before = phase_of(link.consumer), phase_of(link.provider)
    if after is None or _is_moved_up(link) or (before is not None and before <= after):
        return
    if before is None and isinstance(link.consumer, Boundary):
        return
    problem = f"{link.provider} is a hook that no sync runs; remove its hook annotation"
    if before is not None:
        problem = (
            f"Argo CD runs {PHASES[after]} before {PHASES[before]}, whatever the waves; "
            "put the two in one phase"
        )
    warn_unenforced(plan, object_of(link.consumer), f"{loop_text.reason(link)}. But {problem}")


def _skip_dry_run(link: Link, edits: Edits) -> None:
    """Skip the dry run for a kind that is installed later, as it fails on an unknown kind."""
    item = link.consumer
    if not isinstance(item, Resource) or not is_editable(item):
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
        item for item in inventory.deployed if is_installer(item) and item.mentions(_HEALTH_KEY)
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
