from random import Random

import pytest

from krmfn.core.variables import expand, has_placeholder, substitute
from krmfn.flux.post_build import substituted_text, substituted_words
from krmfn.yaml import same
from krmfn.yaml.load import load_loosely


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${a}-${b}", "x-${b}"),
        ("${a:=d} ${empty:-d} ${b:=d}", "x d ${b:=d}"),
        ("$${a} ${1} $a ${a:0:1}", "$${a} ${1} $a x"),
    ],
)
def test_only_what_is_settled_is_filled_in(text, expected):
    assert substitute(text, {"a": "x", "empty": ""}) == expected


def test_escapes_and_regex_groups_are_no_placeholders():
    assert has_placeholder("org-${organization}")
    assert not has_placeholder("$${a} ${1} $a")


def test_the_shortcut_for_words_gives_what_printing_and_parsing_gives():
    random, taken = Random(22), 0
    pieces = ("${a}", "${a}", "${b}", "$${a}", "${a:=x}", " ", "-", ".", ": ", " #", "\n", "0", "e", '"', "\\")  # fmt: skip
    words = ("w", "web-1", "1", "1.10", "y", "no", "null", "0x", "1_0", "2024-01-01", "", "a b", "é", "-", "{}")  # fmt: skip

    def text():
        return "".join(random.choices(pieces, k=random.randint(1, 3)))

    for _ in range(5000):
        value = {"a": text(), "b": [{"k": 1}]} if random.random() < 0.7 else {text(): "x"}
        variables = {"a": random.choice(words), "b": random.choice(words)}
        if (quick := substituted_words(value, variables)) is not None:
            taken += "$" in str(value)
            printed = expand(substituted_text(value, {}), variables.get)
            assert same(quick, load_loosely(printed)), (value, variables)
    assert taken > 500
