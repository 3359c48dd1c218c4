"""Wildcards as Go matches them, which Flux uses for variables and for file names."""

import re
from collections.abc import Collection
from functools import lru_cache

_CHARACTER = r"(?:\\.|[^\\\]-])"
_TOKEN = re.compile(
    rf"(?P<star>\*+)|(?P<one>\?)|\[(?P<not>\^?+)(?P<class>(?:{_CHARACTER}(?:-{_CHARACTER})?)+)\]"
    r"|\\(?P<escaped>.)|(?P<plain>[^\\\[])",
    re.S,
)
_RANGE = re.compile(rf"({_CHARACTER})(?:-({_CHARACTER}))?", re.S)


def glob_matches(pattern: str, text: str) -> bool:
    """`*` also matches a slash. A malformed pattern matches nothing."""
    return _compiled(pattern).fullmatch(text) is not None


def best_match(keys: Collection[str], names: Collection[str]) -> str | None:
    """The first of the `names` that is a key, or else the longest key whose `*` matches one."""
    exact = (name for name in names if name in keys)
    patterns = sorted((key for key in keys if "*" in key), key=len, reverse=True)
    matching = (key for key in patterns if any(glob_matches(key, name) for name in names))
    return next(exact, None) or next(matching, None)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    chunks, position = [""], 0
    while position < len(pattern):
        if not (token := _TOKEN.match(pattern, position)):
            return re.compile("(?!)")
        position = token.end()
        if token["star"]:
            chunks.append("")
        elif token["class"]:
            chunks[-1] += _class(token["class"], is_negated=bool(token["not"]))
        else:
            chunks[-1] += "." if token["one"] else re.escape(token["escaped"] or token["plain"])
    first, *rest = chunks
    # The earliest match of a chunk is always enough, so atomic groups avoid backtracking.
    middle = "".join(f"(?>.*?{chunk})" for chunk in rest[:-1])
    return re.compile(f"{first}{middle}.*{rest[-1]}" if rest else first, re.S)


def _class(text: str, *, is_negated: bool) -> str:
    bounds = ((low[-1], (high or low)[-1]) for low, high in _RANGE.findall(text))
    ranges = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in bounds if low <= high)
    if not ranges:
        return "." if is_negated else "(?!)"
    return f"[{'^' * is_negated}{ranges}]"
