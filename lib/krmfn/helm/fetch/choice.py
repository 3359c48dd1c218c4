"""Which chart version a release gets. Apps and each kind of Flux source have their own rule."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from krmfn.helm.fetch.errors import FetchError, NoSuchChartError, NotCachedError
from krmfn.helm.fetch.oci import CHART_LAYERS, OciRepository
from krmfn.helm.fetch.repository import Fetched, Repository
from krmfn.helm.versions import bare, candidates, is_exact, newest, parse_range, resolve

# The last three are the fields of an OCIRepository's `ref`.
Rule = Literal["App", "HelmRepository", "tag", "semver", "digest"]


class Wanted(NamedTuple):
    chart: str
    version: str  # or the range, tag or digest
    rule: Rule
    semver_filter: str = ""
    layer: str = ""  # the media type in an OCIRepository's `layerSelector`

    def __str__(self) -> str:
        note = self.semver_filter and f" with semverFilter {self.semver_filter}"
        return f"{self.chart} {self.version}".strip() + note


def chosen(repository: Repository, wanted: Wanted, dates: Mapping[str, str]) -> str | None:
    """Choose among the `dates` that `repository.versions` gave. A digest is never among them."""
    in_registry, version = isinstance(repository, OciRepository), wanted.version
    if in_registry and (tag := _tag(wanted)):
        return tag if tag in dates else None
    if wanted.rule == "App":
        # app-operator drops a leading `v` but adds none, and 1.2.0+build is not 1.2.0 to it.
        named = next((text for text in (version, bare(version)) if text in dates), None)
        return named if named or is_exact(version) else resolve(version, dates)
    if not in_registry:
        latest_first = sorted(dates, key=dates.__getitem__, reverse=True)
        return version if version in dates else newest(version, latest_first)
    if wanted.rule == "HelmRepository":
        # Helm leaves the tags with a `v` out of its list.
        return newest(version, (tag for tag in dates if tag == bare(tag)))
    return newest(version, candidates(dates, wanted.semver_filter, wanted.layer))


def pull(repository: Repository, wanted: Wanted) -> Fetched:
    is_for_helm = wanted.rule in ("App", "HelmRepository")
    if not isinstance(repository, OciRepository):
        if not is_for_helm:
            raise NoSuchChartError(f"an OCIRepository needs an oci:// URL, not {repository.url}")
        return repository.pull(wanted.chart, _listed(repository, wanted))
    layers = CHART_LAYERS if is_for_helm else tuple(filter(None, [wanted.layer]))
    return repository.pull(wanted.chart, _tag(wanted) or _listed(repository, wanted), layers)


def _tag(wanted: Wanted) -> str | None:
    """Return the tag or digest to pull directly, or None if the tags must be listed first."""
    if wanted.rule in ("tag", "digest"):
        return wanted.version
    if wanted.rule == "semver" or not is_exact(wanted.version):
        return None
    return bare(wanted.version) if wanted.rule == "App" else wanted.version


def _listed(repository: Repository, wanted: Wanted) -> str:
    dates = repository.versions(wanted.chart)
    if version := chosen(repository, wanted, dates):
        return version
    if parse_range(wanted.version) is None:
        raise NoSuchChartError(f"{wanted.version} is neither a version nor a range")
    message = f"{repository.url} does not list {wanted if dates else f'a chart {wanted.chart}'}"
    if repository.is_offline:
        raise NotCachedError(f"{message}, as far as the cache knows")
    if not repository.is_whole():
        raise FetchError(f"{message}, but its index seems cut short")
    raise NoSuchChartError(message)
