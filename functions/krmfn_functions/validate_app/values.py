"""A release's values against its chart. Imported only when a ChartSchema is in view."""

import json
from collections.abc import Sequence

from krmfn import Resource
from krmfn.giantswarm.chart_schema import ChartSchema
from krmfn.giantswarm.values import CATALOG_ROLE
from krmfn.results import listed
from krmfn.schema import Fault, SchemaError
from krmfn.values.layers import Layer, describe_gaps, leaves, lookup
from krmfn.variables import has_placeholder
from krmfn.yaml import Steps, format_path
from krmfn_functions.validate_app.blame import Setter, possible_cures, setter_of
from krmfn_functions.validate_app.chart import Chart
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.releases import Release
from krmfn_functions.validate_app.typos import SharedLayers, Typos
from krmfn_functions.validate_app.view import View


class ValuesCheck:
    def __init__(
        self, releases: Sequence[Release], view: View, complete: bool, findings: Findings
    ) -> None:
        self._view = view
        self._complete = complete
        self._findings = findings
        self._shared = SharedLayers(releases, view.resources)
        self._charts: dict[Resource, tuple[Chart, Typos]] = {}
        self._unusable: set[Resource] = set()

    def check(self, release: Release, recorded: ChartSchema) -> None:
        if recorded.item in self._unusable:
            return
        name = f"{recorded.spec.chart} {recorded.spec.version}"
        try:
            if recorded.item not in self._charts:
                chart = Chart(recorded.spec)
                self._charts[recorded.item] = chart, Typos(chart)
            self._check(release, name, *self._charts[recorded.item])
        except SchemaError as error:
            self._unusable.add(recorded.item)
            message = f"no values can be checked for {name}, because its schema {error.message}"
            self._findings.error(message, recorded.item, field="spec.schema", code=error.code)

    def _check(self, release: Release, name: str, chart: Chart, typos: Typos) -> None:
        item, findings = release.item, self._findings
        rejected: set[Steps] = set()
        if not chart.has_schema:
            message = f"{name} has no schema, so only the spelling of its keys is checked"
            findings.info(message, item, code="values-unchecked")
        elif reason := _why_schema_is_off(item):
            message = f"its values were not checked against the schema, because {reason}"
            findings.info(message, item, code="values-unchecked")
        else:
            layers = self._layers(release)
            faults, remote = chart.verdict(release.effective.values)
            for fault in faults:
                self._reject(release, name, fault, layers, typos)
                rejected.add(fault.path)
            self._say_what_is_unchecked(release, name, layers, remote)
        for layer in release.effective.layers:
            if layer.values and layer not in self._shared:
                for path, meant in typos.within(layer.values):
                    if path not in rejected:
                        self._suggest(item, name, Setter(layer, path), meant)

    def _layers(self, release: Release) -> list[Layer]:
        layers = [
            layer
            for layer in release.effective.layers
            if not (self._complete and layer.optional and layer.gap == "absent")
        ]
        if release.installation and not release.installation.catalog:
            catalog = release.installation.spec.catalog
            layers.insert(0, Layer("Catalog", "", catalog, CATALOG_ROLE, gap="absent"))
        return layers

    def _reject(
        self, release: Release, name: str, fault: Fault, layers: list[Layer], typos: Typos
    ) -> None:
        setter = setter_of(fault.path, release.effective)
        message = (
            f"for {name}, {format_path(fault.path) or 'the mapping of all values'} {fault.problem}"
        )
        if fault.kind == "unknown-key" and (meant := typos.meant(fault.path)):
            message += f" (did you mean {meant}?)"
        field = location = None
        is_absent = fault.problem == "is required"
        if setter:
            source, location = setter.described(self._view)
            is_deleted = lookup(setter.layer.values, setter.path, True) is None
            verb = "deleted with null" if is_deleted else "left out"
            message += f"; {verb if is_absent else 'set'} by {source}"
            field = setter.field
        else:
            message += (
                "; no layer sets it" if is_absent else "; it is as the chart's defaults have it"
            )
        report = self._findings.error
        if cures := possible_cures(fault, setter, layers):
            message += f". It may be put right by {describe_gaps(cures)}"
            report = self._findings.warning
        report(message, release.item, field=field, location=location, code="values-rejected")

    def _suggest(self, item: Resource, name: str, setter: Setter, meant: str) -> None:
        source, location = setter.described(self._view)
        self._findings.warning(
            f"{name} does not know {format_path(setter.path)} (did you mean {meant}?); "
            f"set by {source}",
            item,
            field=setter.field,
            location=location,
            code="values-typo",
        )

    def _say_what_is_unchecked(
        self, release: Release, name: str, layers: list[Layer], remote: list[str]
    ) -> None:
        item, findings = release.item, self._findings
        if any(layer.gap for layer in layers):
            message = f"its values were checked without {describe_gaps(layers)}"
            findings.info(message, item, code="values-unchecked")
        if remote:
            findings.warning(
                f"the schema of {name} leaves some of its values to {listed(remote)}, "
                "which is never fetched, so they were not checked",
                item,
                code="schema-remote-ref",
            )
        if any(layer.is_secret or (layer.item and layer.item.mentions("${")) for layer in layers):
            found = leaves(release.effective.values)
            paths = [
                format_path(path) for path, value in found if has_placeholder(json.dumps(value))
            ]
            if paths:
                findings.warning(
                    f"{listed(paths)} could not be checked for holding ${{...}}; "
                    "give the variables in the option vars",
                    item,
                    code="values-placeholder",
                )


def _why_schema_is_off(item: Resource) -> str | None:
    if item.kind != "HelmRelease":
        return None
    if all(item.get(f"spec.{action}.disableSchemaValidation") for action in ("install", "upgrade")):
        return "it sets disableSchemaValidation"
    if item.get("spec.chart.spec.valuesFiles", ["values.yaml"]) not in (["values.yaml"], []):
        return "valuesFiles replaces the chart's defaults"
    return None
