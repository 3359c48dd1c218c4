"""Charts that the repository itself holds, which can change while no object does."""

import posixpath
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.flux import charts, sources
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Repository
from krmfn.repo.paths import folder_of, is_outside, is_within, joined
from krmfn.repo.revision import Revision
from krmfn.repo.workspace import YAML_SUFFIXES
from krmfn.workflows.diff.before_and_after import RootPair
from krmfn.workflows.diff.release_inputs import source_of

_CHART_FILE, _ARCHIVE = "Chart.yaml", ".tgz"
_MOST_DEPTH = 40  # links may lead in a circle


class LocalCharts(ExitStack):
    """A context manager, since Helm needs the charts of the base in a temporary folder."""

    def __init__(self, base: Revision, head: Repository) -> None:
        super().__init__()
        self._base = base
        self._head = head
        self._differs: dict[charts.ChartSpec, bool] = {}

    @cached_property
    def changed(self) -> list[str]:
        """The changed files that may be part of a chart, or of its valuesFiles."""
        recipes = [b.recipe for b in self._head.builds if b.recipe.mentions(b"valuesFiles")]
        return [
            path
            for path in self._base.touched
            if not is_outside(path)
            if path.endswith(_ARCHIVE)
            or self._is_in_chart(path)
            or any(recipe.mentions(path.encode(errors="replace")) for recipe in recipes)
            if self._base.read(path) != self._head.workspace.read(path)
        ]

    def may_be_in(self, pair: RootPair) -> bool:
        """Whether a root may have a release whose chart has changed."""
        names = pair.possible_names
        return bool(self.changed) and all(
            map(names.may_have, (sources.GIT_REPOSITORY, "HelmRelease"))
        )

    def is_changed(self, deployed: Deployed) -> bool:
        """Whether the release's chart is in this repository and differs from the base's."""
        if not self.changed or deployed.release.installation:
            return False
        source = source_of(deployed)
        if not (checkout := _checkout(deployed)):
            # Its source may be this repository under another name.
            path = source.chart or (source.item and source.item.get("spec.chart"))
            folder = joined(".", str(path).lstrip("/"))
            is_path = source.reference.kind in (sources.GIT_REPOSITORY, sources.HELM_CHART)
            return is_path and any(is_within(file, folder) for file in self.changed)
        spec = charts.ChartSpec()
        try:
            spec = charts.chart_spec(deployed.release.item)
            if spec not in self._differs:
                old, new = (charts.from_checkout(top, spec) for top in (self._copy, checkout))
                self._differs[spec] = old.digest != new.digest
        except KrmError:
            self._differs[spec] = True  # rendering it will say what is wrong
        return self._differs[spec]

    @property
    def are_used(self) -> bool:
        """Whether a release was found whose chart has changed."""
        return any(self._differs.values())

    def at_base(self, deployed: Deployed) -> Deployed:
        """Makes a release of the base read its local chart from the base, not the working tree."""
        if not (self.is_changed(deployed) and _checkout(deployed)):
            return deployed

        def checkout_of(_source: Resource) -> Path:
            return self._copy

        context = replace(deployed.job.context, checkout_of=checkout_of)
        return replace(deployed, job=deployed.job._replace(context=context))

    def _is_in_chart(self, path: str) -> bool:
        while path != ".":
            path = folder_of(path)
            file = joined(path, _CHART_FILE)
            if self._base.kind(file) or self._head.workspace.kind(file):
                return True
        return False

    @cached_property
    def _copy(self) -> Path:
        top = Path(self.enter_context(TemporaryDirectory(prefix="krmfn-")))
        for path in self._base.tracked():
            if posixpath.basename(path) == _CHART_FILE:
                self._write(top, folder_of(path), 0)
            elif path.endswith((_ARCHIVE, *YAML_SUFFIXES)):
                self._write(top, path, 0)
        return top

    def _write(self, top: Path, path: str, depth: int) -> None:
        real = self._base.real(path)
        if is_outside(real) or depth > _MOST_DEPTH:
            return
        if self._base.kind(real) == "folder":
            for name in self._base.listing(real):
                self._write(top, joined(path, name), depth + 1)
        elif (content := self._base.read(real)) is not None:
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).write_bytes(content)


def _checkout(deployed: Deployed) -> Path | None:
    source = source_of(deployed).item
    return deployed.job.context.checkout_of(source) if source else None
