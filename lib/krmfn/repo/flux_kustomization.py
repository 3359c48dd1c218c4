"""Flux's Kustomization: which path it deploys, what it adds to the build, and its variables."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from krmfn.core import programs
from krmfn.core.resource import Resource
from krmfn.errors import KrmError
from krmfn.flux import post_build
from krmfn.repo.kustomizations import FILE_NAMES
from krmfn.repo.workspace import YAML_SUFFIXES, Workspace, joined
from krmfn.yaml import dump

_IGNORE_FILE = ".sourceignore"
# What source-controller leaves out of an artifact unless it is told otherwise.
_ALWAYS_IGNORED = frozenset(
    {".github", ".circleci", ".gitlab-ci.yml", ".travis.yml", ".drone.yml", ".goreleaser.yml"}
    | {".sops.yaml", ".flux.yaml", "appveyor.yml", "cloudbuild.yaml", "wercker.yml"}
    | {"codeship-services.yml", "codeship-steps.yml"}
)


def substituted(item: Resource, variables: Mapping[str, str]) -> Resource:
    """The object as Flux applies it. One that Flux could not is validate-app's to report."""
    try:
        return post_build.substituted(item, variables)
    except KrmError:
        return item


def generated_kustomization(resources: list[str]) -> str:
    return dump({"apiVersion": "kustomize.config.k8s.io/v1beta1", "resources": resources})


def scan(workspace: Workspace, folder: str) -> list[str]:
    """What Flux deploys from a folder without a kustomization file: each YAML file, and each
    folder that has one."""
    ignored = _ignored(workspace)

    def entries() -> Iterator[str]:
        for parent, folders, files in os.walk(workspace.top / folder):
            here = Path(parent).relative_to(workspace.top).as_posix()
            paths = (joined(here, name) for name in sorted(files) if name not in _ALWAYS_IGNORED)
            kept = [path for path in paths if path not in ignored]
            folders[:] = sorted(set(folders) - _ALWAYS_IGNORED)
            if any(os.path.basename(path) in FILE_NAMES for path in kept):
                folders.clear()
                yield here
            else:
                yield from (path for path in kept if path.endswith(YAML_SUFFIXES))

    return list(entries())


def _ignored(workspace: Workspace) -> set[str]:
    """The patterns are git's, so git matches them."""
    if not any(os.path.basename(file) == _IGNORE_FILE for file in workspace.files):
        return set()
    empty = workspace.scratch / "empty.git"
    if not empty.exists():
        programs.run("git", "init", "--bare", empty)
    flags = ("-z", "--others", "--ignored", f"--exclude-per-directory={_IGNORE_FILE}")
    listing = programs.git(workspace.top, f"--git-dir={empty}", "--work-tree=.", "ls-files", *flags)
    return set(listing.split("\0"))
