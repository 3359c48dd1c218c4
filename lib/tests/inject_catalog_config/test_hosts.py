"""The 51 hand-written HelmReleases of a real management cluster, under real hosts."""

import pytest

from krmfn.core.directory import read_objects
from krmfn.core.variables import replace_placeholders
from support.apps import LOCAL, catalog, config_map, layer_names, ref
from support.files import contents, documents, kptfile, kustomize_plugin, objects_in, write
from support.hosts import data, kpt_render, kustomize_build

NAME = "inject-catalog-config"
LAYERS = [{"name": "registry", "values": {"image": {"registry": "mirror.example.com"}}}]


def files():
    releases = data("apps/mcb-shared-collection.yaml").read_text()
    url = next(item for item in objects_in(releases) if item.kind == "OCIRepository").get(
        "spec.url"
    )
    stock = catalog(urls=[url.rpartition("/")[0]], configMap=ref("settings", "default"))
    return {
        "releases.yaml": releases,
        "catalog.yaml": documents(
            stock, config_map("settings", namespace="default", annotations=LOCAL)
        ),
    }


def check(items, api_server):
    releases = [item for item in items if item.kind == "HelmRelease"]
    assert len(releases) == 51
    assert all("values-site-registry" in layer_names(release)[:2] for release in releases)
    assert sum(layer_names(release)[0].startswith("default-settings-") for release in releases) > 45
    deployed = [
        item.text for item in items if item.kind != "Konfiguration" and not item.is_local_config
    ]
    assert api_server.accepts(replace_placeholders(documents(*deployed), lambda _: "demo")) == 108


def config(**annotations):
    plugin = kustomize_plugin(NAME, "InjectCatalogConfig", {"layers": LAYERS})
    return plugin | {
        "metadata": {
            "name": "site",
            "annotations": annotations or plugin["metadata"]["annotations"],
        }
    }


@pytest.mark.xdist_group("apiserver")
def test_under_kpt(tmp_path, api_server):
    pipeline = kptfile({"exec": NAME, "configPath": "site.yaml"})
    package = write(tmp_path, files() | {"site.yaml": config(**LOCAL), "Kptfile": pipeline})
    kpt_render(package)
    first = contents(package)
    check(read_objects([package]), api_server)
    kpt_render(package)
    assert contents(package) == first


@pytest.mark.xdist_group("apiserver")
def test_under_kustomize(tmp_path, api_server):
    kustomization = {"resources": list(files()), "transformers": ["site.yaml"]}
    folder = write(tmp_path, files() | {"site.yaml": config(), "kustomization.yaml": kustomization})
    first = kustomize_build(folder).stdout
    check(objects_in(first), api_server)
    assert kustomize_build(write(folder, {"releases.yaml": first})).stdout == first
