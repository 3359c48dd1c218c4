"""Checks that stop a conversion from uninstalling or breaking a running release."""

from krmfn import Resource, ResourceList, Results
from krmfn.core.generated import generator_of
from krmfn.core.urls import public
from krmfn.core.variables import substitute
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import handover, idle
from krmfn.giantswarm.installation import Installation
from krmfn.giantswarm.release_name import RELEASE_NAME
from krmfn.helm.versions import bare
from krmfn.releases.identity import identity_changes, identity_of_app
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease
from krmfn_functions.app_to_helmrelease.plan import Plan


def check_handover(
    installation: Installation,
    charts: handover.LiveCharts,
    config: AppToHelmRelease,
    results: Results,
) -> bool:
    """Check that a cordon would protect the release. Return whether its live Chart is in view."""
    app = installation.app
    if installation.spec.name == "chart-operator":
        results.error(
            "deleting chart-operator's own App uninstalls it despite any cordon; leave it to the "
            "platform, with the annotation krmfn.dev/skip: 'true'",
            app,
            field="spec.name",
            code="handover-refused",
        )
    if annotation := idle.frozen_by(app):
        results.error(
            "the operators ignore it, so a cordon would not take effect and deleting the App "
            f"later could uninstall the release; remove the annotation {annotation} first",
            app,
            field=("metadata", "annotations", annotation),
            code="handover-refused",
        )
    if idle.is_cordoned(app) and not handover.is_cordoned_by_us(app):
        results.warning(
            "it was already cordoned, so the release may lag behind it; "
            "adopting it will deploy the App's version and values",
            app,
            code="already-cordoned",
        )
    return check_cordon(app, installation.release_name, charts, config, results)


def check_cordon(
    app: Resource,
    release_name: str | None,
    charts: handover.LiveCharts,
    config: AppToHelmRelease,
    results: Results,
) -> bool:
    """With `adopt`, require the cordon on the live Chart. Return whether that Chart is in view.

    If the App is gone, pass its HelmRelease as `app`.
    """
    live = charts.of(app, release_name, config.vars)
    if config.adopt and not all(map(idle.is_cordoned, live)):
        results.error(
            "its live Chart does not carry the cordon, so chart-operator and Flux would fight; "
            "deploy stage 1, and export the Chart again once it shows both cordon annotations",
            app,
            code="chart-not-cordoned",
        )
    return bool(live)


def check_live_name(
    installation: Installation,
    charts: handover.LiveCharts,
    config: AppToHelmRelease,
    results: Results,
) -> None:
    """Check the release name against the live Chart, which has the name of its Helm release."""
    name = substitute(installation.release_name or "", config.vars)
    live = {chart.name for chart in charts.of(installation.app, name, config.vars)}
    if name and live and name not in live:
        results.error(
            f"its release would be named {name}, but its live Chart is {min(live)}; "
            f"set the annotation {RELEASE_NAME} to that",
            installation.app,
            code="release-name-unknown",
        )


def check_identity(
    installation: Installation,
    plan: Plan | None,
    resources: ResourceList,
    config: AppToHelmRelease,
    results: Results,
) -> None:
    """Compare the release's identity with each HelmRelease of the App's name, given ones too."""
    app, spec = installation.app, installation.spec
    wanted = identity_of_app(installation)
    if config.patches:
        if plan is None:
            return
        wanted = helmrelease.identity(Resource.from_value(plan.release), spec.name)
    written = app.name, app.namespace
    real = substitute(app.name, config.vars), substitute(app.namespace, config.vars)
    releases = [
        release
        for name, namespace in dict.fromkeys((written, real))
        for release in resources.in_view(
            helmrelease.KIND, group=helmrelease.GROUP, name=name, namespace=namespace
        )
    ]
    for release in releases:
        if (helmrelease.kubeconfig_name(release) is not None) != installation.target.is_remote:
            results.error(
                "only one of it and its HelmRelease has a kubeconfig, so the release would move to "
                "another cluster. Undo the change, or use an App of another name",
                app,
                field="spec.kubeConfig",
                code="identity-changed",
            )
        actual = helmrelease.identity(release, sources.chart_source(release, resources).chart)
        for part, old, new in identity_changes(actual, wanted, config.vars):
            results.error(
                f"its HelmRelease has the {part} {old}, but the App now asks for {new}; Flux "
                "would uninstall the release. Undo the change, or use an App of another name. If "
                "the release was never deployed, delete the generated HelmRelease and run again",
                app,
                code="identity-changed",
            )


def check_source_is_free(plan: Plan, resources: ResourceList, results: Results) -> None:
    """Refuse to overwrite a source outside the package: its releases would get this chart."""
    app, variables = plan.app, plan.config.vars
    kind, url = plan.source["kind"], substitute(plan.source["spec"]["url"], variables)
    other = resources.find(kind, app.name, app.namespace, group=sources.GROUP, variables=variables)
    if other is None or other in resources or generator_of(other):
        return
    if public(helmrelease.text_at(other, "spec.url")) != public(url):
        message = f"{other} exists outside the package with another URL; rename that source"
        results.error(message, app, code="name-clash")


def check_agreement(
    plan: Plan, release: Resource, resources: ResourceList, results: Results
) -> None:
    """Warn if the App differs from its HelmRelease, which is the user's to edit after stage 1."""
    differing = []
    pinned = sources.chart_source(release, resources).version
    if plan.version_field and pinned is not None and bare(pinned) != plan.installation.version:
        differing.append(f"version ({plan.installation.version} and {pinned})")
    planned = Resource.from_value(plan.release)
    if helmrelease.kubeconfig_name(planned) != helmrelease.kubeconfig_name(release):
        differing.append("kubeconfig")
    actual = iter(_references(release))
    if not all(entry in actual for entry in _references(planned)):
        differing.append("values layers")
    if differing:
        results.warning(
            f"it and its HelmRelease differ in their {' and '.join(differing)}. The HelmRelease "
            "is yours now and is not rewritten; edit it, or see 'krmfn explain --diff'",
            plan.app,
            code="release-differs",
        )


class ReleaseOwners:
    """Finds two Apps that map to the same Helm release, such as `c1-dns` and `dns-c1`."""

    def __init__(self) -> None:
        self._apps: dict[tuple[object, ...], Resource] = {}

    def check(self, plan: Plan, results: Results) -> None:
        spec = plan.release["spec"]
        cluster = (plan.app.namespace, str(spec["kubeConfig"])) if "kubeConfig" in spec else None
        release = (cluster, spec.get("storageNamespace"), spec.get("releaseName"))
        if (other := self._apps.setdefault(release, plan.app)) is not plan.app:
            results.error(
                f"it and {other} both manage the Helm release {release[1]}/{release[2]}; "
                "remove one",
                plan.app,
                code="release-duplicate",
            )


def _references(release: Resource) -> list[tuple[str, str]]:
    return [(entry.kind, entry.name) for entry in helmrelease.values_references(release)]
