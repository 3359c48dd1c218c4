"""One tidy: choosing its edits, and proving that they touch no release."""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results, listed
from krmfn.helm.values.layers import differences
from krmfn.kube.manifests import normal
from krmfn.repo.builds import Build
from krmfn.repo.deployed import Deployed, releases_of
from krmfn.repo.edit_proof import EditProof, Fault, unexpected
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.tracer import Trace, Written
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.root import Root
from krmfn.workflows.diff.release_inputs import is_upgraded, source_of
from krmfn.workflows.tidy.bookkeeping import (
    MARKS,
    OTHER_PROTECTION,
    RETRIES,
    Definition,
    is_from_migrate,
)
from krmfn.workflows.tidy.file_names import Rename, renames
from krmfn.workflows.tidy.patches import trim_patches
from krmfn.workflows.tidy.shared_sources import SOURCE_NAME, SharedSource, own_metadata
from krmfn.workflows.tidy.source_groups import shared_sources
from krmfn.yaml import Steps
from krmfn.yaml.data import without

Part = Definition | SharedSource | Rename

_MAY_CHANGE = {*MARKS, *OTHER_PROTECTION, *RETRIES.values(), SOURCE_NAME}


class Tidy(EditProof[Part]):
    def __init__(self, repository: Repository, deployed: Sequence[Build], results: Results) -> None:
        builder = repository.builder
        included = {path for build in deployed for path in build.recipe.inputs}
        templates = (f for f in builder.kustomizations.outermost if f not in included)
        spare = [
            b for b in map(builder.build, map(Root, templates)) if b.recipe.mentions(b"krmfn.dev/")
        ]
        builder.finish([*deployed, *spare], "Building", repository.progress)
        spare = [build for build in spare if not build.error]
        super().__init__(builder, [*deployed, *spare], (), repository.progress)
        self._repository, self._results = repository, results
        self._clusters = {cluster.id: cluster for cluster in repository.clusters}
        self._tracer = builder.tracer(builder.workspace.snapshot())
        self._traces = {
            build: [trace for trace in build.traced_by(self._tracer) if not trace.is_deleted]
            for build in (*deployed, *spare)
        }
        self._owners: dict[tuple[object, ResourceId], Build] = {}

    def tidy(self, waiting: Collection[Build]) -> Sequence[Part]:
        """Edit the workspace, but nothing that a `waiting` root uses. Returns what was done."""
        uses: dict[Written, list[tuple[Build, Trace]]] = {}
        for build, traces in self._traces.items():
            for trace in traces:
                if isinstance(trace.source, Written) and is_from_migrate(trace.written):
                    uses.setdefault(trace.source, []).append((build, trace))
        held = {path for build in waiting for path in build.recipe.inputs}
        definitions = [self._definition(*each) for each in uses.items() if each[0].file not in held]
        if shared_with := {
            w.file
            for w, own in uses.items()
            if w.file in held and any(b not in waiting for b, _ in own)
        }:
            message = f"{listed(sorted(shared_with), 3)} waits for another root that uses it"
            self._results.info(message, code="tidy-waiting")
        shared = shared_sources(
            self._traces, {each.written for each in definitions}, self._repository.settings.given
        )
        moves = renames((each.traces[0] for each in definitions), self.builder.workspace)
        done = self.run([*definitions, *shared, *moves])
        self._warn([part for part in done if isinstance(part, Definition)])
        return done

    def edit(self, parts: Sequence[Part], builds: Sequence[Build]) -> None:
        workspace, editor = self.builder.workspace, Editor(self.builder.workspace)
        shared = [part for part in parts if isinstance(part, SharedSource)]
        uses = [use for each in shared for use in each.uses]
        needless: dict[object, list[Steps]] = {}
        for part in parts:
            if isinstance(part, Definition):
                part.write(editor)
                needless.setdefault(part.written, []).extend(MARKS)
            elif isinstance(part, SharedSource):
                part.write(self._tracer, editor)
        for use in uses:
            needless.setdefault(use.release.source, []).append(SOURCE_NAME)
        traces = (trace for own in self._traces.values() for trace in own)
        trim_patches(traces, needless, {use.source.source for use in uses}, self._tracer, editor)
        editor.save()

        tracer, editor = self.builder.tracer(workspace.snapshot()), Editor(workspace)
        for build in self._traces:
            build.traced_by(tracer)
        for each in shared:
            each.write_references(tracer, editor)
        for part in (part for part in parts if isinstance(part, Rename)):
            part.write(workspace, tracer, editor)
        editor.save()
        self._owners = {}

    def compare(self, before: Build, after: Build, parts: Sequence[Part]) -> Iterator[Fault]:
        shared = [part for part in parts if isinstance(part, SharedSource)]
        merged = {use.source.id for each in shared for use in each.uses if use.build is before}
        files = {file for each in shared for file in each.files}
        new = {item.id for item, place in after.places.items() if place.file in files}
        expected = {name: item for name, item in before.by_id.items() if name not in merged}
        actual = {name: item for name, item in after.by_id.items() if name not in new}
        yield from unexpected(before, after, expected, actual, _changed_paths)

        known = {item.id for item in before.applied}
        for item in (item for item in after.applied if item.id not in known):
            if self._owners.setdefault((after.root.cluster, item.id), before) is not before:
                yield Fault("gained", before, after, item.id)  # two roots would own it
        old, now = self._releases(before), self._releases(after)
        for name, release in old.items():
            if (
                name not in now
                or is_upgraded(release, now[name])
                or not _has_same_source(release, now[name])
            ):
                yield Fault("changed", before, after, name, [("spec", "chart")])

    def refuse(self, part: Part, faults: Sequence[Fault]) -> None:
        self._results.warning(
            f"migrate leaves {part} alone, because {faults[0]}", code="tidy-refused"
        )

    def _warn(self, done: Sequence[Definition]) -> None:
        if stalling := [each for each in done if each.retries is None]:
            self._results.warning(
                f"{listed(stalling, 3)} gets no install retries, because your Flux may be 2.6, "
                "which uninstalls before each one. With Flux 2.7 or later, set "
                "install.strategy.name: RetryOnFailure there",
                code="retries-left-out",
            )
        if copies := [each for each in done if each.is_copy]:
            self._results.warning(
                f"{listed(copies, 3)} was a copy of values from another namespace. Nothing "
                "refreshes it from now on, so make your edits there",
                code="copy-detached",
            )

    def _definition(self, written: Written, uses: list[tuple[Build, Trace]]) -> Definition:
        """A template that nothing deploys yet is taken to be for clusters like the others."""
        roots = [build.root for build, _ in uses if build.root.cluster in self._clusters]
        roots = roots or [build.root for build in self._repository.builds]
        versions = (self._clusters[root.cluster].flux for root in roots)
        can_retry = all(flux.has_retry_strategy and not flux.is_assumed for flux in versions)
        is_for_flux = all(root.flux_cluster for root in roots)
        return Definition(written, [trace for _, trace in uses], is_for_flux, can_retry)

    def _releases(self, build: Build) -> dict[ResourceId, Deployed]:
        cluster = Cluster(build.root.cluster, [build], self._repository)
        return {
            each.item.id: each for each in releases_of(cluster) if not each.release.installation
        }


def _changed_paths(old: Resource, new: Resource) -> Iterator[Steps]:
    before, after = (normal(reduce(without, _MAY_CHANGE, each.value)) for each in (old, new))
    return differences(before, after)


def _has_same_source(old: Deployed, new: Deployed) -> bool:
    """Whether the chart is fetched in the same way. A change of that would be no upgrade."""
    before, after = _source(old), _source(new)
    if not (before and after):
        return before is after
    own = own_metadata(before.value, old.item.value).items()
    is_kept = all(after.get(path) == text for path, text in own if path not in _MAY_CHANGE)
    return is_kept and before.get("spec") == after.get("spec")


def _source(release: Deployed) -> Resource | None:
    reference = source_of(release).reference
    return next((item for item in release.cluster.objects if item.id == reference), None)
