"""Comparing rendered manifests with Helm's own records of the release, from a snapshot."""

from collections.abc import Collection

from krmfn.kube.manifests import digest, restarts_pods
from krmfn.live.records import Record, fingerprints, name_of
from krmfn.releases.rendered import Rendered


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
    record: Record, flux: Rendered | None, accepted: Collection[tuple[str, bool]], namespace: str
) -> list[str]:
    """What adoption changed, less what is random and what the user had accepted.

    `accepted` has each object's name, and whether its pods were to restart.
    """
    objects = flux.objects if flux else ()
    ours = fingerprints((each.value for each in objects), namespace)
    is_exact = flux is not None and is_complete(flux)
    random = {
        (name_of(each.value, namespace), restarts_pods(each.id.kind, field))
        for each in objects
        for field in each.random
    }

    def is_covered(name: str, by: Collection[tuple[str, bool]]) -> bool:
        return (name, True) in by or ((name, False) in by and name not in record.restarted)

    def is_expected(name: str) -> bool:
        if any(name == other for other, _ in random):
            return is_covered(name, {*random, *accepted})
        is_as_rendered = record.flux is not None and record.flux.objects.get(name) == ours.get(name)
        return is_covered(name, accepted) and (is_as_rendered or not is_exact)

    return [name for name in record.changed if not is_expected(name)]


def is_complete(rendered: Rendered) -> bool:
    """Whether the rendering had all its values, the right Helm version, and no `lookup`."""
    return not (rendered.gaps or rendered.uses_lookup or rendered.missing_helm)


def token(kind: str, record: Record, names: Collection[str]) -> str:
    """A digest of these objects' live state, so that an acceptance covers only that state."""
    revision = record.flux or record.platform
    live = revision.objects if revision else {}
    return f"{kind}-{digest({name: live.get(name) for name in names})[:12]}"
