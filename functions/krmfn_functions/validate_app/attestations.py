"""Records that chart versions passed or failed on platform releases."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from krmfn import Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.model import StrictModel
from krmfn.core.variables import has_placeholder
from krmfn.giantswarm.chart_schema import GROUP
from krmfn.helm.versions import bare, is_exact, parse_range, satisfies
from krmfn.releases.view import Release
from krmfn_functions.validate_app.findings import Findings

KIND = "Attestation"


def _version_or_range(text: str) -> str:
    if not text.strip() or parse_range(text) is None:
        raise ValueError("must be a version, or a range such as 1.4.x")
    return text


class _Record(StrictModel):
    versions: Annotated[
        list[Annotated[str, AfterValidator(_version_or_range)]], Field(min_length=1)
    ]
    platform_releases: Annotated[list[str], Field(min_length=1)]
    result: Literal["passed", "failed"]
    evidence: str = ""


class _Spec(StrictModel):
    chart: str
    catalog: str = ""
    results: list[_Record]


class _Statement(NamedTuple):
    item: Resource
    catalog: str
    record: _Record


class Attestations:
    """The Attestations for one platform release. If none is set, only their format is checked."""

    def __init__(self, resources: ResourceList, platform: str | None, findings: Findings) -> None:
        self._platform = platform
        self._findings = findings
        self._by_chart: dict[str, list[_Statement]] = {}
        for item in resources.in_view(KIND, group=GROUP):
            if resources.is_deployed(item):
                findings.error(
                    f"no cluster knows this kind; annotate it {annotations.LOCAL_CONFIG}: 'true'",
                    item,
                    field="metadata.annotations",
                    code="invalid-object",
                )
            with findings._guarding(item):
                spec = item.read(_Spec)
                self._by_chart.setdefault(spec.chart, []).extend(
                    _Statement(item, spec.catalog, record)
                    for record in spec.results
                    if platform and _covers(record.platform_releases, platform)
                )

    def check(self, release: Release) -> None:
        use, findings = release.use, self._findings
        if not self._platform:
            return
        on_platform = f"on platform release {self._platform}"
        if not use or not use.version or not is_exact(use.version) or has_placeholder(use.chart):
            findings.warning(
                f"its chart or exact version is not known, so no Attestation covers it "
                f"{on_platform}",
                release.item,
                field=release.chart_field,
                code="attestation-missing",
            )
            return
        statements = [
            statement
            for statement in self._by_chart.get(use.chart, ())
            if statement.catalog in ("", use.catalog.name)
            and _covers(statement.record.versions, use.version)
        ]
        subject = f"{use.chart} {use.version}"
        for item, _, record in statements:
            if record.result == "failed":
                evidence = f" ({record.evidence})" if record.evidence else ""
                message = (
                    f"{item} records that {subject} failed {on_platform}{evidence}; "
                    "use another version"
                )
                findings.on_version("error", message, release, code="attestation-failed")
        if not statements:
            message = (
                f"no Attestation covers {subject} {on_platform}; test it, and record the result"
            )
            findings.on_version("warning", message, release, code="attestation-missing")


def _covers(entries: list[str], version: str) -> bool:
    return any(bare(entry) == bare(version) or satisfies(version, entry) for entry in entries)
