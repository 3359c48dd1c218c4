"""Whatever the bases, components and patches, a fold leaves no App and changes no build."""

import random
import shutil

import pytest

from krmfn.yaml import dump
from support.files import contents, documents, write
from support.folding import (
    COMPONENT,
    VERSION,
    finished,
    fleet,
    fold,
    leftovers,
    merge_patch,
    options,
    shared_app,
)
from support.repositories import built, catalog, config_map, hand_over, user_config
from support.tidying import tidy

NAMES = ("dns", "mesh", "vault")


class Layout:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files = {"flux/catalog.yaml": catalog()}
        for name in NAMES:
            extra = [{"kind": "configMap", "name": f"{name}-values", "namespace": "org-acme"}]
            generator = {
                "name": f"{name}-values",
                "namespace": "org-acme",
                "literals": ["values=a: 1"],
            }
            self.files[f"bases/{name}/app.yaml"] = documents(
                shared_app(name, extraConfigs=extra), config_map(f"{name}-user")
            )
            self.files[f"bases/{name}/kustomization.yaml"] = {
                "resources": ["app.yaml"],
                "configMapGenerator": [generator],
                "generatorOptions": {"disableNameSuffixHash": True},
            }
        self.files["parts/tuning/kustomization.yaml"] = COMPONENT | self.layer(
            "parts/tuning", NAMES[:1]
        )
        bases = {"resources": [f"../../bases/{name}" for name in NAMES[:2]]}
        self.files["sets/core/kustomization.yaml"] = bases | self.layer("sets/core", NAMES[:2])
        self.clusters = {name: self.cluster(name) for name in ("a", "b")}

    def cluster(self, name):
        names = NAMES if name == "a" else self.random.choice((NAMES, NAMES[:2]))
        below = self.random.choice((["sets/core"], ["bases/dns", "bases/mesh"]))
        overlay = {
            "resources": [f"../../{path}" for path in (*below, *(f"bases/{n}" for n in names[2:]))]
        }
        if self.random.random() < 0.5:
            overlay["components"] = ["../../parts/tuning"]
        overlay |= self.layer(f"clusters/{name}", names)
        if name == "b" and self.random.random() < 0.3:
            without = merge_patch() | {"$patch": "delete"}
            entry = {"patch": dump(without), "target": {"kind": "App", "name": ".*-mesh"}}
            overlay.setdefault("patches", []).append(entry)
        return overlay

    def layer(self, folder, names):
        kustomization = {}
        for number in range(self.random.randint(1, 3)):
            field, entry = self.patch(folder, f"patch{number}.yaml", self.random.choice(names))
            kustomization.setdefault(field, []).append(entry)
        if self.random.random() < 0.3:
            kustomization["labels"] = [{"pairs": {"layer": folder.replace("/", ".")}}]
        if self.random.random() < 0.2:
            kustomization["namespace"] = "org-acme"
        return kustomization

    def patch(self, folder, file, name):
        key, value = self.random.choice((
            ("version", f"1.{self.random.randint(0, 2)}.0"),
            ("version", "v2.0.0"),
            ("namespace", f"{name}-system"),
            ("userConfig", user_config(f"{name}-user")),
            ("install", {"timeout": "9m", "skipCRDs": self.random.random() < 0.5}),
            ("kubeConfig", {"inCluster": False, "secret": {"name": "other", "namespace": "org-acme"}}),
            ("extraConfigs", []),
        ))  # fmt: skip
        section = "spec"
        if self.random.random() < 0.15:
            section, key, value = (
                "metadata",
                "labels",
                {"giantswarm.io/cluster": "${id}", "team": name},
            )
        target = {"kind": "App"} | self.random.choice(({}, {"name": f".*-{name}"}))
        merge = merge_patch(f"${{id}}-{name}")
        merge[section][key] = value
        operations = [{"op": "add", "path": f"/{section}/{key}", "value": value}]
        field, body, entry = self.random.choice((
            ("patches", merge, {}),
            ("patches", merge, {"target": target}),
            ("patches", operations, {"target": target}),
            ("patchesStrategicMerge", merge, None),
        ))  # fmt: skip
        is_inline = self.random.random() < 0.5
        if not is_inline:
            self.files[f"{folder}/{file}"] = dump(body)
        where, text = ("patch", dump(body)) if is_inline else ("path", file)
        return field, text if entry is None else entry | {where: text}


def versions_after_a_bump(repository, kind, field):
    """In each cluster, if every base had another version."""
    before = contents(repository)
    bases = {name: text for name, text in before.items() if name.startswith("bases/")}
    write(repository, {name: text.replace(": 1.0.0", ": 9.9.9") for name, text in bases.items()})
    versions = {
        (cluster, name): item.get(field).removeprefix("v")
        for cluster in "ab"
        for (built_kind, name), item in built(repository / "clusters" / cluster).items()
        if built_kind == kind
    }
    write(repository, bases)
    return versions


@pytest.mark.parametrize("seed", range(4))
def test_a_random_layout_folds_wholly_and_builds_the_same(tmp_path, seed):
    layout = Layout(seed)
    repository = fleet(tmp_path, layout.files, **layout.clusters)
    shutil.rmtree(repository / "base")
    bumped = versions_after_a_bump(repository, "App", "spec.version")
    source, *version = layout.random.choice(
        (("oci", "OCIRepository", "spec.ref.tag"), ("helm", "HelmRelease", VERSION))
    )
    if seed == 0:
        hand_over(repository, *options(repository, source=source))
    else:
        finished(repository, source=source)
    if seed % 3 == 0:
        fold(repository, f"--only=a-{layout.random.choice(NAMES)}")
    fold(repository)
    assert leftovers(repository) == []
    assert versions_after_a_bump(repository, *version) == bumped
    tidy(repository)
    assert [name for name, text in contents(repository).items() if "krmfn" in text] == []
    assert versions_after_a_bump(repository, *version) == bumped
