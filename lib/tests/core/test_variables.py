import pytest

from krmfn.core.variables import has_placeholder, substitute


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
