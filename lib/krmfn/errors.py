"""The exceptions that the runner turns into error results."""

from typing import Any, NamedTuple


class Position(NamedTuple):
    """A place in the user's text. Standard input has lines, and no file."""

    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        if self.file and self.line:
            return f"{self.file}:{self.line}"
        return f"input line {self.line}" if self.line else self.file or ""


class KrmError(Exception):
    """A fault in the user's input, with a message that gives the cause and the remedy.

    The message is shown and may be committed, so it never holds a Secret's value.
    """

    code = "invalid-input"
    file: str | None = None  # `file` and `line` locate a fault in text that is not an object
    line: int | None = None
    inner_line: int | None = None  # within the text that `field` holds

    def __init__(
        self,
        message: str,
        item: Any = None,  # the Resource at fault; this layer cannot import that type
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

    def _in_file(self, file: str | None) -> "KrmError":
        """The same fault, for text that came from this file, or from standard input."""
        error = KrmError(f"{file or 'standard input'}: {self.message}", code=self.code)
        error.file, error.line = file, self.line
        return error


class YamlError(KrmError):
    """Text that cannot be read as YAML. Lines and columns count from one."""

    code = "invalid-yaml"
    line: int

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
