"""Paths within a repository: POSIX text that counts from its top, which is "."."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


@lru_cache(maxsize=2**14)  # many overlays name the same bases
def joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def is_outside(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))


def folders_above(path: str) -> Iterator[str]:
    """The folders that hold the path, from the nearest to the top."""
    while path not in (".", "/"):
        path = folder_of(path)
        yield path
