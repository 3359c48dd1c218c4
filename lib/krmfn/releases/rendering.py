"""From releases to manifests: an App as chart-operator renders it, a HelmRelease as Flux does."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from krmfn.core.progress import Progress, in_parallel, silent
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.flux import charts, sources
from krmfn.flux.charts import SourceFiles
from krmfn.flux.installed import flux_of
from krmfn.flux.post_render import POST_RENDERING, PostRender
from krmfn.flux.values import integer_paths
from krmfn.flux.versions import Flux
from krmfn.giantswarm.installation import Installation
from krmfn.giantswarm.values import PLATFORM_HELM
from krmfn.helm import template
from krmfn.helm.capabilities import AskedApis
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.fetch.errors import FetchError, NoSuchChartError, NotCachedError
from krmfn.helm.fetch.repository import Fetched
from krmfn.helm.output import hook_events, is_test
from krmfn.helm.stand_ins import stand_in
from krmfn.helm.template import Helm, IntegerType, Request
from krmfn.helm.values.layers import Effective, Values, describe_gaps, fold
from krmfn.kube.kinds import USUAL_APIS
from krmfn.kube.server.api_server import ApiServer
from krmfn.releases.existing import Existing
from krmfn.releases.render_run import Output, RenderRun
from krmfn.releases.rendered import Outcome, Reason, Rendered, Unrendered
from krmfn.releases.repositories import Repositories
from krmfn.releases.view import Release
from krmfn.yaml import Steps, same

NEWEST_HELM = 4
# Each Helm has a default of its own, which would make two renderings differ.
ASSUMED_KUBE_VERSION = "1.34.0"

_FETCHED = (sources.HELM_REPOSITORY, sources.OCI_REPOSITORY, sources.HELM_CHART)
_UNKNOWN_INPUT = "a placeholder, or something that is not in view, decides"


@dataclass(frozen=True, eq=False)
class Context:
    """What the releases of one cluster have in common."""

    resources: ResourceList  # for their sources, credentials and Flux's version
    # For a GitRepository and the path of a chart in it. Any thread may call what it returns.
    files_of: Callable[[Resource, str], Callable[[], SourceFiles]] | None = None
    flux_version: str | None = None  # the user's setting, which overrides the Flux in view

    @cached_property
    def flux(self) -> Flux:
        return flux_of(self.resources, self.flux_version)


class Job(NamedTuple):
    release: Release
    context: Context
    kube_version: str = ""  # this and api_versions describe the release's target cluster
    api_versions: tuple[str, ...] = ()
    revision: int = 1  # above 1, Helm renders an upgrade
    helm: int | None = None  # a major version, in place of the controller's
    integers: Mapping[Steps, IntegerType] | None = None  # overrides the controller's types
    # The release with its variables from Secrets filled in. Only Helm gets its values.
    private: Release | None = None
    existing: Existing | None = None  # what `lookup` finds; by default nothing


class _UnknownChartError(KrmError):
    pass


class Renderer(ExitStack):
    """A context manager. Make one for a run: each index and each chart is fetched once."""

    def __init__(self, *, offline: bool = False, server: ApiServer | None = None) -> None:
        """With a `server`, charts see its version and its APIs in place of Helm's own list."""
        super().__init__()
        self._server = server or ApiServer(is_on=False)
        self._repositories = self.enter_context(Repositories(ResourceList(), offline=offline))
        self._repositories_for = lru_cache(maxsize=None)(self._repositories_of)
        self._charts: dict[bytes, ChartFiles] = {}  # by archive, so that each is searched only once
        self._from_git = lru_cache(maxsize=64)(charts.from_git)
        self._helm = lru_cache(maxsize=None)(_nearest_helm)
        self._outputs: dict[object, Output | Unrendered] = {}

    def render(
        self, jobs: Sequence[Job], progress: Progress = silent, *, verbatim: bool = False
    ) -> list[Outcome]:
        """One outcome for each job. With `verbatim`, a manifest's value is just what Helm gave,
        with random values and Secrets' data, and nothing is cached."""
        work = [self._prepared(job, verbatim) for job in jobs]
        return list(in_parallel(lambda do: do(), work, "Rendering", progress))

    @property
    def assumed_kube_version(self) -> str:
        minor = self._server.version.rpartition(".")[0]
        return f"{minor}.0" if minor else ASSUMED_KUBE_VERSION

    def _prepared(self, job: Job, verbatim: bool) -> Callable[[], Outcome]:
        """Reads the objects in the caller's thread, and returns the work for another thread."""
        release = job.release
        major = job.helm or (PLATFORM_HELM if release.installation else job.context.flux.helm)
        try:
            get_chart = self._chart_getter(job)
            request = _request(job, self.assumed_kube_version)
            helm = self._helm(major)
            flux = None if release.installation else job.context.flux
            post_render = flux and PostRender.of(release.item, helm, flux)
        except KrmError as error:
            failure = _unrendered(error)
            return lambda: failure
        gaps = tuple(
            layer
            for layer in release.effective.gaps
            if not (layer.optional and layer.gap == "absent")
        )
        request = request._replace(check_schema=request.check_schema and not gaps)
        stand_ins = _stand_ins(request.values, release.effective)
        if job.existing and any(own.draws[2] is not own.draws[0] for own in job.existing.own):
            stand_ins = stand_ins or [{**request.values}]  # it may look up what a Secret went into
        private = (job.private or release).item
        is_private = any(private.get(each) != release.item.get(each) for each in POST_RENDERING)

        def work() -> Outcome:
            try:
                chart = get_chart()
                if is_private:
                    message = "a variable from a Secret is in its post-renderers"
                    return Unrendered("layer-unknown", message, chart)
                asked = AskedApis.of(chart, request.values)
                served = self._with_apis(request, asked, job)
                run = RenderRun(helm, chart, served, post_render, stand_ins, job.existing)
                # The disk cache keeps nothing that a Secret went into, so a run keeps its own.
                if (
                    output := self._outputs.get(key := (verbatim, run.key(), job.existing))
                ) is None:
                    output = self._outputs[key] = run.output(verbatim=verbatim)
            except KrmError as error:
                return _unrendered(error)
            if isinstance(output, Unrendered):
                if not gaps:
                    return replace(output, asked=asked)
                message = f"{output.message}. It may need {describe_gaps(gaps)}"
                return Unrendered("layer-unknown", message, chart, asked=asked)
            hooks = [each for each in output.manifests if hook_events(each.value)]
            return Rendered(
                chart.name,
                chart.version,
                helm.major,
                major if major != helm.major else None,
                gaps,
                output.uses_lookup,
                output.uses_capabilities,
                request.check_schema and not chart.has_remote_schema,
                tuple(each for each in output.manifests if not hook_events(each.value)),
                tuple(each for each in hooks if not is_test(each.value)),
                tuple(each for each in hooks if is_test(each.value)),
                output.crd_text,
                chart,
                asked,
                output.key,
                output.lookups,
                output.is_install_instead,
            )

        return work

    def _with_apis(self, request: Request, asked: AskedApis, job: Job) -> Request:
        if not (asked.is_any or job.existing):  # so that it stays in the cache when a CRD is added
            return request._replace(api_versions=())
        is_whole = "v1" in request.api_versions  # as a snapshot lists them, and not only CRDs
        built_in = () if is_whole else self._server.chart_apis
        if built_in is None and not job.existing:
            return request
        apis = (*(USUAL_APIS if built_in is None else built_in), *request.api_versions)
        return request._replace(api_versions=apis, has_all_apis=not job.existing)

    def _files_of(self, fetched: Fetched) -> ChartFiles:
        return self._charts.setdefault(fetched.archive, ChartFiles(fetched.files))

    def _repositories_of(self, context: Context) -> Repositories:
        return self._repositories.for_cluster(context.resources, {})

    def _chart_getter(self, job: Job) -> Callable[[], ChartFiles]:
        repositories, item = self._repositories_for(job.context), job.release.item
        if job.release.installation:
            wanted = _catalog_chart(job.release.installation)
            return lambda: self._files_of(repositories.of_catalog(*wanted))
        source = sources.chart_source(item, job.context.resources)
        if source.item is None:
            raise _UnknownChartError(f"its source, {source.reference}, is not in view")
        spec = charts.spec_of(item, source.item)
        git = sources.git_repository(source, job.context.resources)
        url = "" if git else source.repository_url
        if has_placeholder(f"{url} {source.chart} {source.version} {spec}"):
            raise _UnknownChartError(f"{_UNKNOWN_INPUT} its chart")
        if git and job.context.files_of:
            get_files = job.context.files_of(git, spec.chart)
            return lambda: self._from_git(get_files(), spec, repositories.dependency)
        if source.item.kind not in _FETCHED:
            raise _UnknownChartError(f"charts are not fetched from {source.reference}")

        def get() -> ChartFiles:
            fetched = repositories.of_source(source)
            chart = self._files_of(fetched)
            if source.reference.kind == sources.OCI_REPOSITORY:
                return charts.from_registry(chart, fetched.tag, fetched.digest)
            return charts.from_repository(chart, spec)

        return get


def _nearest_helm(major: int) -> Helm:
    if not template.installed():
        raise KrmError("helm is not on the PATH; install it", code="program-missing")
    return template.nearest(major)


def _catalog_chart(installation: Installation) -> tuple[tuple[str, ...], str, str]:
    catalog, spec = installation.catalog, installation.spec
    if catalog is None or catalog.item is None:
        raise _UnknownChartError(f"Catalog {spec.catalog} is not in view; add it with --given")
    if not installation.version or has_placeholder(spec.name + spec.version):
        raise _UnknownChartError(f"{_UNKNOWN_INPUT} its chart")
    return catalog.urls, spec.name, spec.version


def _request(job: Job, assumed_kube_version: str) -> Request:
    release, effective = job.release, (job.private or job.release).effective
    values = effective.values
    name, namespace = release.identity.release_name, release.identity.target_namespace or "default"
    if not name or has_placeholder(name + namespace):
        raise _UnknownChartError(f"{_UNKNOWN_INPUT} its release's name or namespace")
    integers: Mapping[Steps, IntegerType]
    if release.installation:
        integers = template.whole_numbers(values)
        skips_crds, skips_schema = release.installation.spec.install.skip_crds, False
    else:
        integers = dict.fromkeys(sorted(integer_paths(effective), key=str), "int64")
        item, action = release.item, "install" if job.revision == 1 else "upgrade"
        skips_crds = item.get("spec.install.crds") == "Skip" or item.get("spec.install.skipCRDs")
        skips_schema = item.get(f"spec.{action}.disableSchemaValidation") is True
    integers = integers if job.integers is None else job.integers
    kube_version = job.kube_version or assumed_kube_version
    cluster = job.revision, kube_version, job.api_versions
    return Request(name, namespace, values, integers, *cluster, not skips_schema, not skips_crds)


def _stand_ins(values: Values, effective: Effective) -> list[Values]:
    """Stand-ins for `values`, best first. `effective` has placeholders for Secrets' variables."""
    public = fold(layer for layer in effective.layers if not layer.is_secret)
    has_secrets = any(layer.is_secret and layer.values for layer in effective.layers)
    if not has_secrets and same(values, effective.values):
        return []
    return [stand_in(values, public, effective.values), public]


def _unrendered(error: KrmError) -> Unrendered:
    kinds: list[tuple[bool, Reason]] = [
        (isinstance(error, _UnknownChartError), "chart-unknown"),
        (isinstance(error, NoSuchChartError), "version-missing"),
        (isinstance(error, NotCachedError), "offline"),
        (isinstance(error, FetchError), "repository-down"),
        (error.code == "program-missing", "program-missing"),
        (error.code == "limit-exceeded", "limit-exceeded"),
    ]
    reason: Reason = next((each for fits, each in kinds if fits), "template-failed")
    return Unrendered(reason, error.message)
