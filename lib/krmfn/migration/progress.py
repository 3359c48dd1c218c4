"""A line that says what is being done, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from krmfn.results import printable

Progress = Callable[[str], None]


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(printable(step), overflow="ellipsis", no_wrap=True))
