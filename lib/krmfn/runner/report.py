"""Results as text for people."""

from collections import Counter
from collections.abc import Callable, Iterable

from krmfn.core.results import Result, listed, printable

_MOST_PER_CODE = {"error": 25, "warning": 10, "info": 10}


def render(
    results: Iterable[Result],
    *,
    verbose: bool = False,
    to_see_all: str = "--verbose shows all",
    file_of: Callable[[Result], str | None] = lambda result: result.file,
) -> str:
    """Errors come last, nearest the prompt. Equal findings on several objects share one line."""
    alike: dict[tuple[object, ...], list[Result]] = {}
    for result in results:
        key = (result,) if verbose else (result.severity, result.code, result.message)
        alike.setdefault(key, []).append(result)
    lines = []
    for severity in ("info", "warning", "error"):
        seen: Counter[str] = Counter()
        for group in alike.values():
            if group[0].severity == severity:
                seen[group[0].code] += 1
                if verbose or seen[group[0].code] <= _MOST_PER_CODE[severity]:
                    lines.append(_line(group, file_of))
        for code, count in seen.items():
            if not verbose and (hidden := count - _MOST_PER_CODE[severity]) > 0:
                lines.append(f"{severity}: {hidden} more like these; {to_see_all} [{code}]")
    return "".join(f"{line}\n" for line in lines)


def _line(group: list[Result], file_of: Callable[[Result], str | None]) -> str:
    first = group[0]
    each = (_place(result, file_of(result)) for result in group)
    places = listed(list(dict.fromkeys(filter(None, each))), most=3)
    line = ": ".join(filter(None, (first.severity, places, f"{first.message} [{first.code}]")))
    return printable(line)


def _place(result: Result, file: str | None) -> str:
    return " ".join(filter(None, (str(result.item or ""), result.field, file and f"({file})")))
