"""Flux's `${var}` placeholders, which stay in the output and are filled in only for checking."""

import re
from collections.abc import Mapping

# With the value "disabled", Flux leaves an object's placeholders alone.
SUBSTITUTE_ANNOTATION = "kustomize.toolkit.fluxcd.io/substitute"

# `$${x}` is an escape, and `${1}` belongs to Prometheus.
PLACEHOLDER = re.compile(r"(?<!\$)\$\{(?P<name>[A-Za-z_]\w*)(?::?[-=](?P<default>[^}]*)|[^}]*)\}")


def has_placeholder(text: str) -> bool:
    return "${" in text and PLACEHOLDER.search(text) is not None


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """Fill in what `variables` settle. The rest, and bash string functions, stay as they are."""

    def value(found: re.Match[str]) -> str:
        name, default = found["name"], found["default"]
        if name not in variables or (default is None and found[0] != f"${{{name}}}"):
            return found[0]
        return variables[name] or default or ""

    return PLACEHOLDER.sub(value, text) if variables else text
