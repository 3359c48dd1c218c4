"""Rendering one App and its HelmRelease, pinning the integers that matter, and naming causes.

The steps are generators that yield the renderings they need next, so that the caller can run
those of all Apps side by side.
"""

from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from krmfn.flux.integer_pins import Pin
from krmfn.flux.post_render import without_origin_labels
from krmfn.flux.values import integer_paths
from krmfn.giantswarm.values import PLATFORM_HELM
from krmfn.helm import template
from krmfn.helm.output import hook_events
from krmfn.helm.values.layers import differences
from krmfn.kube.manifests import Change, Manifest, changes
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import NEWEST_HELM, Job
from krmfn.workflows.migrate.render_outcome import Cause, Difference
from krmfn.yaml import Steps

T = TypeVar("T")
Work = Generator[list[Job], list[Outcome], T]


class Compared(NamedTuple):
    platform: Outcome
    flux: Sequence[Outcome] = ()  # one for each Helm that Flux may have
    differences: Sequence[Difference] = ()
    pinned: Sequence[Steps] = ()
    unpinned: Sequence[Steps] = ()  # the integers that matter, and are still floats


class Pinner(NamedTuple):
    pin_for: Callable[[Steps], Pin | None]
    add: Callable[[list[Pin]], Job]  # adds the pins, and returns the HelmRelease's new Job


class RenderComparison:
    def __init__(self, platform: Job, flux: Job, pinner: Pinner | None) -> None:
        self._platform = platform
        self._flux = self._unpinned = flux
        self._pinner = pinner
        self._namespace = platform.release.identity.target_namespace or ""
        known = None if flux.context.flux.is_assumed else flux.context.flux.helm
        at_hand = template.installed()
        either = [major for major in (PLATFORM_HELM, NEWEST_HELM) if major in at_hand]
        self._helms = [known] if known else either or [NEWEST_HELM]

    def run(self, also: Collection[Steps] = ()) -> Work[Compared]:
        """The paths in `also` are pinned even if not needed here. Each run starts without pins."""
        self._flux = self._unpinned
        platform, *flux = yield [self._platform, *self._flux_jobs()]
        if isinstance(platform, Unrendered):
            return Compared(platform, flux)
        if any(isinstance(each, Rendered) and self._in_hooks(platform, each) for each in flux):
            # The hooks to compare with are those that chart-operator's next upgrade would run.
            (upgraded,) = yield [self._platform._replace(revision=self._flux.revision)]
            if isinstance(upgraded, Rendered):
                platform = replace(platform, hooks=upgraded.hooks)

        needed: list[Steps] = []
        for job, outcome in zip(self._flux_jobs(), flux, strict=True):
            if not needed and (is_failure(outcome) or self._changes(platform, outcome)):
                needed = yield from self._needed_integers(job, platform, outcome)
        wanted = sorted({*needed, *also})
        pins = list(filter(None, map(self._pinner.pin_for, wanted))) if self._pinner else []
        if self._pinner and pins:
            self._flux = self._pinner.add(pins)
            flux = yield self._flux_jobs()

        found: list[Change] = []
        for outcome in flux:
            found += [each for each in self._changes(platform, outcome) if each not in found]
        pinned = [pin.path for pin in pins]
        unpinned = [path for path in needed if path not in pinned]
        causes = yield from self._causes(platform, flux, found, unpinned)
        return Compared(platform, flux, causes, pinned, unpinned)

    def _flux_jobs(self) -> list[Job]:
        return [self._flux._replace(helm=major) for major in self._helms]

    def _changes(self, platform: Rendered, other: Outcome) -> list[Change]:
        if isinstance(other, Unrendered):
            return []
        found = changes(_plain(platform.objects), _plain(other.objects), self._namespace)
        return found + self._in_hooks(platform, other)

    def _in_hooks(self, platform: Rendered, other: Rendered) -> list[Change]:
        old, new = (_plain(upgrade_hooks(side)) for side in (platform, other))
        return [each._replace(restarts=False) for each in changes(old, new, self._namespace)]

    def _needed_integers(self, job: Job, platform: Rendered, floats: Outcome) -> Work[list[Steps]]:
        """The fewest paths to pin so that Flux renders as if all whole numbers were integers."""
        effective = job.release.effective
        given = integer_paths(effective)
        candidates = [
            path for path in template.whole_numbers(effective.values) if path not in given
        ]

        def having(paths: list[Steps]) -> Job:
            return job._replace(integers=dict.fromkeys([*sorted(given, key=str), *paths], "int64"))

        if not candidates:
            return []
        (best,) = yield [having(candidates)]
        if isinstance(best, Unrendered) or self._is_as_good(floats, best, platform):
            return []

        def narrowed(kept: list[Steps], paths: list[Steps], is_new: bool) -> Work[list[Steps]]:
            """Which of `paths` are needed on top of `kept`, by halving."""
            if is_new and self._is_as_good((yield [having(kept)])[0], best, platform):
                return []
            if len(paths) == 1:
                return paths
            first, second = paths[: len(paths) // 2], paths[len(paths) // 2 :]
            of_second = yield from narrowed(kept + first, second, True)
            return (yield from narrowed(kept + of_second, first, bool(of_second))) + of_second

        return (yield from narrowed([], candidates, False))

    def _is_as_good(self, outcome: Outcome, best: Rendered, platform: Rendered) -> bool:
        """Whether each field of `outcome` matches either `best` or the platform's rendering."""
        if isinstance(outcome, Unrendered):
            return False
        wrong = set(map(_place, self._changes(platform, outcome)))
        return wrong.isdisjoint(map(_place, self._changes(best, outcome)))

    def _causes(
        self, platform: Rendered, flux: Sequence[Outcome], found: list[Change], floats: list[Steps]
    ) -> Work[list[Difference]]:
        """Find each change's cause, by rendering the App with one Flux difference at a time."""
        if not found:
            return []
        base, rendered = self._platform, [each for each in flux if isinstance(each, Rendered)]
        integers = template.whole_numbers(base.release.effective.values)
        trials: dict[Cause, Job] = {"upgrade": base._replace(revision=self._flux.revision)}
        if floats:
            kept = {path: kind for path, kind in integers.items() if path not in floats}
            trials["integers"] = base._replace(integers=kept)
        if next(differences(base.release.effective.values, self._flux.release.effective.values), 0):
            changed = replace(base.release, effective=self._flux.release.effective)
            trials["values"] = base._replace(release=changed)
        outcomes = yield list(trials.values())
        causes = {
            _place(change): cause
            for cause, outcome in zip(trials, outcomes, strict=True)
            for change in self._changes(platform, outcome)
        }
        if any(each.helm != platform.helm for each in rendered):
            # The Helm version is varied on Flux's side, since Helm 4 also post-renders differently.
            (older,) = yield [self._flux._replace(helm=platform.helm)]
            if isinstance(older, Rendered):
                either_way = set(map(_place, self._changes(platform, older)))
                causes |= dict.fromkeys(set(map(_place, found)) - either_way, "helm")

        release = self._flux.release.item
        remaining: Cause = "unknown"
        if rendered[0].version != platform.version:
            remaining = "version"
        elif release.get("spec.postRenderers") or release.get("spec.commonMetadata"):
            remaining = "post-rendering"
        return [Difference(change, causes.get(_place(change), remaining)) for change in found]


def is_failure(flux: Outcome) -> bool:
    """Whether Flux would fail. Assumes that the App did render, lacking the same layers."""
    return isinstance(flux, Unrendered) and (flux.would_fail or flux.reason == "layer-unknown")


def upgrade_hooks(rendered: Rendered) -> list[Manifest]:
    return [
        hook
        for hook in rendered.hooks
        if {"pre-upgrade", "post-upgrade"}.intersection(hook_events(hook.value))
    ]


def _plain(manifests: Sequence[Manifest]) -> list[Manifest]:
    return [
        each._replace(
            value=without_origin_labels(each.value), shown=without_origin_labels(each.shown)
        )
        for each in manifests
    ]


def _place(change: Change) -> tuple[object, ...]:
    return change.object, change.field
