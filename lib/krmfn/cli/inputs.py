"""The `[PATH...]` argument that the commands for people share."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from krmfn.core.directory import read_objects
from krmfn.core.resource_list import ResourceList
from krmfn.runner.invocation import read_input
from krmfn.runner.process import read_stdin

paths_argument = click.argument(
    "paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path)
)


def read_resources(paths: Sequence[Path], given: Sequence[Path]) -> ResourceList:
    """The objects in these files and folders, or on standard input if there are none."""
    if not paths and sys.stdin.isatty():
        raise click.UsageError("Name a file or folder, or pipe objects in.")
    items = read_objects(paths) if paths else read_input(read_stdin()).items
    return ResourceList(items, given=read_objects(given))
