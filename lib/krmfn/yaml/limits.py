"""Bounds on what is read, far above real use. docs/limits.md states them."""

from krmfn.errors import KrmError, YamlError

MAX_INPUT_BYTES = 128 * 1024 * 1024
MAX_DEPTH = 200
MAX_ALIASED_NODES = 250_000
MAX_ALIASED_NODES_PER_CHARACTER = 100


def alias_budget(document: str) -> int:
    """The limit on aliased nodes. It scales with size, so many small documents cannot evade it."""
    return min(MAX_ALIASED_NODES, MAX_ALIASED_NODES_PER_CHARACTER * len(document))


def too_deep(line: int, column: int) -> YamlError:
    problem = f"nesting is deeper than the limit of {MAX_DEPTH} levels"
    return YamlError(problem, line, column, code="limit-exceeded")


def too_many_aliases(line: int, column: int) -> YamlError:
    problem = (
        f"aliases expand past the limit of {MAX_ALIASED_NODES:,} values in a document, "
        f"or {MAX_ALIASED_NODES_PER_CHARACTER} for each of its characters"
    )
    return YamlError(problem, line, column, code="limit-exceeded")


def too_large() -> KrmError:
    message = f"larger than the limit of {MAX_INPUT_BYTES >> 20} MiB; split the input"
    return KrmError(message, code="limit-exceeded")
