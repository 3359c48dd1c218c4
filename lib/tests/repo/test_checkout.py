"""A command that writes has seen all that git tracks, or refuses."""

import pytest

from support.checkouts import Checkout
from support.diffs import git
from support.repositories import app, catalog, flux, krmfn, migrate

FILES = {
    "apps/base/kustomization.yaml": {"resources": ["app.yaml", "catalog.yaml"]},
    "apps/base/app.yaml": app(),
    "apps/base/catalog.yaml": catalog(),
    "apps/west/kustomization.yaml": {"resources": ["../base"]},
    "clusters/west/apps.yaml": flux("apps", "apps/west"),
}
EAST = {
    "apps/east/kustomization.yaml": {"resources": ["../base"]},
    "clusters/east/apps.yaml": flux("apps", "apps/east"),
}


@pytest.mark.parametrize("command", ["migrate --fold", "migrate --write", "upgrades --apply=patch"])
def test_nothing_is_written_in_a_sparse_checkout(tmp_path, command):
    checkout = Checkout(tmp_path, FILES | EAST)
    checkout.forward("--root=apps/west")
    git(checkout.folder, "sparse-checkout", "set", "apps/base", "apps/west", "clusters/west")
    before, done = checkout.bytes(), krmfn(*command.split(), checkout.folder)
    assert (done.exit_code, checkout.bytes()) == (1, before)
    assert "lacks apps/east/kustomization.yaml" in done.stderr
    assert migrate(checkout.folder).said("checkout-incomplete")


def test_a_fold_leaves_a_base_that_a_hidden_overlay_includes(tmp_path):
    checkout = Checkout(
        tmp_path, FILES | {".east/kustomization.yaml": {"resources": ["../apps/base"]}}
    )
    checkout.forward()
    before, done = checkout.bytes(), krmfn("migrate", checkout.folder, "--fold")
    assert (done.exit_code, checkout.bytes()) == (1, before)
    assert ".east/kustomization.yaml includes apps/base/app.yaml" in done.stderr


def test_a_fold_of_a_subfolder_leaves_a_base_that_is_included_from_outside(tmp_path):
    inside = {f"fleet/{name}": content for name, content in FILES.items()}
    checkout = Checkout(tmp_path, inside | {"east/kustomization.yaml": {"resources": ["../fleet/apps/base"]}})  # fmt: skip
    checkout.folder /= "fleet"
    checkout.forward()
    assert "[checkout-incomplete]" in krmfn("migrate", checkout.folder, "--fold").stderr
