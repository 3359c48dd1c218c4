"""Building a root as its cluster gets it, and remembering where each object came from."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from krmfn.core import annotations, directory
from krmfn.core.positions import Inner
from krmfn.core.progress import Progress, counted, in_parallel, silent
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Results
from krmfn.errors import KrmError, Position
from krmfn.flux import kustomization, post_build
from krmfn.flux.groups import OPERATOR_GROUP
from krmfn.repo import substitution
from krmfn.repo.kustomizations import Kustomizations
from krmfn.repo.kustomize import run as kustomize
from krmfn.repo.kustomize.positions import Definition
from krmfn.repo.kustomize.trace_index import TraceIndex
from krmfn.repo.kustomize.tracer import Trace, Tracer
from krmfn.repo.paths import joined
from krmfn.repo.recipes import ENTRY_LABEL, Recipe, recipe_for
from krmfn.repo.root import Root
from krmfn.repo.secret_stand_ins import with_secrets_masked
from krmfn.repo.workspace import Workspace
from krmfn.yaml import Steps, load
from krmfn.yaml.data import mapping

ORIGIN = "config.kubernetes.io/origin"
ROOT_MARKS = (f"{kustomization.GROUP}/v".encode(), f"{OPERATOR_GROUP}/v".encode())
"""A file or a build that has none of these declares no root."""

_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")
_USUAL_ORIGIN = re.compile(r"path: ([\w./-]+\.ya?ml)\n")


class Place(NamedTuple):
    entry: str | None  # the overlay, or the loose file, through which the root includes an object
    file: str | None  # where it is written
    is_generated: bool = False


@dataclass(eq=False)
class Output:
    """The result of running kustomize on a recipe. Roots with equal recipes share one."""

    objects: list[kustomize.Printed] | None = None
    fault: KrmError | None = None

    @property
    def is_known(self) -> bool:
        return self.objects is not None or self.fault is not None


@dataclass(eq=False)
class Build:
    """One root's build, from a snapshot of the files. kustomize runs when the result is needed."""

    root: Root
    recipe: Recipe
    builder: "Builder"
    output: Output
    files: Workspace  # a snapshot
    plain_files: list[Resource] | None = None  # the objects, if no kustomize is involved

    def __post_init__(self) -> None:
        self._printed: dict[Resource, kustomize.Printed] = {}
        self._placed_items: dict[int, tuple[Resource, Place]] = {}
        self._applied_items: dict[Resource, Resource] = {}
        self._definitions: dict[Resource, Definition] = {}

    @property
    def entries(self) -> list[str]:
        return self.recipe.entries

    @property
    def fault(self) -> KrmError | None:
        self.builder.finish([self])
        return self.output.fault

    @property
    def error(self) -> str | None:
        return self.fault.message if self.fault else None

    @cached_property
    def places(self) -> dict[Resource, Place]:
        if self.fault:
            return {}
        if self.root.made is not None:
            return dict.fromkeys(self.root.made, Place(None, None))
        if self.plain_files is not None:
            for item in self.plain_files:
                item._trace = partial(self._position, item)
            return {item: Place(item.source, item.source) for item in self.plain_files}
        return dict(map(self._placed, range(len(self.output.objects or ()))))

    @property
    def items(self) -> list[Resource]:
        """The built objects, before Flux substitutes variables."""
        return list(self.places)

    @cached_property
    def by_id(self) -> dict[ResourceId, Resource]:
        return {item.id: item for item in self.places}

    @cached_property
    def applied(self) -> list[Resource]:
        """Each of `items` as the cluster gets it. A variable that is secret or not known stays."""
        return list(map(self._applied, self.places))

    def applied_of(self, kinds: Collection[str]) -> list[Resource]:
        """Those of `applied` that are of these kinds. The others are not read for this."""
        other = self.for_search
        if other is not self and {"ConfigMap", "Secret"}.isdisjoint(kinds) and not other.fault:
            return other.applied_of(kinds)
        if self.fault or self.plain_files is not None:
            return [self._applied(item) for item in self.places if item.kind in kinds]
        printed = enumerate(self.output.objects or ())
        found = (number for number, each in printed if each.value.get("kind") in kinds)
        return [self._applied(self._placed(number)[0]) for number in found]

    @cached_property
    def for_search(self) -> "Build":
        """A build with a Secret's value is never cached, so roots are found in a masked one."""
        is_due = self.holds_roots and not self.output.is_known
        if not (recipe := is_due and with_secrets_masked(self.recipe)):
            return self
        return replace(self, recipe=recipe, output=self.builder.output_of(recipe))

    @cached_property
    def holds_roots(self) -> bool:
        """Whether it may have an object that declares a root. If so, the search has built it."""
        return any(map(self.recipe.mentions, ROOT_MARKS))

    @cached_property
    def local_config(self) -> list[Resource]:
        """The objects that are marked as not for the cluster, which kustomize leaves out."""
        mark, origins = annotations.LOCAL_CONFIG.encode(), self.recipe.origins
        return [
            item
            for path, content in (self.recipe.files.items() if self.plain_files is None else ())
            if mark in content and path in origins
            for item in self.files.documents(origins[path])
            if item.is_local_config
        ]

    def assuming(self, variables: Mapping[str, str]) -> "Build":
        """This build, with these values for the variables that the root does not set."""
        if variables.keys() <= self.root.variables.keys():
            return self
        return replace(
            self, root=replace(self.root, variables={**variables, **self.root.variables})
        )

    def check_variables(self, results: Results, *, is_strict: bool = True) -> None:
        """Report each variable that Flux cannot parse, or leaves empty."""
        substitution.check_names(self.root, results)
        self.substituted(results)
        for item, printed in self._printed.items():
            if self.root.substitutes and printed.text:
                results.extend(
                    substitution.unset_in(item, printed.text, self.root, is_strict=is_strict)
                )

    def substituted(self, results: Results, *, show_secrets: bool = False) -> list[Resource]:
        """The objects after substitution, as in `applied`. Errors go to `results`."""
        return [self._substituted(item, results, show_secrets) for item in self.places]

    def _applied(self, item: Resource) -> Resource:
        if item not in self._applied_items:
            self._applied_items[item] = self._substituted(item, Results(), show_secrets=False)
        return self._applied_items[item]

    def _substituted(self, item: Resource, results: Results, show_secrets: bool) -> Resource:
        root = self.root
        if not root.substitutes:
            return substitution.filled(item, root.variables)
        value, printed = None, self._printed[item]
        if printed.text and not post_build.is_exempt(item):
            value = post_build.substituted_words(printed.value, root.variables) or (
                substitution.expanded(item, printed.text, root, results, show_secrets)
            )
        applied = item if value is None else self._without_tracking(value)
        applied._trace = item._trace
        return applied

    def is_like(self, other: "Build") -> bool:
        """Whether the two are sure to apply the same objects. Neither is built for this."""
        return self._comparison_key() == other._comparison_key()

    def _comparison_key(self) -> tuple[object, ...]:
        root, fault = self.root, self.recipe.fault
        variables = root.variables, root.secret_fingerprints, root.has_unseen_variables
        metadata = root.flux.common_metadata if root.flux else None
        recipe = self.recipe.key, self.recipe.alternative, fault and fault.message
        return recipe, root.substitutes, variables, metadata

    def as_written(self, applied: Resource) -> Resource:
        """The object in `items` that corresponds to this object in `applied`."""
        return self.items[self.applied.index(applied)]

    def unhashed_name(self, item: Resource) -> str:
        """The name before kustomize adds the hash of a generated object's content."""
        return _HASH.sub("", item.name) if self.places[item].is_generated else item.name

    def definition(self, item: Resource) -> Definition:
        """Where one of `items` is written, and the patches that touch it."""
        if item not in self._definitions:
            self._definitions[item] = Definition(item, self._trace_of(item), self.items, self.files)
        return self._definitions[item]

    def traced_by(self, tracer: Tracer) -> list[Trace]:
        return tracer.of_root(self.root.path, self.entries, self.root.declaration)

    @cached_property
    def origin_notes(self) -> list[str]:
        """kustomize's origin annotation of each of `items`, or "" where Flux applies none."""
        if not self.recipe.keeps_origin:
            return [""] * len(self.places)
        return [
            _metadata_entry(value, "annotations", ORIGIN) for value, _ in self.output.objects or ()
        ]

    @cached_property
    def _traces(self) -> TraceIndex:
        tracer = self.builder.tracer(self.files)
        return TraceIndex(self.traced_by(tracer), tracer)

    def _trace_of(self, item: Resource) -> Trace | None:
        _, file, is_generated = self.places[item]
        if file is None:
            return None
        return self._traces.find(item, self.unhashed_name(item), file, is_generated=is_generated)

    def _position(self, item: Resource, steps: Steps, inner: Inner) -> Position:
        return self.definition(item).position(steps, inner)

    def _placed(self, number: int) -> tuple[Resource, Place]:
        """The object at this place in kustomize's output."""
        if number not in self._placed_items:
            printed = (self.output.objects or [])[number]
            item = self._without_tracking(printed.value)
            item._trace = partial(self._position, item)
            self._printed[item], self._placed_items[number] = printed, (item, self._place(printed))
        return self._placed_items[number]

    def _place(self, printed: kustomize.Printed) -> Place:
        recipe, note = self.recipe, _metadata_entry(printed.value, "annotations", ORIGIN)
        usual = _USUAL_ORIGIN.fullmatch(note)
        origin = {"path": usual[1]} if usual else load(note) or {}
        written = None if "repo" in origin else origin.get("path") or origin.get("configuredIn")
        file = self._origin_of(joined(recipe.folder, written)) if written else None
        label = _metadata_entry(printed.value, "labels", ENTRY_LABEL)
        only = recipe.entries[0] if len(recipe.entries) == 1 else None
        if only != self.root.path and only and self.root.flux and self.root.flux.components:
            only = only if file in self.builder.kustomizations.inputs(only) else None
        candidates = (only, label and posixpath.normpath(label), file)
        entry = next((each for each in candidates if each in recipe.entries), None)
        return Place(entry, file, "configuredBy" in origin)

    def _origin_of(self, path: str) -> str:
        return self.recipe.origins.get(path) or self.builder.workspace.real(path)

    def _without_tracking(self, value: dict[str, Any]) -> Resource:
        """Remove krmfn's tracking label and annotation, and add Flux's commonMetadata."""
        metadata, flux = dict(value["metadata"]), self.root.flux
        for section, mark in (("labels", ENTRY_LABEL), ("annotations", ORIGIN)):
            # A value that substitution has left empty is null, which Flux reads as "".
            notes = mapping(metadata.pop(section, None)).items()
            pairs = {key: "" if text is None else text for key, text in notes if key != mark}
            if pairs := pairs | ((flux.common_metadata.get(section) if flux else None) or {}):
                metadata[section] = pairs
        return Resource.from_value(value | {"metadata": metadata})


class Builder:
    def __init__(
        self, workspace: Workspace, *, offline: bool = False, beside: "Builder | None" = None
    ) -> None:
        """It shares kustomize's results with the builder that it is `beside`."""
        self.workspace = workspace
        self.kustomizations = Kustomizations(workspace)
        self._offline = offline
        self._tracers: dict[Workspace, Tracer] = {}
        self._outputs: WeakValueDictionary[str, Output] = (
            beside._outputs if beside else WeakValueDictionary()
        )

    def build(self, root: Root) -> Build:
        """Prepare a build of the current workspace. Invalid files set its `error`."""
        if root.made is not None:
            text = json.dumps([item.value for item in root.made], ensure_ascii=False)
            recipe = Recipe(files={"made": text.encode(errors="replace")})
            return Build(root, recipe, self, Output([]), self.workspace, list(root.made))
        if root.excluded is not None:
            return self._plain(root)
        recipe, files = recipe_for(root, self.kustomizations), self.workspace.snapshot()
        if recipe.fault:
            return Build(root, recipe, self, Output(fault=recipe.fault), files)
        return Build(root, recipe, self, self.output_of(recipe), files)

    def output_of(self, recipe: Recipe) -> Output:
        """A cluster's folder is built first without Flux's patches, which often select nothing."""
        if recipe.unpatched and not recipe.copies_values:
            known = self._outputs.get(replace(recipe, files=recipe.files | recipe.unpatched).key)
            kinds = {each.value.get("kind") for each in (known and known.objects) or ()}
            if known and kinds and kinds.isdisjoint(recipe.patched_kinds):
                return known
        return self._outputs.setdefault(recipe.key, Output())

    def finish(
        self, builds: Iterable[Build], doing: str = "Building", progress: Progress = silent
    ) -> None:
        """Run kustomize for those that need it, on every core."""
        due = {build.output: build.recipe for build in builds if not build.output.is_known}
        for output, recipe in counted(list(due.items()), doing, progress):
            output.objects = kustomize.cached_output(recipe)
            if self._offline and recipe.remotes and not output.is_known:
                output.fault = KrmError(
                    "it has a remote base, which is not fetched", code="offline"
                )
        if not (due := {output: recipe for output, recipe in due.items() if not output.is_known}):
            return
        runs = in_parallel(kustomize.run, due.values(), doing, progress)
        for (output, recipe), finished in zip(due.items(), runs, strict=True):
            try:
                output.objects = kustomize.objects_of(finished, recipe, self.workspace)
            except KrmError as error:
                output.fault = error

    def tracer(self, files: Workspace) -> Tracer:
        """One tracer for each snapshot, so that a base of several builds is traced once."""
        if files not in self._tracers:
            self._tracers[files] = Tracer(self.kustomizations.of(files))
        return self._tracers[files]

    def _plain(self, root: Root) -> Build:
        items: list[Resource] = []
        recipe, output = Recipe(root.path), Output([])
        for file in self._plain_files(root):
            try:
                content = self.workspace.read(file) or b""
                if stream := directory.stream_in(content, file, may_be_other=True):
                    items += (objects := directory.objects_of(stream))
                    if all(isinstance(item.value, dict) for item in objects) and objects:
                        recipe.files[file] = content
            except KrmError as error:
                output.fault = output.fault or self.workspace.located(error, file)
                recipe.files[file] = b""
        recipe.entries, recipe.inputs = list(recipe.files), dict.fromkeys(recipe.files)
        return Build(root, recipe, self, output, self.workspace.snapshot(), items)

    def _plain_files(self, root: Root) -> Iterator[str]:
        seen, excluded = set(), root.excluded or ()
        pending = [root.path]
        while pending:
            folder = pending.pop()
            below = []
            for name, kind in self.workspace.listing(folder).items():
                if (path := joined(folder, name)) in excluded or self.workspace.is_ignored(path):
                    continue
                if kind == "folder" and not name.startswith(".") and not root.is_bootstrap:
                    below.append(path)
                elif name.endswith(directory.SUFFIXES) and self.workspace.is_file(path):
                    yield from [] if (real := self.workspace.real(path)) in seen else [path]
                    seen.add(real)
            pending += reversed(below)


def _metadata_entry(value: dict[str, Any], section: str, key: str) -> str:
    return str(mapping(value["metadata"].get(section)).get(key, ""))
