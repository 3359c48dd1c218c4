"""Whether a Flux Kustomization builds from this repository, and which of its files it gets."""

import re
from collections.abc import Callable, Sequence

from pydantic import Field

from krmfn.core import programs
from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.flux import sources
from krmfn.flux.kustomization import Reference, is_flux_kustomization
from krmfn.flux.sources import BOOTSTRAP_NAME, GIT_REPOSITORY
from krmfn.repo import generated_artifacts
from krmfn.repo.artifacts import Artifact, GitArtifact
from krmfn.repo.generated_artifacts import Copy, GeneratedArtifact
from krmfn.repo.workspace import Workspace

EXTERNAL = "ExternalArtifact"

_USUAL_REFS = ({"branch": "main"}, {"branch": "master"})

InView = Callable[[str], Sequence[Resource]]
"""The objects of a kind that a cluster has."""


class Elsewhere(KrmError):
    """The source is not this repository. The message completes "it deploys from"."""


class _Alias(Reference):
    alias: str


class _Copy(Model):
    source: str = Field(alias="from")
    to: str
    exclude: tuple[str, ...] = ()
    strategy: str = ""


class _Artifact(Model):
    name: str
    copies: tuple[_Copy, ...] = Field(default=(), alias="copy")


class _Generator(Model):
    sources: tuple[_Alias, ...] = ()
    artifacts: tuple[_Artifact, ...] = ()


class _Include(Model):
    repository: Reference = Reference()
    to_path: str = ""


class _ArtifactOptions(Model):
    ignore: str = ""
    sparse_checkout: tuple[str, ...] = ()
    include: tuple[_Include, ...] = ()
    recurse_submodules: bool = False


class Sources:
    """Resolves a sourceRef. `written` has the Flux objects of the unbuilt files and of --given."""

    def __init__(self, workspace: Workspace, written: Sequence[Resource]) -> None:
        self._workspace = workspace
        self._written = [item for item in written if item.group == sources.GROUP]
        self._artifacts: dict[_ArtifactOptions, GitArtifact] = {}
        repositories = [item for item in self._written if item.kind == GIT_REPOSITORY]
        remotes = programs.git(workspace.repository, "remote", "-v").splitlines()
        own = {_repository_name(line.split()[1]) for line in remotes if len(line.split()) > 1}
        # In a fork or an export no remote matches, so use the URL of the flux-system source.
        self._own = own.intersection(map(_name_in, repositories)) or {
            _name_in(item) for item in repositories if item.name == BOOTSTRAP_NAME
        }
        used = {
            (item.get("spec.sourceRef.kind"), str(item.get("spec.sourceRef.name")))
            for item in filter(is_flux_kustomization, written)
            if isinstance(item.get("spec.sourceRef.kind"), str)
        }
        self._uses_git = bool(self._own) or any(kind == GIT_REPOSITORY for kind, _ in used)
        self._is_bootstrapped = (GIT_REPOSITORY, BOOTSTRAP_NAME) in used
        refs = [item.get("spec.ref") for item in repositories if item.name == BOOTSTRAP_NAME]
        self._own_refs = [None, *(refs or _USUAL_REFS)]
        self._is_only_source = len(used) == 1

    def artifact(self, reference: Reference, namespace: str, in_view: InView) -> Artifact:
        """The source's files, or raise Elsewhere. Only its URL rules a GitRepository out."""
        namespace = reference.namespace or namespace
        if reference.kind == EXTERNAL:
            return self._generated(reference.name, namespace, in_view)
        if reference.kind != GIT_REPOSITORY and self._uses_git:
            raise Elsewhere(f"{reference.kind} {reference.name}, which is not this repository")
        namesakes = self._namesakes(reference, namespace, in_view)
        ours = [
            item
            for item in namesakes
            if reference.kind != GIT_REPOSITORY or self._may_be_ours(item)
        ]
        if namesakes and not ours:
            raise Elsewhere("another repository")
        # Only a GitRepository that is in view is known to leave submodules out.
        options = ours[0].read(_ArtifactOptions) if ours else _ArtifactOptions()
        if not ours or reference.kind != GIT_REPOSITORY:
            options = options.model_copy(update={"recurse_submodules": True})
        if options not in self._artifacts:
            self._artifacts[options] = GitArtifact(
                self._workspace,
                options.ignore,
                options.sparse_checkout,
                [each.to_path or each.repository.name for each in options.include],
                has_submodules=options.recurse_submodules,
            )
        return self._artifacts[options]

    def is_certain(self, reference: Reference, namespace: str, in_view: InView) -> bool:
        """Whether the source is known to be this repository, and not just assumed to be."""
        namesakes = self._namesakes(reference, reference.namespace or namespace, in_view)
        if any(item.get("spec.include") for item in namesakes):
            return False
        is_own = any(
            item.kind == GIT_REPOSITORY and _name_in(item) in self._own for item in namesakes
        )
        return is_own or reference.kind == EXTERNAL

    def is_other_revision(self, reference: Reference, namespace: str, in_view: InView) -> bool:
        """Whether it is a GitRepository whose `ref` differs from that of each flux-system."""
        if (
            reference.kind != GIT_REPOSITORY
            or not self._is_bootstrapped
            or reference.name == BOOTSTRAP_NAME
        ):
            return False
        namesakes = self._namesakes(reference, reference.namespace or namespace, in_view)
        refs = [item.get("spec.ref") for item in namesakes]
        return bool(refs) and not any(ref in self._own_refs or "${" in str(ref) for ref in refs)

    def may_take_top(self, reference: Reference) -> bool:
        """Whether path ./ may mean this repository. Third-party artifacts all use that path."""
        return reference.kind in (GIT_REPOSITORY, EXTERNAL) or self._is_only_source

    def _namesakes(self, reference: Reference, namespace: str, in_view: InView) -> list[Resource]:
        deployed = (item for item in in_view(reference.kind) if item.namespace == namespace)
        return [item for item in deployed if item.name == reference.name] or [
            item
            for item in self._written
            if (item.kind, item.name) == (reference.kind, reference.name)
        ]

    def _may_be_ours(self, source: Resource) -> bool:
        is_url_unknown = "${" in str(source.get("spec.url", "${unknown}"))
        return is_url_unknown or not self._own or _name_in(source) in self._own

    def _generated(self, name: str, namespace: str, in_view: InView) -> Artifact:
        for item in in_view(generated_artifacts.KIND):
            generator = item.read(_Generator)
            for artifact in generator.artifacts if item.namespace == namespace else ():
                if artifact.name == name:
                    copies = [self._copy(c, generator, item, in_view) for c in artifact.copies]
                    return GeneratedArtifact(self._workspace, copies)
        raise Elsewhere(f"{EXTERNAL} {name}, which no ArtifactGenerator in view names")

    def _copy(self, copy: _Copy, generator: _Generator, item: Resource, in_view: InView) -> Copy:
        alias, _, pattern = copy.source.removeprefix("@").partition("/")
        source = next((each for each in generator.sources if each.alias == alias), None)
        if source is None or source.kind == EXTERNAL or copy.strategy == "Extract":
            raise Elsewhere(f"{item}, whose copy from {copy.source} cannot be followed")
        try:
            artifact = self.artifact(source, item.namespace, in_view)
        except Elsewhere as error:
            raise Elsewhere(f"{item}, which copies from {error.message}") from None
        destination = copy.to.removeprefix("@artifact/")
        return Copy(artifact, pattern, destination, copy.exclude, copy.strategy == "Merge")


def _name_in(source: Resource) -> str:
    return _repository_name(str(source.get("spec.url", "")))


def _repository_name(url: str) -> str:
    """Owner and name, which the HTTPS and SSH forms of a URL share."""
    return "/".join(re.split("[/:]", url.rstrip("/").removesuffix(".git").lower())[-2:])
