"""Loading from nodes must never differ from loading from events."""

import random
import subprocess
import sys

import pytest

from support.files import objects_in
from support.hosts import data
from support.random_yaml import Writer
from support.yaml_checks import TOKENS, check_loading

SCALARS = [
    "text", "yes", "On", "n", "~", "", "null", "0755", "0o17", "0x1F", "1_000", "1.10", "1.0", "1e3",
    "-.5", "+1", "9007199254740993", "18446744073709551616", "1e999", ".inf", ".nan", "1:30", "-x",
    "2024-01-01", "=", "<<", "${a}", "é😀",
]  # fmt: skip


@pytest.mark.parametrize("form", ["{}", "'{}'", '"{}"', "|\n  {}", ">-\n  {}"])
def test_scalars_get_the_same_type_as_values_elements_and_keys(form):
    for scalar in map(form.format, SCALARS):
        assert check_loading(f"key: {scalar}\n")
        assert check_loading(f"- {scalar}\n")
        check_loading(f"{scalar}: value\n")
        check_loading(f"? {scalar}\n: value\n")


@pytest.mark.parametrize(
    "text",
    [
        "a: 1\nb:\n  c: 2\n  'c': 3\n",
        "on: 1\ntrue: 2\n",
        "a: 1\n<<: {a: 2, b: 3}\n",
        "a: &x {b: 1}\nc: *x\n",
        "a: &x 1\nb: &x 2\n",
        "a: &x\n  b: 1\n",
        "a: *x\n",
        "a: ! 1\n",
        "a: !!str 1\n",
        "a: !!binary aGk=\n",
        "[a]: 1\n",
        "a: 1\n---\nb: 2\n",
        "a: {image: nginx:1.2}\n",
        "a:\n\tb: 1\n",
        "a: 'open\n",
        "a: \x00\n",
        "a: \ud800\n",
    ],
)
def test_what_is_unusual_or_wrong_is_left_to_the_events(text):
    assert not check_loading(text)


@pytest.mark.parametrize("depth", range(197, 203))
def test_the_limit_of_depth_is_the_same(depth):
    for opening, closing in (("[", "]"), ("{a: ", "}"), ("- ", "")):
        for leaf in ("x", "1"):
            check_loading(opening * depth + leaf + closing * depth)


def test_deep_nesting_never_reaches_the_recursive_composer():
    # In a process of its own, with a small stack, because the failure is a crash.
    program = """
import threading
from concurrent.futures import ThreadPoolExecutor
from krmfn.yaml import load

threading.stack_size(1 << 20)
for level in ("[", "{", "- ", "? ", "[a: "):
    for depth in (499, 999, 20_000):
        print(ThreadPoolExecutor().submit(load, level * depth).exception().code)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["limit-exceeded"] * 15, done.stderr


def test_written_layouts_and_odd_text_load_alike():
    written = odd = 0
    for seed in range(300):
        rng = random.Random(seed)
        text = Writer(rng, anchors=seed % 4 == 0).text()
        written += check_loading(rng.choice([text, text[:-1], text.replace("\n", "\r\n")]))
        for _ in range(8):
            tokens = rng.choices(TOKENS[:14] * 2 + TOKENS, k=rng.randint(1, 10))
            odd += check_loading("k: " + "".join(tokens))
    assert written > 100
    assert odd > 300


def test_most_real_objects_load_from_nodes():
    items = objects_in(data("bench/resource-list-1000.yaml").read_text())[::5]
    assert sum(check_loading(item.text) for item in items) > 0.9 * len(items)
