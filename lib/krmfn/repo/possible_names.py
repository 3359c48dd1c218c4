"""Which names a root's objects can hold, told from its files without building it."""

import re
from contextlib import suppress
from functools import cache, cached_property, lru_cache

from krmfn.core.variables import SubstitutionError, expand
from krmfn.repo.builds import Build

_WORD = re.compile(r"[\w.-]+")
_TEMPLATE = re.compile(r"(?:[\w.-]++|\$\{(?:[^{}\n]|\{[^{}\n]*+\})*+\})++")
# kustomize can join whole words into a name (_AFFIXES), or any parts of words (_SPLICES).
_AFFIXES = (b"amePrefix", b"ameSuffix", b"fixTransformer")
_SPLICES = (b"delimiter", b"objref")
_HASH = re.compile(r"-\w{10}$")  # which a generator may append
_KIND_WORDS = {"ConfigMap": b"onfigMap", "Secret": b"ecret"}  # also match their generators


class PossibleNames:
    """A text search of a build's files. It may give false positives, but no false negatives."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._mentions = cache(build.recipe.has_word)

    def may_have(self, kind: str, name: str = "", *, is_local: bool = False) -> bool:
        """Whether it may have, or refer to, an object of this kind and name. "" is any.

        A remote base may have any object, unless only those that are `is_local` count.
        """
        if self._build.recipe.remotes and not is_local:
            return True
        has_kind = self._mentions(_KIND_WORDS.get(kind) or kind.encode())
        return has_kind and (not name or any(map(self._may_name, {name, _HASH.sub("", name)})))

    def _may_name(self, name: str) -> bool:
        if any(map(self._mentions, _SPLICES)):
            return True
        if any(map(self._mentions, _AFFIXES)):
            return all(map(self._can_compose, _WORD.findall(name)))
        return self._words.issuperset(_WORD.findall(name))

    def _can_compose(self, word: str) -> bool:
        ends = [0]
        for end in range(1, len(word) + 1):
            ends += [end] if any(word[start:end] in self._words for start in ends) else []
        return ends[-1] == len(word)

    @cached_property
    def _words(self) -> set[str]:
        root = self._build.root

        def value_of(name: str) -> str | None:
            return root.secret_variables.get(name) or root.value_of(name)

        words: set[str] = set()
        templates: set[str] = set()
        for plain, templated in map(_words_in, self._build.recipe.files.values()):
            words |= plain
            templates |= templated
        for template in templates:
            with suppress(SubstitutionError):
                words.update(_WORD.findall(expand(template, value_of)))
        return words


@lru_cache(maxsize=1024)
def _words_in(content: bytes) -> tuple[frozenset[str], frozenset[str]]:
    """The words, and those that have a placeholder. Many roots share a base's files."""
    text = content.replace(b"\0", b"").decode(errors="replace")
    templates = _TEMPLATE.findall(text) if "${" in text else ()
    return frozenset(_WORD.findall(text)), frozenset(each for each in templates if "$" in each)
