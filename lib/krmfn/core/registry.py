"""The installed functions, found by their `krmfn.functions` entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from krmfn.core.function import Function

_GROUP = "krmfn.functions"


def function_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


@cache
def load_function(name: str) -> Function[Any]:
    function: Function[Any] = entry_points(group=_GROUP)[name].load()
    return function
