"""Charts that the repository itself holds, which can change while no object does."""

import posixpath
from functools import cache

from krmfn.errors import KrmError
from krmfn.flux import charts, helmrelease, sources
from krmfn.repo import sourceignore
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Repository
from krmfn.repo.paths import is_within, joined
from krmfn.workflows.diff.before_and_after import RootPair
from krmfn.workflows.diff.changed_files import ChangedFiles
from krmfn.workflows.diff.release_inputs import git_source_of, source_of

_SOURCE_KINDS = (*sources.OF_MANIFESTS, sources.HELM_CHART)


class LocalCharts:
    def __init__(self, files: ChangedFiles, head: Repository) -> None:
        recipes = [b.recipe for b in head.builds if b.recipe.mentions(b"valuesFiles")]
        names = {path: posixpath.basename(path) for path in files.paths}
        self._are_filtered_otherwise = sourceignore.FILE_NAME in names.values()
        self._changed = {
            path
            for path, name in names.items()
            if files.is_of_chart(path)
            or any(recipe.has_word(name.encode(errors="replace")) for recipe in recipes)
        }
        self._paths = cache(charts.paths_in_git)
        self.read: set[str] = set()
        """The changed files that the chart of some release was found to have."""

    def may_be_in(self, pair: RootPair) -> bool:
        """Whether a root may have a release whose chart has changed."""
        names, kinds = pair.possible_names, set(_SOURCE_KINDS) - {sources.OCI_REPOSITORY}
        is_due = self._changed or self._are_filtered_otherwise
        return bool(is_due) and names.may_have(helmrelease.KIND) and any(map(names.may_have, kinds))

    def is_changed(self, deployed: Deployed) -> bool:
        """Whether the release's chart, on its side of the diff, may have a file that changes."""
        if deployed.release.installation or not (self._changed or self._are_filtered_otherwise):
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
            return bool(read) or self._are_filtered_otherwise
        # Its source may be made of this repository. Rendering it says what is not known.
        if source.reference.kind == sources.EXTERNAL_ARTIFACT:
            return bool(self._changed)
        is_path = source.reference.kind in _SOURCE_KINDS and bool(spec.chart)
        return is_path and any(is_within(f, joined(spec.chart.lstrip("/"))) for f in self._changed)
