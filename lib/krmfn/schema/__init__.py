"""JSON Schema as Helm applies it, with faults that never quote a value. Slow to import."""

from krmfn.schema.faults import Fault, Verdict
from krmfn.schema.keywords import SchemaError
from krmfn.schema.validator import Schema

__all__ = ["Fault", "Schema", "SchemaError", "Verdict"]
