"""Rendering one App and its HelmRelease, repairing with pins and settings, and naming causes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from krmfn.core.resource import ResourceId
from krmfn.flux.post_render import without_origin_labels
from krmfn.flux.values import integer_paths
from krmfn.giantswarm.values import PLATFORM_HELM
from krmfn.helm import template
from krmfn.helm.values.layers import differences
from krmfn.kube.manifests import Change, Manifest, changes
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import NEWEST_HELM, Job
from krmfn.workflows.migrate import pinning
from krmfn.workflows.migrate.effects import effect_of, recreated
from krmfn.workflows.migrate.live_release import LiveRelease
from krmfn.workflows.migrate.random_fields import RandomField, drawn_again
from krmfn.workflows.migrate.release_settings import NO_HOOKS, SKIP_SCHEMA, Setting, with_settings
from krmfn.workflows.migrate.render_outcome import Cause, Difference
from krmfn.workflows.migrate.running_release import Work, running_release
from krmfn.workflows.migrate.stages import Stage
from krmfn.yaml import Steps


class Compared(NamedTuple):
    platform: Outcome
    flux: Sequence[Outcome]  # one for each Helm that Flux may have
    job: Job  # the HelmRelease's, with its repairs
    differences: Sequence[Difference] = ()
    random: Sequence[RandomField] = ()
    pinned: Sequence[Steps] = ()
    unpinned: Sequence[Steps] = ()  # the integers that matter, and are still floats
    settings: Sequence[Setting] = ()
    unset: Sequence[Setting] = ()  # those that would help, but that this Flux may not have
    # The objects that come out otherwise if `lookup` finds what is not in view. None if Helm fails.
    unsure: Sequence[ResourceId] | None = ()


class RenderComparison:
    def __init__(
        self,
        case: LiveRelease,
        stated_kube_version: str | None,
        may_set: Callable[[Setting], bool],
        *,
        is_fresh: bool,
    ) -> None:
        move, applied, last = case.move, case.applied, case.record.platform
        kube_version, apis = case.capabilities or ("", ())
        revision = last.number if last else 1
        app = applied.app_by_options(move) if is_fresh else case.app
        platform = Job(app, applied.context, stated_kube_version or kube_version, apis, revision)
        flux = platform._replace(release=case.successor, revision=1 if is_fresh else revision + 1)
        self._case, self._may_set = case, may_set
        self._platform = platform
        self._flux = self._unrepaired = flux
        self._running = running_release(platform, None if is_fresh else case.cluster, last)
        has_pins = applied.has(pinning.config_map_id(move), move)
        self._can_pin = move.stage == Stage.UNTOUCHED and not has_pins
        self._namespace = platform.release.identity.target_namespace or ""
        known = None if flux.context.flux.is_assumed else flux.context.flux.helm
        at_hand = template.installed()
        either = [major for major in (PLATFORM_HELM, NEWEST_HELM) if major in at_hand]
        self._helms = [known] if known else either or [NEWEST_HELM]

    def run(self) -> Work[Compared]:
        self._platform, self._what_runs, existing = yield from self._running
        apis = self._platform.api_versions
        self._unrepaired = self._unrepaired._replace(existing=existing, api_versions=apis)
        return (yield from self.run_again((), ()))

    def run_again(self, pinned: Collection[Steps], settings: Sequence[Setting]) -> Work[Compared]:
        """Starts without the earlier repairs. These ones are made even if they are not needed."""
        self._flux = with_settings(self._unrepaired, settings)
        flux = yield self._flux_jobs(self._flux)
        if isinstance(self._what_runs, Unrendered):
            return Compared(self._what_runs, flux, self._flux)
        platform = yield from self._with_upgrade_hooks(self._what_runs, flux)

        settings, unset = list(settings), list[Setting]()
        for setting in (SKIP_SCHEMA, NO_HOOKS):
            if not any(trouble := self._trouble(platform, flux)):
                break
            tried = yield self._flux_jobs(job := with_settings(self._flux, [setting]))
            platform = yield from self._with_upgrade_hooks(platform, tried)
            if self._trouble(platform, tried) >= trouble:
                continue
            if self._may_set(setting):
                self._flux, flux = job, tried
                settings.append(setting)
            else:
                unset.append(setting)

        needed: list[Steps] = []
        for job, outcome in zip(self._flux_jobs(self._flux), flux, strict=True):
            if not needed and (is_failure(outcome) or self._changes(platform, outcome)):
                needed = yield from self._needed_integers(job, platform, outcome)
        wanted = sorted({*needed, *pinned})
        move, values = self._case.move, self._unrepaired.release.effective
        possible = (pinning.pin_for(move, path, values) for path in wanted if self._can_pin)
        if pins := list(filter(None, possible)):
            pinning.set_pins(move, pins)
            release = self._case.applied.release_with(move, move.replacement[-1])
            self._flux = with_settings(self._flux._replace(release=release), settings)
            flux = yield self._flux_jobs(self._flux)
            platform = yield from self._with_upgrade_hooks(platform, flux)

        found: list[Change] = []
        for outcome in flux:
            found += [each for each in self._changes(platform, outcome) if each not in found]
        pinned = [pin.path for pin in pins]
        unpinned = [path for path in needed if path not in pinned]
        causes = yield from self._causes(platform, flux, found, unpinned)
        if_found = yield from self._changes_if_found(flux[-1])
        explained = {_place(each.change) for each in causes}
        causes += (
            Difference(change, "unseen-object", "delete")
            for change in if_found or ()
            if _place(change) not in explained
            and effect_of(change, platform, platform, self._flux) == "delete"
        )
        if isinstance(flux[-1], Rendered):
            causes += recreated(flux[-1], self._flux)
        unsure = None if if_found is None else list(dict.fromkeys(c.object for c in if_found))
        random = {
            field: None
            for each in flux
            if isinstance(each, Rendered)
            for field in drawn_again(each, each.hooks_of("upgrade"), self._flux.existing)
        }
        repairs = pinned, unpinned, settings, unset
        return Compared(platform, flux, self._flux, causes, list(random), *repairs, unsure)

    def _flux_jobs(self, job: Job) -> list[Job]:
        return [job._replace(helm=major) for major in self._helms]

    def _as_upgrade(self) -> Job:
        """The upgrade that chart-operator would make next."""
        return self._platform._replace(revision=self._flux.revision, existing=self._flux.existing)

    def _with_upgrade_hooks(self, platform: Rendered, flux: Sequence[Outcome]) -> Work[Rendered]:
        """The hooks to compare with are those that chart-operator's next upgrade would run."""
        if any(isinstance(each, Rendered) and self._in_hooks(platform, each) for each in flux):
            (upgraded,) = yield [self._as_upgrade()]
            if isinstance(upgraded, Rendered):
                return replace(platform, hooks=upgraded.hooks)
        return platform

    def _changes_if_found(self, flux: Outcome) -> Work[list[Change] | None]:
        """What Flux renders otherwise, if the cluster has what `lookup` did not find here."""
        if not (isinstance(flux, Rendered) and flux.open_lookups and self._flux.existing):
            return []
        existing = replace(self._flux.existing, finds_unseen=True)
        (other,) = yield [self._flux._replace(existing=existing, helm=flux.helm)]
        is_rendered = isinstance(other, Rendered) and not other.is_install_instead
        return self._changes(flux, other) if is_rendered else None

    def _trouble(self, platform: Rendered, flux: Sequence[Outcome]) -> tuple[int, int, int]:
        """What a setting may repair, the worst first."""
        return (
            sum(isinstance(each, Unrendered) and each.reason == "schema-rejected" for each in flux),
            sum(map(is_failure, flux)),
            sum(len(self._in_hooks(platform, each)) for each in flux if isinstance(each, Rendered)),
        )

    def _changes(self, platform: Rendered, other: Outcome) -> list[Change]:
        if isinstance(other, Unrendered):
            return []
        found = changes(_plain(platform.objects), _plain(other.objects), self._namespace)
        return found + self._in_hooks(platform, other)

    def _in_hooks(self, platform: Rendered, other: Rendered) -> list[Change]:
        old, new = (_plain(side.hooks_of("upgrade")) for side in (platform, other))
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
        trials: dict[Cause, Job] = {"upgrade": self._as_upgrade()}
        if self._flux.existing:
            trials["lookup"] = base._replace(existing=self._flux.existing)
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
        if rendered[0].version.partition("+")[0] != platform.version.partition("+")[0]:
            remaining = "chart"
        elif rendered[0].version != platform.version:
            remaining = "version"
        elif release.get("spec.postRenderers") or release.get("spec.commonMetadata"):
            remaining = "post-rendering"
        return [
            Difference(
                change,
                causes.get(_place(change), remaining),
                effect_of(change, platform, rendered[-1], self._flux),
            )
            for change in found
        ]


def is_failure(flux: Outcome) -> bool:
    """Whether Flux would fail. Assumes that the App did render, lacking the same layers."""
    return isinstance(flux, Unrendered) and (flux.would_fail or flux.reason == "layer-unknown")


def _plain(manifests: Sequence[Manifest]) -> list[Manifest]:
    return [
        each._replace(
            value=without_origin_labels(each.value), shown=without_origin_labels(each.shown)
        )
        for each in manifests
    ]


def _place(change: Change) -> tuple[object, ...]:
    return change.object, change.field
