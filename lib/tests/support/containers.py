"""The functions' images, built with podman and served by a registry on loopback."""

import json
import os
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import httpx

from support.hosts import PATH, ROOT, call, program

TAG = f"v{version('krmfn')}"
DEFAULT_REGISTRY = "localhost/krmfn"
# kpt renamed the variable in beta.59.
KPT_ENV = {"KPT_FN_RUNTIME": "podman", "KRM_FN_RUNTIME": "podman"}
# Every kpt that is installed: `kpt` itself, and those named like `kpt-1.0.0-beta.57`.
KPTS = sorted(
    {"kpt"}
    | {file.name for folder in PATH.split(os.pathsep) for file in Path(folder).glob("kpt-[0-9]*")}
)
# More than any host asks: kpt and kustomize leave the root writable.
CONFINED = (
    *("--network=none", "--read-only", "--read-only-tmpfs=false"),
    *("--cap-drop=all", "--security-opt=no-new-privileges"),
)


def podman(*arguments, **options):
    return call("podman", *arguments, **options)


def make(target, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    # MAKEFLAGS would bring in the variables of a `make test` that is running this.
    return call(
        *("make", "--silent", target, f"ENGINE={program('podman')}", *settings),
        cwd=ROOT,
        env={"MAKEFLAGS": "", "PLATFORMS": ""},
        timeout=900,
    ).stdout


def base_image():
    """The base that `make test` names, if it is here, or else the stand-in. Tests pull nothing."""
    name = os.environ.get("KRMFN_TEST_BASE")
    if name and podman("image", "exists", name, check=False).returncode == 0:
        return name
    return make("test-base").strip()


def as_the_go_sdk_reads(done):
    return json.loads(call("parse-resource-list", stdin=done.stdout).stdout)


class Images:
    def __init__(self, address, base):
        self._address = address
        self.registry = f"{address}/krmfn"
        self.base = base
        self._variables = {"REGISTRY": self.registry, "BASE": base}

    def __getitem__(self, function):
        return f"{self.registry}/{function}:{TAG}"

    def make(self, target, **variables):
        flags = {"BUILD_FLAGS": "--pull=never", "PUSH_FLAGS": "--tls-verify=false"}
        return make(target, **self._variables | flags | variables)

    def inspect(self, function):
        return json.loads(podman("image", "inspect", self[function]).stdout)[0]

    def run(self, function, *arguments, flags=(), **options):
        flags = ("--rm", "--interactive", "--pull=never", *CONFINED, *flags)
        return podman("run", *flags, self[function], *arguments, **options)

    def python(self, function, script, *arguments, flags=()):
        """What a script prints when the image's own Python runs it."""
        flags = ("--entrypoint=/opt/krmfn/bin/python", *flags)
        return self.run(function, "-", *arguments, flags=flags, stdin=script).stdout

    def from_registry(self, function, path):
        accepted = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json"
        url = f"http://{self._address}/v2/krmfn/{function}/{path}"
        return (
            httpx.get(url, headers={"Accept": accepted}, trust_env=False).raise_for_status().json()
        )

    def example(self, name, target):
        """A copy of examples/NAME that uses these images."""
        shutil.copytree(ROOT / "examples" / name, target, ignore=shutil.ignore_patterns("__*"))
        for file in filter(Path.is_file, target.rglob("*")):
            text = file.read_text()
            tags = set(re.findall(rf"{DEFAULT_REGISTRY}/[a-z-]+:(\S+)", text))
            assert tags <= {TAG}, f"examples/{name} names images of another version"
            file.write_text(text.replace(f"{DEFAULT_REGISTRY}/", f"{self.registry}/"))
        return target

    def remove(self):
        """Only the names go. The layers stay, as the next run's build cache."""
        listing = podman("images", "--format={{.Repository}}:{{.Tag}}").stdout
        for name in set(listing.split()):
            if name.startswith(f"{self._address}/"):
                podman("untag", name, name)
