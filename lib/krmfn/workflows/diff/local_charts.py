"""Charts that the repository itself holds, which can change while no object does."""

import posixpath
from functools import cache

from krmfn.errors import KrmError
from krmfn.flux import charts, helmrelease, sources
from krmfn.repo import sourceignore
from krmfn.repo.deployed import Deployed
from krmfn.repo.paths import is_within, joined
from krmfn.repo.workspace import YAML_SUFFIXES
from krmfn.workflows.diff.before_and_after import RootPair
from krmfn.workflows.diff.changed_files import ChangedFiles
from krmfn.workflows.diff.release_inputs import git_source_of, source_of

_SOURCE_KINDS = (*sources.OF_MANIFESTS, sources.HELM_CHART)


class LocalCharts:
    def __init__(self, files: ChangedFiles) -> None:
        self._changed = set(files.paths)
        self._in_charts = set(filter(files.is_of_chart, files.paths))
        self._has_other_filter = any(
            posixpath.basename(path) == sourceignore.FILE_NAME for path in files.paths
        )
        self._has_unread_yaml = any(path.endswith(YAML_SUFFIXES) for path in files.not_read())
        self._paths = cache(charts.paths_in_git)
        self.read: set[str] = set()
        """The changed files that the chart of some release was found to have."""

    def may_be_in(self, pair: RootPair) -> bool:
        """Whether a root may have a release whose chart or valuesFiles have changed."""
        if self._in_charts or self._has_other_filter:
            kinds = set(_SOURCE_KINDS) - {sources.OCI_REPOSITORY}
            names = pair.possible_names
            return names.may_have(helmrelease.KIND) and any(map(names.may_have, kinds))
        recipe = pair.builds[-1].recipe
        is_named = (recipe.has_word(path.encode(errors="replace")) for path in self._changed)
        return recipe.has_word(b"valuesFiles") and (self._has_unread_yaml or any(is_named))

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
            return bool(self._in_charts)
        is_path = source.reference.kind in _SOURCE_KINDS and bool(spec.chart)
        return is_path and any(
            is_within(f, joined(spec.chart.lstrip("/"))) for f in self._in_charts
        )
