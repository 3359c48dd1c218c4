"""What the user asks of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.live import snapshot
from krmfn.workflows.migrate.stages import Step


@dataclass(frozen=True)
class Request:
    repository: Path
    step: Step | None = None  # None only plans the first
    given: Sequence[Resource] = ()
    configs: Sequence[Resource] = ()
    arguments: Mapping[str, str] = field(default_factory=dict)
    cluster: str | None = None
    only: Sequence[str] = ()
    roots: Sequence[str] = ()
    confirmed: bool = False
    render: bool | None = None  # None renders only with a snapshot
    accept: Sequence[str] = ()

    @cached_property
    def has_snapshot(self) -> bool:
        return bool(snapshot.heads_in(ResourceList(given=self.given)))

    @property
    def downloads_charts(self) -> bool:
        return self.has_snapshot if self.render is None else self.render
