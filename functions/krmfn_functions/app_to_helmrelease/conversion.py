"""One run of the function: plan, check and write the conversion of each App."""

from dataclasses import replace

from krmfn import Generated, KrmError, Resource, ResourceList, Results
from krmfn.core import annotations
from krmfn.core.generated import generator_of, is_permanent
from krmfn.core.overrides import for_item
from krmfn.core.resource import ResourceId
from krmfn.flux import helmrelease
from krmfn.giantswarm import handover, idle
from krmfn.giantswarm.installation import Installation, installation_of
from krmfn.releases.rules import CommandInput, Rule, rules_of
from krmfn_functions.app_to_helmrelease import safeguards
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease
from krmfn_functions.app_to_helmrelease.dependencies import check_dependencies
from krmfn_functions.app_to_helmrelease.namespaces import Namespaces
from krmfn_functions.app_to_helmrelease.patches import apply_patches
from krmfn_functions.app_to_helmrelease.plan import Plan, plan_for
from krmfn_functions.app_to_helmrelease.summary import Summary
from krmfn_functions.app_to_helmrelease.writer import Writer, resume

NAME = "app-to-helmrelease"


class Conversion:
    def __init__(self, resources: ResourceList, config: AppToHelmRelease) -> None:
        self._resources = resources
        self._config = config
        self._rules = rules_of(resources)
        self._generated = Generated(resources)
        self._summary = Summary(config)
        self._writer = Writer(resources, self._generated, self._summary)
        self._namespaces = Namespaces(self._generated, self._summary)
        self._charts = handover.LiveCharts(resources)
        self._owners = safeguards.ReleaseOwners()
        self._converted: dict[ResourceId, Resource] = {}
        self._seen: set[Resource | None] = set()

    def convert(self, app: Resource) -> None:
        """Convert one App. If any check fails, none of its objects are written."""
        earlier = self._earlier_release(app)
        self._seen.add(earlier)
        config, findings = self._config, Results()
        if earlier and self._generated.is_from_another_pipeline(earlier):
            message = "the pipeline of another package converts it, so it is left to that one"
            self._resources.results.info(message, app, code="converted-elsewhere")
        elif not app.is_skipped:
            with findings._guarding(app):
                config = for_item(config, app, report_typos=True)
                self._convert(app, earlier, config, findings)
            self._report(app, config, findings)
        if earlier and app.id not in self._converted:
            self._writer.keep_objects_of(earlier)

    def finish(self) -> None:
        results = self._resources.results
        self._writer.write_copies()
        self._namespaces.write(results)
        for release in helmrelease.releases(self._resources):
            if release not in self._seen and self._generated.is_own(release):
                self._without_app(release)
        self._generated.prune()
        if Rule.DEPENDENCIES in self._rules:
            check_dependencies(self._resources, self._converted.values(), self._config.vars)
        if not results.failed:
            if Rule.STAGES in self._rules:
                self._summary.report_progress(results)
            self._summary.report_unmatched_patches(results)

    def _convert(
        self, app: Resource, earlier: Resource | None, config: AppToHelmRelease, findings: Results
    ) -> None:
        if app.id in self._converted:
            raise KrmError("it is in the input twice; remove one", code="release-duplicate")
        if app.is_encrypted:
            message = "it is encrypted with SOPS, so it cannot be marked; convert the decrypted App"
            raise KrmError(message, code="encrypted-object")
        # A permanent HelmRelease is the user's to edit. Plan again only to compare it with the App.
        is_user_owned = earlier is not None and is_permanent(earlier) and config.apps != "local"
        planning = Results() if is_user_owned else findings
        installation = installation_of(app, self._resources, config, planning)
        if isinstance(self._resources, CommandInput):
            self._resources.installations[app] = installation
        plan = self._plan(installation, config, planning)

        safeguards.check_identity(installation, plan, self._resources, config, findings)
        safeguards.check_live_name(installation, self._charts, config, findings)
        has_live_chart = False
        if config.apps == "handover" or (earlier and _is_suspended(earlier)):
            has_live_chart = safeguards.check_handover(installation, self._charts, config, findings)
        if config.apps != "handover" and earlier and _is_suspended(earlier) and not config.adopt:
            raise KrmError(
                f"its handover is at stage 1, and apps: {config.apps} would skip the check of the "
                "cordon; set adopt: true, or delete the generated objects and the App's cordon",
                code="handover-unfinished",
            )
        if earlier and is_user_owned:
            self._recheck(plan, app, earlier, planning, findings)
        elif plan:
            self._check(plan, findings)
        if findings.failed:
            return

        if plan and not is_user_owned:
            self._namespaces.add(plan)
            self._summary.add_plan(plan)
            if earlier and config.adopt:
                resume(earlier)
            self._writer.write(plan, earlier)
        elif plan and earlier:
            self._writer.restore_copies(plan, earlier)
        release = self._earlier_release(app)
        assert release is not None
        self._seen.add(release)
        self._converted[app.id] = app
        self._finish_app(app, release, config, has_live_chart, findings)

    def _plan(
        self, installation: Installation, config: AppToHelmRelease, findings: Results
    ) -> Plan | None:
        app = installation.app
        with findings._guarding(app):
            plan = plan_for(installation, self._resources, self._generated, config, findings)
            if plan and config.patches:
                self._summary.add_patch_targets(plan.objects)
                *plan.repairs, plan.source, plan.release = (
                    apply_patches(wanted, config, app, findings) for wanted in plan.objects
                )
        return None if findings.failed else plan

    def _check(self, plan: Plan, findings: Results) -> None:
        for wanted in plan.objects:
            with findings._guarding():
                self._generated.check(wanted, plan.app)
        safeguards.check_source_is_free(plan, self._resources, findings)
        self._namespaces.check(plan, findings)
        self._owners.check(plan, findings)

    def _recheck(
        self,
        plan: Plan | None,
        app: Resource,
        release: Resource,
        planning: Results,
        findings: Results,
    ) -> None:
        if plan:
            findings.extend(planning)
            safeguards.check_agreement(plan, release, self._resources, findings)
            self._owners.check(plan, findings)
            return
        for fault in planning:
            if fault.severity == "error":
                message = f"its HelmRelease was not compared with it again, because {fault.message}"
                findings.warning(message, app, code="release-unchecked")

    def _finish_app(
        self,
        app: Resource,
        release: Resource,
        config: AppToHelmRelease,
        has_live_chart: bool,
        findings: Results,
    ) -> None:
        if config.adopt:
            resume(release)
        if config.apps == "handover":
            if app.is_local_config and _is_suspended(release):
                findings.warning(
                    "it is local-config, so this package will not deploy its cordon; put the "
                    "cordon on the App that the cluster has, or use apps: local if there is none",
                    app,
                    code="cordon-assumed",
                )
            is_unproven = config.adopt and not has_live_chart and not idle.is_cordoned(app)
            if is_unproven and Rule.STAGES in self._rules:
                findings.warning(
                    "assumed that stage 1 is deployed and the live Chart carries the cordon; "
                    "if not, chart-operator and Flux will fight. Add the Chart with --given",
                    app,
                    code="cordon-assumed",
                )
            handover.cordon(app)
            self._summary.add_stage(release.annotations.get(handover.STAGE, handover.ADOPTED))
            return
        is_at_risk = idle.why_deletion_uninstalls(app, self._charts.of(app, None, config.vars))
        if not app.is_local_config and (is_at_risk or idle.why_idle(app) == "paused"):
            findings.warning(
                "if this App is deployed, it will be pruned, and that uninstalls its release; "
                "use apps: handover for one that is running",
                app,
                code="app-pruned",
            )
        if config.apps == "remove":
            self._resources.remove(app)
        elif not app.is_local_config:
            app.annotations[annotations.LOCAL_CONFIG] = "true"

    def _without_app(self, release: Resource) -> None:
        if not is_permanent(release):
            message = (
                "its App is not in the input, so it is removed. Flux will uninstall the release, "
                "unless you moved the App to another package that converts it. If kpt's exclude "
                "hides the App, use the annotation krmfn.dev/skip instead"
            )
            self._resources.results.warning(message, release, code="release-removed")
        elif self._config.adopt and _is_suspended(release):
            # The App has left the input, but is protected from pruning and may still be live.
            name = helmrelease.identity(release, None).release_name
            safeguards.check_cordon(
                release, name, self._charts, self._config, self._resources.results
            )
            resume(release)
        elif _is_suspended(release):
            message = "its App is gone, but it is still suspended; set adopt: true to resume it"
            self._resources.results.warning(message, release, code="handover-unfinished")

    def _report(self, app: Resource, config: AppToHelmRelease, findings: Results) -> None:
        results = self._resources.results
        if not findings.failed or config.unconvertible == "fail":
            results.extend(findings)
            return
        results.extend(
            replace(
                fault,
                severity="warning",
                message=f"{app} is not converted: {fault.message}",
                related=(app,),
                cause=fault,
            )
            for fault in findings
            if fault.severity == "error"
        )

    def _earlier_release(self, app: Resource) -> Resource | None:
        identity = ResourceId(helmrelease.GROUP, helmrelease.KIND, app.namespace, app.name)
        release = self._generated.existing(identity)
        return release if release and generator_of(release) == NAME else None


def _is_suspended(release: Resource) -> bool:
    return release.annotations.get(handover.STAGE) == handover.SUSPENDED
