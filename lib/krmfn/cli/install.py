"""`krmfn install`."""

import sys
from pathlib import Path

import click

from krmfn.core import programs
from krmfn.core.results import printable
from krmfn.workflows.install import install


@click.command("install")
@click.option(
    "--prefix",
    type=click.Path(file_okay=False, path_type=Path),
    help="Install into this folder, and add its bin folder to your PATH yourself.",
)
def command(prefix: Path | None) -> None:
    """Install kustomize, Helm 3 and 4, kube-apiserver and etcd, at the tested versions.

    It needs micromamba, mamba or conda, and adds git if you have none. The programs go into
    ~/.local/share/krmfn, where krmfn looks first. Your own programs stay as they are.
    """
    has_failed = False
    for environment, failure in install(prefix or programs.own_folder()):
        names = " and ".join(environment.links)
        if failure:
            said = ". ".join(filter(None, (failure, environment.otherwise)))
            click.echo(printable(f"error: {names} could not be installed: {said}"), err=True)
        else:
            click.echo(f"Installed {names}: {environment.packages}")
        has_failed |= bool(failure)
    sys.exit(int(has_failed))
