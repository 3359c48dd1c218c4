"""Which of a chart's versions get an entry, as app-operator chooses them."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from krmfn.helm.versions import Version, parse_version

UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


def parse_time(text: str) -> datetime | None:
    """A time without a zone is UTC."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def highest_first(versions: Iterable[str]) -> list[str]:
    def rank(text: str) -> tuple[list[Version], str]:
        version = parse_version(text)
        return [version] if version else [], text

    return sorted(versions, key=rank, reverse=True)


def newest_first(dates: Mapping[str, str]) -> list[str]:
    """Sort by date. A registry's tags have no dates, so they are sorted by version."""
    return sorted(highest_first(dates), key=lambda v: parse_time(dates[v]) or UNDATED, reverse=True)


def latest(by_age: Iterable[str]) -> str | None:
    """The highest version without regard to pre-release, and the newer of two that tie."""
    versions = filter(None, map(parse_version, by_age))
    highest = max(versions, key=lambda version: version.numbers, default=None)
    return highest.text if highest else None
