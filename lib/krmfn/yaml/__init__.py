"""YAML that is read as Go reads it, and edited without touching the rest of the text."""

from krmfn.yaml.data import copied, same
from krmfn.yaml.document import Document
from krmfn.yaml.emit import dump
from krmfn.yaml.load import load, load_values
from krmfn.yaml.path import Path, Steps, format_path

__all__ = [
    "Document",
    "Path",
    "Steps",
    "copied",
    "dump",
    "format_path",
    "load",
    "load_values",
    "same",
]
