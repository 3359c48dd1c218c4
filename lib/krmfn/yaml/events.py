"""The only module that calls ruamel.yaml's parsers."""

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from _ruamel_yaml import CParser
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.tag import Tag

from krmfn.errors import YamlError

T = TypeVar("T")
Events = Iterator[Any]

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
# libyaml takes quadratic time on deeply nested brackets.
_MAX_UNCHECKED_BRACKETS = 2000
# The composer calls itself in C for each level, and too many would crash the process. Every level
# needs one of these characters. Its nodes also take far more memory than the text.
_OPENERS = "[{:-?"
_MAX_COMPOSED_OPENERS = 1000
_MAX_COMPOSED_LENGTH = 100_000
_NO_TAG = Tag()


class _Composer(CParser):  # type: ignore[misc]
    """CParser calls these three hooks for every node. They do nothing, so built-ins are fastest."""

    descend_resolver = operator.is_
    ascend_resolver = tuple

    @staticmethod
    def resolve(_kind: object, _value: object, _implicit: object) -> Tag:
        return _NO_TAG


def parse(text: str, consume: Callable[[Events], T]) -> T:
    """Feed the parser's events for `text` to `consume`. Errors never quote the text."""
    try:
        return consume(iter(CParser(text).get_event, None))
    except (YAMLError, UnicodeError) as error:
        if not _is_libyaml_quirk(error):
            raise _located(error, text) from None
    try:
        return consume(iter(YAML(typ="safe", pure=True).parse(text)))
    except YAMLError as error:
        # This parser's own messages quote the text, which may be a Secret's.
        raise _located(error, text, "this is not valid YAML") from None


def composed(text: str) -> Any:
    """The root node of the only document. None means "use `parse`"."""
    if len(text) > _MAX_COMPOSED_LENGTH or (
        len(text) > _MAX_COMPOSED_OPENERS < sum(map(text.count, _OPENERS))
    ):
        return None
    try:
        return _Composer(text).get_single_node()
    except (YAMLError, UnicodeError):
        return None


def scans(text: str) -> bool:
    """A fast syntax check that builds nothing. False may also mean "use `parse`"."""
    if len(text) > _MAX_UNCHECKED_BRACKETS < text.count("[") + text.count("{"):
        return False
    try:
        CParser(text).raw_parse()
    except (YAMLError, UnicodeError):
        return False
    return True


def has_other_breaks(text: str) -> bool:
    """Whether the parser sees lines that do not end in a newline."""
    if "\r" in text and text.count("\r") != text.count("\r\n"):
        return True
    return not text.isascii() and any(mark in text for mark in "\x85\u2028\u2029")


def position(event: Any) -> tuple[int, int]:
    return event.start_mark.line + 1, event.start_mark.column + 1


def _is_libyaml_quirk(error: Exception) -> bool:
    """The bundled libyaml refuses `{image: nginx:1.2}`, which Go accepts."""
    return getattr(error, "problem", None) == "found unexpected ':'"


def _located(error: Exception, text: str, problem: str | None = None) -> YamlError:
    if isinstance(error, MarkedYAMLError) and error.problem_mark:
        mark = error.problem_mark
        problem = problem or " ".join(filter(None, (error.problem, error.context)))
        if text[mark.index : mark.index + 1] == "\t":
            problem = "a tab stands where YAML needs spaces"
        return YamlError(problem, mark.line + 1, mark.column + 1)
    found = _UNPRINTABLE.search(text)
    index = found.start() if found else 0
    line, column = text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)
    return YamlError("YAML does not allow control characters", line, column)
