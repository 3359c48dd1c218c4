"""The command line that every function has."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from krmfn.core.describe import options_of
from krmfn.core.function import Function
from krmfn.runner.invocation import Request
from krmfn.runner.stdio import serve

given_option = click.option(
    "--given",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file or folder of objects that exist outside the package. Repeatable.",
)
config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with the function's config: its own kind, or a ConfigMap.",
)
verbose_option = click.option("--verbose", is_flag=True, help="Print every result by itself.")


class _FunctionCommand(click.Command):
    function: Function[Any]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        config = self.function.config_type
        rows = [
            (option.name, f"{option.description} [{option.type}; default: {option.default}]")
            for option in options_of(config)
        ]
        if rows:
            with formatter.section(f"Config (KEY=VALUE, a ConfigMap, or kind {config.__name__})"):
                formatter.write_dl(rows)


def command_for(function: Function[Any]) -> click.Command:
    @click.command(
        function.name,
        cls=_FunctionCommand,
        help=_unwrapped_examples(function.doc),
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    @click.argument("settings", nargs=-1, metavar="[KEY=VALUE]... [PATH]...")
    @config_option
    @given_option
    @click.option("--only-generated", is_flag=True, help="Print only what the function made.")
    @click.option("--write", is_flag=True, help="Edit the files in each PATH: all, or none.")
    @click.option(
        "--format",
        "report_format",
        type=click.Choice(["text", "sarif", "github"]),
        help="Print only the results, and no objects. With PATHs, which are files and folders "
        "to read instead of standard input, the default is text.",
    )
    @verbose_option
    @click.version_option(
        package_name="krmfn", prog_name=function.name, message="%(prog)s, krmfn %(version)s"
    )
    def command(
        settings: tuple[str, ...],
        config: Path | None,
        given: tuple[Path, ...],
        only_generated: bool,
        write: bool,
        report_format: str | None,
        verbose: bool,
    ) -> None:
        paths = [Path(word) for word in settings if os.path.exists(word)]
        arguments = parse_settings(word for word in settings if not os.path.exists(word))
        if write and not paths:
            raise click.UsageError("--write edits files, so name a file or folder.")
        if only_generated and write:
            raise click.UsageError("--only-generated prints objects, and --write edits files.")
        report_format = report_format or ("text" if paths and not only_generated else None)
        request = Request(config, arguments, given, only_generated, paths, report_format, write)
        sys.exit(serve(function, request, verbose=verbose))

    command.function = function
    return command


def parse_settings(settings: Iterable[str]) -> dict[str, str]:
    arguments = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not key or not equals:
            raise click.UsageError(f"{setting!r} is not KEY=VALUE, and no such file exists.")
        arguments[key] = value
    return arguments


def _unwrapped_examples(doc: str) -> str:
    """click keeps the lines of a paragraph that starts with a backspace."""
    paragraphs = doc.split("\n\n")
    return "\n\n".join(f"\b\n{text}" if "\n  " in f"\n{text}" else text for text in paragraphs)
