"""The root that one object deploys: a Flux Kustomization, a ResourceSet or a FluxInstance."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from krmfn.core.positions import Inner, Location
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError, Position
from krmfn.flux import installed, instance, resource_sets, sources
from krmfn.flux.groups import ARTIFACT_GENERATOR, INPUT_PROVIDER
from krmfn.flux.helmrelease import kubeconfig_name
from krmfn.flux.kustomization import FluxSpec, Reference, is_flux_kustomization
from krmfn.flux.operator_templates import NotExpandedError
from krmfn.kube.manifests import Object
from krmfn.repo import root_file, substitution
from krmfn.repo.built_so_far import BuiltSoFar
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.generated_artifacts import generated_artifact
from krmfn.repo.paths import is_within
from krmfn.repo.root import Root
from krmfn.repo.sources import Elsewhere, Files, Sources
from krmfn.repo.workspace import Workspace
from krmfn.yaml import Steps


class Reason(NamedTuple):
    """Why what an object deploys is not followed, or not all of it."""

    result: Result
    may_read_here: bool = True  # what was not followed may read files of this repository


@dataclass(eq=False, repr=False)
class DeclaredRoots:
    """The roots of one cluster's objects."""

    _cluster: ClusterId
    _built: BuiltSoFar
    _sources: Sources
    _workspace: Workspace
    _flux_version: str | None

    def root_of(self, item: Resource, path: str) -> tuple[Root | None, Reason | None]:
        """`path` is that of the root that has the object."""
        try:
            if is_flux_kustomization(item):
                return self._of_kustomization(item)
            return made_root(item, self._cluster, path, self._made_by(item)), None
        except NotExpandedError as error:
            message = f"what it makes is not known, because {error.message}"
            return None, Reason(Result("warning", error.code, message, item))
        except KrmError as error:
            (results := Results()).caught(error, item)
            return None, Reason(next(iter(results)))

    def _made_by(self, item: Resource) -> Iterable[Resource]:
        if instance.has_sync(item):
            return (traced(value, item, ("spec", "sync")) for value in instance.sync_objects(item))
        is_needed = resource_sets.needs_providers(item)
        providers = self._built.objects(INPUT_PROVIDER[1]) if is_needed else []
        made = resource_sets.objects_of(item, providers, self._built.find)
        return (traced(value, item, field) for value, field in made)

    def _of_kustomization(self, item: Resource) -> tuple[Root | None, Reason | None]:
        spec, name = item.read(FluxSpec), f"{item.namespace}/{item.name}"
        at = Location(item, "spec.path")
        try:
            artifact, is_certain = self._files(spec.source_ref, item.namespace, spec.folder)
            is_there = artifact.is_folder(spec.folder)
        except Elsewhere as error:
            message = f"Flux Kustomization {name} {error.message.removeprefix('it ')}"
            result = Result("info", "root-elsewhere", message, location=at, related=(item,))
            return None, Reason(result, error.may_be_here)
        if not is_there:
            is_here = self._workspace.kind(artifact.origin(spec.folder))
            cause = artifact.why_absent(spec.folder) if is_here else None
            return None, _missing_path(item, spec, cause, is_certain=is_certain or bool(cause))
        reason = None
        for folder in () if root_file.file_in(artifact, spec.folder) else artifact.included:
            if is_within(folder, spec.folder):
                message = f"what its source's spec.include copies into {folder} is not followed"
                reason = Reason(Result("warning", "not-followed", message, item, "spec.path"))
        root = Root(artifact.origin(spec.folder), spec, name, declaration=item, home=self._cluster)
        root = substitution.with_variables(root, self._built.find)
        cluster = self._cluster
        if spec.kube_config:
            cluster = cluster.through(item.namespace, str(kubeconfig_name(item)))
        if spec.images:  # nothing else in a build depends on Flux's version
            telling = (
                each for wanted in installed.TELLING for each in self._built.objects(*wanted)
            )
            flux = installed.flux_of(ResourceList(given=telling), self._flux_version)
            root = replace(root, controller=flux)
        return replace(root, flux_cluster=cluster, artifact=artifact), reason

    def _files(self, reference: Reference, namespace: str, path: str = ".") -> Files:
        namespace = reference.namespace or namespace
        if reference.kind != sources.EXTERNAL_ARTIFACT:
            name = ResourceId(sources.GROUP, reference.kind, namespace, reference.name)
            built = self._built.find(name.kind, name.name, namespace, name.group)
            return self._sources.files(self._sources.find(name, built), path)
        group, kind = ARTIFACT_GENERATOR
        generators = [i for i in self._built.objects(kind, group=group) if i.namespace == namespace]

        def copied_from(source: Reference, folder: str) -> Files:
            return self._files(source, namespace, folder)

        artifact = generated_artifact(reference.name, generators, copied_from, self._workspace)
        return Files(artifact, is_certain=True)


def made_root(
    item: Resource,
    home: ClusterId,
    path: str,
    objects: Iterable[Resource],
    target: ClusterId | None = None,
) -> Root:
    """A root of the objects that a controller makes for `item`, with no build in between."""
    name = f"{item.namespace}/{item.name}"
    return Root(
        path,
        None,
        name,
        flux_cluster=target or home,
        declaration=item,
        home=home,
        made=tuple(objects),
    )


def traced(value: Object, maker: Resource, field: Steps) -> Resource:
    """An object whose findings point at the field of the object that makes it."""
    item = Resource.from_value(value)
    item._trace = partial(_position, maker, field)
    return item


def _position(maker: Resource, field: Steps, steps: Steps, inner: Inner) -> Position:
    is_written_out = bool(field) and isinstance(field[-1], int)
    return (
        Location(maker, (*field, *steps), inner) if is_written_out else Location(maker, field)
    ).position


def _missing_path(item: Resource, spec: FluxSpec, cause: str | None, *, is_certain: bool) -> Reason:
    """If the source's files are known, the result's `cause` is the error."""
    absence = f"Flux does not fetch: {cause}" if cause else "is not a folder of its source"
    message = f"its path is {spec.path}, which {absence}; correct the path, or add the folder"
    fault = Result("error", "path-missing", message, item, "spec.path")
    message = (
        f"Flux Kustomization {item.namespace}/{item.name} deploys {spec.path}, which {absence}"
    )
    if not is_certain:
        message += ", if that is this repository. Assumed that it is another one"
    at = Location(item, "spec.path")
    result = Result("warning", "root-elsewhere", message, location=at, related=(item,))
    if is_certain and "${" not in spec.path:
        return Reason(replace(result, cause=fault), may_read_here=False)
    return Reason(result)
