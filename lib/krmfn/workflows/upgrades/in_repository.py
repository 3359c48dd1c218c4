"""The releases that a repository deploys, and editing the line that sets each one's version."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from krmfn.core.positions import Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results, listed
from krmfn.core.variables import placeholders
from krmfn.errors import KrmError, Position
from krmfn.flux.image_automation import MARK
from krmfn.flux.kustomization import is_flux_kustomization
from krmfn.giantswarm import app, handover
from krmfn.helm.values.layers import differences
from krmfn.helm.values.objects import is_encrypted_file
from krmfn.helm.versions import Level, bare
from krmfn.releases.clusters import remote_cluster
from krmfn.releases.dependencies import successor_id
from krmfn.releases.upgrades import ReleaseVersions, release_versions
from krmfn.releases.view import why_idle
from krmfn.repo.builds import Build
from krmfn.repo.edit_proof import EditProof, Fault, unexpected
from krmfn.repo.model import Cluster, Repository
from krmfn.workflows.upgrades.choosing import AUTOMATED, Upgrade, UpgradeChooser
from krmfn.yaml import Steps, format_path

View = Callable[[ResourceList], ResourceList]
"""Adds the charts' versions to the objects, or returns them as they are."""


class DeployedVersions(NamedTuple):
    versions: ReleaseVersions
    cluster: Cluster
    build: Build

    @property
    def cluster_name(self) -> str:
        """The cluster that the release installs into."""
        release = self.versions.release
        assumed = self.cluster.target_of(release)
        return assumed or remote_cluster(release) or self.cluster.name


class RepositoryUpgrades:
    def __init__(self, repository: Repository, view: View, *, prereleases: bool) -> None:
        self.repository = repository
        self._view = view
        self._prereleases = prereleases

    def releases(self, builds: Sequence[Build], charts: Sequence[str]) -> list[DeployedVersions]:
        """The releases of these builds. In a handover, only the active App or HelmRelease."""
        chosen = set(builds)
        return [
            DeployedVersions(versions, cluster, cluster.build_of[versions.release])
            for cluster in self.repository.clusters_of(builds)
            for versions in _active_releases(self._release_versions(cluster))
            if cluster.build_of[versions.release] in chosen and versions.is_of(charts)
        ]

    def edit(
        self,
        wanted: Sequence[DeployedVersions],
        level: Level,
        provider: str | None,
        results: Results,
    ) -> None:
        """Edits the workspace. A line is changed only if that upgrades just these releases."""
        lines: dict[Position, list[Upgrade]] = {}
        for cluster in dict.fromkeys(each.cluster for each in wanted):
            resources = self._view(cluster.resources())
            own = [each.versions for each in wanted if each.cluster is cluster]
            for upgrade in UpgradeChooser(
                self._release_versions(cluster), resources, provider
            ).choose(level, own):
                if line := self._line_of(upgrade, cluster, results):
                    lines.setdefault(line, []).append(upgrade)
            results.extend(resources.results)
        for line, upgrades in list(lines.items()):
            if len(versions := sorted({upgrade.after for upgrade in upgrades})) > 1:
                obstacle = f"{line} decides it for releases that need {listed(versions)}"
                _skip(lines.pop(line), obstacle, results)
        for line in _VersionEdits(self.repository, lines, results).run(list(lines)):
            for upgrade in lines[line]:
                upgrade.report(results)

    def _release_versions(self, cluster: Cluster) -> list[ReleaseVersions]:
        found = release_versions(self._view(cluster.resources()), prereleases=self._prereleases)
        return [versions for versions in found if not versions.release.is_local_config]

    def _line_of(self, upgrade: Upgrade, cluster: Cluster, results: Results) -> Position | None:
        """The line to edit: that of a variable in the version field, else the field's own."""
        build = cluster.build_of[upgrade.holder]
        written = str(build.as_written(upgrade.holder).get(upgrade.field))
        names = (each.name for found in placeholders(written) for each in found.with_nested())
        variables = filter(None, map(build.root.variable_holders.get, names))
        for location in (*variables, Location(upgrade.holder, upgrade.field)):
            text = self._text_at(position := location.position)
            if MARK in text:
                upgrade.skip(AUTOMATED, results)
                return None
            if len(_version_in(upgrade).findall(text.partition(" #")[0])) == 1:
                return position
        upgrade.skip("no one line of this repository holds its version", results)
        return None

    def _text_at(self, position: Position) -> str:
        """The line's text. Empty if it cannot be edited: its file is only given, or uses SOPS."""
        workspace = self.repository.workspace
        if not (position.file and position.line):
            return ""
        if (path := workspace.path_of(position.file)) not in self.repository.read_files:
            return ""
        content = workspace.read(path) or b""
        lines = [] if is_encrypted_file(content) else content.splitlines()
        return b"".join(lines[position.line - 1 : position.line]).decode(errors="replace")


class _VersionEdits(EditProof[Position]):
    """Each part is a line that holds a version."""

    def __init__(
        self, repository: Repository, lines: dict[Position, list[Upgrade]], results: Results
    ) -> None:
        super().__init__(repository.builder, repository.builds)
        self._repository = repository
        self._lines = lines
        self._results = results
        roots = (build.root for build in repository.builds)
        self._holders = {at.item.id for root in roots for at in root.variable_holders.values()}

    def edit(self, parts: Sequence[Position], builds: Sequence[Build]) -> None:
        workspace = self.builder.workspace
        for line in parts:
            assert line.file
            assert line.line
            upgrade, path, index = self._lines[line][0], workspace.path_of(line.file), line.line - 1
            texts = (workspace.read(path) or b"").splitlines(True)
            after = bare(upgrade.after)
            text = _version_in(upgrade).sub(after, texts[index].decode("latin-1"), 1)
            texts[index] = text.encode("latin-1")  # latin-1 keeps all other bytes unchanged
            workspace.write(path, b"".join(texts))

    def rebuilt(self, builds: Sequence[Build], parts: Sequence[Position]) -> dict[Build, Build]:
        """The line may set a variable, so the roots are found again."""
        before, after = self._repository.builds, self._repository.again().builds
        if len(before) != len(after):
            raise KrmError("which folders are deployed")
        pairs = zip(before, after, strict=True)
        return {old: new for old, new in pairs if old in builds and not old.is_like(new)}

    def compare(self, before: Build, after: Build, parts: Sequence[Position]) -> Iterable[Fault]:
        meant = {upgrade.holder: upgrade for line in parts for upgrade in self._lines[line]}

        def changed_paths(old: Resource, new: Resource) -> Iterator[Steps]:
            # These may change too: a handed-over App, and objects that can define the variable.
            is_idle = old.kind == app.KIND and handover.is_cordoned_by_us(old)
            may_change = is_idle or is_flux_kustomization(old) or old.id in self._holders
            upgrade = meant.get(old)
            for path in () if may_change else differences(old.value, new.value):
                if not (upgrade and format_path(path) == upgrade.field):
                    yield path
            if upgrade and bare(str(new.get(upgrade.field))) != bare(upgrade.after):
                yield (upgrade.field,)

        return unexpected(
            before, after, _by_unhashed_id(before), _by_unhashed_id(after), changed_paths
        )

    def refuse(self, part: Position, faults: Sequence[Fault]) -> None:
        effects = [
            f"{each.subject} in {each.before.root.path}" if each.subject else each.error
            for each in faults
        ]
        obstacle = f"{part} decides it, and editing that would also change {listed(effects)}"
        _skip(self._lines[part], obstacle, self._results)


def _by_unhashed_id(build: Build) -> dict[ResourceId, Resource]:
    """The applied objects, by their names without a generator's hash, which an edit changes."""
    found = {}
    for item, applied in zip(build.items, build.applied, strict=True):
        suffix = item.name.removeprefix(build.unhashed_name(item))
        found[applied.id._replace(name=applied.name.removesuffix(suffix))] = applied
    return found


def _active_releases(found: list[ReleaseVersions]) -> list[ReleaseVersions]:
    by_id = {versions.release.id: versions.release for versions in found}
    hidden = set()
    for release in by_id.values():
        successor = by_id.get(successor_id(release.id))
        if successor and release.kind == app.KIND and why_idle(release):
            is_waiting = successor.annotations.get(handover.STAGE) == handover.SUSPENDED
            hidden.add(successor if is_waiting else release)
    return [versions for versions in found if versions.release not in hidden]


def _skip(upgrades: list[Upgrade], obstacle: str, results: Results) -> None:
    for upgrade in upgrades:
        upgrade.skip(obstacle, results)


def _version_in(upgrade: Upgrade) -> re.Pattern[str]:
    return re.compile(rf"(?<![\d.]){re.escape(upgrade.before.removeprefix('v'))}(?![\w.+-])")
