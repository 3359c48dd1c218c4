"""Remembering what was printed for a plan, until anything that it rests on changes.

Only a plan that needed nothing but files is kept: no download, no Helm, and no Secret's value.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from krmfn.core import cache, programs
from krmfn.errors import KrmError
from krmfn.helm.values.objects import sealed
from krmfn.repo.secrecy import secret_texts
from krmfn.repo.workspace import Workspace
from krmfn.workflows.migrate.fleet import Fleet
from krmfn.workflows.migrate.plan import Basis, Plan
from krmfn.workflows.migrate.request import Request
from krmfn.workflows.migrate.stages import EXPANDER

_CACHE = "plans-1"


def basis_of(fleet: Fleet, plan: Plan) -> Basis | None:
    """None if the plan cannot be kept."""
    request = fleet.request
    recipes = [build.recipe for build in fleet.all_builds]
    if (
        request.step
        or request.downloads_charts
        or EXPANDER in fleet.settings.used
        or any(recipe.remotes or secret_texts(recipe) for recipe in recipes)
        or any(item.kind == "Secret" and not sealed(item) for item in request.given)
    ):
        return None
    workspace = fleet.builder.workspace
    files, folders = workspace.observed()
    added = [change.path for change in plan.files if change.old is None]
    return Basis(files, folders, added, _state(workspace, files, folders, added))


def remember(request: Request, arguments: Sequence[str], plan: Plan, printed: Any) -> None:
    """`arguments` are whatever else decides what is `printed`, which must be JSON."""
    with suppress(KrmError):  # plain files need no kustomize, and are quick to plan
        if plan.basis:
            entry = json.dumps([plan.basis, printed]).encode()
            cache.store(_CACHE, _key(request, arguments), entry)


def recall(request: Request, arguments: Sequence[str]) -> Any:
    """What was printed, or None."""
    try:
        if not (stored := cache.load(_CACHE, _key(request, arguments))):
            return None
        (files, folders, added, state), printed = json.loads(stored)
        is_same = state == _state(Workspace(request.repository), files, folders, added)
    except KrmError:  # the real run will say what is wrong
        return None
    return printed if is_same else None


def _state(workspace: Workspace, files: list[str], folders: list[str], added: list[str]) -> str:
    repository = workspace.repository
    return cache.key_of(
        workspace.digest(files, folders),
        programs.git(repository, "remote", "-v"),
        programs.git(repository, "check-ignore", "--", *added) if added else "",
    )


def _key(request: Request, arguments: Sequence[str]) -> str:
    inputs = (f"{i.source}:{i._lines_before}:{i.text}" for i in (*request.given, *request.configs))
    options = repr(replace(request, given=(), configs=()))
    place = str(request.repository.resolve())
    return cache.key_of(_code(), programs.kustomize_version(), place, options, *arguments, *inputs)


def _code() -> str:
    """A checkout changes without a new version."""
    specs = map(find_spec, ("krmfn", "krmfn_functions"))
    folders = [Path(spec.origin).parent for spec in specs if spec and spec.origin]
    files = (file for folder in folders for file in folder.rglob("*.py"))
    newest = max((file.stat().st_mtime_ns for file in files), default=0)
    return f"{version('krmfn')} {folders} {newest}"
