"""Finding the one release that a name means."""

from collections.abc import Sequence
from typing import NamedTuple

from krmfn.core.model import did_you_mean
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.giantswarm import app
from krmfn.giantswarm.options import PlatformOptions
from krmfn.repo.builds import Build
from krmfn.repo.model import Repository

KINDS = {app.KIND: app.GROUP, helmrelease.KIND: helmrelease.GROUP}


class Found(NamedTuple):
    item: Resource
    resources: ResourceList  # the objects that the release can refer to
    options: PlatformOptions
    where: str = ""  # printed after the release's name, such as ", from ROOT"


def find_in_files(
    name: str, kind: str | None, resources: ResourceList, options: PlatformOptions
) -> Found:
    kinds = [kind] if kind else list(KINDS)
    candidates = [item for each in kinds for item in resources.in_view(each, group=KINDS[each])]
    found = _named(name, candidates, kinds)
    found = [item for item in found if item in resources] or found
    if len(namespaces := sorted({item.namespace for item in found})) > 1:
        message = f"{name} is in {listed(namespaces)}; write it as NAMESPACE/NAME"
        raise KrmError(message, code="name-not-found")
    item = _active_release(found)
    same_kind = [each for each in found if each.kind == item.kind and not each.is_local_config]
    if len(files := list(dict.fromkeys(filter(None, (each.file for each in same_kind))))) > 1:
        message = f"{name} is in {listed(files, most=10)}; name only the folder of one"
        raise KrmError(message, code="name-not-found")
    return Found(item, resources, options)


def find_in_repository(
    name: str, kind: str | None, repository: Repository, builds: Sequence[Build]
) -> Found:
    kinds = [kind] if kind else list(KINDS)
    deployed = {
        item: build
        for build in builds
        for item in build.applied
        if item.kind in kinds and item.group == KINDS[item.kind]
    }
    found = _named(name, list(deployed), kinds)
    places = {(deployed[item], item.namespace) for item in found}
    if len(places) > 1:
        choices = sorted(
            f"{namespace}/{found[0].name} in {build.root.path} "
            f"(cluster {repository.cluster_of[build].name})"
            for build, namespace in places
        )
        raise KrmError(
            f"{name} can mean {'; '.join(choices[:10])}{' and more' * (len(choices) > 10)}. "
            "Write it as NAMESPACE/NAME, or pass a root or a cluster with --root",
            code="name-not-found",
        )
    item = _active_release(found)
    build = deployed[item]
    cluster = repository.cluster_of[build]
    options = repository.settings.platform.model_copy(update={"cluster": cluster.target_of(item)})
    return Found(item, cluster.resources(), options, f", from {build.root}")


def _named(name: str, candidates: Sequence[Resource], kinds: Sequence[str]) -> list[Resource]:
    namespace, _, bare = name.rpartition("/")
    found = [item for item in candidates if item.name == bare and namespace in ("", item.namespace)]
    if not found:
        hint = did_you_mean(bare, {item.name for item in candidates})
        raise KrmError(f"no {' or '.join(kinds)} is named {name}{hint}", code="name-not-found")
    return found


def _active_release(namesakes: Sequence[Resource]) -> Resource:
    active = (i for i in namesakes if i.kind != app.KIND and not i.get("spec.suspend"))
    return next(active, min(namesakes, key=lambda item: item.kind != app.KIND))
