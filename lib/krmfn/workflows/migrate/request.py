"""What the user asks of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from krmfn.core.resource_list import ResourceList
from krmfn.kube.server.api_server import ApiServer
from krmfn.live import snapshot
from krmfn.repo.settings import Settings
from krmfn.workflows.migrate.stages import Step


@dataclass(frozen=True)
class MigrateRequest:
    repository: Path
    step: Step | None = None  # None is a dry run of --write
    settings: Settings = field(default_factory=Settings)
    only: Sequence[str] = ()
    roots: Sequence[str] = ()
    confirmed: bool = False
    accept: Sequence[str] = ()
    accepts_in_place: bool = False
    server: ApiServer = field(default_factory=lambda: ApiServer(is_on=False))

    @cached_property
    def has_snapshot(self) -> bool:
        return bool(snapshot.heads_in(ResourceList(given=self.settings.given)))

    @property
    def downloads_charts(self) -> bool:
        render = self.settings.repository.render
        return self.has_snapshot if render is None else render

    def keys_of(self, option: str) -> list[str]:
        """The keys of a mapping option, or the items of a list option, across all configs."""
        configs = (options for layer in self.settings.layers for options in layer.values())
        return list(dict.fromkeys(key for each in configs for key in each.get(option) or ()))
