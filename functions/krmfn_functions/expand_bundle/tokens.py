"""What Helm is given in place of `${var}` placeholders."""

import re
from collections.abc import Collection
from typing import Any

from krmfn.core.variables import Placeholder, placeholders, replace_placeholders
from krmfn.yaml.data import with_texts


class Tokens:
    """Swaps each `${var}` for an alphanumeric token, since Helm refuses one in a release name."""

    def __init__(self, stem: str, placeholders: Collection[str]) -> None:
        self._stem = stem
        self._placeholders = placeholders
        self.words: dict[str, str] = {}

    def hide(self, value: Any) -> Any:
        def word(found: Placeholder) -> str:
            if found.text not in self._placeholders:
                return found.text
            return self.words.setdefault(found.text, f"{self._stem}{len(self.words)}q")

        return with_texts(value, lambda text: replace_placeholders(text, word))

    def escape(self, value: Any) -> Any:
        """Double each `$` that Flux would interpret once the placeholders are restored."""
        dollar = re.compile(rf"\$(?=[${{]|{self._stem}[0-9]+q)")
        return with_texts(value, lambda text: dollar.sub("$$", text))

    def restore(self, value: Any) -> Any:
        placeholders = {word: placeholder for placeholder, word in self.words.items()}
        word = re.compile(rf"{self._stem}[0-9]+q")
        return with_texts(
            value, lambda text: word.sub(lambda found: placeholders.get(found[0], found[0]), text)
        )


def placeholders_in(value: Any) -> set[str]:
    found: set[str] = set()

    def note(text: str) -> str:
        found.update(each.text for each in placeholders(text))
        return text

    with_texts(value, note)
    return found
