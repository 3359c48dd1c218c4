"""Charts that the repository itself holds, which can change while no object does."""

import posixpath
from functools import cache

from krmfn.errors import KrmError
from krmfn.flux import charts, helmrelease, sources
from krmfn.repo import sourceignore
from krmfn.repo.deployed import Deployed
from krmfn.repo.paths import is_within, joined
from krmfn.workflows.diff.before_and_after import RootPair
from krmfn.workflows.diff.changed_files import ChangedFiles
from krmfn.workflows.diff.named_paths import NamedPaths
from krmfn.workflows.diff.release_inputs import git_source_of, source_of

_SOURCE_KINDS = (*sources.OF_MANIFESTS, sources.HELM_CHART)
_FILTERS = (sourceignore.FILE_NAME, ".gitmodules")  # these decide which files a source has


class LocalCharts:
    def __init__(self, files: ChangedFiles, named: NamedPaths) -> None:
        self._artifacts = named.artifacts
        self._changed = set(files.paths)
        self._in_charts = set(filter(files.is_of_chart, files.paths))
        self._has_other_filter = any(posixpath.basename(path) in _FILTERS for path in files.paths)
        self._may_have_values = any(map(files.may_be_values, files.paths))
        self._paths = cache(charts.paths_in_git)
        self.read: set[str] = set()
        """The changed files that the chart of some release was found to have."""

    def may_be_in(self, pair: RootPair) -> bool:
        """Whether a root may have a release whose chart or valuesFiles have changed."""
        names = pair.possible_names
        if self._in_charts or self._has_other_filter or self._artifacts:
            kinds = set(_SOURCE_KINDS) - {sources.OCI_REPOSITORY}
            return names.may_have(helmrelease.KIND) and any(map(names.may_have, kinds))
        # A HelmChart, which may be in another root, has the valuesFiles of a release's chartRef.
        has_reference = pair.builds[-1].recipe.has_word(sources.HELM_CHART.encode())
        return any(map(self._may_name_values, pair.cluster.pairs if has_reference else [pair]))

    def _may_name_values(self, pair: RootPair) -> bool:
        recipe = pair.builds[-1].recipe
        is_named = (recipe.has_word(path.encode(errors="replace")) for path in self._changed)
        return recipe.has_word(b"valuesFiles") and (self._may_have_values or any(is_named))

    def is_changed(self, deployed: Deployed) -> bool:
        """Whether the release's chart, on its side of the diff, may have a file that changes."""
        if deployed.release.installation:
            return False
        source, git = source_of(deployed), git_source_of(deployed)
        try:
            spec = charts.spec_of(deployed.release.item, source.item)
            files = git and deployed.cluster.repository.sources.local_chart_files(git, spec.chart)
        except KrmError:
            return True  # rendering it says what is wrong
        if files:
            read = self._changed.intersection(map(files.origin, self._paths(files, spec)))
            self.read |= read
            return bool(read) or self._has_other_filter
        # Its source may be made of this repository. Rendering it says what is not known.
        if source.reference.kind == sources.EXTERNAL_ARTIFACT:
            is_copied = (each == source.reference.name or "$" in each for each in self._artifacts)
            return bool(self._in_charts) or any(is_copied)
        is_path = source.reference.kind in _SOURCE_KINDS and bool(spec.chart)
        chart, *values = (joined(path.lstrip("/")) for path in (spec.chart, *spec.values_files))
        has_file = any(is_within(file, chart) for file in self._in_charts)
        return is_path and (has_file or not self._changed.isdisjoint(values))
