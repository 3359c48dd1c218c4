"""`.sourceignore` and `spec.ignore`, matched as source-controller matches them.

The patterns are git's, but each file is judged by itself and the last match wins. So, unlike in
git, a file below an excluded folder can be included again.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from krmfn.core.globs import glob_matches

FILE_NAME = ".sourceignore"

_ALWAYS = ".git/ .gitignore .gitmodules .gitattributes"
# One pattern of the user's, anywhere in the repository, turns all of these off.
_BY_DEFAULT = (
    "*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml "
    ".gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml "
    "codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml"
)
_ANY_DEPTH = "**"


class Rule(NamedTuple):
    place: str  # where it is written
    folder: tuple[str, ...]  # the rule applies only below this folder
    parts: tuple[str, ...]
    includes: bool
    needs_folder: bool

    def matches(self, file: Sequence[str]) -> bool:
        depth = len(self.folder)
        if len(file) <= depth or tuple(file[:depth]) != self.folder:
            return False
        if len(self.parts) == 1:
            names = file[depth:-1] if self.needs_folder else file[depth:]
            return any(glob_matches(self.parts[0], name) for name in names)
        end, may_skip = depth, False
        for part in self.parts:
            if part in ("", _ANY_DEPTH):
                may_skip = part == _ANY_DEPTH
                continue
            # After `**`, only the first name that fits is tried.
            places = range(end, len(file))[: None if may_skip else 1]
            found = next((place for place in places if glob_matches(part, file[place])), None)
            if found is None or _ANY_DEPTH in part:
                return False
            end, may_skip = found + 1, False
        return end > depth and not (self.needs_folder and end == len(file))


def rules_in(text: str, place: str, folder: str = ".") -> list[Rule]:
    lines = enumerate(text.replace("\r\n", "\n").split("\n"), start=1)
    return [
        _rule(line, f"{place}, line {number}", folder)
        for number, line in lines
        if line.strip() and not line.startswith("#")
    ]


class Matcher:
    """The user's rules, with those that Flux adds."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        patterns = _ALWAYS if rules else f"{_ALWAYS} {_BY_DEFAULT}"
        defaults = (_rule(text, "Flux's default list", ".") for text in patterns.split())
        self._rules = [*defaults, *rules]
        self._candidate_rules = cache(self._rules_for)  # the same names occur in many paths

    def excluding(self, file: str) -> Rule | None:
        names = file.split("/")
        places = sorted(set[int]().union(*map(self._candidate_rules, names)), reverse=True)
        rule = next((self._rules[at] for at in places if self._rules[at].matches(names)), None)
        return None if rule is None or rule.includes else rule

    def _rules_for(self, name: str) -> list[int]:
        """The indexes of the rules that may match a path with this name in it."""
        return [
            place
            for place, rule in enumerate(self._rules)
            if len(rule.parts) > 1 or glob_matches(rule.parts[0], name)
        ]


def _rule(line: str, place: str, folder: str) -> Rule:
    pattern = line.removeprefix("!")
    pattern = pattern if pattern.endswith("\\ ") else pattern.rstrip(" ")
    return Rule(
        place,
        () if folder == "." else tuple(folder.split("/")),
        tuple(pattern.removesuffix("/").split("/")),
        includes=line.startswith("!"),
        needs_folder=pattern.endswith("/"),
    )
