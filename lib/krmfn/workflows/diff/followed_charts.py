"""Which charts a diff follows, so that it compares what their Flux objects deploy too.

Following every chart would mean rendering every release, so a diff does that only when it must.
"""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from krmfn.core.resource import Resource
from krmfn.core.results import Result
from krmfn.flux import helmrelease, sources
from krmfn.flux.charts import LOCAL_DEPENDENCY
from krmfn.flux.groups import is_flux_group
from krmfn.giantswarm import app as apps
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import Renderer
from krmfn.releases.view import is_release
from krmfn.repo import chart_roots
from krmfn.repo.builds import ROOT_MARKS, Build
from krmfn.repo.cluster_rendering import render
from krmfn.repo.deployed import Deployed, releases_of
from krmfn.repo.flux_files import CHART_FILE
from krmfn.repo.flux_search import Place
from krmfn.repo.model import Repository, failure_of
from krmfn.repo.paths import folder_of, joined
from krmfn.repo.possible_names import PossibleNames
from krmfn.workflows.diff.changes import Change
from krmfn.workflows.diff.named_paths import NamedPaths
from krmfn.workflows.diff.releases import Transition

_MARKS = (*ROOT_MARKS, f"{helmrelease.GROUP}/v".encode(), f"{apps.GROUP}/v".encode())
_READERS = ("valuesFrom", "substituteFrom", "copyFrom", apps.GROUP)


class FollowedCharts:
    def __init__(
        self, base: Repository, head: Repository, named: NamedPaths, renderer: Renderer
    ) -> None:
        self._named = named
        self._naming = {file for file, item in named.written if is_release(item)}
        self._sides = base, head
        self._renderer = renderer
        self._wanted: set[Place] = set()
        self._wants_all = False
        self._outcomes: list[dict[Deployed, Outcome]] = []

    def follow(self, places: Iterable[Place] = (), *, every_release: bool = False) -> bool:
        """Adds to the releases that are followed. True if that gives either side other roots."""
        is_new, wanted = False, self._wanted.union(places, self._likely())
        is_due = wanted != self._wanted or every_release > self._wants_all
        self._wants_all |= every_release
        for _ in range(chart_roots.MOST_NESTED_CHARTS if is_due else 0):
            self._wanted = wanted.union(self._likely())
            self._outcomes = list(map(self._rendered, self._sides))
            followed = self._comparable()
            answers = [
                side.follow(
                    {
                        each.place: chart_roots.output_of(each, outcome)
                        for each, outcome in outcomes.items()
                        if each.place in followed and isinstance(outcome, Rendered)
                    }
                )
                for side, outcomes in zip(self._sides, self._outcomes, strict=True)
            ]
            if not any(answers):
                break
            is_new = True
        return is_new

    def needed_for(self, rendered: Mapping[Transition, Sequence[Change]]) -> Iterator[Place]:
        """The releases with a changed manifest that may bear on objects outside the release."""
        for transition, changes in rendered.items():
            shown = [each for each in changes if each.is_shown]
            is_needed = any(self._may_bear_on_others(each, transition) for each in shown)
            if is_needed or (shown and transition.makes_deployers):
                yield from (each.place for each in (transition.old, transition.new) if each)

    def unknown(self) -> Iterator[tuple[Resource, Result]]:
        """The releases of the working tree that were to be followed and are not, with the cause."""
        for each, outcome in self._outcomes[-1].items() if self._outcomes else ():
            if isinstance(outcome, Unrendered):
                yield each.item, Result("warning", "not-rendered", outcome.message)
            elif reason := chart_roots.why_unfollowed(each, outcome):
                yield each.item, reason

    def doubts(self) -> Iterator[str]:
        """After `every_release`: what is still not followed, and so may read any file."""
        for side, outcomes in zip(self._sides, self._outcomes, strict=True):
            yield from (str(build.root) for build in side.builds if failure_of(build))
            for build in side.builds:
                for item, _ in side.unfollowed([build]):
                    reason = side.reasons.get((build.root.cluster, item.id))
                    yield from [] if reason and not reason.may_read_here else [str(item)]
            known = {
                each.item
                for each, outcome in outcomes.items()
                if isinstance(outcome, Rendered) and not chart_roots.why_unfollowed(each, outcome)
            }
            releases = (i for b in side.builds for i in b.applied if is_release(i))
            yield from (str(i) for i in releases if i not in known and not i.is_local_config)

    def _rendered(self, side: Repository) -> dict[Deployed, Outcome]:
        homes = {cluster for cluster, _ in self._wanted}
        clusters = [each for each in side.clusters if self._wants_all or each.id in homes]
        side.builder.finish([b for each in clusters for b in each.builds], progress=side.progress)
        releases = (each for cluster in clusters for each in releases_of(cluster))
        due = [each for each in releases if self._wants_all or each.place in self._wanted]
        return render(due, self._renderer, side.progress)

    def _comparable(self) -> set[Place]:
        """A root on just one side would read as added or removed, so each side must render."""
        outcomes = [pair for side in self._outcomes for pair in side.items()]
        found = {
            each.place
            for each, outcome in outcomes
            if isinstance(outcome, Rendered)
            if each.place in self._wanted or chart_roots.deployers_in(outcome)
        }
        managers: dict[object, set[Place]] = {}
        for each, outcome in outcomes:
            managers.setdefault((each.cluster.id, each.private.helm_release), set()).add(each.place)
            if not (isinstance(outcome, Rendered) and chart_roots.can_follow(each)):
                found.discard(each.place)
        # During a handover, the release's objects only seem to change their owner.
        return found.difference(*(places for places in managers.values() if len(places) > 1))

    def _likely(self) -> Iterator[Place]:
        """The releases whose values, or whose chart in this repository, have a Flux object.

        Values that name a path with a changed file count too.
        """
        for side in self._sides:
            builds = [build for build in side.builds if self._may_have_likely(build)]
            side.builder.finish((b.for_search for b in builds), progress=side.progress)
            for build in builds:
                found = filter(self._is_likely, build.applied_of([helmrelease.KIND]))
                yield from ((build.root.cluster, item.id) for item in found)

    def _may_have_likely(self, build: Build) -> bool:
        names, words = PossibleNames(build), (each.rpartition("/")[2] for each in self._folders)
        has_chart = any(
            names.may_have(sources.HELM_CHART, is_local=True)
            or names.may_have(sources.GIT_REPOSITORY, word, is_local=True)
            for word in words
        )
        has_path = not self._naming.isdisjoint(build.recipe.inputs)
        return (build.holds_roots or has_chart or has_path) and build.recipe.has_word(
            helmrelease.KIND.encode()
        )

    def _is_likely(self, item: Resource) -> bool:
        values = str(item.get("spec.values")).encode(errors="replace")
        if any(mark in values for mark in ROOT_MARKS):
            return True
        if self._naming and self._named.changed_in(item.get("spec.values")):
            return True
        if item.get("spec.chartRef.kind") == sources.HELM_CHART:
            return bool(self._folders)
        is_in_git = item.get("spec.chart.spec.sourceRef.kind") == sources.GIT_REPOSITORY
        return (
            is_in_git
            and joined(str(item.get("spec.chart.spec.chart")).lstrip("/")) in self._folders
        )

    @cached_property
    def _folders(self) -> set[str]:
        """The folders of the charts here that have a Flux object or an App, or may include one."""
        found, dependent = set(), set()
        for workspace in (side.workspace for side in self._sides):
            for file in (f for f in workspace.files if posixpath.basename(f) == CHART_FILE):
                top = folder_of(file)
                texts = (workspace.read(each) or b"" for each in workspace.files_in(top))
                if any(mark in text for text in texts for mark in _MARKS):
                    found.add(top)
                if LOCAL_DEPENDENCY in workspace.text(file):
                    dependent.add(top)
        return found | dependent if found else set()

    def _may_bear_on_others(self, change: Change, transition: Transition) -> bool:
        group, kind, _, name = change.id
        if kind in chart_roots.HOLDER_KINDS:
            return change.change == "removed"
        if not group and kind in chart_roots.DATA_KINDS:
            own = transition.subject.build
            others = (
                PossibleNames(b)
                for b in self._sides[1].builds
                if b.root.cluster == own.root.cluster
            )
            return any(each.may_have(word, name) for each in others for word in _READERS)
        return is_flux_group(group)
