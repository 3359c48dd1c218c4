"""discover-catalog under kpt and kustomize."""

import pytest

from support.catalogs import app, catalog, public_repository
from support.charts import repository
from support.files import contents, documents, kptfile, kustomize_plugin, objects_in, write
from support.hosts import data, kpt_render, kustomize_build

GOOD = repository(("web", "1.0.0"), ("web", "1.1.0"))


def rendered(package):
    """The objects after one render, which a second must not change."""
    states = []
    for _ in range(2):
        kpt_render(package)
        states.append({name: text for name, text in contents(package).items() if name != "Kptfile"})
    assert states[0] == states[1]
    return {item.kind: item for text in states[0].values() for item in objects_in(text)}


def test_the_pipeline_settles_in_one_render(serve, urls, tmp_path):
    first = serve(GOOD)
    convert = {"exec": "app-to-helmrelease", "configMap": {"source": "helm"}}
    files = {"Kptfile": kptfile("discover-catalog", convert), "app.yaml": app()}
    package = write(
        tmp_path / "package",
        files | {"catalog.yaml": catalog(urls["dead http"], first.url, urls["oci"])},
    )
    assert rendered(package)["HelmRepository"].get("spec.url") == first.url + "/"
    first.files["index.yaml"] = 404
    objects = rendered(package)
    assert (
        objects["HelmRepository"].get("spec.url"),
        objects["HelmRepository"].get("spec.type"),
    ) == (urls["oci"], "oci")
    assert objects["ChartSchema"].get("spec.defaults") == "replicas: 1\n"


@pytest.mark.parametrize("apps", ["handover", "local"])
def test_it_settles_when_the_kind_of_source_changes(urls, tmp_path, apps):
    convert = {"exec": "app-to-helmrelease", "configMap": {"apps": apps}}
    files = {
        "Kptfile": kptfile(convert),
        "app.yaml": app(),
        "catalog.yaml": catalog(urls["http"], urls["dead oci"]),
    }
    package = write(tmp_path / "package", files)
    kpt_render(package)
    write(package, {"Kptfile": kptfile("discover-catalog", convert)})
    objects = rendered(package)
    assert "OCIRepository" not in objects
    assert objects["HelmRepository"].get("spec.url") == urls["http"] + "/"
    assert objects["HelmRelease"].get("spec.chart.spec") == {
        "chart": "web",
        "version": "1.0.0",
        "sourceRef": {"kind": "HelmRepository", "name": "web"},
    }


def test_it_settles_when_an_app_gets_a_new_version(urls, tmp_path):
    convert = {"exec": "app-to-helmrelease", "configMap": {"apps": "local"}}
    package = write(
        tmp_path / "package",
        {
            "Kptfile": kptfile("discover-catalog", convert),
            "app.yaml": app(),
            "catalog.yaml": catalog(urls["http"]),
        },
    )
    kpt_render(package)
    write(package, {"app.yaml": app(version="1.1.0")})
    assert rendered(package)["ChartSchema"].get("spec.version") == "1.1.0"


def test_kustomize_builds_the_published_entries(urls, tmp_path):
    files = {
        "kustomization.yaml": {"resources": ["all.yaml"], "transformers": ["discover.yaml"]},
        "all.yaml": documents(catalog(urls["http"]), app()),
        "discover.yaml": kustomize_plugin("discover-catalog", "DiscoverCatalog", {"publish": True}),
    }
    built = objects_in(kustomize_build(write(tmp_path / "overlay", files)).stdout)
    assert sorted(item.kind for item in built) == [
        "App",
        "AppCatalogEntry",
        "AppCatalogEntry",
        "Catalog",
    ]


def test_real_schemas_survive_kpt_and_reach_validate_app(serve, tmp_path):
    server = serve(public_repository(data("chart-repo"), serve().url))
    files = {
        "Kptfile": kptfile("discover-catalog", validators=["validate-app"]),
        "catalog.yaml": catalog(server.url),
    }
    package = write(tmp_path / "package", files | {"app.yaml": app("kyverno", "0.24.2")})
    meta = data("chart-repo") / "kyverno-0.24.2.tgz-meta"
    assert (
        rendered(package)["ChartSchema"].get("spec.defaults") == (meta / "values.yaml").read_text()
    )
    write(package, {"second.yaml": app("kyverno", "0.24.2", name="second")})
    done = kpt_render(package, check=False)
    assert done.returncode == 1
    assert "singleton" in done.stderr.lower()
