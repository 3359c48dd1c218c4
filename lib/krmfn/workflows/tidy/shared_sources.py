"""One HelmRepository for each chart repository, root and namespace, in place of one per release."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.flux import helmrelease
from krmfn.helm.values.layers import leaves
from krmfn.kube.manifests import Object, digest
from krmfn.repo.builds import Build
from krmfn.repo.editor import Editor, file_stem
from krmfn.repo.kustomize.selectors import any_of
from krmfn.repo.kustomize.steps import Listed
from krmfn.repo.kustomize.tracer import Trace, Tracer, Written
from krmfn.repo.paths import folder_of, joined
from krmfn.workflows.comments import ONLY_A_RECORD, commented, comments_in
from krmfn.workflows.tidy.bookkeeping import MARKS
from krmfn.yaml import Steps, dump
from krmfn.yaml.path import pointer_to

SOURCE_NAME = ("spec", "chart", "spec", "sourceRef", "name")


class Use(NamedTuple):
    """A release, and the HelmRepository that only it uses."""

    build: Build
    release: Trace
    source: Trace

    @property
    def own_metadata(self) -> dict[Steps, object]:
        return own_metadata(self.source.value, self.release.value)


@dataclass(eq=False)
class SharedSource:
    """The uses of the sources that get one name. Roots that share a base share that name."""

    uses: list[Use]
    name: str = ""
    files: list[str] = field(default_factory=list)  # where it has been written

    def __str__(self) -> str:
        return f"the sources for {self.uses[0].source.value['spec'].get('url')}"

    @cached_property
    def builds(self) -> dict[Build, list[Use]]:
        found: dict[Build, list[Use]] = {}
        for use in self.uses:
            found.setdefault(use.build, []).append(use)
        return found

    def write(self, tracer: Tracer, editor: Editor) -> None:
        for written in {use.release.source for use in self.uses}:
            assert isinstance(written, Written)
            editor.documents(written.file)[written.number].set(SOURCE_NAME, self.name)
        for written in {use.source.source for use in self.uses}:
            assert isinstance(written, Written)
            editor.replace_document(*written, [])
        self.files = []
        for folder, old in dict(self._homes(tracer)).items():
            text = "---\n".join(self._merged(alike) for alike in _grouped(old).values())
            listing = tracer.files.file_in(folder)
            stem = joined(folder, f"helmrepository-{file_stem(self.name)}")
            self.files.append(path := editor.create(stem, ".yaml", text, old[0].source.file))
            if listing:
                end = len(editor.open(listing).get("resources", []))
                editor.insert_entry(Listed(listing, "resources", end), posixpath.basename(path))

    def write_references(self, tracer: Tracer, editor: Editor) -> None:
        """kustomize gives a source an overlay's namePrefix, but not the references to it."""
        for build, uses in self.builds.items():
            built = (t.name for t in build.traced_by(tracer) if t.source.file in self.files)
            if (name := next(built, self.name)) == self.name:
                continue
            holders = (
                e for e in build.entries if any(t.source.file in self.files for t in tracer.of(e))
            )
            if listing := tracer.files.file_in(next(holders, build.root.path)):
                target = {
                    "kind": helmrelease.KIND,
                    "name": any_of(u.release.written.name for u in uses),
                }
                patch = dump([{"op": "replace", "path": pointer_to(SOURCE_NAME), "value": name}])
                editor.add_patches(listing, [{"target": target, "patch": patch.rstrip()}])

    def _homes(self, tracer: Tracer) -> Iterator[tuple[str, list[Trace]]]:
        """For each root, the innermost folder that can hold the source, and the old sources there.

        So a template that brings all of a cluster's releases also brings their source.
        """
        own = {use.source.source for use in self.uses}

        def held_by(path: str) -> list[Trace]:
            return [trace for trace in tracer.of(path) if trace.source in own]

        @cache  # many roots ask about the same base
        def can_hold(path: str) -> bool:
            return tracer.files.file_in(path) is not None and all(
                _specs(held_by(path)) == _specs([use.source for use in uses])
                for each, uses in self.builds.items()
                if path in each.recipe.inputs
            )

        for build, uses in self.builds.items():
            root = build.root.path
            entries = [entry for entry in build.entries if held_by(entry)]
            # With no kustomization, Flux takes each file below the root.
            folders = [each if each == root else folder_of(each) for each in entries] or [root]
            home = posixpath.commonpath(folders) or ".", [use.source for use in uses]
            while inner := next(filter(can_hold, entries), None):
                home = inner, held_by(inner)
                entries = tracer.layer(inner).paths("resources", "bases")
            yield home

    def _merged(self, old: Sequence[Trace]) -> str:
        """With the old sources' comments, and the labels and annotations that they all have."""
        first = old[0]
        value = {key: first.value[key] for key in ("apiVersion", "kind")}
        merged = Resource.from_value(value | {"metadata": {"name": self.name}})
        if namespace := first.names[-1][0]:
            merged.set("metadata.namespace", namespace)
        own = {path for use in self.uses for path in use.own_metadata}
        for path, text in _metadata(first.value).items():
            if path in own or all(trace.written.get(path) == text for trace in old):
                merged.set(path, text)
        comments = [comment for trace in old for comment in comments_in(trace.written)]
        # A patch that names only these sources goes with them.
        steps = (e.step for trace in old for e in trace.events if e.step.kind == trace.kind)
        named = (step for step in steps if step.listed and step.names_its_object)
        patched = (each.on_top() for step in named for each in comments_in(step.document))
        comments += (each for each in patched if each.text != ONLY_A_RECORD.strip())
        return commented(dict(merged.value) | {"spec": first.value["spec"]}, comments)


def own_metadata(source: Object, release: Object) -> dict[Steps, object]:
    """A source's labels and annotations that Flux reads, or that it does not have from its App."""
    inherited = _metadata(release)
    found = _metadata(source).items()
    return {p: text for p, text in found if inherited.get(p) != text or "fluxcd.io" in str(p[-1])}


def _metadata(value: Object) -> dict[Steps, object]:
    found = leaves({"metadata": value.get("metadata")})
    return {path: text for path, text in found if len(path) == 3 and path not in MARKS}


def source_key(source: Trace) -> tuple[str, str]:
    """Equal for two sources of one root that can be merged."""
    return source.names[-1][0], digest(source.value.get("spec"))


def _grouped(old: Sequence[Trace]) -> dict[tuple[str, str], list[Trace]]:
    found: dict[tuple[str, str], list[Trace]] = {}
    for trace in old:
        found.setdefault(source_key(trace), []).append(trace)
    return found


def _specs(old: Sequence[Trace]) -> list[tuple[str, int]]:
    """Equal for two lists of sources that differ only in the names of their namespaces."""
    return sorted((spec, len(alike)) for (_, spec), alike in _grouped(old).items())
