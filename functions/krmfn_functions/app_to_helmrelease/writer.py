"""Write a plan's generated objects, and the copies that they refer to."""

from typing import Any

from krmfn import Generated, Resource, ResourceList
from krmfn.core.generated import is_permanent
from krmfn.flux import helmrelease, sources
from krmfn.flux.image_automation import marker_on
from krmfn.giantswarm import handover
from krmfn.helm.values.copies import Copy
from krmfn.helm.values.objects import watch
from krmfn_functions.app_to_helmrelease.patches import apply_patches
from krmfn_functions.app_to_helmrelease.plan import Plan
from krmfn_functions.app_to_helmrelease.summary import Summary


class Writer:
    def __init__(self, resources: ResourceList, generated: Generated, summary: Summary) -> None:
        self._summary = summary
        self._resources = resources
        self._generated = generated
        self._copies: dict[Copy, list[Plan]] = {}

    def write(self, plan: Plan, earlier: Resource | None) -> None:
        """`earlier` is the HelmRelease that an earlier run generated."""
        config, app = plan.config, plan.app
        if config.apps == "handover":
            # A HelmRelease generated earlier with `apps: local` is already running.
            stage = handover.ADOPTED if config.adopt or earlier else handover.SUSPENDED
            spec = {key: value for key, value in plan.release["spec"].items() if key != "suspend"}
            plan.release["spec"] = ({"suspend": True} if stage == handover.SUSPENDED else {}) | spec
            _annotate(plan.release, {handover.STAGE: stage})

        was_protected = handover.is_protected(app) and not handover.is_cordoned_by_us(app)
        for wanted in plan.objects:
            if config.apps == "handover" or was_protected:
                _protect(wanted)
            item = self._generated.put(wanted, app, permanent=config.apps != "local")
            self._carry_marker(plan, item)
        if earlier and config.apps == "local":
            earlier.annotations.pop(handover.STAGE, None)
        for copy in plan.copies:
            self._copies.setdefault(copy, []).append(plan)
        if config.watch_values:
            for layer in plan.installation.effective.layers:
                is_read = layer.namespace == app.namespace
                if is_read and layer.item and self._resources.is_deployed(layer.item):
                    watch(layer.item)

    def restore_copies(self, plan: Plan, release: Resource) -> None:
        """Recreate deleted copies that the release still uses. Users delete one to refresh it."""
        needed = {entry.name for entry in helmrelease.values_references(release)}
        for copy in plan.copies:
            is_needed = copy.name in needed or copy.name == helmrelease.kubeconfig_name(release)
            if is_needed and not copy.existing(self._generated):
                self._copies.setdefault(copy, []).append(plan)

    def write_copies(self) -> None:
        """Write each copy once, even if several releases use it."""
        for copy, plans in self._copies.items():
            first, source = plans[0], plans[0].copies[copy]
            permanent = any(plan.config.apps != "local" for plan in plans)
            wanted = copy.wanted(source, watched=first.config.watch_values)
            wanted = apply_patches(wanted, first.config, first.app, self._resources.results)
            self._summary.add_patch_targets([wanted])
            item = copy.put(self._generated, source, wanted, beside=first.app, permanent=permanent)
            if any(plan.config.apps == "handover" for plan in plans):
                item.annotations.update(handover.protection(item.annotations))

    def keep_objects_of(self, release: Resource) -> None:
        """Keep a skipped or failed App's objects, since pruning them uninstalls its release."""
        for item in filter(None, map(self._generated.existing, sources.objects_named_by(release))):
            self._generated.keep(item)

    def _carry_marker(self, plan: Plan, item: Resource) -> None:
        """Copy the App's image automation marker, the comment by which Flux finds the version."""
        if plan.version_field and plan.version_field[0] == item.kind:
            field = plan.version_field[1]
            marker = marker_on(plan.app, "spec.version")
            if marker and item.has(field):
                item.set_comment(field, marker)
            elif not is_permanent(item) and marker_on(item, field):
                item.set_comment(field, None)


def resume(release: Resource) -> None:
    """Resume a release that stage 1 suspended. If the user suspends it later, leave it so."""
    if release.annotations.get(handover.STAGE) == handover.SUSPENDED:
        release.delete("spec.suspend")
        release.annotations[handover.STAGE] = handover.ADOPTED


def _protect(wanted: dict[str, Any]) -> None:
    _annotate(wanted, handover.protection(wanted["metadata"].get("annotations", {})))


def _annotate(wanted: dict[str, Any], notes: dict[str, str]) -> None:
    metadata = wanted["metadata"]
    wanted["metadata"] = metadata | {"annotations": metadata.get("annotations", {}) | notes}
