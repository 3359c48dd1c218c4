"""Whatever the layout and the edit, diff shows what changes in the cluster, or is incomplete."""

import os
from random import Random

import pytest

from support.diffs import Outcome, commit
from support.files import write
from support.fleets import FluxFailsError, deployed, edit, random_fleet

SEEDS = int(os.environ.get("KRMFN_SEEDS", "40"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_edit_is_shown_or_leaves_the_diff_incomplete(tmp_path, seed):
    fleet, checkout = random_fleet(random := Random(seed)), tmp_path / "repo"
    write(checkout / fleet.top, fleet.files)
    before = deployed(fleet, commit(checkout), tmp_path)
    # Without these two files, nothing in git would say where the cluster starts.
    path = random.choice(sorted(fleet.files.keys() - {".krmfn.yaml", "clusters/prod/flux.yaml"}))
    how = edit(random, checkout, checkout / fleet.top / path)
    found = Outcome(checkout, "--offline")
    said = f"{fleet.start}: {how} {path}: {found.json['findings']}"
    try:
        after = deployed(fleet, checkout, tmp_path)
    except FluxFailsError:
        assert not found.json["complete"] or found.changes, said
        return
    changed = {"/".join(name) for name in before | after if before.get(name) != after.get(name)}
    if found.json["complete"]:
        assert found.changes.keys() == changed, said
    is_read = changed and path not in fleet.unfollowed and not path.startswith("base/")
    is_known = not fleet.unfollowed and (changed or how != "add")
    if fleet.start != "unstated" and (is_read or is_known):
        assert found.json["complete"], said
