"""Where a function's process starts."""

import sys
from typing import Any, NoReturn

from krmfn.core.function import Function
from krmfn.runner.invocation import Request
from krmfn.runner.stdio import serve


def main(function: Function[Any]) -> NoReturn:
    """Run a function as a command, and exit."""
    if len(sys.argv) == 1:  # as hosts call it: click would only add to the start-up time
        sys.exit(serve(function, Request()))
    from krmfn.runner.command import command_for

    command_for(function).main(prog_name=function.name)
