"""`krmfn schema`: a config as JSON Schema or as a CRD."""

import json
import sys

import click

from krmfn.cli.config_schema import file_schema, json_schema
from krmfn.cli.crd import crd
from krmfn.core.model import nearest
from krmfn.core.registry import function_names, load_function
from krmfn.runner.stdio import write_stdout
from krmfn.yaml import dump


def _complete(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in function_names() if name.startswith(start)]


@click.command("schema")
@click.argument("name", required=False, shell_complete=_complete)
@click.option("--crd", "as_crd", is_flag=True, help="Print a CustomResourceDefinition.")
def command(name: str | None, as_crd: bool) -> None:
    """Print the JSON Schema of .krmfn.yaml, or of a function's config, for editors.

    \b
    Example:
      krmfn schema > krmfn.schema.json
      krmfn schema app-to-helmrelease > app-to-helmrelease.schema.json
    """
    if name is None:
        if as_crd:
            raise click.UsageError("--crd needs the NAME of a function.")
        sys.exit(write_stdout(json.dumps(file_schema(), indent=2) + "\n"))
    if name not in (names := function_names()):
        close = nearest(name, names)
        hint = f"Did you mean {close}?" if close else f"The functions are {', '.join(names)}."
        raise click.UsageError(f"There is no function {name!r}. {hint}")
    function = load_function(name)
    text = dump(crd(function)) if as_crd else json.dumps(json_schema(function), indent=2) + "\n"
    sys.exit(write_stdout(text))
