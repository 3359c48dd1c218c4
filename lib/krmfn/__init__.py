"""A Python SDK for KRM functions. The public API is what this module and `krmfn.testing` export,
with `krmfn.runner.main`. Every other module is private to the krmfn distribution.
"""

from krmfn.core.config import Config
from krmfn.core.function import Function, function
from krmfn.core.generated import Generated
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, Results
from krmfn.errors import KrmError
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
