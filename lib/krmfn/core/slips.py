"""Tell a typo from a word that krmfn does not know."""

import re
from collections.abc import Iterable


def slip_for(word: str, known: Iterable[str]) -> str | None:
    """The known word that differs only in case, in one letter, or by two letters swapped.

    `nearest` is too loose to base an error on: it takes uninstall for a typo of install.
    """
    return next((other for other in known if _is_slip(word.lower(), other.lower())), None)


def may_be_siblings(one: str, other: str) -> bool:
    """Whether two names may differ on purpose, like vars-a and vars-b, or in their digits.

    A dropped, doubled or moved letter counts as a typo.
    """
    is_slip = len(one) != len(other) or sorted(one) == sorted(other)
    return not is_slip or re.findall(r"\d", one) != re.findall(r"\d", other)


def _is_slip(one: str, other: str) -> bool:
    while one and one[0] == other[:1]:
        one, other = one[1:], other[1:]
    return other in (one[1:], one[1::-1] + one[2:]) or other[1:] in (one, one[1:])
