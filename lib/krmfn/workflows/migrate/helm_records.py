"""Comparing rendered manifests with Helm's own records of the release, from a snapshot."""

from collections.abc import Collection

from krmfn.core.results import listed
from krmfn.helm.output import RESOURCE_POLICY, is_kept
from krmfn.kube.manifests import digest
from krmfn.live.records import Record, fingerprints, id_of, name_of
from krmfn.releases.rendered import Rendered
from krmfn.workflows.migrate.effects import has_unknown_users
from krmfn.workflows.migrate.live_release import LiveRelease
from krmfn.workflows.migrate.render_comparison import Compared


def check_what_runs(case: LiveRelease, platform: Rendered) -> bool:
    """Before adoption. True if the rendering is what chart-operator's last revision holds."""
    record, namespace, findings = case.record, case.namespace, case.move.findings
    if record.platform is None:
        findings.warning(
            "the snapshot has no Helm record of its release, so it is assumed that git says "
            "what runs; take one that covers its cluster, with the right to list Secrets",
            code="record-missing",
        )
        return False
    if not (names := not_running(platform, record, namespace)):
        return True
    said = f"what runs is not what its chart and values give here, in {listed(names)}"
    rendered = {name_of(each.shown, namespace) for each in platform.objects}
    lost = [name for name in names if name not in rendered]
    is_exact = is_complete(platform) and not platform.uses_capabilities
    has_all_values = not (platform.gaps or case.unread_variables)
    if has_all_values and (is_exact or lost):
        effect = f"delete {listed(lost)}" if lost else "change that"
        remedy = "Deploy git first, or look with 'helm get manifest'. To go on anyway"
        fact = f"{said}, so adoption would {effect}"
        case.acceptance.require(token("live", record, names), fact, remedy, "render-not-live")
    else:
        message = f"{said}; assumed that this comes from what rendering cannot see"
        findings.warning(message, code="render-not-live")
    return False


def check_adoption(case: LiveRelease, found: Compared | None, is_accepted: bool) -> None:
    """After adoption. `is_accepted` says whether the user accepted the differences in `found`."""
    record, namespace, acceptance = case.record, case.namespace, case.acceptance
    assert record.flux
    flux = found.flux[-1] if found and isinstance(found.flux[-1], Rendered) else None
    foreseen, random, kept = set(), set(), set(record.kept)
    if found and flux:
        differences = (each for each in found.differences if is_accepted or not each.blocks)
        foreseen = {(name_of(c.object, namespace), c.restarts) for c, *_ in differences}
        random = {(name_of(each.object, namespace), each.restarts) for each in found.random}
    if found and isinstance(found.platform, Rendered):
        kept |= {name_of(m.value, namespace) for m in found.platform.objects if is_kept(m.value)}
    adoption = f"adoption (revision {record.flux.number})"
    if left := [name for name in record.left if name in kept]:
        acceptance.move.findings.warning(
            f"{adoption} took {listed(left)} out of the release. Helm kept that in the cluster, "
            f"because of {RESOURCE_POLICY}: keep, and no longer updates it",
            code="object-kept",
        )
    names = [n for n in unexpected(record, flux, foreseen, random, namespace) if n not in left]
    deleted = [name for name in names if name in record.left]
    changed = [name for name in names if name not in deleted]
    restarts = not set(changed).isdisjoint(record.restarted)
    said = [f"deleted {listed(list(map(with_content, deleted)))}"] if deleted else []
    if changed:
        pods = (
            ", which restarted pods" if restarts else "" if deleted else ", which restarted no pod"
        )
        said.append(f"changed {listed(changed)}{pods}")
    if said:
        acceptance.require(
            token("adoption", record, names),
            f"{adoption} {', and '.join(said)}",
            "Check that the release works, or back out. To go on",
            "adoption-differs",
            is_in_place=not (
                deleted or restarts or any(has_unknown_users(id_of(n)) for n in changed)
            ),
        )


def with_content(name: object) -> str:
    """An object's name, and what else is lost if it is deleted."""
    kind = id_of(str(name)).kind
    losses = {
        "Namespace": " with everything in it",
        "CustomResourceDefinition": " with its objects",
    }
    return f"{name}{losses.get(kind, '')}"


def not_running(platform: Rendered, record: Record, namespace: str) -> list[str]:
    """The objects that differ between this rendering and chart-operator's last revision."""
    if record.platform is None:
        return []
    live = record.platform.objects
    ours = fingerprints((each.value for each in platform.objects), namespace)
    unknown = [each for each in platform.objects if each.random]
    names = {name_of(each.value, namespace): each for each in platform.objects}
    found = [
        name_of(each.shown, namespace)
        for name, each in names.items()
        if not each.random and live.get(name) != ours[name]
    ]
    has_random_name = any(("metadata", "name") in each.random for each in unknown)
    return found + [name for name in live if name not in ours and not has_random_name]


def unexpected(
    record: Record,
    flux: Rendered | None,
    accepted: Collection[tuple[str, bool]],
    random: Collection[tuple[str, bool]],
    namespace: str,
) -> list[str]:
    """What adoption changed, less what is random and what the user had accepted.

    `accepted` and `random` have each object's name, and whether its pods were to restart.
    """
    ours = fingerprints((each.value for each in flux.objects) if flux else (), namespace)
    inexact = (
        {name_of(each.value, namespace) for each in flux.objects if each.random} if flux else ()
    )
    is_exact = flux is not None and is_complete(flux)

    def is_covered(name: str, by: Collection[tuple[str, bool]]) -> bool:
        return (name, True) in by or ((name, False) in by and name not in record.restarted)

    def is_expected(name: str) -> bool:
        if name in record.left:
            return name not in ours and any(name == other for other, _ in accepted)
        if name in inexact:
            return is_covered(name, {*random, *accepted})
        is_as_rendered = record.flux is not None and record.flux.objects.get(name) == ours.get(name)
        return is_covered(name, accepted) and (is_as_rendered or not is_exact)

    return [name for name in record.changed if not is_expected(name)]


def is_complete(rendered: Rendered) -> bool:
    """Whether the rendering had all its values, the right Helm, and sure answers to `lookup`."""
    is_open = rendered.uses_lookup and (rendered.lookups is None or rendered.open_lookups)
    return not (rendered.gaps or is_open or rendered.missing_helm)


def token(kind: str, record: Record, names: Collection[str]) -> str:
    """A digest of these objects' live state, so that an acceptance covers only that state."""
    revision = record.flux or record.platform
    live = revision.objects if revision else {}
    return f"{kind}-{digest({name: live.get(name) for name in names})[:12]}"
