"""One run of the function: read every release, and apply the rules to it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from krmfn import KrmError, Resource, ResourceList, Results
from krmfn.core.packages import is_applied
from krmfn.core.results import listed, note_unchecked, number
from krmfn.flux.installed import installed_minor
from krmfn.flux.integer_pins import check_pins
from krmfn.giantswarm import app, catalog
from krmfn.giantswarm.catalog_status import Listings
from krmfn.giantswarm.chart_schema import ChartSchemas
from krmfn.giantswarm.entries import Entries
from krmfn.releases.rules import CommandInput, Rule, rules_of
from krmfn.releases.view import Release, ReleaseReader, is_release, successors
from krmfn.yaml import format_path
from krmfn_functions.validate_app import changes, neighbours
from krmfn_functions.validate_app.absences import Absences
from krmfn_functions.validate_app.admission import check_admission, regraded
from krmfn_functions.validate_app.attestations import Attestations
from krmfn_functions.validate_app.config import ValidateApp
from krmfn_functions.validate_app.definitions import Definitions
from krmfn_functions.validate_app.dependencies import check_dependencies, check_kustomization_order
from krmfn_functions.validate_app.findings import Findings
from krmfn_functions.validate_app.flux_fields import NEWEST_MINOR, VERSIONS
from krmfn_functions.validate_app.flux_versions import check_flux_version
from krmfn_functions.validate_app.references import check_flux_references, check_references
from krmfn_functions.validate_app.refusals import check_refusals
from krmfn_functions.validate_app.restrictions import check_restrictions
from krmfn_functions.validate_app.structure import check_structure, check_type, readable
from krmfn_functions.validate_app.tenancy import check_tenancy
from krmfn_functions.validate_app.variables import check_variables
from krmfn_functions.validate_app.versions import Versions
from krmfn_functions.validate_app.view import View

T = TypeVar("T")


class Validation:
    def __init__(self, resources: ResourceList, config: ValidateApp) -> None:
        self._config = config
        self._written = resources
        self._rules = rules_of(resources)
        self._view = View(resources, config.vars)
        self._resources = self._view.resources
        self._reader = ReleaseReader(self._resources, config._substituted(config.vars))
        self.findings = Findings(self._view, config, self._rules)
        self._flux = config.flux_minor or installed_minor(self._resources)
        # A detected Flux with our newest fields may be newer still, unless fluxVersion is set.
        is_known = self._flux is not None and self._flux < NEWEST_MINOR + bool(config.flux_minor)
        self._definitions = Definitions(self._resources, is_known, self.findings)
        completeness = resources.completeness if isinstance(resources, CommandInput) else "whole"
        self._absences = Absences(self._resources, config, completeness, self.findings)

    def run(self) -> None:
        resources, findings = self._resources, self.findings
        for fault in self._view.faults:
            findings.caught(fault)
        if Rule.VARIABLES in self._rules:
            check_variables(self._written, self._config.vars, findings)
        without_schema = []
        for item in resources:
            with findings._guarding(item):
                if not self._check_form(item):
                    without_schema.append(item)
                elif isinstance(self._written, CommandInput):
                    self._written.validated.add(item.id)
        items, context = self._split_releases()
        if Rule.RELEASES in self._rules:
            self._definitions.say_what_is_unchecked()
            self._note_without_schema(without_schema)
            self._check_releases(items, context)
        else:
            for item in (item for item in items if item.kind == app.KIND):
                check_structure(item, findings)

    def _note_without_schema(self, items: list[Resource]) -> None:
        if kinds := [item.kind for item in items if is_applied(item)]:
            what = f"the fields of {number(len(kinds), 'object')} with no schema in view"
            note_unchecked(self._written.results, f"{what} ({listed(sorted(set(kinds)))})")

    def _check_releases(self, items: list[Resource], context: list[Resource]) -> None:
        resources, findings = self._resources, self.findings
        checked = list(filter(None, map(self._read, items)))
        if isinstance(self._written, CommandInput):
            self._written.releases = {release.item: release for release in checked}
        others = self._reader.read_quietly(context)
        taken_over = successors((*checked, *others))
        # Count an App and its HelmRelease once: as the HelmRelease, unless the input lacks it.
        is_checked = set(checked)
        duplicates = {
            successor if old in is_checked and successor not in is_checked else old
            for old, successor in taken_over.items()
        }
        own = [release for release in checked if release not in duplicates]
        running = own + [release for release in others if release not in duplicates]

        for release in checked:
            with findings._guarding(release.item):
                self._check_alone(release)
                # A local-config App's references are checked once, on its HelmRelease.
                is_source = release in duplicates and release.item.is_local_config
                if Rule.REFERENCES in self._rules and not is_source:
                    check_references(release, resources, self._absences, findings)
        if Rule.DEPENDENCIES in self._rules:
            existing = {item.id for item in items if not item.is_local_config}
            existing |= {item.id for item in context}
            ours, theirs = ([each.item for each in group] for group in (own, others))
            check_dependencies(ours, theirs, existing, self._absences, findings)
            check_kustomization_order(resources, self._absences, findings)
        neighbours.check_repeats(checked, self._view, findings)
        with findings._guarding():
            neighbours.check_twins(self._view, findings)
        neighbours.check_owners(own, running, findings)
        neighbours.check_apps(_apps(checked), _apps((*checked, *others)), findings)
        changes.check_handovers(taken_over, is_checked, findings)
        if Rule.REMOVALS in self._rules:
            with findings._guarding():
                changes.check_removals(items, self._view, findings)
        if own and not any(item not in resources for item in context):
            what = "whether a change uninstalls a release, because no earlier state is in view"
            note_unchecked(self._written.results, what)
        self._check_charts(own, running)
        with findings._guarding():
            self._check_values(own)

    def _check_form(self, item: Resource) -> bool:
        """Returns whether the fields of its kind are known. An App's are checked later."""
        check_type(item, self.findings)
        if item.group == app.GROUP and item.kind in (app.KIND, catalog.KIND):
            if item.kind == catalog.KIND and not item.is_placeholder:
                check_structure(item, self.findings)
            return True
        if item.group in VERSIONS and not item.is_local_config and Rule.RELEASES in self._rules:
            check_flux_version(item, self._flux, self._config.from_git, self.findings)
            has_schema = self._definitions.check(item)
            check_refusals(item, self._resources, self.findings)
            if Rule.REFERENCES in self._rules:
                check_flux_references(item, self._absences)
            return has_schema
        return "." in item.group and self._definitions.check(item)

    def _split_releases(self) -> tuple[list[Resource], list[Resource]]:
        """Return the releases to check, and the other releases in view, which are only context."""
        resources = self._resources
        items: list[Resource] = []
        context: list[Resource] = []
        for item in (*resources, *resources.given):
            with self.findings._guarding(item):
                if not is_release(item) or item.is_placeholder:
                    continue
                is_ours = item in resources and (item.kind == app.KIND or not item.is_local_config)
                (items if is_ours else context).append(item)
        replaced = {item.id for item in items}
        return items, [item for item in context if item.id not in replaced]

    def _read(self, item: Resource) -> Release | None:
        findings, read_results = self.findings, Results()
        findings.check_annotation(item)
        unreadable = check_structure(item, findings) if item.kind == app.KIND else []
        try:
            release = self._reader.read(readable(item, unreadable, self._view), read_results)
        except KrmError as error:
            if unreadable and error.code in ("partial-app", "invalid-object"):
                fields = ", ".join(map(format_path, unreadable))
                message = f"the other rules were not applied, because they need {fields}"
                findings.warning(message, item, code="release-unchecked")
            elif not findings.has_error_at(item, error.field or "kind"):
                findings.caught(error, item)
            return None
        if release.installation:
            findings.extend(regraded(release.installation, read_results, findings))
        else:
            findings.extend(
                r for r in read_results if not findings.has_error_at(item, r.field or "kind")
            )
        return release

    def _check_alone(self, release: Release) -> None:
        if release.installation:
            check_admission(release.installation, self._config.deny, self.findings)
        else:
            check_pins(release.item, release.effective, self.findings)
            if self._config.tenancy:
                check_tenancy(release, self.findings)
        if self._view.has_earlier:
            changes.check_change(release, self._view, self.findings)

    def _check_charts(self, own: Sequence[Release], running: Sequence[Release]) -> None:
        config, findings = self._config, self.findings
        entries = self._index(Entries)
        versions = Versions(entries, self._index(Listings), findings)
        attestations = Attestations(self._resources, config.platform_release, findings)
        singletons = neighbours.Singletons(running)
        for release in own:
            if entry := release.use and entries.find(release.use):
                check_restrictions(release, entry.restrictions, config.provider, findings)
                singletons.check(release, entry.restrictions, findings)
            else:
                what = "the version and restrictions of charts that discover-catalog has not listed"
                note_unchecked(self._written.results, what)
            versions.check(release)
            attestations.check(release)

    def _check_values(self, own: Sequence[Release]) -> None:
        schemas = self._index(ChartSchemas)
        found = []
        lacking: dict[object, tuple[str, Release]] = {}
        for release in own:
            use = release.use
            if recorded := schemas.made_for(release.id) or (use and schemas.find(use)):
                found.append((release, recorded))
            else:
                chart = f"{use.chart} {use.version or ''}".strip() if use else "its chart"
                lacking.setdefault(chart if use else release, (chart, release))
        for chart, release in lacking.values() if Rule.COVERAGE in self._rules else ():
            # Warn if only other versions have a schema, or an upgrade would silently end the check.
            is_stale = release.use and schemas.has_chart(release.use)
            is_expected = is_stale or (self._config.complete and self._config.strict)
            # Equal messages are printed once, so a plain note does not name the chart.
            (self.findings.warning if is_expected else self.findings.info)(
                f"the values{f' for {chart}' if is_expected else ''} are not checked, because the "
                "chart's ChartSchema is not in view; discover-catalog makes one",
                release.item,
                code="schema-missing",
            )
        if found:
            # These bring in jsonschema, which is slow to import.
            from krmfn_functions.validate_app.typos import SharedLayers
            from krmfn_functions.validate_app.values import check_values

            shared = SharedLayers(own, self._resources)
            check_values(found, self._flux, shared, self._view, self.findings)

    def _index(self, build: Callable[[ResourceList], T]) -> T:
        """Build an index. If an object is malformed, report it and return an empty index."""
        with self.findings._guarding():
            return build(self._resources)
        return build(ResourceList())


def _apps(releases: Sequence[Release]) -> list[Release]:
    return [release for release in releases if release.installation]
