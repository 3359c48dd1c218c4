"""Progress of long work: a status line on a terminal, and an occasional line in a CI log."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from krmfn.core.results import printable

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str], None]

_FIRST_LOG_SECONDS, _NEXT_LOG_SECONDS = 5, 15


def silent(_step: str) -> None:
    """The Progress that shows nothing."""


def counted(items: Sequence[T], doing: str, progress: Progress) -> Iterator[T]:
    """Yield the items, and show progress such as "Building 3 of 40"."""
    for number, item in enumerate(items, start=1):
        progress(f"{doing} {number} of {len(items)}")
        yield item


def in_parallel(
    work: Callable[[T], R], items: Iterable[T], doing: str, progress: Progress
) -> Iterator[R]:
    """Map with one thread per core, keeping the order. For work that waits for another program."""
    pool = ThreadPoolExecutor(_cores())
    try:
        futures = [pool.submit(work, item) for item in items]
        for future in counted(futures, doing, progress):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _log_progress() if os.environ.get("CI") else silent
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(printable(step), overflow="ellipsis", no_wrap=True))


def _log_progress() -> Progress:
    due = time.monotonic() + _FIRST_LOG_SECONDS

    def log(step: str) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _NEXT_LOG_SECONDS
            print(printable(step), file=sys.stderr)

    return log


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
