"""The command group. Each subcommand is imported only when it is used."""

import atexit
import errno
import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from krmfn.core import programs
from krmfn.core.registry import function_names, load_function
from krmfn.core.results import Results
from krmfn.errors import KrmError
from krmfn.runner.command import command_for
from krmfn.runner.invocation import report_bug
from krmfn.runner.report import render

# Each name is a module in krmfn.cli that defines `command`.
_COMMANDS = (
    "migrate",
    "snapshot",
    "check",
    "diff",
    "build",
    "explain",
    "upgrades",
    "graph",
    "schema",
    "install",
)


class _Stopped(BaseException):
    """Raised by the signal handler, with the signal's number as its argument."""


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """Stop the programs that krmfn has started, and remove its temporary folders, before ending."""

    def stop(number: int, _frame: object) -> None:
        programs.interrupted.set()
        raise _Stopped(number)

    handlers = {
        number: handler
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if (handler := signal.getsignal(number)) in (signal.SIG_DFL, signal.default_int_handler)
    }
    received = []
    try:
        for number in handlers:
            signal.signal(number, stop)
        yield
    except _Stopped as stopped:
        received = list(stopped.args)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    for number in received:
        # A pool does not wait for a thread that it was just starting when the signal came.
        for thread in threading.enumerate():
            if thread.is_alive() and not thread.daemon and thread is not threading.current_thread():
                thread.join()
        programs.interrupted.clear()
        signal.raise_signal(number)


def _collect_less_garbage() -> None:
    """Nearly everything lives to the end, so looking for garbage often, or at exit, is wasted."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS, *function_names()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = import_module(f"krmfn.cli.{cmd_name}").command
            return command
        return command_for(load_function(cmd_name)) if cmd_name in function_names() else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in (
            ("Functions, for kpt, kustomize, Porch or a pipe", function_names()),
            ("Commands, for a whole repository", _COMMANDS),
        ):
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            rows = [(each.name or "", each.get_short_help_str(limit=200)) for each in commands]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        _collect_less_garbage()
        programs.prefer_own()
        results = Results()
        try:
            with _cleaning_up_on_signals():
                return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            sys.exit(130)
        except KrmError as error:
            results.caught(error)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
                report_bug(error, results)
            else:
                results.error(f"cannot write the output: {error.strerror}", code="write-failed")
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
    """KRM functions for kpt, kustomize and Porch, and commands for Flux repositories.

    Each function is also a program of its own name. For more, run 'krmfn NAME --help'.
    """
