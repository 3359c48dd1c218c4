"""Which of a repository's charts a release gets. Each platform has its own rule."""

from typing import NamedTuple, NoReturn

from krmfn.helm.fetch.errors import FetchError, NoSuchChartError, NotCachedError
from krmfn.helm.fetch.oci import OciRepository
from krmfn.helm.fetch.repository import Fetched, Repository
from krmfn.helm.versions import bare, filtered, is_exact, newest, parse_range, resolve


class Reference(NamedTuple):
    """An OCIRepository's `ref`, and the media type in its `layerSelector`."""

    digest: str = ""
    semver: str = ""
    semver_filter: str = ""
    tag: str = ""
    layer: str = ""


def as_platform(repository: Repository, chart: str, version: str) -> Fetched:
    """app-operator drops a leading `v`, but adds none, and 1.2.0+build is not 1.2.0 to it."""
    if isinstance(repository, OciRepository) and is_exact(version):
        return repository.pull(chart, bare(version))
    offered = repository.versions(chart)
    chosen = next((text for text in (version, bare(version)) if text in offered), None)
    if not is_exact(version):
        chosen = chosen or resolve(version, offered)
    return repository.pull(chart, chosen or _missing(repository, chart, version))


def as_flux(repository: Repository, chart: str, version: str) -> Fetched:
    """For a HelmRepository."""
    if isinstance(repository, OciRepository):
        if is_exact(version):
            return repository.pull(chart, version)
        # Helm's list of a registry's tags leaves out those with a `v`.
        chosen = newest(version, (tag for tag in repository.versions(chart) if tag == bare(tag)))
    else:
        dates = repository.versions(chart)
        latest_first = sorted(dates, key=dates.__getitem__, reverse=True)
        chosen = version if version in dates else newest(version, latest_first)
    return repository.pull(chart, chosen or _missing(repository, chart, version))


def by_reference(repository: Repository, chart: str, reference: Reference) -> Fetched:
    """For an OCIRepository: a digest beats a range, and that a tag. The default tag is `latest`."""
    if not isinstance(repository, OciRepository):
        raise NoSuchChartError(f"an OCIRepository needs an oci:// URL, not {repository.url}")
    chosen = reference.digest or reference.tag or "latest"
    if reference.semver and not reference.digest:
        tags = filtered(repository.tags(chart), reference.semver_filter)
        note = reference.semver_filter and f" that matches semverFilter {reference.semver_filter}"
        chosen = newest(reference.semver, tags) or _missing(
            repository, chart, reference.semver, note
        )
    return repository.pull(chart, chosen, (reference.layer,) if reference.layer else ())


def _missing(repository: Repository, chart: str, version: str, note: str = "") -> NoReturn:
    if parse_range(version) is None:
        raise NoSuchChartError(f"{version} is neither a version nor a range")
    what = f"{chart} {version or '*'}{note}" if repository.versions(chart) else f"a chart {chart}"
    message = f"{repository.url} does not list {what}"
    if repository.is_recalled:
        raise NotCachedError(f"{message}, as far as the cache knows")
    if not repository.is_whole():
        raise FetchError(f"{message}, but its index seems cut short")
    raise NoSuchChartError(message)
