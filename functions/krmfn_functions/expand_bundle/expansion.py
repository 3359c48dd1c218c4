"""One run: each bundle is rendered once, and later runs only move it through the stages."""

from functools import cached_property, partial
from typing import NamedTuple

from krmfn import Generated, KrmError, Resource, ResourceList, Results
from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.overrides import for_item
from krmfn.core.resource import ResourceId
from krmfn.core.results import listed, note_unchecked
from krmfn.core.variables import substitute
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import bundles, handover, idle
from krmfn.giantswarm.installation import Installation, installation_of
from krmfn.giantswarm.values import PLATFORM_HELM
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.template import Helm, nearest
from krmfn.helm.values.layers import Values
from krmfn.helm.versions import bare
from krmfn.releases.rules import Rule, rules_of
from krmfn_functions.expand_bundle import stages
from krmfn_functions.expand_bundle.charts import Charts, is_listed
from krmfn_functions.expand_bundle.children import children_of
from krmfn_functions.expand_bundle.config import ExpandBundle
from krmfn_functions.expand_bundle.rendering import Rendering

NAME = "expand-bundle"
_MAX_NESTING = 5
_APP = apps.GROUP, apps.KIND
_RELEASES = (_APP, (helmrelease.GROUP, helmrelease.KIND))


class Ancestor(NamedTuple):
    app: Resource
    chart: tuple[str, str | None]
    values: Values


class Expansion:
    def __init__(self, resources: ResourceList, config: ExpandBundle, charts: Charts) -> None:
        self._resources = resources
        self._config = config
        self._gives_advice = Rule.STAGES in rules_of(resources)
        self._charts = charts
        self._generated = Generated(resources)
        self._cordons = stages.Cordons(resources)

    @cached_property
    def _helm(self) -> Helm:
        return nearest(PLATFORM_HELM)

    def expand_all(self) -> None:
        for app in apps.apps(self._resources):
            if not (app.is_skipped or bundles.is_expanded(app)) and self._is_bundle(app):
                self._expand(app, ())

    def advance_all(self) -> None:
        """Move expanded bundles to their next stage, outer ones first: a nested one is a child."""
        held: dict[str, list[Resource]] = {}
        for item in self._resources:
            is_held = item.mentions(bundles.HELD) and stages.is_held(item)
            if is_held and not self._generated.is_from_another_pipeline(item):
                held.setdefault(item.annotations.get(annotations.ORIGIN, ""), []).append(item)
        expanded = [app for app in apps.apps(self._resources) if bundles.is_expanded(app)]
        for origin in sorted(held.keys() - set(map(origin_of, expanded))):
            self._without_bundle(origin, held.pop(origin))
        pending = [app for app in expanded if not stages.is_held(app)]
        for app in pending:  # the loop appends nested bundles
            with self._resources.results._guarding(app):
                pending += self._advance(app, held.pop(origin_of(app), []))

    def _is_bundle(self, app: Resource) -> bool:
        chart = app.get("spec.name", "")
        return is_listed(chart, self._config.charts) or bundles.is_bundle(app, self._resources)

    def _expand(self, app: Resource, ancestors: tuple[Ancestor, ...]) -> None:
        findings, nested = Results(), None
        with findings._guarding(app):
            nested = self._put_children(app, ancestors, findings)
        self._resources.results.extend(findings)
        if nested:
            ancestor, children = nested
            for child in children:
                if (child.group, child.kind) == _APP and self._is_bundle(child):
                    self._expand(child, (*ancestors, ancestor))

    def _put_children(
        self, app: Resource, ancestors: tuple[Ancestor, ...], findings: Results
    ) -> tuple[Ancestor, list[Resource]] | None:
        config = for_item(self._config, app)
        installation = installation_of(app, self._resources, config, findings)
        self._check(installation, findings)
        if findings.failed:
            return None
        rendering = Rendering(installation, self._resources, config, findings)
        own = Ancestor(app, (installation.spec.name, installation.version), rendering.values)
        if len(ancestors) >= _MAX_NESTING or any(own[1:] == other[1:] for other in ancestors):
            raise _loop((*ancestors, own))

        chart = self._chart(installation, config, findings)
        rendered = rendering.objects(partial(self._helm.template, chart))
        # A bundle runs on the management cluster, so prefer clusterID to its cluster label.
        cluster = rendering.public_values.get("clusterID")
        if not (cluster and isinstance(cluster, str)):
            cluster = installation.target.cluster or config.cluster
        children = children_of(installation, rendered, cluster, self._resources, findings)
        if not any((child.group, child.kind) in _RELEASES for child in children):
            message = "its chart renders no App or HelmRelease, so it is left as an ordinary App"
            if self._gives_advice:
                findings.warning(message, app, code="not-a-bundle")
            return None
        chain = (*ancestors, own)
        if again := next((a for a in chain for c in children if c.id == a.app.id), None):
            raise _loop((*chain, again))

        items = []
        for child in children:
            stages.hold(child)
            with findings._guarding():
                items.append(self._generated.put(child.value, app, permanent=True))
        stages.retire(app, _version(app))
        return own, items

    def _check(self, installation: Installation, findings: Results) -> None:
        app = installation.app
        stages.check_cordon_can_work(app, findings)
        if installation.target.is_remote:
            findings.error(
                "it is installed on a remote cluster, where its children belong too, and not in "
                f"this package; leave it out with the annotation {annotations.SKIP}: 'true'",
                app,
                field="spec.kubeConfig.inCluster",
                code="handover-refused",
            )
        release_id = ResourceId(helmrelease.GROUP, helmrelease.KIND, app.namespace, app.name)
        if release := self._generated.existing(release_id):
            findings.error(
                f"{release} would render its children again; back out of that conversion first",
                app,
                code="handover-refused",
            )
        if idle.is_cordoned(app) and not handover.is_cordoned_by_us(app):
            findings.warning(
                "it was already cordoned, so its live children may lag behind those rendered here",
                app,
                code="already-cordoned",
            )

    def _chart(
        self, installation: Installation, config: ExpandBundle, findings: Results
    ) -> ChartFiles:
        spec, catalog, version = installation.spec, installation.catalog, installation.version
        assert catalog is not None  # a missing catalog was already reported as an error
        name, version = (substitute(text or "", config.vars) for text in (spec.name, version))
        chart = self._charts.get(name, bare(version), catalog, config.charts)
        if newer := self._charts.successor(name, bare(version), catalog):
            findings.info(
                f"{name} {newer} renders HelmReleases and no Apps. If you upgrade to it as its "
                "release notes say, only this App is left to migrate",
                installation.app,
                code="bundle-outdated",
            )
        note_unchecked(self._resources.results, "whether the live children match these")
        is_described = config.kube_version or config.api_versions
        for word in sorted(
            chart.words & ({"lookup"} if is_described else {".Capabilities", "lookup"})
        ):
            assumption = "it finds nothing; compare the children with 'helm get manifest'"
            if word != "lookup":
                assumption = "Helm's defaults fit; else set kubeVersion and apiVersions"
            message = f"its chart uses {word}; assumed that {assumption}"
            findings.warning(message, installation.app, code="render-assumed")
        return chart

    def _advance(self, app: Resource, held: list[Resource]) -> list[Resource]:
        """Move a bundle to its next stage. Return the nested bundles that are no longer held."""
        results, config = self._resources.results, self._config
        is_nested = generator_of(app) == NAME
        if is_nested:
            config = config.model_copy(update={"adopt": config.adopt_nested})
        config = for_item(config, app)
        if (rendered := app.annotations[bundles.EXPANDED]) != _version(app):
            results.warning(
                f"it was expanded at version {rendered}, and changes to it have no effect now; "
                "edit its children",
                app,
                field="spec.version",
                code="bundle-differs",
            )
        stages.retire(app, rendered)
        if held and not config.adopt:
            message = (
                "stage 1: it is cordoned, and its children are held back as "
                "local-config. Deploy this, and once its live Chart carries the cordon, "
                f"set {'adoptNested' if is_nested else 'adopt'}: true"
            )
            if self._gives_advice:
                results.info(message, app, code="bundle-stage")
            return []
        if held:
            self._cordons.check(app, config.vars, results)
        for child in held:
            stages.let_go(child)
        message = (
            "stage 2: its children are ordinary resources. Once they are applied, delete this "
            "App and then its release's Secrets; never run 'helm uninstall', which deletes them"
        )
        if self._gives_advice:
            results.info(message, app, code="bundle-stage")
        return [child for child in held if bundles.is_expanded(child)]

    def _without_bundle(self, origin: str, held: list[Resource]) -> None:
        if self._config.adopt:
            for child in held:
                stages.let_go(child)
            message = f"{origin} is gone; assumed that its Chart carried the cordon when it went"
            self._resources.results.warning(message, code="cordon-assumed")
        elif self._gives_advice:
            message = f"{origin} is gone, but {listed(held)} are still held back; set adopt: true"
            self._resources.results.warning(message, code="handover-unfinished")


def _version(app: Resource) -> str:
    return helmrelease.text_at(app, "spec.version")


def _loop(chain: tuple[Ancestor, ...]) -> KrmError:
    path = " > ".join(f"{link.app.name} ({link.chart[0]})" for link in chain)
    message = f"the bundles form a loop, or nest more than {_MAX_NESTING} deep: {path}; break it"
    return KrmError(message, chain[0].app, code="bundle-loop")
