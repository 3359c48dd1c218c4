"""Waiting for several servers at once."""

from collections import deque
from collections.abc import Callable, Iterable
from threading import Thread
from typing import TypeVar

from krmfn.fetch.errors import FetchError
from krmfn.fetch.limits import PARALLEL_REQUESTS

K = TypeVar("K")
V = TypeVar("V")


def each(fetch: Callable[[K], V], keys: Iterable[K]) -> dict[K, V | FetchError]:
    """What `fetch` gives, or the FetchError that it raises, for each key in order.

    An executor's threads would make Ctrl-C wait for every server that hangs.
    """
    order = list(dict.fromkeys(keys))
    pending = deque(order)
    outcomes: dict[K, V | FetchError] = {}
    bugs: list[Exception] = []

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
            except Exception as error:
                bugs.append(error)

    threads = [Thread(target=work, daemon=True) for _ in order[:PARALLEL_REQUESTS]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if bugs:
        raise bugs[0]
    return {key: outcomes[key] for key in order}
