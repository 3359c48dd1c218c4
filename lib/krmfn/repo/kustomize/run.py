"""Running kustomize on a recipe, as Flux does: no plugin runs, and any file may be included."""

import os
import posixpath
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from krmfn.core import cache, programs
from krmfn.core.stream import decode, read_stream
from krmfn.core.urls import shown
from krmfn.errors import KrmError
from krmfn.helm.values.objects import why_unreadable
from krmfn.kube.secrets import has_secret
from krmfn.repo.recipes import Recipe, syntax_fault
from krmfn.repo.secret_stand_ins import with_stand_ins
from krmfn.repo.workspace import Workspace

_CACHE = "builds-2"
# Each level of overlay puts its own path in front of the cause.
_LEVELS = re.compile(r"(?:recursed accumulation of path|must resolve to a file':) ")
_UNREACHABLE = re.compile(
    r"dial tcp|[Cc]ould not resolve|unable to access|could not read (?:Username|from remote)"
    r"|Authentication failed|timeout|status code (?:401|403|429|5\d\d)"
)
_NO_OBJECT = re.compile(r"resources from '(?:\./)?([^']+)': missing Resource metadata")
# Where kustomize's messages start to quote their input.
_QUOTATION = re.compile(r"(?:\[(?!no[A-Z])|(?<!\$)\{|`|(?<=out of bounds for value )).*")
_RUN_IT = "run kustomize build to see it"
_URL = re.compile(r"[a-z+]+://[^\s']+", re.I)


class Printed(NamedTuple):
    """An object as kustomize prints it."""

    value: dict[str, Any]
    text: str  # the printed YAML, in which Flux substitutes; "" if it has no `$`


class Finished(NamedTuple):
    process: programs.Finished
    top: str  # the temporary folder that held the artifact


def cached_output(recipe: Recipe) -> list[Printed] | None:
    stored = cache.load_data(_CACHE, _key(recipe)) if recipe.is_pinned else None
    return None if stored is None else [Printed(*entry) for entry in stored]


def run(recipe: Recipe) -> Finished:
    """Safe to call from several threads."""
    paths = [recipe.folder, *recipe.files, *recipe.links]
    depth = max(path.split("/").count("..") for path in paths)
    try:
        with tempfile.TemporaryDirectory(prefix="krmfn-") as folder:
            top = posixpath.join(os.path.realpath(folder), *["repository"] * (depth + 1))
            _lay_out(recipe, top)
            target = posixpath.normpath(posixpath.join(top, recipe.folder))
            return Finished(programs.kustomize(target), top)
    except OSError as error:
        message = f"kustomize needs a temporary folder: {error.strerror}; set TMPDIR"
        raise KrmError(message, code="write-failed") from None


def objects_of(finished: Finished, recipe: Recipe, workspace: Workspace) -> list[Printed]:
    """Raises if the build failed."""
    if finished.process.returncode:
        raise _fault(finished, recipe, workspace)
    items = read_stream(decode(finished.process.stdout)).items
    for item in (item for item in items if not item.api_version):
        raise KrmError(f"{item} has no apiVersion, so none of the root is applied; add it")
    printed = [Printed(item.value, item.text if "$" in item.text else "") for item in items]
    suspects = (item for item in items if item.mentions("Secret") or item.mentions("://"))
    shows_secrets = any(has_secret(item.value) and not why_unreadable(item) for item in suspects)
    if recipe.is_pinned and not shows_secrets and not with_stand_ins(recipe):
        cache.store_data(_CACHE, _key(recipe), printed)
    return printed


def _key(recipe: Recipe) -> str:
    return cache.key_of(programs.kustomize_version(), recipe.key)


def _lay_out(recipe: Recipe, top: str) -> None:
    def place(path: str) -> Path:
        return Path(posixpath.normpath(posixpath.join(top, path)))

    for folder in {place(path).parent for path in (*recipe.files, *recipe.links)}:
        folder.mkdir(parents=True, exist_ok=True)
    for path, content in recipe.files.items():
        place(path).write_bytes(content)
    for path, target in recipe.links.items():
        with suppress(FileExistsError):
            place(path).symlink_to(place(target))


def _fault(finished: Finished, recipe: Recipe, workspace: Workspace) -> KrmError:
    for path, content in recipe.files.items():
        # Prefer our own syntax error: it has a line number, and quotes no content.
        if path not in recipe.data_files and (fault := syntax_fault(content)):
            return workspace.located(fault, recipe.origins.get(path, path))
    said = _error_text(finished)
    fault = KrmError(f"kustomize: {_safe_cause(finished, recipe)}")
    if stray := _NO_OBJECT.search(_cause(finished, recipe)):
        fault = KrmError(
            f"{stray[1]} holds YAML that is no Kubernetes object; leave it out of resources. "
            "Without a kustomization.yaml, Flux takes every YAML file that is not in .sourceignore"
        )
    if recipe.remotes and _UNREACHABLE.search(said):
        fault.code = "offline"
    named = re.findall(rf"{re.escape(finished.top)}/([^\s':]+)", _LEVELS.split(said)[-1])
    for path in (path for path in (recipe.folder, *named) if path in recipe.origins):
        files = (file for file in recipe.files if path in (file, posixpath.dirname(file) or "."))
        if origin := recipe.origins.get(next(files, "")):
            fault.file = workspace.shown(origin)
    return fault


def _safe_cause(finished: Finished, recipe: Recipe) -> str:
    cause = _cause(finished, recipe)
    if masked_recipe := with_stand_ins(recipe):
        if not (again := run(masked_recipe)).process.returncode:
            return f"it fails on the content of a Secret, which its message may quote; {_RUN_IT}"
        if (other := _cause(again, recipe)) != cause:
            cause = f"with stand-ins for the values of Secrets: {other}"
    if recipe.remotes:  # their Secrets are not among the files, so they have no stand-ins
        cause = _QUOTATION.sub(f"... (this may quote a Secret; {_RUN_IT})", cause)
    return cause


def _cause(finished: Finished, recipe: Recipe) -> str:
    """The innermost error, with paths from the repository's top and no login in a URL."""
    cause = _LEVELS.split(_error_text(finished))[-1]
    cause = cause.replace(f"{finished.top}/", "").replace(finished.top, ".")
    for remote in recipe.remotes:  # its login may hold a quote or a space
        cause = cause.replace(remote, shown(remote))
    return _URL.sub(lambda found: shown(found[0]), cause)


def _error_text(finished: Finished) -> str:
    lines = finished.process.stderr.decode(errors="replace").splitlines()
    words = " ".join(line for line in lines if not line.startswith("# Warning")).split()
    return " ".join(words).removeprefix("Error: ")
