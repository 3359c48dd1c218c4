"""HelmRelease settings that make Helm 4 treat a chart as chart-operator's Helm 3 did."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux.versions import Flux
from krmfn.releases.rendering import Job


class Setting(NamedTuple):
    fields: tuple[str, ...]
    value: object
    reason: str  # the comment beside it
    since: str  # the first Flux that has it. An older one refuses the whole HelmRelease.
    is_known_to: Callable[[Flux], bool]

    def __str__(self) -> str:
        return f"{self.fields[0].removeprefix('spec.')}: {str(self.value).lower()}"

    def is_free_in(self, release: Resource) -> bool:
        """Whether the user has left it to migrate."""
        return all(release.get(field, self.value) == self.value for field in self.fields)

    def write(self, release: Resource) -> None:
        for field in (field for field in self.fields if not release.has(field)):
            release.set(field, self.value)
            release.set_comment(field, f"# {self.reason}")


SKIP_SCHEMA = Setting(
    ("spec.upgrade.disableSchemaValidation", "spec.install.disableSchemaValidation"),
    True,
    "Only Helm 4 finds that these values break the chart's schema.",
    "2.6",
    lambda _: True,
)
NO_HOOKS = Setting(
    ("spec.postRenderStrategy",),
    "nohooks",
    "Post-rendering would change or refuse a hook of this chart.",
    "2.9",
    lambda flux: flux.has_post_render_strategy and not flux.is_assumed,
)
CLIENT_SIDE = Setting(
    ("spec.install.serverSideApply",),
    False,
    "Server-side apply refuses an object of this chart, so a new install would fail.",
    "2.8",
    lambda flux: flux.helm > 3 and not flux.is_assumed,
)


def with_settings(job: Job, settings: Iterable[Setting]) -> Job:
    for setting in settings:
        setting.write(item := copy(job.release.item))
        job = job._replace(release=replace(job.release, item=item))
    return job
