"""Replacing registry prefixes."""

from collections.abc import Iterator, Sequence

from krmfn.errors import ConfigError
from krmfn.kube.images import canonical, canonical_prefix, is_name
from krmfn_functions.set_image.config import Mirror


class Mirrors:
    """The option mirrors. An image that is already under a `to` prefix is not mirrored again."""

    def __init__(self, mirrors: Sequence[Mirror]) -> None:
        self._targets: dict[str, str] = {}
        self._sources: dict[str, list[str]] = {}
        self._used: set[str] = set()
        for mirror in mirrors:
            source = canonical_prefix(mirror.source)
            if source in self._targets:
                raise ConfigError(f"option mirrors: {source} is listed twice; keep one")
            self._targets[source] = mirror.to
            self._sources.setdefault(canonical_prefix(mirror.to), []).append(source)
        for source, target in self._targets.items():
            if self._targets.get(canonical_prefix(target), target) != target:
                raise ConfigError(
                    f"option mirrors: {source} goes to {target}, which a second run would "
                    "mirror again; name the final registry"
                )

    def __bool__(self) -> bool:
        return bool(self._targets)

    @property
    def hosts(self) -> set[str]:
        """The host of each `from`. An object that mentions none of them need not be searched."""
        return {source.partition("/")[0] for source in self._targets}

    def image(self, name: str) -> str:
        """Mirror an image name. Other text, such as a template, is returned unchanged."""
        full = canonical(name)
        mirrored = self.location(full) if self and is_name(name) else full
        return name if mirrored == full else mirrored

    def location(self, path: str) -> str:
        """Mirror a registry, which may be followed by a path."""
        for prefix, rest in _prefixes(canonical_prefix(path)):
            if prefix in self._targets:
                return path if self._targets[prefix] == prefix else self._targets[prefix] + rest
            if prefix in self._sources:
                break
        return path

    def origins(self, name: str) -> list[str]:
        """The names that an image may have had before it was mirrored."""
        return [
            canonical(source + rest)
            for prefix, rest in _prefixes(canonical(name))
            for source in self._sources.get(prefix, ())
        ]

    def mark_used(self, path: str) -> None:
        """Mark as used the mirror whose `from` matches the path, or those whose `to` does."""
        for prefix, _ in _prefixes(canonical_prefix(path)):
            if sources := [prefix] if prefix in self._targets else self._sources.get(prefix):
                self._used.update(sources)
                return

    def mark_all_used(self) -> None:
        self._used.update(self._targets)

    def unused(self) -> list[str]:
        return [source for source in self._targets if source not in self._used]


def _prefixes(path: str) -> Iterator[tuple[str, str]]:
    """Each way to cut at a slash, the longest prefix first."""
    end = len(path)
    while end > 0:
        yield path[:end], path[end:]
        end = path.rfind("/", 0, end)
