"""Pointing the health checks of Flux Kustomizations at whichever object has the release."""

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
from krmfn.helm.values.layers import differences
from krmfn.repo.builds import Build, Builder
from krmfn.repo.files import Files
from krmfn.repo.root import Root
from krmfn.repo.workspace import is_outside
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
    def identity(self) -> tuple[str | None, str, str]:
        return self.root.site, self.namespace, self.name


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
    workspace, files = builder.workspace, Files(builder.workspace)
    # One that is written once for several clusters waits for the last of them.
    users: dict[tuple[str, Resource, Steps], list[_Check]] = defaultdict(list)
    for check in checks:
        for place in _places(check, old, builder, files):
            users[place].append(check)
    shared = {place: each for place, each in users.items() if any(c in stale for c in each)}
    sites = {c.root.site for each in shared.values() for c in each if c not in stale}
    moved |= set() if back else _finished(build for build in builds if build.root.site in sites)
    due = {place: each for place, each in shared.items() if all(c.identity in moved for c in each)}
    done = [check for each in due.values() for check in each]

    before = [builder.build(build.root) for build in builds]
    texts = {file: workspace.read(file) for file, _, _ in due}
    try:
        for _, document, steps in due:
            document.set(steps, _repointed(document.get(steps), new))
        for file in texts:
            files.save(file)
        is_proved = all(_holds(build, builder.build(build.root), done, new) for build in before)
    except KrmError:
        is_proved = False
    for file, text in () if is_proved else texts.items():
        workspace.write(file, text)
    for check in stale:
        # `wait` overrides the checks.
        if not (is_proved and check in done) and not check.declaration.get("spec.wait"):
            results.warning(
                f"Flux Kustomization {check.root.flux_name} has a health check on {old} "
                f"{check.namespace}/{check.name}, and after the cleanup will never be Ready; "
                f"point it at the {new}. migrate cannot: the check is not in a file of this "
                "repository, is in an inline patch, or also serves other clusters",
                code="health-check-stale",
            )


def _identity(build: Build, item: Resource) -> tuple[str | None, str, str]:
    variables = build.root.variables
    return build.root.site, substitute(item.namespace, variables), substitute(item.name, variables)


def _finished(builds: Iterable[Build]) -> set[tuple[str | None, str, str]]:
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


def _places(
    check: _Check, kind: str, builder: Builder, files: Files
) -> Iterator[tuple[str, Resource, Steps]]:
    """By its name and not its line, which this stage's other edits may have moved."""
    shown = Location(check.declaration, (*check.steps, "kind")).position.file or ""
    workspace = builder.workspace
    file = workspace.path_of(shown) if shown else ""
    if is_outside(file) or not workspace.is_file(file):
        return
    with suppress(KrmError):
        documents = [item for item in files.items(file) if isinstance(item.value, dict)]
        named = [item for item in documents if item.id == check.declaration.id]
        for document in named or documents:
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
                    yield file, document, steps


def _repointed(check: dict[str, Any], kind: str) -> dict[str, Any]:
    version = {"apiVersion": _API_VERSIONS[kind]} if "apiVersion" in check else {}
    return check | {"kind": kind} | version


def _holds(before: Build, after: Build, done: Sequence[_Check], kind: str) -> bool:
    """Whether the build is the same but for these checks."""
    if after.output is before.output or before.plain_files is not None:
        return True
    if after.error or len(before.items) != len(after.items):
        return False
    for old, new in zip(before.applied, after.applied, strict=True):
        expected = Resource.from_value(old.value)
        for check in done:
            if check.declaration.id == old.id and old.get(check.steps) == check.declaration.get(
                check.steps
            ):
                expected.set(check.steps, _repointed(old.get(check.steps), kind))
        if any(differences(expected.value, new.value)):
            return False
    return True
