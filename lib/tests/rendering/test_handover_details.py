"""The ways in which a handover could change what runs, other than through the chart."""

import pytest

from support import apps
from support.conversion import warnings
from support.files import contents, documents, write
from support.repositories import (
    PRUNE,
    built,
    catalog,
    config_map,
    flux,
    given,
    hand_over,
    local_app,
    migrate,
    thing,
    user_config,
)

SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
ARGO = "argocd.argoproj.io/sync-options"


def fleet(folder, *objects, files=None):
    layout = {"apps/kustomization.yaml": {"resources": ["a.yaml"]}}
    return write(folder / "fleet", layout | {"apps/a.yaml": documents(*objects)} | (files or {}))


def copies(repository):
    objects = built(repository / "apps")
    return [item for (kind, _), item in objects.items() if kind == "ConfigMap"]


def test_a_copy_has_the_text_that_the_cluster_has(tmp_path):
    exported = config_map("live", "word: pa$$word\n", "shared")
    exported["metadata"]["uid"] = "1"
    exempt = config_map("exempt", "text: ${kept}\n", "shared")
    exempt["metadata"]["labels"] = {SUBSTITUTE: "disabled"}
    filled = config_map("filled", "a: ${tier:=basic}\nb: $${name}\nc: ${unset}x\n", "shared")
    layers = [{"name": name, "namespace": "shared"} for name in ("live", "exempt", "filled")]
    roots = flux("apps", "./apps", {"name": "wrong"}), flux("common", "./common", {"other": "1"})
    files = {"flux/all.yaml": documents(*roots), "common/all.yaml": documents(exempt, filled)}
    repository = fleet(tmp_path, local_app(extraConfigs=layers), files=files)
    outcome = migrate(repository, "--write", *given(repository, catalog(), exported))
    assert outcome.statuses == {"dns": "ready"}
    assert {
        (item.get("data.values"), item.annotations[SUBSTITUTE]) for item in copies(repository)
    } == {
        ("word: pa$$word\n", "disabled"),
        ("text: ${kept}\n", "disabled"),
        ("a: basic\nb: ${name}\nc: x\n", "disabled"),
    }


def test_an_object_whose_text_is_not_known_is_not_copied(tmp_path):
    unseen = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    roots = flux("apps", "./apps"), flux("common", "./common", postBuild=unseen)
    files = {
        "flux/all.yaml": documents(*roots),
        "common/all.yaml": config_map("open", "a: ${token}\n", "shared"),
    }
    repository = fleet(tmp_path, local_app(userConfig=user_config("open", "shared")), files=files)
    outcome = migrate(repository, *given(repository, catalog()))
    assert "Secret default/vars" in outcome.said("cross-namespace-reference", "dns")[0]


def test_an_escape_in_a_copy_from_outside_is_warned_about():
    outside = apps.config_map("far", "word: pa$$word\n", "shared", annotations=apps.LOCAL)
    outcome = apps.convert(apps.app(userConfig={"configMap": apps.ref("far", "shared")}), outside)
    assert warnings(outcome) == ["copy-has-placeholder"]


@pytest.mark.parametrize(
    ("metadata", "is_protected"),
    [
        ({"labels": {"app-operator.giantswarm.io/version": "0.0.0", PRUNE: "Disabled"}}, True),
        ({"annotations": {ARGO: "Validate=false, Delete=false"}}, True),
        ({"annotations": {"client.lifecycle.config.k8s.io/deletion": "detach"}}, True),
        ({"annotations": {PRUNE: "enabled", ARGO: "Prune=true"}}, False),
    ],
)
def test_protection_is_kept_in_any_spelling(metadata, is_protected):
    release = apps.convert(apps.local_app(**metadata), apps="remove").item("HelmRelease")
    assert (release.annotations.get(PRUNE) == "disabled") == is_protected
    assert ("Delete=false" in release.annotations.get(ARGO, "")) == ("Delete" in str(metadata))


def test_after_the_last_stage_only_protected_and_cluster_apps_are_protected(tmp_path):
    labelled = local_app("labelled")
    labelled["metadata"]["labels"][PRUNE] = "disabled"
    cluster = local_app("cluster-aws", catalog="cluster")
    repository = fleet(tmp_path, labelled, cluster, local_app("plain"))
    assert "deletes that cluster" in hand_over(repository).said("cluster-app", "cluster-aws")[0]
    objects = built(repository / "apps")
    protected = {name for (_, name), item in objects.items() if PRUNE in item.annotations}
    assert protected == {"labelled", "cluster-aws"}


@pytest.mark.parametrize(
    ("urls", "tag", "codes"),
    [([apps.OCI_URL], "v1.2.3", []), ([apps.HTTP_URL, apps.OCI_URL], "1.2.3", ["version-assumed"])],
)
def test_a_tag_is_one_that_was_listed(urls, tag, codes):
    listing = {"versions": {"web": ["v1.2.3"]}}
    status = apps.thing(
        "krmfn.dev/v1alpha1", "CatalogStatus", "acme", "default", None, apps.LOCAL, spec=listing
    )
    outcome = apps.convert(apps.app(version="v1.2.3"), apps.catalog(urls=urls), status)
    assert (outcome.item("OCIRepository").get("spec.ref.tag"), warnings(outcome)) == (tag, codes)
    assert "release-differs" not in apps.rerun(outcome.stdout).codes()


def test_a_catalogs_layer_is_named_as_such_and_can_be_copied_or_dropped():
    objects = (
        apps.app(),
        apps.catalog(secret=apps.ref("shared", "elsewhere")),
        apps.secret("shared", namespace="elsewhere", annotations=apps.LOCAL),
    )
    assert "elsewhere/shared (the config of Catalog acme)" in apps.convert(*objects).stderr
    copied = apps.convert(*objects, copySecrets=True)
    assert warnings(copied) == ["secret-in-plain-text"]
    assert warnings(apps.rerun(copied.stdout, copySecrets=True)) == []
    dropped = apps.convert(*objects, dropLayers=["elsewhere/shared"])
    assert warnings(dropped) == ["layer-dropped"]
    assert apps.layer_names(dropped.item("HelmRelease")) == ["c1-cluster-values"]


def test_the_digest_is_a_warning_only_in_a_handover():
    assert apps.convert(apps.app()).codes("warning") == ["chart-version-digest"]
    assert "chart-version-digest" in apps.convert(apps.app(), apps="local").codes("info")
    assert apps.convert(apps.app(), source="helm").codes("warning") == []


def test_migrate_takes_a_helm_repository_wherever_one_will_do(tmp_path):
    options = {
        "plain": {},
        "chosen": {"krmfn.dev/source": "oci"},
        "proxied": {"krmfn.dev/proxy-secret-ref": "proxy"},
        "private": {"krmfn.dev/secret-ref": "login"},
        "signed": {"krmfn.dev/verify": "{}"},
    }
    written = [local_app(name) for name in options]
    for item, notes in zip(written, options.values(), strict=True):
        item["metadata"]["annotations"] = notes
    places = [{"type": "helm", "URL": url} for url in (apps.HTTP_URL, apps.OCI_URL)]
    secrets = (thing("v1", "Secret", name, "giantswarm") for name in ("proxy", "login"))
    repository = fleet(tmp_path, *written)
    outcome = migrate(
        repository, "--write", *given(repository, catalog(repositories=places), *secrets)
    )
    assert {
        name: (kind, item.get("spec.type"))
        for (kind, name), item in built(repository / "apps").items()
        if kind.endswith("Repository")
    } == {
        "plain": ("HelmRepository", None),
        "chosen": ("OCIRepository", None),
        "proxied": ("OCIRepository", None),
        "private": ("HelmRepository", "oci"),
        "signed": ("HelmRepository", "oci"),
    }
    warned = [name for name in options if outcome.said("chart-version-digest", name)]
    assert warned == ["chosen", "proxied"]


@pytest.mark.parametrize("has_kustomization", [True, False])
def test_a_new_file_that_flux_would_not_fetch_blocks_its_app(tmp_path, has_kustomization):
    files = {"flux/all.yaml": flux("apps", "./apps"), ".sourceignore": "dns.*\n"}
    repository = fleet(tmp_path, local_app(), local_app("mesh"), files=files)
    if not has_kustomization:
        (repository / "apps/kustomization.yaml").unlink()
    outcome = migrate(repository, "--write")
    assert list(outcome.errors) == ["dns"]
    assert ".sourceignore" in outcome.said("file-not-fetched", "dns")[0]
    assert not any("dns" in path for path in contents(repository))
