"""Waiting for several servers at once."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Any, TypeVar

from krmfn.core.programs import POLL_SECONDS, interrupted
from krmfn.helm.fetch.errors import FetchError
from krmfn.helm.fetch.limits import PARALLEL_REQUESTS

K = TypeVar("K")
V = TypeVar("V")


def each(fetch: Callable[[K], V], keys: Iterable[K]) -> dict[K, V | FetchError]:
    """Call `fetch` for all keys in parallel, and return each one's result or FetchError.

    It uses daemon threads, because an executor would make Ctrl-C wait for every server that hangs.
    """
    order = list(dict.fromkeys(keys))
    pending = deque(order)
    outcomes: dict[K, V | FetchError] = {}
    bugs: list[BaseException] = []

    def work() -> None:
        while not bugs:
            try:
                key = pending.popleft()
            except IndexError:
                return
            try:
                outcomes[key] = fetch(key)
            except FetchError as error:
                outcomes[key] = error
            except (Exception, KeyboardInterrupt) as error:
                bugs.append(error)

    threads = [Thread(target=work, daemon=True) for _ in order[:PARALLEL_REQUESTS]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if bugs:
        raise bugs[0]
    return {key: outcomes[key] for key in order}


def within(seconds: float, call: Callable[[], V]) -> V:
    """Run `call`, and raise TimeoutError if it takes too long. Its thread is left running.

    A socket's timeout is not enough: it restarts with each byte, and does not cover DNS lookups.
    """
    outcomes: SimpleQueue[V | Exception] = SimpleQueue()

    def work() -> None:
        try:
            outcomes.put(call())
        except Exception as error:
            outcomes.put(error)

    Thread(target=work, daemon=True).start()
    deadline = monotonic() + seconds
    while (left := deadline - monotonic()) > 0:
        if interrupted.is_set():
            raise KeyboardInterrupt
        try:
            outcome = outcomes.get(timeout=min(left, POLL_SECONDS))
        except Empty:
            continue
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
    raise TimeoutError


class Once:
    """Makes each call once, however many threads ask. A FetchError is remembered too."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, Lock] = {}
        self._outcomes: dict[Hashable, Any] = {}

    def __call__(self, fetch: Callable[..., V], *arguments: Hashable) -> V:
        key = fetch, arguments
        with self._locks.setdefault(key, Lock()):
            if key not in self._outcomes:
                try:
                    self._outcomes[key] = fetch(*arguments)
                except FetchError as error:
                    self._outcomes[key] = error
        outcome: V = self._outcomes[key]
        if isinstance(outcome, FetchError):
            raise type(outcome)(outcome.message)
        return outcome
