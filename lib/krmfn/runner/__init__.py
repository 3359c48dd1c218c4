"""Running a function as a process."""

from krmfn.runner.process import main

__all__ = ["main"]
