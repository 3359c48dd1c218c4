"""A root sees all that its Apps can look up, and not the rest of the fleet."""

from krmfn.core.resource import Resource
from krmfn.repo.model import Repository
from krmfn.repo.settings import Settings
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.visible_objects import VisibleObjects
from support.files import documents, write
from support.hosts import PATH, program
from support.repositories import app, catalog, chart, config_map, flux, thing, user_config


def test_a_root_is_not_handed_what_only_other_clusters_use(tmp_path, monkeypatch):
    program("kustomize")
    monkeypatch.setenv("PATH", PATH)
    own = app("dns", "${id}", labelled=False, userConfig=user_config("${id}-tuning"))
    extras = [{"name": name} for name in ("psp-removal-patch", "shared", "c2-tuning")]
    write(tmp_path, {
        "flux/all.yaml": documents(flux("c1", "c1", {"id": "c1"}), flux("c2", "c2")),
        "c1/app.yaml": own,
        "c2/app.yaml": app("dns", "c2", extraConfigs=extras),
    })  # fmt: skip
    needed = [
        *map(config_map, ("c1-tuning", "c1-cluster-values", "c1-dns-user-values", "c7-cluster-values")),
        *map(config_map, ("psp-removal-patch", "shared", "nobodys")),
        thing("v1", "Secret", "c1-kubeconfig"),
        catalog(config=user_config("shared")),
        chart("dns", "c1-dns"),
    ]  # fmt: skip
    others = [
        *map(config_map, ("c2-tuning", "c2-cluster-values", "c2-dns-user-values")),
        thing("v1", "Secret", "c2-kubeconfig"),
        chart("dns", "c2-dns"),
        app("dns", "c2", extraConfigs=extras),
    ]
    given = [Resource.from_value(value) for value in (*needed, *others)]
    builds = [b for b in Repository(tmp_path, Settings(given)).builds if not b.root.is_bootstrap]
    seen = VisibleObjects(builds, given, "c7").of(builds[0], [Move(builds[0], builds[0].items[0])])
    assert set(seen) == set(given[: len(needed)])
