"""A root is passed over only if it cannot have the object, however its name is put together."""

from krmfn.repo.model import Repository
from krmfn.repo.possible_names import PossibleNames
from support.diffs import note
from support.files import documents, write
from support.hosts import PATH
from support.repositories import flux

SPLICE = {
    "source": {"kind": "ConfigMap", "fieldPath": "data.text"},
    "targets": [
        {
            "select": {"kind": "ConfigMap"},
            "fieldPaths": ["metadata.name"],
            "options": {"delimiter": "-", "index": 1},
        }
    ],
}
OVERLAYS = {
    "variables": {"resources": ["a.yaml"]},
    "affixes": {"resources": ["a.yaml"], "namePrefix": "${team}-", "nameSuffix": "-v2"},
    "generated": {"secretGenerator": [{"name": "login", "literals": ["a=b"]}]},
    "spliced": {"resources": ["a.yaml"], "replacements": [SPLICE]},
}


def test_every_built_name_is_foreseen(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    files = {"prod/flux.yaml": documents(*(flux(n, n, {"team": "shop"}) for n in OVERLAYS))}
    for name, overlay in OVERLAYS.items():
        files[f"{name}/kustomization.yaml"] = overlay
        files[f"{name}/a.yaml"] = note("${team}-web-${size:=small}")
    builds = [build for build in Repository(write(tmp_path, files)).builds if build.root.flux]
    assert len(builds) == len(OVERLAYS)
    for build in builds:
        assert build.error is None
        (item,), words = build.applied, PossibleNames(build)
        assert words.may_have(item.kind, item.name)
        assert not words.may_have("Catalog")
        assert words.may_have(item.kind, "other") == (build.root.path == "spliced")
