"""Flux Kustomizations that wait for an App which the cleanup deletes."""

from collections.abc import Iterable, Sequence

from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import substitute
from krmfn.giantswarm import app as apps
from krmfn.repo.builds import Build


def report_health_checks(
    builds: Sequence[Build], finished: Iterable[tuple[Build, Resource]], results: Results
) -> None:
    """`finished` are the HelmReleases, which have their Apps' names."""
    gone = {
        (build.root.site, substitute(f"{item.namespace}/{item.name}", build.root.variables))
        for build, item in finished
    }
    for root in (build.root for build in builds):
        if root.declaration is None or root.declaration.get("spec.wait"):  # which overrides them
            continue
        for _, check in root.declaration.find("spec.healthChecks[*]"):
            if not isinstance(check, dict) or check.get("kind") != apps.KIND:
                continue
            name = f"{check.get('namespace') or root.declaration.namespace}/{check.get('name')}"
            if (root.site, name) in gone:
                results.warning(
                    f"Flux Kustomization {root.flux_name} has a health check on App {name}, and "
                    "after the cleanup will never be Ready; point it at the HelmRelease",
                    code="health-check-stale",
                )
