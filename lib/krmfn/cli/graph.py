"""`krmfn graph`: the plan of a rollout."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import click

from krmfn.cli.inputs import paths_argument, read_resources
from krmfn.core.registry import load_function
from krmfn.report import graph as graph_formats
from krmfn.rollout.options import Engine, RolloutOptions
from krmfn.rollout.outline import outline
from krmfn.rollout.plan import Plan, Records
from krmfn.runner.command import config_option, given_option
from krmfn.runner.invocation import read_config
from krmfn.runner.report import render


@click.command("graph")
@paths_argument
@given_option
@click.option(
    "--format", "style", type=click.Choice(["table", "mermaid", "dot", "json"]), default="table"
)
@click.option("--all", "every_object", is_flag=True, help="Show plain objects, not just releases.")
@click.option("--engine", type=click.Choice(get_args(Engine)), help="What applies the objects.")
@click.option(
    "--phase",
    type=click.Choice(["bootstrap", "final"]),
    help="The generation to show. By default the first.",
)
@click.option("--root", help="The path of PATH in its repository.")
@click.option("--completed", multiple=True, help="A manual step that is done. Repeatable.")
@config_option
def command(
    paths: tuple[Path, ...],
    given: tuple[Path, ...],
    style: str,
    every_object: bool,
    config: Path | None,
    **flags: Any,
) -> None:
    """Show a rollout's waves, seeds, manual steps, unmet needs and cycles.

    Objects are read from each PATH, or from standard input. Exits 1 if there is a cycle.
    """
    resources = read_resources([*paths, *_kptfiles(paths)], given)
    if paths:  # files are told apart, as in a package, by their place below the top folder
        top = os.path.commonpath([(p if p.is_dir() else p.parent).absolute() for p in paths])
        for item in resources:
            item.source = Path(os.path.relpath(item.source or "", top)).as_posix()
    config_type = load_function("order-rollout").config_type
    source = read_config(config) if config else None
    settings = {"phase": "bootstrap"} | (config_type.options_in(source) if source else {})
    settings |= {name: value for name, value in flags.items() if value}
    options: RolloutOptions | None = config_type.parse(settings, resources.results, source)
    plan = options and Plan(resources, options, Records.of(resources), hold=False)
    sys.stderr.write(render(resources.results))
    if not plan or resources.results.failed:
        sys.exit(1)
    shown = outline(plan, every_object=every_object)
    if style == "table":
        graph_formats.print_table(shown)
    elif style == "json":
        click.echo(json.dumps(asdict(shown), indent=2))
    else:
        click.echo(graph_formats.dot(shown) if style == "dot" else graph_formats.mermaid(shown))
    sys.exit(1 if shown.cycles else 0)


def _kptfiles(paths: tuple[Path, ...]) -> list[Path]:
    """They tell packages apart, and have no suffix by which a folder's reader would find them."""
    return [
        file
        for path in paths
        for file in sorted(path.rglob("Kptfile"))
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
