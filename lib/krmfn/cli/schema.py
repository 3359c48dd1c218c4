"""`krmfn schema`: a config as JSON Schema or as a CRD."""

import json
import sys

import click

from krmfn.cli.config_schema import DECLARATIONS, config_kind, file_schema, json_schema
from krmfn.cli.crd import crd
from krmfn.core.model import nearest
from krmfn.core.registry import function_names, load_function
from krmfn.runner.stdio import write_stdout
from krmfn.yaml import dump


def _complete(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [name for name in (*function_names(), *DECLARATIONS) if name.startswith(start)]


@click.command("schema")
@click.argument("name", required=False, shell_complete=_complete)
@click.option("--crd", "as_crd", is_flag=True, help="Print a CustomResourceDefinition.")
def command(name: str | None, as_crd: bool) -> None:
    """Print the JSON Schema of .krmfn.yaml, of a function's config, or of a kind, for editors.

    NAME is a function, or one of the kinds Requirement, Provision and Pool.

    \b
    Example:
      krmfn schema > krmfn.schema.json
      krmfn schema app-to-helmrelease > app-to-helmrelease.schema.json
    """
    if name is None:
        if as_crd:
            raise click.UsageError("--crd needs the NAME of a function or kind.")
        sys.exit(write_stdout(json.dumps(file_schema(), indent=2) + "\n"))
    if name not in (names := [*function_names(), *DECLARATIONS]):
        close = nearest(name, names)
        hint = f"Did you mean {close}?" if close else f"Choose one of {', '.join(names)}."
        raise click.UsageError(f"There is no function or kind {name!r}. {hint}")
    kind = DECLARATIONS.get(name) or config_kind(load_function(name))
    text = dump(crd(kind)) if as_crd else json.dumps(json_schema(kind), indent=2) + "\n"
    sys.exit(write_stdout(text))
