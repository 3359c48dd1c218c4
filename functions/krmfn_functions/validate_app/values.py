"""Validate a release's values against its chart. Imported only when a ChartSchema is in view."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from krmfn import Resource
from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease
from krmfn.giantswarm.chart_defaults import Helm
from krmfn.giantswarm.chart_schema import ACCEPTED, RELEASES, ChartSchema
from krmfn.giantswarm.values import CATALOG_ROLE
from krmfn.helm.values.layers import Effective, Layer, describe_gaps, leaves, lookup
from krmfn.kube.schema.demands import REQUIRED, Fault
from krmfn.kube.schema.keywords import SchemaError
from krmfn.releases.rules import Rule
from krmfn.releases.view import Release
from krmfn.yaml import Steps, format_path
from krmfn_functions.validate_app.blame import Setter, possible_cures, setter_of
from krmfn_functions.validate_app.chart import Chart
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.typos import SharedLayers, Typos
from krmfn_functions.validate_app.view import View


def check_values(
    found: Sequence[tuple[Release, ChartSchema]],
    flux: int | None,
    shared: SharedLayers,
    view: View,
    findings: Findings,
) -> None:
    checks: dict[tuple[Resource, Helm], _ChartCheck | None] = {}
    for release, (spec, item) in found:
        # An App is installed by chart-operator, with its own version of Helm.
        helm = Helm.V3_19 if release.installation else Helm.of_flux(flux)
        name, key = f"{spec.chart} {spec.version}", (item, helm)
        try:
            if key not in checks:
                chart = Chart(spec, helm)
                checks[key] = _ChartCheck(
                    name, chart, Typos(chart), item.annotations, view, findings
                )
            if check := checks[key]:
                check.check(release, shared)
        except SchemaError as error:
            checks[key] = None
            verdict = f"{helm.value} refuses any values for {name}"
            if error.code != SchemaError.code:
                verdict = f"no values can be checked for {name}"
            message = f"{verdict}, because its schema {error.message}"
            findings.error(
                message, item, field="spec.schema", related=(release.item,), code=error.code
            )


@dataclass(frozen=True)
class _ChartCheck:
    name: str
    chart: Chart
    typos: Typos
    notes: Mapping[str, str]  # the ChartSchema's annotations
    view: View
    findings: Findings

    def check(self, release: Release, shared: SharedLayers) -> None:
        rejected: set[Steps] = set()
        if reason := self._why_schema_is_off(release.item):
            message = f"only the spelling of its values' keys is checked, because {reason}"
            if Rule.COVERAGE in self.findings.rules:
                self.findings.info(message, release.item, code="values-unchecked")
        elif self.notes.get(ACCEPTED) == "true":
            self._say_what_is_unchecked(release, self._layers(release), [])
        else:
            layers = self._layers(release)
            faults, remote = self.chart.verdict(release.effective.values)
            for fault in faults:
                self._reject(release, fault, layers)
                rejected.add(fault.path)
            self._say_what_is_unchecked(release, layers, remote)
        for layer in release.effective.layers:
            if layer.values and layer not in shared:
                for path, meant in self.typos.within(layer.values):
                    if path not in rejected:
                        self._suggest(release, Setter(layer, path), meant)

    def _why_schema_is_off(self, item: Resource) -> str | None:
        if not self.chart.has_schema:
            return f"{self.name} has no schema"
        if item.kind != helmrelease.KIND:
            return None
        if all(item.get(f"spec.{step}.disableSchemaValidation") for step in ("install", "upgrade")):
            return "it sets disableSchemaValidation"
        files = item.get("spec.chart.spec.valuesFiles", [])
        if files not in ([], ["values.yaml"]) and RELEASES not in self.notes:
            return "valuesFiles replaces the chart's defaults"
        return None

    def _layers(self, release: Release) -> list[Layer]:
        """The release's layers, including those that may exist but are not in view."""
        layers = [
            layer
            for layer in release.effective.layers
            if not (self.findings.sees_everything and layer.optional and layer.gap == "absent")
        ]
        if release.installation and not release.installation.catalog:
            catalog = release.installation.spec.catalog
            layers.insert(0, Layer("Catalog", "", catalog, CATALOG_ROLE, gap="absent"))
        return layers

    def _reject(self, release: Release, fault: Fault, layers: list[Layer]) -> None:
        setter = setter_of(fault.path, release.effective)
        message = f"for {self.name}, {self._shown(fault.path, release)} {fault.problem}"
        if fault.detail and not _may_be_secret(fault.path, release):
            message += f" ({fault.detail})"
        is_unknown = fault.kind == "unknown-key"
        if is_unknown and (meant := self.typos.meant(fault.path)):
            message += f" (did you mean {meant}?)"
        field = location = None
        if is_unknown and self.chart.is_added_by_helm(fault.path):
            message += "; Helm itself adds this key, so only the chart's author can correct it"
            layers = []
        elif setter:
            source, location = setter.described(self.view)
            is_deleted = lookup(setter.layer.values, setter.path, True) is None
            absence = "deleted with null" if is_deleted else "left out"
            message += f"; {absence if fault.problem == REQUIRED else 'set'} by {source}"
            field = setter.field
        elif fault.problem == REQUIRED:
            message += "; no layer sets it"
        elif fault.path:
            message += "; the value comes from the chart's defaults"
        report = self.findings.error
        if cures := possible_cures(fault, setter, layers):
            message += f". A layer that could not be read may correct it: {describe_gaps(cures)}"
            report = self.findings.warning
        report(message, release.item, field=field, location=location, code="values-rejected")

    def _suggest(self, release: Release, setter: Setter, meant: str) -> None:
        source, location = setter.described(self.view)
        self.findings.warning(
            f"{self.name} does not know {self._shown(setter.path, release)} "
            f"(did you mean {meant}?); set by {source}",
            release.item,
            field=setter.field,
            location=location,
            code="values-typo",
        )

    def _say_what_is_unchecked(
        self, release: Release, layers: list[Layer], remote: list[str]
    ) -> None:
        item, findings = release.item, self.findings
        if Rule.COVERAGE not in findings.rules:
            return
        if any(layer.gap for layer in layers):
            message = f"its values were checked without {describe_gaps(layers)}"
            findings.info(message, item, code="values-unchecked")
        if remote:
            findings.warning(
                f"the schema of {self.name} refers to {listed(remote)}, which krmfn does not "
                "download, so the values that it describes were not checked",
                item,
                code="schema-remote-ref",
            )
        if not any(
            layer.is_secret or (layer.item and layer.item.mentions("${")) for layer in layers
        ):
            return
        found = leaves(release.effective.values)
        if paths := [path for path, value in found if has_placeholder(json.dumps((path, value)))]:
            findings.warning(
                f"{listed([self._shown(path, release) for path in paths])} could not be checked, "
                "because of a ${...} in it; pass the variables in the option vars",
                item,
                code="values-placeholder",
            )

    def _shown(self, path: Steps, release: Release) -> str:
        masked = self.typos.masked(path)
        first = next((at for at, step in enumerate(path) if step != masked[at]), None)
        if first is not None and _may_be_secret(path[: first + 1], release):
            path = masked
        return format_path(path) or "the mapping of all values"


def _may_be_secret(path: Steps, release: Release) -> bool:
    secrets = [layer for layer in release.effective.layers if layer.is_secret and layer.values]
    return bool(secrets) and (
        not path or any(setter_of(path, Effective(s.values or {}, [s])) for s in secrets)
    )
