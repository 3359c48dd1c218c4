"""The images under kpt and kustomize, on the examples."""

import re

import pytest

from krmfn.core.directory import read_objects
from krmfn.core.registry import load_function
from krmfn.yaml import Document, load
from support.catalogs import app, catalog
from support.charts import WebServer, repository
from support.containers import KPT_ENV, KPTS
from support.files import contents, kptfile, objects_in, write
from support.functions import FOLDERS
from support.hosts import call

pytestmark = pytest.mark.xdist_group("containers")

each_kpt = pytest.mark.parametrize("kpt", KPTS)


def kpt_fn(kpt, command, *arguments, check=True):
    flags = () if command == "doc" else ("--image-pull-policy=never", "--truncate-output=false")
    return call(kpt, "fn", command, *flags, *arguments, env=KPT_ENV, check=check)


def by_name(items):
    return {f"{item.kind}/{item.name}": item for item in items}


def resources_in(package):
    """A newer kpt writes its render status into the Kptfile."""
    return {name: text for name, text in contents(package).items() if name != "Kptfile"}


@pytest.fixture
def package(images, tmp_path):
    return images.example("kpt", tmp_path / "storefront")


@each_kpt
def test_kpt_renders_the_example_and_a_second_render_changes_nothing(kpt, package):
    kpt_fn(kpt, "render", package)
    items = by_name(read_objects([package]))
    assert items["App/storefront"].is_local_config
    assert items["HelmRelease/storefront"].get("spec.targetNamespace") == "shop"
    assert "replicas: 3 # one for each zone" in items["ConfigMap/storefront-values"].text
    assert "tag: 1.4.3" in items["ConfigMap/storefront-values"].text
    layers = [layer["name"] for layer in items["HelmRelease/storefront"].get("spec.valuesFrom")]
    assert layers == ["values-installation-site", "storefront-values"]
    rendered = resources_in(package)
    kpt_fn(kpt, "render", package)
    assert resources_in(package) == rendered


@each_kpt
def test_a_failed_render_shows_the_result_and_changes_nothing(kpt, package):
    (package / "catalog.yaml").unlink()
    before = resources_in(package)
    done = kpt_fn(kpt, "render", package, check=False)
    assert done.returncode == 1
    assert (
        "[error] application.giantswarm.io/v1alpha1/App/giantswarm/storefront spec.catalog"
        in done.stderr
    )
    assert resources_in(package) == before


@each_kpt
def test_kpt_evaluates_an_image_with_arguments(kpt, images, package):
    kpt_fn(kpt, "eval", package, "--image", images["app-to-helmrelease"], "--", "interval=7m")
    release = by_name(read_objects([package]))["HelmRelease/storefront"]
    assert (release.get("spec.interval"), release.get("spec.suspend")) == ("7m", True)


@each_kpt
def test_kpt_stops_at_a_validator(kpt, package):
    file = package / "app.yaml"
    file.write_text(
        file.read_text().replace("  catalog: shop\n", "  catalog: shop\n  colour: red\n")
    )
    before = resources_in(package)
    done = kpt_fn(kpt, "render", package, check=False)
    assert re.search(r'\[FAIL\] "\S+/validate-app:', done.stderr)
    assert (done.returncode, resources_in(package)) == (1, before)


@pytest.fixture
def chart_server():
    server = WebServer(repository(("web", "1.0.0")))
    yield server
    server.stop()


@each_kpt
def test_an_image_fetches_only_when_kpt_allows_it(kpt, images, chart_server, tmp_path):
    step = {"image": images["discover-catalog"]}
    write(
        tmp_path, {"Kptfile": kptfile(step), "a.yaml": app(), "c.yaml": catalog(chart_server.url)}
    )
    assert kpt_fn(kpt, "render", tmp_path, check=False).returncode == 1
    assert chart_server.requests == []
    kpt_fn(kpt, "render", tmp_path, "--allow-network")
    assert "AppCatalogEntry/acme-web-1.0.0" in by_name(read_objects([tmp_path]))


@pytest.mark.parametrize(
    ("kpt", "name"),
    [(KPTS[0], name) for name in FOLDERS] + [(kpt, "app-to-helmrelease") for kpt in KPTS[1:]],
)
def test_kpt_prints_the_help(kpt, images, name):
    words = kpt_fn(kpt, "doc", "--image", images[name]).stdout.split()
    assert words[:2] == ["Usage:", name]
    assert load_function(name).doc.partition("\n")[0] in " ".join(words)


def kustomize_build(folder, check=True):
    return call("kustomize", "build", "--enable-alpha-plugins", folder, check=check)


def test_kustomize_runs_a_generator_and_a_transformer(images, tmp_path):
    overlay = images.example("kustomize", tmp_path / "example") / "prod"
    items = by_name(objects_in(kustomize_build(overlay).stdout))
    assert "App/trivy" not in items
    assert items["HelmRelease/trivy"].get("spec.suspend") is None
    assert "App/hello-world" in items
    assert items["HelmRelease/hello-world"].get("spec.suspend") is True
    assert items["HelmRelease/hello-world"].get("spec.interval") == "10m"
    assert items["OCIRepository/hello-world"].get("spec.ref.tag") == "3.0.2"


def test_kustomize_shows_why_a_container_failed(images, tmp_path):
    overlay = images.example("kustomize", tmp_path / "example") / "prod"
    config = overlay / "app-to-helmrelease.yaml"
    config.write_text(config.read_text().replace("interval:", "intervall:"))
    done = kustomize_build(overlay, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "did you mean 'interval'?" in done.stderr


def test_the_package_variants_functions_run_ahead_of_the_packages(images, package, tmp_path):
    """kpt renders the Kptfile that Porch's controller would write. Porch itself is not run."""
    variant = load(
        (images.example("porch", tmp_path / "porch") / "packagevariant.yaml").read_text()
    )
    kptfile = Document((package / "Kptfile").read_text())
    for position, step in enumerate(variant["spec"]["pipeline"]["mutators"]):
        name = f"PackageVariant.{variant['metadata']['name']}.{step['name']}.{position}"
        kptfile.insert("pipeline.mutators", position, step | {"name": name})
    (package / "Kptfile").write_text(kptfile.text)
    kpt_fn("kpt", "render", package)
    values = by_name(read_objects([package]))["ConfigMap/storefront-values"].get("data.values")
    assert load(values)["image"]["repository"] == "registry.edge01.example.com/shop/storefront"
