"""Choosing which HelmRepositories become one, and the name of that one."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import substitute
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import CATALOG_LABEL, CLUSTER_LABEL
from krmfn.repo.builds import Build
from krmfn.repo.editor import file_stem
from krmfn.repo.kustomize.tracer import Trace
from krmfn.workflows.tidy.shared_sources import SharedSource, Use, source_key
from krmfn.yaml.data import commonest

# Giant Swarm's cluster charts make HelmRepositories with the cluster's name before these.
_TAKEN_BY_CLUSTERS = ("default", "default-test", "cluster", "cluster-test")
_LEADING_VARIABLES = re.compile(r".*\}-?")


def shared_sources(
    traces: Mapping[Build, Sequence[Trace]], editable: Collection[object], given: Sequence[Resource]
) -> list[SharedSource]:
    """`editable` has the places of the objects that tidy may change."""
    by_place: dict[object, list[Use]] = {}
    references = _references(traces, given)
    unfit: set[object] = set()
    for build, own in traces.items():
        releases = {
            _source_id(t): t for t in own if t.kind == helmrelease.KIND and t.source in editable
        }
        repositories = [trace for trace in own if trace.kind == sources.HELM_REPOSITORY]
        uses = [Use(build, releases[t.id], t) for t in repositories if t.id in releases]
        usual, _ = commonest(use.own_metadata for use in uses)
        fit = [
            use
            for use in uses
            if use.source.source in editable
            and use.own_metadata == usual
            and references[_live_name(build, *use.source.names[-1])] == 1
            and not (handover.is_protected(use.source.item) or _is_patched_by_flux(use.source))
        ]
        unfit |= {t.source for t in repositories if not any(use.source is t for use in fit)}
        for use in fit:
            by_place.setdefault(use.source.source, []).append(use)

    # Sources that are equal in one root belong together, and so does each other use of them.
    groups = {place: [place] for place in by_place if place not in unfit}
    first: dict[object, object] = {}
    for place in groups:
        for use in by_place[place]:
            other = groups[first.setdefault((use.build, source_key(use.source)), place)]
            if other is not groups[place]:
                other += groups[place]
                groups.update(dict.fromkeys(other, other))
    found = [
        SharedSource([use for place in group for use in by_place[place]])
        for group in {id(group): group for group in groups.values()}.values()
    ]
    taken: set[object] = {
        _live_name(b, *t.names[-1])
        for b, own in traces.items()
        for t in own
        if t.kind == sources.HELM_REPOSITORY
    }
    in_cluster = [item for item in given if item.kind == sources.HELM_REPOSITORY]
    taken |= {_live_name(b, item.namespace, item.name) for b in traces for item in in_cluster}
    shared = [
        each
        for each in found
        if len({(u.build, source_key(u.source)) for u in each.uses}) < len(each.uses)
    ]
    for each in shared:
        each.name = _name(each, taken)
    return shared


def _name(shared: SharedSource, taken: set[object]) -> str:
    """The Catalog's name, with whatever keeps it apart from the other roots of a cluster."""
    written = [use.source.written for use in shared.uses]
    labels = written[0].labels
    catalog, cluster = labels.get(CATALOG_LABEL, "charts"), labels.get(CLUSTER_LABEL)
    catalog += "-catalog" * (catalog in _TAKEN_BY_CLUSTERS)
    variables = _LEADING_VARIABLES.match(posixpath.commonprefix([item.name for item in written]))
    names = [f"{variables[0].removesuffix('-')}-{catalog}"] if variables else []
    names += [catalog, *([f"{cluster}-{catalog}"] if cluster else [])]
    folder = posixpath.basename(shared.uses[0].build.root.path)
    names.append(f"{names[0]}-{file_stem(folder).lower()}")
    places = {(use.build, use.source.names[-1][0]) for use in shared.uses}
    live = {name: {_live_name(*place, name) for place in places} for name in names}
    name = max(names, key=lambda name: (taken.isdisjoint(live[name]), len(live[name])))
    taken |= live[name]
    return name


def _references(
    traces: Mapping[Build, Sequence[Trace]], given: Sequence[Resource]
) -> Counter[object]:
    """How many objects name each HelmRepository: releases, and also Alerts or health checks."""

    def named(value: object) -> Iterator[dict[str, object]]:
        if isinstance(value, dict) and value.get("kind") == sources.HELM_REPOSITORY:
            yield value
        for child in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        ):
            yield from named(child)

    in_git = {(i.kind, _live_name(b, i.namespace, i.name)[1]) for b in traces for i in b.items}
    live = (item for item in given if item.kind == helmrelease.KIND)
    others = [item for item in live if (item.kind, f"{item.namespace}/{item.name}") not in in_git]
    return Counter(
        _live_name(build, str(each.get("namespace") or item.namespace), str(each.get("name")))
        for build in traces
        for item in (*build.items, *others)
        if item.mentions(sources.HELM_REPOSITORY)
        for each in named(item.get("spec"))
    )


def _is_patched_by_flux(source: Trace) -> bool:
    """Editing a Flux Kustomization's patch would change the cluster in another commit."""
    steps = (event.step for event in source.events if event.step.action == "patch")
    return any(not step.listed and step.names_its_object for step in steps)


def _live_name(build: Build, namespace: str, name: str) -> tuple[object, str]:
    return build.root.cluster, substitute(f"{namespace}/{name}", build.root.variables)


def _source_id(release: Trace) -> ResourceId:
    return sources.chart_source(Resource.from_value(release.value), ResourceList()).reference
