"""krmfn as pip installs it, away from the checkout, and a third party's function on top of it."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from functools import lru_cache

import pytest

from support.containers import KPT_ENV, podman
from support.files import objects_in
from support.functions import FOLDERS
from support.hosts import ROOT, call

pytestmark = pytest.mark.xdist_group("containers")

EXAMPLE = ROOT / "examples" / "require-owner"
APP = "---\n".join(
    (ROOT / "examples/kpt" / name).read_text() for name in ("app.yaml", "catalog.yaml")
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call("python", "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Runs the programs of a new virtual environment, outside the checkout."""
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)

    def run(name, *arguments, stdin=""):
        return call(folder / "bin" / name, *arguments, stdin=stdin, cwd=folder).stdout

    return run


@lru_cache(maxsize=1)
def install(environment, source):
    """The dependencies stay from one source to the next, which saves most of the time."""
    environment("pip", "uninstall", "--yes", "krmfn")
    environment("pip", "install", "--no-compile", source)


@pytest.mark.parametrize("source", ["sdist", "git", "wheel"])
def test_pip_installs_commands_that_convert_an_app(environment, built, source):
    install(environment, built.get(source, f"git+{ROOT.as_uri()}"))
    converted = environment("app-to-helmrelease", stdin=APP)
    assert "HelmRelease" in [item.kind for item in objects_in(converted)]
    assert environment("krmfn", "app-to-helmrelease", stdin=APP) == converted
    assert str(ROOT) not in environment("python", "-c", "import krmfn; print(krmfn.__file__)")


def test_every_function_is_a_command(environment, built):
    install(environment, built["wheel"])
    for name in FOLDERS:
        assert environment(name, "--help").startswith(f"Usage: {name} ")


def test_the_wheel_has_every_file_of_the_packages(built):
    tracked = call("git", "ls-files", "lib/krmfn", "functions", cwd=ROOT).stdout.splitlines()
    assert tracked
    with zipfile.ZipFile(built["wheel"]) as wheel:
        assert {name.partition("/")[2] for name in tracked} - set(wheel.namelist()) == set()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("krmfn sch", "schema"),
        ("krmfn app-to", "app-to-helmrelease"),
        ("krmfn schema app-", "app-to-helmrelease"),
        ("krmfn app-to-helmrelease --only", "--only-generated"),
    ],
)
def test_bash_completes(typed, offered):
    script = """
        eval "$(_KRMFN_COMPLETE=bash_source krmfn)"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _krmfn_completion krmfn
        echo "${COMPREPLY[@]}"
    """
    assert call("bash", "-c", script, "bash", *typed.split()).stdout == f"{offered}\n"


def test_the_guide_shows_the_examples_files():
    guide = (ROOT / "docs" / "writing-functions.md").read_text()
    shown = re.findall(
        r"\(\.\./examples/require-owner/([\w.]+)\):\n\n```\w+\n(.*?)```", guide, re.S
    )
    assert len(shown) == 3
    for name, text in shown:
        assert text == (EXAMPLE / name).read_text()


def test_the_guides_own_tests_pass():
    flags = ("-p", "no:cacheprovider", "-c", EXAMPLE / "pyproject.toml")
    assert "3 passed" in call("python", "-B", "-m", "pytest", *flags, cwd=EXAMPLE).stdout


def test_the_guides_function_installs_beside_krmfns_own(environment, built, tmp_path):
    install(environment, built["wheel"])
    environment("pip", "install", shutil.copytree(EXAMPLE, tmp_path / "require-owner"))
    case = EXAMPLE / "testdata" / "default"
    for command in (["require-owner"], ["krmfn", "require-owner"]):
        output = environment(*command, "default=platform", stdin=(case / "input.yaml").read_text())
        assert output == (case / "expected.yaml").read_text()
    schema = json.loads(environment("krmfn", "schema", "require-owner"))
    assert schema["properties"]["apiVersion"]["enum"] == ["example.com/v1"]


def test_the_guides_function_runs_as_an_image_under_kpt(images, tmp_path):
    folder = images.example("require-owner", tmp_path / "require-owner")
    podman("build", "--pull=never", "--tag", images["require-owner"], folder)
    package = folder / "testdata" / "missing"
    call(
        *("kpt", "fn", "eval", package, "--image-pull-policy=never"),
        *("--image", images["require-owner"], "--", "default=platform"),
        env=KPT_ENV,
    )
    assert (package / "input.yaml").read_text() == (
        folder / "testdata/default/expected.yaml"
    ).read_text()
