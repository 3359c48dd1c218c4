"""Switching the health checks of Flux Kustomizations from App to HelmRelease, or back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from krmfn.core.positions import Location
from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import replace_placeholders, substitute
from krmfn.errors import KrmError
from krmfn.flux import helmrelease
from krmfn.giantswarm import app as apps
from krmfn.giantswarm import handover
from krmfn.repo.builds import Build, Builder
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.edit_proof import EditProof, Fault, unexpected
from krmfn.repo.editor import Editor
from krmfn.repo.paths import is_outside
from krmfn.repo.root import Root
from krmfn.yaml import Steps

_CHECKS = "spec.healthChecks[*]"
_API_VERSIONS = {apps.KIND: apps.API_VERSION, helmrelease.KIND: helmrelease.API_VERSION}


class _Check(NamedTuple):
    root: Root
    declaration: Resource
    steps: Steps
    namespace: str
    name: str

    @property
    def identity(self) -> tuple[ClusterId, str, str]:
        return self.root.cluster, self.namespace, self.name


class _Entry(NamedTuple):
    """A check as it is written in a file."""

    file: str
    document: int
    steps: Steps


def repoint_health_checks(
    builder: Builder,
    builds: Sequence[Build],
    releases: Iterable[tuple[Build, Resource]],
    results: Results,
    *,
    back: bool = False,
) -> None:
    """Edit the workspace. `releases` are the finished ones, or those taken `back`.

    The edit is proved here. A check that it cannot reach gets a warning.
    """
    old, new = (helmrelease.KIND, apps.KIND) if back else (apps.KIND, helmrelease.KIND)
    moved = {_identity(build, item) for build, item in releases}
    checks = [check for build in builds for check in _checks(build.root, old)]
    stale = [check for check in checks if check.identity in moved]
    if not stale:
        return
    # A check that several clusters share is changed only when the last of them has moved.
    users: dict[_Entry, list[_Check]] = defaultdict(list)
    for check in checks:
        for place in _entries(check, old, builder):
            users[place].append(check)
    shared = {place: each for place, each in users.items() if any(c in stale for c in each)}
    clusters = {c.root.cluster for each in shared.values() for c in each if c not in stale}
    moved |= (
        set() if back else _finished(build for build in builds if build.root.cluster in clusters)
    )
    due = {place: each for place, each in shared.items() if all(c.identity in moved for c in each)}
    proof = _Repointing(builder, [builder.build(build.root) for build in builds], due, new)
    done = [check for entry in proof.run(list(due)) for check in due[entry]]
    for check in stale:
        # `wait` overrides the checks.
        if check not in done and not check.declaration.get("spec.wait"):
            results.warning(
                f"Flux Kustomization {check.root.flux_name} has a health check on {old} "
                f"{check.namespace}/{check.name}, and after the cleanup will never be Ready; "
                f"point it at the {new}. migrate cannot: the check is not in a file of this "
                "repository, is in an inline patch, or also serves other clusters",
                code="health-check-stale",
            )


def _identity(build: Build, item: Resource) -> tuple[ClusterId, str, str]:
    variables = build.root.variables
    return (
        build.root.cluster,
        substitute(item.namespace, variables),
        substitute(item.name, variables),
    )


def _finished(builds: Iterable[Build]) -> set[tuple[ClusterId, str, str]]:
    return {
        _identity(build, item)
        for build in builds
        for item in build.items
        if item.annotations.get(handover.STAGE) == handover.FINISHED
    }


def _checks(root: Root, kind: str) -> Iterator[_Check]:
    if declaration := root.declaration:
        for steps, check in declaration.find(_CHECKS):
            if isinstance(check, dict) and check.get("kind") == kind:
                namespace = check.get("namespace") or declaration.namespace
                yield _Check(root, declaration, steps, namespace, str(check.get("name")))


def _entries(check: _Check, kind: str, builder: Builder) -> Iterator[_Entry]:
    """Where the check is written. Found by name, since this stage's edits may have moved lines."""
    shown = Location(check.declaration, (*check.steps, "kind")).position.file or ""
    workspace = builder.workspace
    file = workspace.path_of(shown) if shown else ""
    if is_outside(file) or not workspace.is_file(file):
        return
    with suppress(KrmError):
        numbered = enumerate(Editor(workspace).documents(file))
        documents = [(number, item) for number, item in numbered if isinstance(item.value, dict)]
        named = [(number, item) for number, item in documents if item.id == check.declaration.id]
        for number, document in named or documents:
            for steps, written in document.find(_CHECKS):
                if (
                    isinstance(written, dict)
                    and written.get("kind") == kind
                    and all(
                        fnmatchcase(
                            text, replace_placeholders(str(written.get(key, "*")), lambda _: "*")
                        )
                        for key, text in (("name", check.name), ("namespace", check.namespace))
                    )
                ):
                    yield _Entry(file, number, steps)


def _repointed(check: dict[str, Any], kind: str) -> dict[str, Any]:
    version = {"apiVersion": _API_VERSIONS[kind]} if "apiVersion" in check else {}
    return check | {"kind": kind} | version


class _Repointing(EditProof[_Entry]):
    def __init__(
        self, builder: Builder, builds: list[Build], checks: dict[_Entry, list[_Check]], kind: str
    ) -> None:
        super().__init__(builder, builds)
        self._checks = checks
        self._kind = kind

    def edit(self, parts: Sequence[_Entry], builds: Sequence[Build]) -> None:
        editor = Editor(self.builder.workspace)
        for file, number, steps in parts:
            document = editor.documents(file)[number]
            document.set(steps, _repointed(document.get(steps), self._kind))
        editor.save()

    def compare(self, before: Build, after: Build, parts: Sequence[_Entry]) -> Iterable[Fault]:
        expected = {item.id: Resource.from_value(item.value) for item in before.applied}
        for _, declaration, steps, *_ in (c for entry in parts for c in self._checks[entry]):
            if (item := expected.get(declaration.id)) and item.get(steps) == declaration.get(steps):
                item.set(steps, _repointed(item.get(steps), self._kind))
        return unexpected(before, after, expected, {item.id: item for item in after.applied})

    def refuse(self, part: _Entry, faults: Sequence[Fault]) -> None:
        """The caller warns of each check that stays as it was."""
