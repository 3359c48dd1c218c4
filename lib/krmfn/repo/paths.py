"""Paths within a repository: POSIX text that counts from its top, which is "."."""

import posixpath


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def is_outside(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))
