"""One HelmRepository for each chart repository, root and namespace, in place of one per release."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import substitute
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import CATALOG_LABEL, CLUSTER_LABEL
from krmfn.helm.values.layers import leaves
from krmfn.kube.manifests import Object, digest
from krmfn.repo.builds import Build
from krmfn.repo.editor import Editor, file_stem
from krmfn.repo.kustomize.selectors import any_of
from krmfn.repo.kustomize.steps import Listed
from krmfn.repo.kustomize.tracer import Trace, Tracer, Written
from krmfn.repo.paths import folder_of, joined
from krmfn.workflows.fold.comments import commented, comments_in
from krmfn.workflows.fold.field_owners import commonest
from krmfn.workflows.fold.leftover_patches import ONLY_A_RECORD
from krmfn.workflows.tidy.bookkeeping import MARKS
from krmfn.yaml import Steps, dump
from krmfn.yaml.path import pointer_to

SOURCE_NAME = ("spec", "chart", "spec", "sourceRef", "name")
# Giant Swarm's cluster charts make HelmRepositories with the cluster's name before these.
_TAKEN_BY_CLUSTERS = ("default", "default-test", "cluster", "cluster-test")
_LEADING_VARIABLES = re.compile(r".*\}-?")


class Use(NamedTuple):
    """A release, and the HelmRepository that only it uses."""

    build: Build
    release: Trace
    source: Trace

    @property
    def own_metadata(self) -> dict[Steps, object]:
        return own_metadata(self.source.value, self.release.value)


@dataclass(eq=False)
class SharedSource:
    """The uses of the sources that get one name. Roots that share a base share that name."""

    uses: list[Use]
    name: str = ""
    files: list[str] = field(default_factory=list)  # where it has been written

    def __str__(self) -> str:
        return f"the sources for {self.uses[0].source.value['spec'].get('url')}"

    @property
    def builds(self) -> dict[Build, list[Use]]:
        found: dict[Build, list[Use]] = {}
        for use in self.uses:
            found.setdefault(use.build, []).append(use)
        return found

    def write(self, tracer: Tracer, editor: Editor) -> None:
        for written in {use.release.source for use in self.uses}:
            assert isinstance(written, Written)
            editor.documents(written.file)[written.number].set(SOURCE_NAME, self.name)
        for written in {use.source.source for use in self.uses}:
            assert isinstance(written, Written)
            editor.replace_document(*written, [])
        self.files = []
        for folder, old in dict(self._home(build, tracer) for build in self.builds).items():
            text = "---\n".join(self._merged(alike) for alike in _grouped(old).values())
            listing = tracer.files.file_in(folder)
            stem = joined(folder, f"helmrepository-{file_stem(self.name)}")
            self.files.append(path := editor.create(stem, ".yaml", text, old[0].source.file))
            if listing:
                end = len(editor.open(listing).get("resources", []))
                editor.insert_entry(Listed(listing, "resources", end), posixpath.basename(path))

    def write_references(self, tracer: Tracer, editor: Editor) -> None:
        """kustomize gives a source an overlay's namePrefix, but not the references to it."""
        for build, uses in self.builds.items():
            built = (t.name for t in build.traced_by(tracer) if t.source.file in self.files)
            if (name := next(built, self.name)) == self.name:
                continue
            holders = (
                e for e in build.entries if any(t.source.file in self.files for t in tracer.of(e))
            )
            if listing := tracer.files.file_in(next(holders, build.root.path)):
                target = {
                    "kind": helmrelease.KIND,
                    "name": any_of(u.release.written.name for u in uses),
                }
                patch = dump([{"op": "replace", "path": pointer_to(SOURCE_NAME), "value": name}])
                entry, present = {"target": target, "patch": patch.rstrip()}, editor.open(listing)
                if entry not in present.get("patches", []):
                    present.set("patches", [*present.get("patches", []), entry])

    def _home(self, build: Build, tracer: Tracer) -> tuple[str, list[Trace]]:
        """The innermost folder that can hold the source, and the old sources as they are there.

        So a template that brings all of a cluster's releases also brings their source.
        """
        own, builds = {use.source.source for use in self.uses}, self.builds

        def held_by(path: str) -> list[Trace]:
            return [trace for trace in tracer.of(path) if trace.source in own]

        def can_hold(path: str) -> bool:
            return tracer.files.file_in(path) is not None and all(
                _specs(held_by(path)) == _specs([use.source for use in uses])
                for each, uses in builds.items()
                if path in each.recipe.inputs
            )

        entries = [entry for entry in build.entries if held_by(entry)]
        # With no kustomization, Flux takes each file below the root.
        folders = [e if e == build.root.path else folder_of(e) for e in entries] or [
            build.root.path
        ]
        home = posixpath.commonpath(folders) or ".", [use.source for use in builds[build]]
        while inner := next(filter(can_hold, entries), None):
            home, entries = (inner, held_by(inner)), tracer.layer(inner).paths("resources", "bases")
        return home

    def _merged(self, old: Sequence[Trace]) -> str:
        """With the old sources' comments, and the labels and annotations that they all have."""
        first = old[0]
        value = {key: first.value[key] for key in ("apiVersion", "kind")}
        merged = Resource.from_value(value | {"metadata": {"name": self.name}})
        if namespace := first.names[-1][0]:
            merged.set("metadata.namespace", namespace)
        own = {path for use in self.uses for path in use.own_metadata}
        for path, text in _metadata(first.value).items():
            if path in own or all(trace.written.get(path) == text for trace in old):
                merged.set(path, text)
        comments = [comment for trace in old for comment in comments_in(trace.written)]
        # A patch that names only these sources goes with them.
        steps = (e.step for trace in old for e in trace.events if e.step.kind == trace.kind)
        named = (step for step in steps if step.listed and step.names_its_object)
        patched = (each.on_top() for step in named for each in comments_in(step.document))
        comments += (each for each in patched if each.text != ONLY_A_RECORD.strip())
        return commented(dict(merged.value) | {"spec": first.value["spec"]}, comments)


def own_metadata(source: Object, release: Object) -> dict[Steps, object]:
    """A source's labels and annotations that Flux reads, or that it does not have from its App."""
    inherited = _metadata(release)
    found = _metadata(source).items()
    return {p: text for p, text in found if inherited.get(p) != text or "fluxcd.io" in str(p[-1])}


def _metadata(value: Object) -> dict[Steps, object]:
    found = leaves({"metadata": value.get("metadata")})
    return {path: text for path, text in found if len(path) == 3 and path not in MARKS}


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
            other = groups[first.setdefault((use.build, _key(use.source)), place)]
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
        if len({(u.build, _key(u.source)) for u in each.uses}) < len(each.uses)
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
    names += [
        f"{names[0]}-{file_stem(posixpath.basename(use.build.root.path)).lower()}"
        for use in shared.uses[:1]
    ]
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


def _key(source: Trace) -> tuple[str, str]:
    return source.names[-1][0], digest(source.value.get("spec"))


def _grouped(old: Sequence[Trace]) -> dict[tuple[str, str], list[Trace]]:
    found: dict[tuple[str, str], list[Trace]] = {}
    for trace in old:
        found.setdefault(_key(trace), []).append(trace)
    return found


def _specs(old: Sequence[Trace]) -> list[tuple[str, int]]:
    """Equal for two lists of sources that differ only in the names of their namespaces."""
    return sorted((spec, len(alike)) for (_, spec), alike in _grouped(old).items())
