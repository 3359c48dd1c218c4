"""Standard input, standard output and the exit status."""

import gc
import os
import sys
from typing import Any

from krmfn.core.function import Function
from krmfn.runner.invocation import Request, Response, invoke
from krmfn.runner.report import render
from krmfn.yaml import limits

_USAGE, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141


def serve(function: Function[Any], request: Request, *, verbose: bool = False) -> int:
    if not request.paths and (sys.stdin is None or sys.stdin.isatty()):
        print(f"{function.name} reads objects from standard input; see --help", file=sys.stderr)
        return _USAGE
    # The collector would walk every parsed object again and again, and find nothing to free.
    gc.disable()
    try:
        response = invoke(function, b"" if request.paths else read_stdin(), request)
        stdout = response.stdout
        if request.report_format:
            from krmfn.runner.formats import formatted

            stdout = formatted(response.results, request.report_format, function.name, verbose)
        if request.report_format != "text":
            sys.stderr.write(stderr_of(response, verbose=verbose))
        return write_stdout(stdout) or response.exit_code
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        gc.freeze()


def stderr_of(response: Response, *, verbose: bool = False) -> str:
    """The results for stderr: kustomize shows none itself, and plain YAML cannot hold them."""
    if verbose or not response.is_resource_list:
        return render(response.results, verbose=verbose)
    shown = [result for result in response.results if result.severity != "info"]
    return render(shown, to_see_all="the ResourceList's results have all")


def read_stdin() -> bytes:
    return sys.stdin.buffer.read(limits.MAX_INPUT_BYTES + 1)


def write_stdout(text: str) -> int:
    """Returns an exit status, which is not 0 if the output was cut short."""
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        # Otherwise Python tries again, and complains, as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _BROKEN_PIPE
        print(f"error: cannot write the output: {error.strerror}", file=sys.stderr)
        return 1
    return 0
