"""Regular expressions, with the meaning that they have in Go."""

import re
from functools import lru_cache
from typing import Any

import re2

_QUIET = re2.Options()
_QUIET.log_errors = False
_QUIET.max_mem = 128 << 20  # Go's limit; RE2's own refuses such patterns as \pL{1,500}

_ESCAPE = re.compile(r"\\Q.*?(?:\\E|\Z)|\\(?P<sign>[pP])\{(?P<not>\^?)(?P<name>[^}]*)\}|\\.", re.S)
# Since 1.25, Go knows Unicode's long names, in any case. RE2 knows only the short ones.
_CATEGORIES = """
    L:letter Lu:uppercaseletter Ll:lowercaseletter Lt:titlecaseletter Lm:modifierletter
    Lo:otherletter M:mark M:combiningmark Mn:nonspacingmark Mc:spacingmark Me:enclosingmark N:number
    Nd:decimalnumber Nd:digit Nl:letternumber No:othernumber P:punctuation P:punct
    Pc:connectorpunctuation Pd:dashpunctuation Ps:openpunctuation Pe:closepunctuation
    Pi:initialpunctuation Pf:finalpunctuation Po:otherpunctuation S:symbol Sm:mathsymbol
    Sc:currencysymbol Sk:modifiersymbol So:othersymbol Z:separator Zs:spaceseparator
    Zl:lineseparator Zp:paragraphseparator C:other Cc:control Cc:cntrl Cf:format Cs:surrogate
    Co:privateuse
"""
_SHORT_NAMES = {long: short for short, long in re.findall(r"(\w+):(\w+)", _CATEGORIES)}
# RE2 lacks these classes, so each is replaced by a wider one.
_SHORT_NAMES |= {"lc": "L", "casedletter": "L", "ascii": "Any", "assigned": "Any"}


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    """Compile a pattern, or return None if Go would refuse it, as for a lookaround."""
    try:
        return re2.compile(_ESCAPE.sub(_for_re2, pattern), _QUIET)
    except (re2.error, UnicodeError):
        return None


def search(pattern: str, text: str) -> bool:
    return compiled(pattern).search(text) is not None


def needs_new_go(pattern: str) -> bool:
    return _ESCAPE.sub(_for_re2, pattern) != pattern


def _for_re2(escape: re.Match[str]) -> str:
    if not (name := escape["name"]):
        return r"\y" if escape[0] == r"\C" else escape[0]  # Go refuses \C, as RE2 does \y
    plain = re.sub("[-_ ]", "", name).lower()
    short = _SHORT_NAMES.get(plain, name if "_" in name else plain.capitalize())
    return f"\\{escape['sign']}{{{escape['not']}{short}}}"
