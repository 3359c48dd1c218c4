"""A Python SDK for KRM functions. The public API is what this module and `krmfn.testing` export,
with `krmfn.runner.main`. Every other module is private to the krmfn distribution.
"""

from krmfn.config import Config
from krmfn.errors import KrmError
from krmfn.function import Function, function
from krmfn.generated import Generated
from krmfn.resource import Resource
from krmfn.resource_list import ResourceList
from krmfn.results import Result, Results
from krmfn.yaml import Document

__all__ = [
    "Config",
    "Document",
    "Function",
    "Generated",
    "KrmError",
    "Resource",
    "ResourceList",
    "Result",
    "Results",
    "function",
]
