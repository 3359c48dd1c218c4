"""The releases that a repository deploys, and moving the line that decides each one's version."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from krmfn.core.positions import Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results, listed
from krmfn.core.variables import placeholders
from krmfn.errors import Position
from krmfn.flux.kustomization import is_flux_kustomization
from krmfn.giantswarm import app, handover
from krmfn.helm.values.layers import differences
from krmfn.helm.values.objects import is_encrypted_file
from krmfn.helm.versions import Level
from krmfn.releases.clusters import remote_cluster
from krmfn.releases.dependencies import successor_id
from krmfn.releases.upgrades import Standing, standings
from krmfn.repo.builds import Build
from krmfn.repo.model import Cluster, Repository
from krmfn.workflows.upgrades.choosing import AUTOMATED, IMAGE_POLICY, Upgrade, Upgrading
from krmfn.yaml import format_path


class Deployed(NamedTuple):
    standing: Standing
    cluster: Cluster
    build: Build

    @property
    def cluster_name(self) -> str:
        """The one that it installs into."""
        release = self.standing.release
        assumed = self.cluster.assumed_cluster(release)
        return assumed or remote_cluster(release) or self.cluster.name


class Fleet:
    def __init__(
        self, repository: Repository, given: Sequence[Resource], *, prereleases: bool
    ) -> None:
        self.repository = repository
        self._given = given
        self._prereleases = prereleases

    def releases(self, builds: Sequence[Build], charts: Sequence[str]) -> list[Deployed]:
        """During a handover, only the one of an App and its HelmRelease that is in charge."""
        chosen = set(builds)
        return [
            Deployed(standing, cluster, cluster.build_of[standing.release])
            for cluster in self.repository.clusters_of(builds)
            for standing in _in_charge(self._standings(cluster))
            if cluster.build_of[standing.release] in chosen and standing.is_of(charts)
        ]

    def edit(
        self, wanted: Sequence[Deployed], level: Level, provider: str | None, results: Results
    ) -> None:
        """Edit the workspace. A line is changed only if that moves these releases and no more."""
        lines: dict[Position, list[Upgrade]] = {}
        for cluster in dict.fromkeys(each.cluster for each in wanted):
            resources = cluster.resources(self._given)
            own = [each.standing for each in wanted if each.cluster is cluster]
            for upgrade in Upgrading(self._standings(cluster), resources, provider).choose(
                level, own
            ):
                if line := self._line_of(upgrade, cluster, results):
                    lines.setdefault(line, []).append(upgrade)
            results.extend(resources.results)
        for line, upgrades in list(lines.items()):
            if len(versions := sorted({upgrade.after for upgrade in upgrades})) > 1:
                obstacle = f"{line} decides it for releases that need {listed(versions)}"
                _skip(lines.pop(line), obstacle, results)
        if self._side_effects(lines):
            for line in list(lines):
                if effects := self._side_effects({line: lines[line]}):
                    obstacle = (
                        f"{line} decides it, and editing that would also change {listed(effects)}"
                    )
                    _skip(lines.pop(line), obstacle, results)
            self._write(lines)
        for upgrade in (upgrade for upgrades in lines.values() for upgrade in upgrades):
            upgrade.report(results)

    def _standings(self, cluster: Cluster) -> list[Standing]:
        found = standings(cluster.resources(self._given), prereleases=self._prereleases)
        return [standing for standing in found if not standing.release.is_local_config]

    def _line_of(self, upgrade: Upgrade, cluster: Cluster, results: Results) -> Position | None:
        """The field's own line, or that of the variable in it."""
        build = cluster.build_of[upgrade.holder]
        written = str(build.as_written(upgrade.holder).get(upgrade.field))
        names = (each.name for found in placeholders(written) for each in found.with_nested())
        variables = filter(None, map(build.root.variable_holders.get, names))
        for location in (*variables, Location(upgrade.holder, upgrade.field)):
            text = self._text_at(position := location.position)
            if IMAGE_POLICY in text:
                upgrade.skip(AUTOMATED, results)
                return None
            if len(_version_in(upgrade).findall(text.partition(" #")[0])) == 1:
                return position
        upgrade.skip("no one line of this repository holds its version", results)
        return None

    @cached_property
    def _deployed_files(self) -> set[str]:
        return {path for build in self.repository.builds for path in build.recipe.inputs}

    def _text_at(self, position: Position) -> str:
        """Empty if the line is not ours to edit: it is only given, or SOPS has signed its file."""
        workspace = self.repository.workspace
        if not (position.file and position.line):
            return ""
        if (path := workspace.path_of(position.file)) not in self._deployed_files:
            return ""
        content = workspace.read(path) or b""
        lines = [] if is_encrypted_file(content) else content.splitlines()
        return b"".join(lines[position.line - 1 : position.line]).decode(errors="replace")

    def _write(self, lines: dict[Position, list[Upgrade]]) -> None:
        workspace = self.repository.workspace
        workspace.reset()
        for (file, number), (upgrade, *_) in lines.items():
            assert file
            assert number
            texts = (workspace.read(path := workspace.path_of(file)) or b"").splitlines(True)
            after = upgrade.after.removeprefix("v")
            text = _version_in(upgrade).sub(after, texts[number - 1].decode("latin-1"), 1)
            texts[number - 1] = text.encode("latin-1")  # which gives every other byte back
            workspace.write(path, b"".join(texts))

    def _side_effects(self, lines: dict[Position, list[Upgrade]]) -> list[str]:
        """What else is different in any cluster with these edits, or fails to be."""
        self._write(lines)
        if not lines:
            return []
        meant = {u.holder: u for upgrades in lines.values() for u in upgrades}
        edited = self.repository.again()
        if len(edited.builds) != len(self.repository.builds):
            return ["which folders are deployed"]
        pairs = list(zip(self.repository.builds, edited.builds, strict=True))
        pairs = [(old, new) for old, new in pairs if not old.is_like(new)]
        edited.builder.finish(new for _, new in pairs)
        holders = {at.item.id for old, _ in pairs for at in old.root.variable_holders.values()}
        return [effect for old, new in pairs for effect in _unasked(old, new, meant, holders)]


def _unasked(
    old: Build, new: Build, meant: dict[Resource, Upgrade], holders: set[ResourceId]
) -> Iterator[str]:
    """An App that has let go of its release may change, and so may what holds the edited line."""
    if len(old.applied) != len(new.applied):
        yield f"what {old.root.path} builds"
    for ours, theirs in zip(old.applied, new.applied, strict=False):
        changed = list(differences(ours.value, theirs.value))
        if upgrade := meant.get(ours):
            is_moved = str(theirs.get(upgrade.field)).removeprefix(
                "v"
            ) == upgrade.after.removeprefix("v")
            changed = [path for path in changed if format_path(path) != upgrade.field]
            yield from [] if is_moved else [f"nothing in {ours}"]
        is_idle = ours.kind == app.KIND and handover.is_cordoned_by_us(ours)
        passes_it_on = is_flux_kustomization(ours) or ours.id in holders
        if changed and not is_idle and not passes_it_on:
            yield f"{ours} in {old.root.path}"


def _in_charge(found: list[Standing]) -> list[Standing]:
    by_id = {standing.release.id: standing.release for standing in found}
    idle = set()
    for release in by_id.values():
        successor = by_id.get(successor_id(release.id))
        if successor and release.kind == app.KIND and handover.is_cordoned(release):
            is_waiting = successor.annotations.get(handover.STAGE) == handover.SUSPENDED
            idle.add(successor if is_waiting else release)
    return [standing for standing in found if standing.release not in idle]


def _skip(upgrades: list[Upgrade], obstacle: str, results: Results) -> None:
    for upgrade in upgrades:
        upgrade.skip(obstacle, results)


def _version_in(upgrade: Upgrade) -> re.Pattern[str]:
    return re.compile(rf"(?<![\d.]){re.escape(upgrade.before.removeprefix('v'))}(?![\w.+-])")
