"""Turning Helm's outcome for each release into results, at the lines that validate-app finds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from krmfn.core import annotations
from krmfn.core.positions import Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result
from krmfn.errors import KrmError
from krmfn.giantswarm import chart_schema
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.chart_values import chart_values
from krmfn.helm.fetch.archive import chart_in
from krmfn.helm.values.layers import describe_gaps
from krmfn.releases.rendered import Outcome, Rendered, Unrendered
from krmfn.repo.chart_roots import can_follow, why_unfollowed
from krmfn.repo.deployed import Deployed
from krmfn.workflows.account import Account
from krmfn.workflows.check.coverage import release

_REJECTED = "values-rejected"
# When a release has one of these errors, Helm's failure on it says nothing new.
_CAUSES = (
    "invalid-object",
    "unknown-field",
    "controller-refuses",
    "invalid-values",
    "values-key-missing",
    "variable-undefined",
    "variable-invalid",
    "source-missing",
    "reference-missing",
    "name-too-long",
    "version-not-offered",
)


def schemas_of(outcomes: Mapping[Deployed, Outcome]) -> Iterator[Resource]:
    """A ChartSchema for each chart that was fetched, for the releases that use it."""
    users: dict[tuple[str, bool], tuple[ChartFiles, list[str]]] = {}
    for each, outcome in outcomes.items():
        if chart := outcome.files:
            key = chart.digest, isinstance(outcome, Rendered) and outcome.schema_checked
            users.setdefault(key, (chart, []))[1].append(str(each.item.id))
    for (digest, is_accepted), (chart, releases) in users.items():
        with suppress(KrmError):  # Helm's outcome already covers a chart that we cannot read
            spec = {"catalog": "", "chart": chart.name, "version": chart.version}
            notes = {chart_schema.RELEASES: "\n".join(releases)}
            notes |= {chart_schema.ACCEPTED: "true"} if is_accepted else {}
            yield Resource.from_value(
                {
                    "apiVersion": annotations.API_VERSION,
                    "kind": chart_schema.KIND,
                    "metadata": {"name": digest, "annotations": notes},
                    "spec": spec | chart_values(chart_in(chart.files, chart.name), chart.name),
                }
            )


def with_helm_results(
    found: Iterable[Result], outcomes: Mapping[Deployed, Outcome], account: Account
) -> list[Result]:
    """Adds Helm's results to `found`.

    Helm decides whether a release's values are rejected; validate-app's results then say which.
    """
    by_item: dict[ResourceId | None, list[Result]] = {}
    for result in found:
        # Drop results about the ChartSchemas that `schemas_of` made: the user cannot fix those.
        if not (result.item and result.item.kind == chart_schema.KIND and not result.item.file):
            by_item.setdefault(result.item.id if result.item else None, []).append(result)
    for each, outcome in outcomes.items():
        own_results = by_item.get(each.item.id, [])
        if isinstance(outcome, Rendered):
            account.examine(release(each))
            for noun, reason in _limits(each, outcome):
                account.pass_over(release(each, noun), reason)
        elif outcome.would_fail:
            account.examine(release(each))
            account.leave_out(release(each, "failing release's objects"))
            has_cause = any(
                result.severity == "error" and result.code in _CAUSES
                for name in _input_ids(each)
                for result in by_item.get(name, ())
            )
            by_item[each.item.id] = list(_failure_results(each, outcome, own_results, has_cause))
        else:
            field = each.release.chart_field
            reason = Result("info", "chart-unchecked", outcome.message, each.item, field)
            account.pass_over(release(each), reason)
    return [result for results in by_item.values() for result in results]


def values_field(each: Deployed) -> str:
    """The field to report when it is not known which value is at fault."""
    fields = ("spec.values", "spec.valuesFrom", "spec.userConfig", "spec.extraConfigs")
    return next((field for field in fields if each.item.has(field)), each.release.chart_field)


def _input_ids(each: Deployed) -> list[ResourceId]:
    layers = (layer.item.id for layer in each.release.effective.layers if layer.item)
    source = each.release.use and each.release.use.source
    return [each.item.id, *layers, *([source.id] if source else [])]


def _limits(each: Deployed, rendered: Rendered) -> Iterator[tuple[str, Result]]:
    """The parts of a rendered release that are not checked, each with its noun."""
    if can_follow(each) and (reason := why_unfollowed(each, rendered)):
        yield "chart's Flux object", reason
    if rendered.missing_helm:
        message = rendered.helm_warning
        yield "release's Helm version", Result("info", "helm-unchecked", message, each.item)
    if rendered.gaps:
        message = f"it is rendered without {describe_gaps(rendered.gaps)}"
    elif rendered.files.has_remote_schema:
        message = (
            f"the schema of {rendered.chart} refers to a URL, which is not downloaded, so the "
            "values that are described there are not checked"
        )
    else:
        return
    field = values_field(each)
    yield "release's values", Result("info", "values-unchecked", message, each.item, field)


def _failure_results(
    each: Deployed, outcome: Unrendered, own_results: Sequence[Result], has_cause: bool
) -> Iterator[Result]:
    item, message = each.item, outcome.message
    rejections = [result for result in own_results if result.code == _REJECTED]
    yield from (result for result in own_results if result.code != _REJECTED)
    if outcome.reason == "schema-rejected" and rejections:
        yield from (replace(result, severity="error") for result in rejections)
    elif has_cause:
        return
    elif outcome.reason == "version-missing":
        at = _version_location(each)
        yield Result("error", "version-not-offered", message, at.item, str(at.path))
    else:
        code = _REJECTED if outcome.reason == "schema-rejected" else "render-failed"
        yield Result("error", code, message, item, values_field(each))


def _version_location(each: Deployed) -> Location:
    """The field that holds the chart's version, which may be in the release's source.

    The source is taken from the cluster's objects: the release's copy may hold Secrets' variables.
    """
    if (use := each.release.use) and use.version_holder.has(use.version_field):
        for item in each.cluster.objects:
            if item.id == use.version_holder.id:
                return Location(item, use.version_field)
    in_git = "spec.chart.spec.chart"
    return Location(each.item, in_git if each.item.has(in_git) else each.release.chart_field)
