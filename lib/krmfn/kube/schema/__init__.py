"""JSON Schema as Helm applies it, with faults that never quote a value. Slow to import."""

from krmfn.kube.schema.faults import Fault, Verdict
from krmfn.kube.schema.keywords import SchemaError
from krmfn.kube.schema.validator import Schema

__all__ = ["Fault", "Schema", "SchemaError", "Verdict"]
