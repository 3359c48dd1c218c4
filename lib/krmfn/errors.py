"""The exceptions that the runner turns into error results."""

from typing import Any


class KrmError(Exception):
    """A fault in the user's input, with a message that gives the cause and the remedy.

    The message is shown and may be committed, so it never holds a Secret's value.
    """

    code = "invalid-input"

    def __init__(
        self,
        message: str,
        item: Any = None,  # the Resource at fault, which this layer cannot name
        *,
        field: str | None = None,
        code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.item = item
        self.field = field
        if code:
            self.code = code


class YamlError(KrmError):
    """Text that cannot be read as YAML. Lines and columns count from one."""

    code = "invalid-yaml"

    def __init__(self, problem: str, line: int, column: int, *, code: str | None = None) -> None:
        super().__init__(f"line {line}, column {column}: {problem}", code=code)
        self.problem = problem
        self.line = line
        self.column = column

    def shifted(self, lines: int) -> "YamlError":
        """The same error in a text that starts `lines` earlier."""
        return YamlError(self.problem, self.line + lines, self.column, code=self.code)


class PathError(KrmError):
    """A field path that is malformed or does not fit the object."""

    code = "invalid-path"


class ConfigError(KrmError):
    """A function config that cannot be used."""

    code = "invalid-config"
