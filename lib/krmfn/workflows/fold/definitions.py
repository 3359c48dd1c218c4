"""App definitions in files, each with the builds that use it and its HelmRelease in each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from krmfn.core import annotations
from krmfn.core.resource import Resource, ResourceId
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import is_app
from krmfn.releases.dependencies import successor_id
from krmfn.repo.builds import Build
from krmfn.repo.kustomize.tracer import Trace, Written
from krmfn.workflows.overlay_files import is_own_file

RELEASE, SOURCE = "release", "source"


@dataclass(eq=False)
class Use:
    """An App in one build."""

    app: Trace
    build: Build | None  # None in a component that nothing lists
    is_deployed: bool = False
    neighbours: Sequence[Trace] = ()  # the other objects of the build
    copies: dict[str, Trace] = field(default_factory=dict)  # what stage 1 wrote, by role
    companions: list[Trace] = field(default_factory=list)  # stage 1's other objects for this App

    @property
    def overlay(self) -> str | None:
        """The folder whose patch takes the App out of the build."""
        return self.app.removal.step.folder if self.app.removal else None

    @property
    def is_finished(self) -> bool:
        release = self.copies.get(RELEASE)
        stage = release.written.annotations.get(handover.STAGE) if release else None
        return self.app.removal is not None and stage == handover.FINISHED

    @property
    def where(self) -> str:
        return self.overlay or (self.build.root.path if self.build else "")


@dataclass(eq=False)
class Definition:
    written: Written
    app: Resource
    uses: list[Use] = field(default_factory=list)
    converted: list[Resource] = field(default_factory=list)  # if no build has a release for it

    def __str__(self) -> str:
        return f"App {self.app.name} in {self.written.file}"

    @property
    def finished(self) -> list[Use]:
        return [use for use in self.uses if use.is_finished]

    @property
    def is_deployed(self) -> bool:
        return any(use.is_deployed and not use.app.is_deleted for use in self.uses)


def uses_in(traces: Sequence[Trace], build: Build | None, *, is_deployed: bool) -> Iterator[Use]:
    copies = {t.id: t for t in traces if is_own_file(t.source.file) and not is_app(t.written)}
    by_origin: dict[str | None, list[Trace]] = {}
    for trace in copies.values():
        by_origin.setdefault(trace.written.annotations.get(annotations.ORIGIN), []).append(trace)
    for app in traces:
        if not is_app(app.written) or app.written.is_local_config:
            continue
        use = Use(app, build, is_deployed, traces)
        if not app.is_deleted and (release := copies.get(successor_id(app.id))):
            use.copies[RELEASE] = release
            for trace in by_origin[release.written.annotations.get(annotations.ORIGIN)]:
                if trace.id == ResourceId(sources.GROUP, trace.kind, *release.names[-1]):
                    use.copies[SOURCE] = trace
                elif trace.kind != helmrelease.KIND:
                    use.companions.append(trace)
            if namespace := _namespace_of(use, copies):
                use.companions.append(namespace)
        yield use


def _namespace_of(use: Use, copies: Mapping[ResourceId, Trace]) -> Trace | None:
    """The Namespace from the App's namespaceConfig. None if shared, or a layer would change it."""

    def configured(app: Trace) -> str | None:
        spec = app.value.get("spec") or {}
        return (
            spec.get("namespace") if is_app(app.written) and spec.get("namespaceConfig") else None
        )

    name, steps = configured(use.app), (event.step for event in use.app.events)
    if not name or any(step.action == "settings" and step.folder != use.overlay for step in steps):
        return None
    is_alone = [configured(trace) for trace in use.neighbours].count(name) == 1
    return copies.get(ResourceId("", "Namespace", "", name)) if is_alone else None


def definitions_of(uses: Iterable[Use]) -> list[Definition]:
    found: dict[Written, Definition] = {}
    for use in uses:
        written = use.app.source
        assert isinstance(written, Written)
        found.setdefault(written, Definition(written, use.app.written)).uses.append(use)
    return list(found.values())
