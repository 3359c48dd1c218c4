"""Signs that git was meant to make a missing object, and that it does not come from elsewhere."""

from collections.abc import Mapping
from functools import cached_property

from krmfn.core.resource import Resource
from krmfn.kube.kinds import is_custom_group
from krmfn.releases.installers import is_installer
from krmfn.repo.builds import Build
from krmfn.repo.model import Repository
from krmfn.repo.paths import is_within
from krmfn.repo.workspace import YAML_SUFFIXES
from krmfn.rollout.needs import Implicit
from krmfn.rollout.providers import secrets_of
from krmfn.yaml.path import scalars_in


class Omissions:
    """`build_of` has each object of a cluster, with its own build or that of its release."""

    def __init__(self, repository: Repository, build_of: Mapping[Resource, Build]) -> None:
        self._repository, self._build_of = repository, build_of

    def sign_for(self, need: Implicit) -> str | None:
        return self._unlisted_file(need) or self._unused_secret(need)

    def _unlisted_file(self, need: Implicit) -> str | None:
        """A file in the same root that would make the object, and that no build reads."""
        build, name = self._build_of[need.item], need.subject.name
        workspace = self._repository.workspace
        for file in self._unread:
            for item in workspace.documents(file, name) if is_within(file, build.root.path) else ():
                made = [(item.kind, item.name), *(("Secret", n) for _, n in secrets_of(item))]
                if (need.subject.kind, name) in made and not item.is_local_config:
                    return f"{workspace.shown(file)} would, but no kustomization lists it"
        return None

    def _unused_secret(self, need: Implicit) -> str | None:
        """A Secret that the same root makes and never names again was likely meant."""
        build = self._build_of[need.item]
        if need.subject.kind != "Secret":
            return None
        beside = [item for item, other in self._build_of.items() if other is build]
        for maker in (item for item in beside if item.namespace == need.subject.namespace):
            for _, name in secrets_of(maker):
                others = (item for item in self._build_of if item is not maker)
                if not any(_names_secret(item, name) for item in others):
                    return f"{maker} makes {name}, which nothing uses"
        return None

    @cached_property
    def _unread(self) -> list[str]:
        files = self._repository.workspace.files
        return [
            f for f in files if f.endswith(YAML_SUFFIXES) and f not in self._repository.read_files
        ]


def _names_secret(item: Resource, name: str) -> bool:
    """An operator's object may name a Secret in any field. In others, the field says so."""
    is_any_field = is_custom_group(item.group) and not is_installer(item)
    texts = scalars_in({key: child for key, child in item.value.items() if key != "metadata"})
    return any(text == name and (is_any_field or "secret" in str(at).lower()) for at, text in texts)
