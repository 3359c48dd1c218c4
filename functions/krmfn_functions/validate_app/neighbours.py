"""Rules that compare releases with each other. Each uses an index, rather than trying all pairs."""

import posixpath
from collections.abc import Hashable, Iterable, Iterator, Sequence

from krmfn import Resource
from krmfn.core import annotations
from krmfn.core.packages import is_applied
from krmfn.core.resource import ResourceId
from krmfn.core.resource_list import twin_message
from krmfn.core.variables import has_placeholder
from krmfn.giantswarm.app import PLATFORM_NAMESPACE
from krmfn.giantswarm.entries import Restrictions
from krmfn.releases.clusters import served_cluster
from krmfn.releases.view import Release, is_release
from krmfn_functions.validate_app.findings import Findings, differ
from krmfn_functions.validate_app.view import View

_RELEASE_NAME = "spec.releaseName"


class _Index:
    """Releases grouped by a key. Objects with one ID, as in several overlays, count once."""

    def __init__(self, entries: Iterable[tuple[Hashable, Release]]) -> None:
        self._groups: dict[Hashable, dict[ResourceId, Release]] = {}
        for key, release in entries:
            self._groups.setdefault(key, {}).setdefault(release.id, release)

    def other(self, key: Hashable, release: Release) -> Release | None:
        group = self._groups.get(key, {})
        return next((other for name, other in group.items() if name != release.id), None)


def check_owners(
    checked: Sequence[Release], running: Sequence[Release], findings: Findings
) -> None:
    owners = _Index((release.helm_release, release) for release in running)
    reported: set[ResourceId] = set()
    if findings.is_from_git:  # report a pair once, on the one that sets releaseName, if any
        checked = sorted(checked, key=lambda each: each.item.has(_RELEASE_NAME))[::-1]
    for release in checked:
        if other := release.helm_release and owners.other(release.helm_release, release):
            if findings.is_from_git and other.id in reported:
                continue
            reported.add(release.id)
            name, _, storage, _ = release.identity
            remedy = "remove one, or give it another release name"
            if bool(release.installation) != bool(other.installation):
                remedy = "hand the App over with app-to-helmrelease, which cordons it"
            findings.error(
                f"it and {other.item} would both manage the Helm release {storage}/{name}; "
                f"{remedy}",
                release.item,
                field=_RELEASE_NAME if release.item.has(_RELEASE_NAME) else "metadata.name",
                related=(other.item,),
                code="release-duplicate",
            )


def check_repeats(checked: Sequence[Release], view: View, findings: Findings) -> None:
    """Report a release that is twice in one folder. Two folders are assumed to be two clusters."""
    seen: dict[object, Resource] = {}
    for release in checked:
        item = view.original(release.item)
        first = seen.setdefault((release.id, posixpath.dirname(item.file or "")), item)
        if first is not item:
            message = "it is in the input twice; remove one"
            if view.packages.is_kpt:
                message = _twin_advice(item, first, view)
            findings.error(message, release.item, code="release-duplicate")


def check_twins(view: View, findings: Findings) -> None:
    """Report any other object that a kpt package holds twice."""
    seen: dict[ResourceId, Resource] = {}
    for item in filter(is_applied, view.resources) if view.packages.is_kpt else ():
        if item.name and not is_release(item) and (first := seen.setdefault(item.id, item)) != item:
            twins = view.original(item), view.original(first)
            folders = {posixpath.dirname(view.packages.path_of(each)) for each in twins}
            report = findings.error if len(folders) == 1 else findings.warning
            report(_twin_advice(*twins, view), item, code="object-duplicate")


def _twin_advice(item: Resource, first: Resource, view: View) -> str:
    other = view.packages.path_of(first)
    message = twin_message(other)
    if origin := item.annotations.get(annotations.ORIGIN):
        message = f"it is also in {other}, and was generated for {origin}; rename or remove that"
    if view.packages.of(item) != view.packages.of(first):
        message += ". If these subpackages go to different clusters, validate each by itself"
    return message


class Singletons:
    """Admission compares the Apps of one namespace. A HelmRelease is compared by its cluster."""

    def __init__(self, running: Sequence[Release]) -> None:
        self._index = _Index(
            ((scope, release.identity.chart, namespace), release)
            for release in running
            for scope in _scopes(release)[0]
            for namespace in (None, release.identity.target_namespace)
        )

    def check(self, release: Release, restrictions: Restrictions, findings: Findings) -> None:
        if restrictions.allows_second(in_same_namespace=True):
            return
        chart = release.identity.chart
        namespace = None if restrictions.cluster_singleton else release.identity.target_namespace
        for scope in _scopes(release)[1]:
            if other := self._index.other((scope, chart, namespace), release):
                findings.error(
                    f"{chart} may be installed only once in a "
                    f"{'cluster' if namespace is None else 'namespace'}, "
                    f"and {other.item} installs it too; remove one",
                    release.item,
                    field=release.chart_field,
                    code="singleton-repeated",
                )
                return


def _scopes(release: Release) -> tuple[list[Hashable], list[Hashable]]:
    """Return the scopes to index a release under, and the scopes to search for conflicts."""
    namespace, label = release.id.namespace, None
    cluster = served_cluster(release.item, release.cluster)
    if not release.installation:
        return [("any", cluster), ("flux", cluster)], [("any", cluster)]
    if release.installation.target.in_organization is not False:
        label = release.installation.target.cluster
    apps = ("apps", namespace, label)
    return [("any", cluster), apps], [apps, ("flux", cluster)]


def check_apps(checked: Sequence[Release], apps: Sequence[Release], findings: Findings) -> None:
    in_cluster = _Index((app.id.name, app) for app in apps if _has_chart_here(app))
    settings: dict[Hashable, dict[str, Release]] = {}
    for app in apps:
        for key, _, value in _namespace_settings(app):
            settings.setdefault(key, {}).setdefault(value, app)

    for app in checked:
        other = in_cluster.other(app.id.name, app) if _has_chart_here(app) else None
        if other and differ(app.id.namespace or None, other.id.namespace or None):
            findings.error(
                f"{other.item} has the same name, so both Apps would write one Chart in the "
                f"namespace {PLATFORM_NAMESPACE}; rename one",
                app.item,
                field="metadata.name",
                code="in-cluster-name-taken",
            )
        for key, field, value in _namespace_settings(app):
            rivals = (rival for theirs, rival in settings[key].items() if theirs != value)
            if other := next((rival for rival in rivals if rival.id != app.id), None):
                findings.error(
                    f"{other.item} gives it another value for the namespace "
                    f"{app.identity.target_namespace}; make them agree",
                    app.item,
                    field=field,
                    code="namespace-config-conflict",
                )


def _has_chart_here(app: Release) -> bool:
    return app.cluster is None or app.id.namespace == PLATFORM_NAMESPACE


def _namespace_settings(app: Release) -> Iterator[tuple[Hashable, tuple[str, ...], str]]:
    config = app.installation.spec.namespace_config if app.installation else None
    if config is None:
        return
    for section, entries in (("labels", config.labels), ("annotations", config.annotations)):
        for name, value in entries.items():
            if not has_placeholder(value):
                key = (app.id.namespace, app.identity.target_namespace, section, name)
                yield key, ("spec", "namespaceConfig", section, name), value
