"""Rendering the revision that runs, and finding out what the next upgrade's `lookup` will see."""

from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from krmfn.helm.output import outlives_hook
from krmfn.kube.manifests import Manifest, Object, annotation, is_secret
from krmfn.live.records import Revision, name_of
from krmfn.releases.existing import RELEASE_NAME, RELEASE_NAMESPACE, Existing
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.releases.rendering import Job

T = TypeVar("T")
Work = Generator[list[Job], list[Outcome], T]
"""Yields the renderings that it needs next, so that those of all Apps can run side by side."""


class Running(NamedTuple):
    job: Job
    outcome: Outcome
    leaves: Existing | None = None  # None if the chart has no `lookup`


def running_release(job: Job, cluster: Existing | None, recorded: Revision | None) -> Work[Running]:
    """With no `cluster`, `lookup` finds nothing."""
    (plain,) = yield [job]
    if not cluster or not (
        plain.uses_lookup if isinstance(plain, Rendered) else plain.failed_at_lookup
    ):
        return Running(job, plain)

    # A snapshot has no annotations of Secrets, so without a record only their names tell.
    secrets = (
        (m.value for m in plain.objects if is_secret(m.value))
        if isinstance(plain, Rendered)
        else ()
    )
    own = recorded.objects if recorded else {name_of(value, cluster.namespace) for value in secrets}

    def is_own(value: Object) -> bool:
        owner = annotation(value, RELEASE_NAME), annotation(value, RELEASE_NAMESPACE)
        return name_of(value, cluster.namespace) in own or owner == (
            cluster.release,
            cluster.namespace,
        )

    if isinstance(plain, Rendered):  # the cluster serves the kinds that the release has
        kinds = {f"{each.shown.get('apiVersion')}/{each.id.kind}" for each in plain.objects}
        job = job._replace(api_versions=(*job.api_versions, *sorted(kinds)))
    before = replace(cluster, given=[value for value in cluster.given if not is_own(value)])
    job = job._replace(existing=before)
    (first,) = yield [job]
    if isinstance(first, Unrendered):
        return Running(job, first)
    leaves = cluster.after(_installed(first))
    if recorded is None:
        return Running(job, first, leaves)

    # The revision that runs may have found the objects of an earlier one, or someone else's.
    later_job = job._replace(existing=leaves)
    (later,) = yield [later_job]
    if isinstance(later, Unrendered) or later.is_install_instead:
        return Running(job, first, leaves)
    ours, theirs = (
        len({name_of(m.value, cluster.namespace) for m in each.objects} ^ recorded.objects.keys())
        for each in (first, later)
    )
    if theirs < ours or (theirs == ours and recorded.number > 1):
        return Running(later_job, later, leaves.after(_installed(later)))
    return Running(job, first, leaves)


def _installed(rendered: Rendered) -> list[Manifest]:
    """No hook runs here, but the object of one may stay."""
    hooks = (hook for hook in rendered.hooks_of("install") if outlives_hook(hook.value))
    return [*rendered.objects, *hooks]
