"""Installing the programs that the commands run, at the versions that the tests use."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from krmfn.core import programs
from krmfn.errors import KrmError

_INSTALLERS = ("micromamba", "mamba", "conda")
_MOST_SHOWN = 300


class Environment(NamedTuple):
    """Packages of conda-forge that go into one folder. Two versions of Helm cannot share one."""

    name: str
    packages: str
    links: Mapping[str, str]  # each program's name on the PATH, and its name in the package
    otherwise: str = ""  # what to do where conda-forge has no build


_ENVIRONMENTS = (
    Environment(
        "builders",
        "kustomize=5.8.1 kubernetes-helm=4.2.0",
        {"kustomize": "kustomize", "helm": "helm"},
    ),
    Environment("helm3", "kubernetes-helm=3.17.3", {"helm3": "helm"}),
    Environment(
        "server",
        "kubernetes-server=1.34.3 etcd=3.4.16",
        {"kube-apiserver": "kube-apiserver", "etcd": "etcd"},
        "setup-envtest has these for more systems; name its folder in KUBEBUILDER_ASSETS",
    ),
)
_GIT = Environment("git", "git", {"git": "git"})


class Installed(NamedTuple):
    environment: Environment
    failure: str | None


def install(prefix: Path) -> Iterator[Installed]:
    """Links the programs into `prefix`/bin. A git that is there stays, with its settings."""
    installer = next(filter(None, map(shutil.which, _INSTALLERS)), None)
    if not installer:
        message = (
            "krmfn installs the programs with micromamba, mamba or conda; install one of those"
        )
        raise KrmError(message, code="program-missing")
    try:
        (prefix / "bin").mkdir(parents=True, exist_ok=True)
        for environment in (*_ENVIRONMENTS, *([] if shutil.which("git") else [_GIT])):
            yield Installed(environment, _install(installer, environment, prefix.absolute()))
    except OSError as error:
        raise KrmError(f"cannot write to {prefix}: {error.strerror}", code="write-failed") from None


def _install(installer: str, environment: Environment, prefix: Path) -> str | None:
    """Returns why it failed."""
    folder, packages = prefix / environment.name, environment.packages
    record = folder / ".packages"
    if not (record.exists() and record.read_text().strip() == packages):
        options = ("--yes", "--quiet", "--override-channels", "--channel", "conda-forge")
        done = programs.run(
            installer, "create", *options, "--prefix", folder, *packages.split(), seconds=3600
        )
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
            return said[-_MOST_SHOWN:] or f"{os.path.basename(installer)} failed"
        record.write_text(packages)
    for name, program in environment.links.items():
        (prefix / "bin" / name).unlink(missing_ok=True)
        (prefix / "bin" / name).symlink_to(folder / "bin" / program)
    return None
