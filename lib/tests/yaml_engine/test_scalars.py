import json
import random

import pytest
from ruamel.yaml import YAML

from krmfn.errors import YamlError
from krmfn.yaml import dump, emit, load, load_values, same
from support.hosts import data
from support.random_yaml import NEW_SCALARS


def test_values_are_read_as_go_reads_them():
    cases = [json.loads(line) for line in data("values/scalars.jsonl").read_text().splitlines()]
    assert len(cases) > 60
    for case in cases:
        if case.get("error"):
            with pytest.raises(YamlError):
                load_values(case["yaml"])
        else:
            assert same(load_values(case["yaml"]), case["value"]), case["yaml"]


def test_objects_keep_big_integers_exact():
    assert load("k: 9007199254740993") == {"k": 9007199254740993}


def test_an_endless_number_stays_text():
    assert load("k: " + "9" * 5000) == {"k": "9" * 5000}


def test_a_late_merge_key_wins_only_in_helm_values():
    text = "a: &a {x: 1}\nb: {x: 2, <<: *a}\n"
    assert load(text)["b"] == {"x": 2}
    assert load_values(text)["b"] == {"x": 1}


def test_true_is_not_one():
    assert not same({"k": [True]}, {"k": [1]})
    assert same({"k": [1.0]}, {"k": [1]})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_a_new_string_is_a_string_to_every_reader(version):
    rng = random.Random(1)
    alphabet = "0123456789_.:-+eExob yn#,~"
    strings = [value for value in NEW_SCALARS if isinstance(value, str)]
    strings += ["2024-01-01", "2024-1-1 10:00:00", "=", "<<", "Y", "NULL", ".inf", "1_0", "0x_"]
    strings += ["".join(rng.choices(alphabet, k=rng.randint(1, 5))) for _ in range(1500)]
    for text in (dump(strings), emit.flow(strings)):
        assert YAML(typ="safe", pure=True).load(f"%YAML {version}\n---\n{text}") == strings
        assert load(text) == strings


def test_ordinary_strings_are_not_quoted():
    assert (
        dump(["1.2.3", "v1", "5m", "a/b:c", "${x}-y"]) == "- 1.2.3\n- v1\n- 5m\n- a/b:c\n- ${x}-y\n"
    )


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("a:\n\tb: 1\n", (2, 1), "a tab"),
        ("a: 1\nb: 2\na: 3\n", (3, 1), "'a' appears twice"),
        ("a: hunter2: c\n", (1, 11), "mapping values are not allowed"),
        ("a: *hunter2\n", (1, 4), "no finished anchor"),
        ("a: &a [*a]\n", (1, 8), "no finished anchor"),
        ("a: {b: c:d, hunter2\n", (2, 1), "not valid YAML"),
        ("a: 1\nb: hunter2\x01\n", (2, 11), "control characters"),
        ("[a]: 1\n", (1, 1), "a key must be"),
    ],
)
def test_errors_give_the_place_and_cause_but_no_text(text, place, cause):
    with pytest.raises(YamlError, match=cause) as caught:
        load(text)
    assert (caught.value.line, caught.value.column) == place
    assert "hunter2" not in str(caught.value)


def alias_bomb(levels):
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    return "\n".join(lines)


@pytest.mark.parametrize("text", ["[" * 50_000, "- " * 30_000, alias_bomb(12)], ids=len)
def test_past_a_limit_is_refused(text):
    with pytest.raises(YamlError) as caught:
        load(text)
    assert caught.value.code == "limit-exceeded"


def test_ordinary_alias_use_is_within_the_limit():
    assert len(load(alias_bomb(4))["a3"]) == 9
