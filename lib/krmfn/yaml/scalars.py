"""What an unquoted scalar means to Go's YAML readers, and when a string needs quotes."""

import math
import re

Scalar = str | int | float | bool | None


class QuotedPlaceholder(str):
    """Text with `${` that was written in quotes, which keep it text once it is substituted."""

    __slots__ = ()


def _spellings(*words: str) -> list[str]:
    return [form for word in words for form in (word, word.title(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(_spellings("y", "yes", "on", "true"), True),
    **dict.fromkeys(_spellings("n", "no", "off", "false"), False),
    **dict.fromkeys(_spellings("", "~", "null"), None),
    **dict.fromkeys(_spellings(".inf", "+.inf"), math.inf),
    **dict.fromkeys(_spellings("-.inf"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
RESERVED_WORDS = frozenset((*_WORDS, "<<"))
NUMBER_START = frozenset("+-.0123456789")
_INTEGER = re.compile(
    r"(?P<sign>[-+]?)(?:0[xX](?P<b16>[0-9a-fA-F]+)|0[bB](?P<b2>[01]+)"
    r"|0[oO]?(?P<b8>[0-7]+)|(?P<b10>0|[1-9][0-9]{0,19}))"
)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")

# Strings to Go, but something else to a YAML 1.1 or 1.2 reader.
_RETYPED_ELSEWHERE = re.compile(
    r"""=|<<
    |[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?
    |[-+]?0[xob][0-9a-fA-F_]+
    |[-+]?(?=[0-9_.])[0-9_]*(\.[0-9_]*)?([eE][-+]?[0-9]+)?
    |[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt\ \t].*)?""",
    re.VERBOSE,
)


def resolve(text: str) -> Scalar:
    """The value of a plain scalar in go-yaml, which Kubernetes, Helm and Flux all use."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in NUMBER_START:
        return text
    digits = text if text[0] == "." else text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        base = match.lastgroup or ""
        number = int(match["sign"] + match[base], int(base[1:]))
        if -(2**63) <= number < 2**64:
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(real := float(digits)):
        return real
    return text


def untagged(text: str, style: str | None) -> Scalar:
    """The value of a scalar that has no tag. A plain one has no style."""
    if not style:
        return resolve(text)
    return QuotedPlaceholder(text) if "${" in text and style in "'\"" else text


def stays_text(text: str) -> bool:
    """Whether every YAML reader takes this unquoted text for a string."""
    return resolve(text) is text and not _RETYPED_ELSEWHERE.fullmatch(text)


def as_float64(number: float) -> int | float:
    """The number after Helm has held it in a float64 and printed it as JSON."""
    real = float(number)
    if not real.is_integer() or abs(real) >= 1e21:
        return real
    if abs(real) <= 2**53:
        return int(real)
    from decimal import Decimal

    return int(Decimal(repr(real)))


def spell(value: float | bool | None) -> str:
    """A number, boolean or null, written so that YAML 1.1 and 1.2 agree on it."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(int(value))
    if not math.isfinite(value):
        return repr(value).replace("inf", ".inf").replace("nan", ".nan")
    text = repr(value)
    return text if "." in text else text.replace("e", ".0e")
