import random

from ruamel.yaml import YAML

from krmfn import Document
from krmfn.yaml import copied, load, same
from support.files import objects_in
from support.hosts import data
from support.random_yaml import Writer, edit, places
from support.yaml_checks import TOKENS, check_splicing, check_splitting


def test_any_edits_parse_back_to_the_intended_value():
    for seed in range(1200):
        rng = random.Random(seed)
        text = Writer(rng, anchors=seed % 2).text()
        document = Document(rng.choice([text, text, text[:-1], text.replace("\n", "\r\n")]))
        model = copied(document.value)
        for _ in range(rng.randint(1, 6)):
            edit(rng, document, model)
            if rng.random() < 0.3:
                assert same(load(document.text), model), seed
        assert same(load(document.text), model), seed


def may_change(owner, line, action, path):
    """Whether an edit at `path` has any business with a line of the field `owner`."""
    if owner[: len(path)] == path and action != "insert":
        return True
    # Flow collections and empty ones are edited on their parent's line.
    is_parent = path[: len(owner)] == owner and len(owner) < len(path)
    return is_parent and (action == "delete" or "[" in line or "{" in line)


def test_an_edit_leaves_the_other_lines_untouched():
    for seed in range(1200):
        rng = random.Random(seed)
        writer = Writer(rng, anchors=False)
        if "|+" in writer.text():
            continue  # its blank lines are content, so it may have to be rewritten
        document = Document(writer.text())
        action, path = edit(rng, document, copied(document.value))
        # A parent's dash moves to whichever entry is now first.
        remaining = iter([line.replace("- ", "  ") for line in document.text.splitlines()])
        for owner, line in writer.lines:
            if not may_change(owner, line, action, path):
                assert line.replace("- ", "  ") in remaining, (seed, action, path, line)


def test_edits_to_real_objects_agree_with_another_parser():
    rng = random.Random(0)
    other = YAML(typ="safe")
    for item in objects_in(data("bench/resource-list-1000.yaml").read_text())[::4]:
        document = Document(item.text)
        expected = other.load(item.text)
        path = rng.choice([p for p, value in places(document.value) if isinstance(value, str)])
        document.set(path, "1.10")
        parent = expected
        for step in path[:-1]:
            parent = parent[step]
        parent[path[-1]] = "1.10"
        assert other.load(document.text) == expected


def test_splitting_and_splicing_agree_with_a_whole_parse_on_odd_text():
    split = spliced = 0
    for seed in range(6000):
        rng = random.Random(seed)
        text = "".join(rng.choices(TOKENS[:14] * 2 + TOKENS, k=rng.randint(1, 10)))
        split += check_splitting("\n- a: " + text)
        spliced += bool(check_splicing("k: " + text, rng))
    assert min(split, spliced) > 1000
