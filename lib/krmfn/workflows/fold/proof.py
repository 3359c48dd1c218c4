"""The proof that a fold changes nothing: the same objects from every root, and no broken folder."""

from collections.abc import Iterator
from typing import NamedTuple

from krmfn.core.resource import ResourceId
from krmfn.core.results import listed
from krmfn.helm.values.layers import differences
from krmfn.repo.builds import Build
from krmfn.yaml import format_path


class Fault(NamedTuple):
    subject: ResourceId | None
    text: str


def faults(before: Build, after: Build, *, is_deployed: bool) -> Iterator[Fault]:
    """A folder that nothing deploys is meant to change, and only has to go on building."""
    if after.output is before.output:
        return
    if after.error:
        yield Fault(None, f"{before.root.path} would no longer build ({after.error})")
    elif is_deployed:
        yield from _differences(before, after)


def _differences(before: Build, after: Build) -> Iterator[Fault]:
    for identity in before.by_id | after.by_id:
        old, new = before.by_id.get(identity), after.by_id.get(identity)
        if old is None or new is None:
            yield Fault(
                identity, f"{before.root.path} would {'gain' if old is None else 'lose'} {identity}"
            )
        elif paths := [format_path(path) for path in differences(old.value, new.value)]:
            yield Fault(
                identity, f"{before.root.path} would have {identity} changed at {listed(paths)}"
            )
