"""The command group. Each subcommand is imported only when it is used."""

import sys
from importlib import import_module
from typing import Any

import click

from krmfn.core.registry import function_names, load_function
from krmfn.core.results import Results
from krmfn.errors import KrmError
from krmfn.runner.command import command_for
from krmfn.runner.invocation import report_bug
from krmfn.runner.report import render

# Each is the `command` of the module of that name.
_COMMANDS = ("migrate", "snapshot", "explain", "upgrades", "graph", "schema")


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *function_names()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = import_module(f"krmfn.cli.{cmd_name}").command
            return command
        return command_for(load_function(cmd_name)) if cmd_name in function_names() else None

    def invoke(self, ctx: click.Context) -> Any:
        results = Results()
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            sys.exit(130)
        except KrmError as error:
            results.caught(error)
        except Exception as error:
            report_bug(error, results)
        sys.stderr.write(render(results))
        sys.exit(1)


@click.group(
    "krmfn",
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="krmfn", prog_name="krmfn")
def main() -> None:
    """Move Giant Swarm Apps to Flux, and check, wire and order what you deploy."""
