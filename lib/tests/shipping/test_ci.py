"""The workflows, and the recipe that renders for Flux."""

import os

import pytest

from support.containers import KPT_ENV
from support.files import objects_in
from support.hosts import PATH, ROOT, call

pytestmark = pytest.mark.xdist_group("containers")

PACKAGE = "packages/storefront"
# GitHub is the one part that is not real: this records the calls, and lists what it has created.
GH = """#!/bin/sh
case "$2" in
  create) echo "$@" >> "$0.created" ;;
  list) [ ! -e "$0.created" ] || echo 1 ;;
esac
"""


def test_the_workflows_pass_actionlint():
    workflows = [*ROOT.glob(".github/workflows/*.yaml"), *ROOT.glob("examples/ci/*.yaml")]
    assert len(workflows) > 1
    assert call("actionlint", *workflows, cwd=ROOT).stdout == ""


def test_the_recipe_proposes_what_flux_can_build_and_then_rests(images, tmp_path):
    clone, origin, gh = tmp_path / "clone", tmp_path / "origin.git", tmp_path / "bin" / "gh"
    gh.parent.mkdir()
    gh.write_text(GH)
    gh.chmod(0o755)
    env = KPT_ENV | {"PATH": f"{gh.parent}{os.pathsep}{PATH}", "GIT_CONFIG_GLOBAL": os.devnull}

    def git(*arguments):
        return call("git", *arguments, cwd=clone, env=env).stdout

    def propose():
        return call(
            "sh", ROOT / "examples/ci/propose-render.sh", PACKAGE, cwd=clone, env=env
        ).stdout

    images.example("kpt", clone / PACKAGE)
    git("init", "--bare", origin)
    git("init", "--initial-branch=main")
    git("remote", "add", "origin", origin)
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.com")
    git("add", ".")
    git("commit", "--message=Add the package")

    for _ in range(2):
        propose()
        git("switch", "main")
    created = gh.with_suffix(".created").read_text()
    assert created == f"pr create --head render/{PACKAGE} --base main --fill\n"

    git("merge", "--ff-only", f"origin/render/{PACKAGE}")
    assert propose() == f"{PACKAGE} is up to date.\n"

    # As Flux builds a folder that has no kustomization: every manifest, and no plugins.
    rendered = clone / "rendered" / PACKAGE
    call("kustomize", "create", "--autodetect", "--recursive", cwd=rendered)
    kinds = {item.kind for item in objects_in(call("kustomize", "build", rendered).stdout)}
    assert kinds == {"ConfigMap", "HelmRelease", "OCIRepository"}
