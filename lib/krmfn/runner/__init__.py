"""Running a function as a process."""

from krmfn.runner.entry import main

__all__ = ["main"]
