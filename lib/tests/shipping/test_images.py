"""What every image holds, and how little it needs."""

import json
import platform

import pytest

from krmfn.core.registry import load_function
from krmfn.testing import golden_cases, run
from krmfn.yaml import dump, load
from support.catalogs import app, catalog
from support.charts import pack
from support.containers import DEFAULT_REGISTRY, TAG, as_the_go_sdk_reads, podman
from support.diffs import cluster, commit, helm_release
from support.files import documents, objects_in, resource_list, write
from support.functions import FOLDERS
from support.hosts import ROOT
from support.repositories import thing

pytestmark = pytest.mark.xdist_group("containers")

each_function = pytest.mark.parametrize("name", FOLDERS)
ANY = "app-to-helmrelease"
INPUT = resource_list(
    {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "plain"},
        "data": {"a": "Zürich"},
    }
)


def metadata(name):
    return load((FOLDERS[name] / "metadata.yaml").read_text())


@each_function
def test_the_catalog_metadata_names_the_image(name):
    entry = metadata(name)
    assert entry["image"] == f"{DEFAULT_REGISTRY}/{name}"
    assert entry["description"].endswith(".")
    assert {"mutator", "validator", "generator"} & set(entry["tags"])


@each_function
def test_the_config_has_the_whole_command_a_numeric_user_and_labels(images, name):
    config = images.inspect(name)["Config"]
    assert len(config["Entrypoint"]) == 1
    assert not config.get("Cmd")
    assert config["User"] == "65534:65534"
    labels = {
        key.removeprefix("org.opencontainers.image."): text
        for key, text in config["Labels"].items()
    }
    assert labels["title"] == name
    assert labels["description"] == metadata(name)["description"]
    assert f"v{labels['version']}" == TAG
    assert labels["base.name"] == images.base


def test_all_layers_but_the_last_are_shared(images):
    layers = [images.inspect(name)["RootFS"]["Layers"] for name in FOLDERS]
    assert len({tuple(each[:-1]) for each in layers}) == 1
    assert len({each[-1] for each in layers}) == len(FOLDERS)


@each_function
def test_it_answers_as_the_function_does_for_an_unknown_user_without_a_home(images, name):
    flags = ("--user=4242:4242", "--passwd=false", "--unsetenv-all", "--env=HOME=/absent")
    done = images.run(name, flags=flags, stdin=INPUT, check=False)
    expected = run(load_function(name), INPUT)
    assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)
    assert done.returncode == expected.exit_code
    assert as_the_go_sdk_reads(done)["exitCode"] == done.returncode


@pytest.mark.parametrize(
    "name", [name for name in FOLDERS if golden_cases(ROOT / "testdata" / name)]
)
def test_its_golden_cases_pass_inside_the_image(images, name):
    """This finds a missing data file, library or program, and what another Python does differently."""
    script = """
import sys
from pathlib import Path
from krmfn.core.registry import load_function
from krmfn.testing import check_golden, golden_cases

for case in golden_cases(Path("testdata", sys.argv[1]).absolute()):
    check_golden(load_function(sys.argv[1]), case)
    print(case.name)
"""
    flags = (
        "--user=nobody",
        f"--volume={ROOT / 'testdata'}:/source/testdata:ro",
        "--workdir=/source",
    )
    passed = images.python(name, script, name, flags=flags).split()
    assert passed == [case.name for case in golden_cases(ROOT / "testdata" / name)]


def test_it_has_bytecode_and_certificates_and_no_tools(images):
    script = """
import json, os, pkgutil, shutil, site, ssl, sys
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec

for package in ("krmfn", "krmfn_functions"):
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)
import httpx, jinja2, jsonschema, re2, rich.table

cached = {name: getattr(module, "__cached__", None) for name, module in list(sys.modules.items())}
base = [f"{sys.base_prefix}/lib/python3/dist-packages", *site.getsitepackages([sys.base_prefix])]
print(json.dumps({
    "compiled": [name for name, file in cached.items() if file and os.path.exists(file)],
    "uncompiled": [name for name, file in cached.items() if file and not os.path.exists(file)],
    "programs": list(filter(shutil.which, ["pip", "pip3", "gcc", "cc", "make", "hatchling"])),
    "modules": list(filter(find_spec, ["pip", "ensurepip", "setuptools", "hatchling"])),
    "base": [each.name for each in distributions(path=base) if each.name in ("pip", "setuptools", "wheel")],
    "authorities": len(ssl.create_default_context().get_ca_certs()),
}))
"""
    found = json.loads(images.python(ANY, script))
    assert {"json", "pydantic", "krmfn.runner.stdio"} <= set(found["compiled"])
    assert found["uncompiled"] == found["programs"] == found["modules"] == found["base"] == []
    assert found["authorities"] > 50


def test_the_sizes_are_reported(images):
    sizes = {
        line.split()[2]: int(line.split()[0]) for line in images.make("image-sizes").splitlines()
    }
    assert list(sizes) == images.make("image-names").split() == [images[name] for name in FOLDERS]
    assert 10 < sizes[images[ANY]] < 80


def test_a_name_that_is_no_function_fails_the_build(images):
    with pytest.raises(AssertionError, match="test -x"):
        images.make("images", FUNCTIONS="no-such-function")


def test_push_stores_the_shared_layers_once(pushed):
    manifests = [pushed.from_registry(name, f"manifests/{TAG}") for name in FOLDERS]
    assert len({tuple(layer["digest"] for layer in each["layers"][:-1]) for each in manifests}) == 1


def test_platforms_makes_an_index_that_a_rebuild_replaces(images):
    native = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    variables = {"FUNCTIONS": ANY, "TAG": "index", "PLATFORMS": native}
    try:
        images.make("images", **variables)
        images.make("images", REVISION="second", **variables)
        images.make("push", **variables)
    finally:
        podman("manifest", "rm", f"{images.registry}/{ANY}:index", check=False)
    [entry] = images.from_registry(ANY, "manifests/index")["manifests"]
    assert entry["platform"] == {"os": "linux", "architecture": native}
    manifest = images.from_registry(ANY, f"manifests/{entry['digest']}")
    config = images.from_registry(ANY, f"blobs/{manifest['config']['digest']}")["config"]
    assert config["Labels"]["org.opencontainers.image.revision"] == "second"


def test_expand_bundle_runs_its_helm_for_an_unknown_user_under_a_read_only_root(images, tmp_path):
    child = dump(app("web", name="child")).replace("name: child", "name: {{ .Release.Name }}-web")
    chart = tmp_path / "suite.tgz"
    chart.write_bytes(pack("suite", "1.0.0", {"templates/app.yaml": child}))
    chart.chmod(0o644)
    done = images.run(
        "expand-bundle",
        "charts={suite: /suite.tgz}",
        flags=("--user=4242:4242", "--passwd=false", f"--volume={chart}:/suite.tgz:ro"),
        stdin=documents(app("suite", namespace="giantswarm"), catalog("file:///absent")),
    )
    assert [item.name for item in objects_in(done.stdout) if item.kind == "App"] == [
        "suite",
        "suite-web",
    ]


def test_the_image_of_the_commands_checks_a_checkout_with_its_own_programs(images, tmp_path):
    images.make("images", FUNCTIONS="krmfn")
    numbers = thing("v1", "ConfigMap", "a", "default", data={"port": 80})
    release = helm_release(
        "web", "./web", source={"kind": "GitRepository", "name": "fleet"}, interval="1m"
    )
    chart = {"web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"}}
    commit(write(tmp_path / "repo", cluster(numbers, release) | chart))
    for flux in ("2.7", "2.8"):  # one for each Helm
        arguments = ("check", ".", f"--flux-version={flux}", "--format=json")
        mount = (f"--volume={tmp_path / 'repo'}:/repo:ro",)
        done = images.run("krmfn", *arguments, flags=mount, check=False)
        report = json.loads(done.stdout)
        errors = [each["code"] for each in report["findings"] if each["severity"] == "error"]
        assert errors == ["invalid-object"], done.stderr
        assert (report["checked"]["releases"], report["leftOut"]) == (1, {})
