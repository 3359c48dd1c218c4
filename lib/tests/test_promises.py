"""The promises that every function makes, checked on every golden input."""

import json
import random
import re
import socket

import pytest

from krmfn import KrmError
from krmfn.core.registry import load_function
from krmfn.core.stream import read_stream
from krmfn.core.variables import placeholders
from krmfn.helm.values.layers import leaves
from krmfn.helm.values.objects import keys_of, read_values, text_of, why_unreadable
from krmfn.testing import _run_case, golden_cases
from krmfn.yaml import copied, dump, emit, same
from support.files import documents, resource_list
from support.hosts import PATH, ROOT
from support.random_yaml import places

TESTDATA = ROOT / "testdata"
FETCHING = ("discover-catalog", "expand-bundle")


class Case:
    def __init__(self, name):
        self.name = name
        self.function = load_function(name.partition("/")[0])
        self.text = (TESTDATA / name / "input.yaml").read_text()
        self.stream = read_stream(self.text)
        self.values = [item.value for item in self.stream.items]
        self.outcome = self.run(self.text)

    def run(self, stdin):
        return _run_case(self.function, TESTDATA / self.name, stdin)

    def as_resource_list(self, values):
        config = self.stream.function_config
        return resource_list(*values, config=config and config.value)

    def agrees_with(self, other):
        ours, theirs = ([item.value for item in o.items] for o in (self.outcome, other))
        is_same_output = self.outcome.exit_code == 1 or same(ours, theirs)
        return is_same_output and self.outcome.codes() == other.codes()


@pytest.fixture(params=[str(path.relative_to(TESTDATA)) for path in golden_cases(TESTDATA)])
def case(request, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    if not request.param.startswith(FETCHING):
        monkeypatch.delattr(socket, "socket")
    return Case(request.param)


def check_nothing_is_lost(case):
    before = {item.id: item for item in case.stream.items}
    for item in case.outcome.items:
        if item.id in before and same(item.value, before[item.id].value):
            assert item.text == before[item.id].text
    if case.outcome.exit_code:
        failed = case.run(case.as_resource_list(case.values))
        assert failed.exit_code == 1
        assert same([item.value for item in failed.items], case.values)
        assert case.stream.envelope or case.outcome.stdout == ""


def check_results_help(case):
    assert (case.outcome.exit_code == 1) == bool(case.outcome.codes("error"))
    for result in case.outcome.results:
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", result.code)
        assert result.code != "internal-error"
        assert result.severity == "info" or f"[{result.code}]" in case.outcome.stderr


def secret_words(item):
    for key in [] if why_unreadable(item) else keys_of(item):
        try:
            yield text_of(item, key).strip()
            yield from (str(value) for _, value in leaves(read_values(item, key, {})[0] or {}))
        except KrmError:
            continue


def check_secrets_stay_secret(case):
    def public(items):
        return "".join(item.text for item in items if item.kind != "Secret")

    shown = public(case.outcome.items) + json.dumps([r.to_krm() for r in case.outcome.results])
    known = public(case.stream.items)
    for item in case.stream.items:
        for word in secret_words(item) if item.kind == "Secret" else ():
            assert len(word) < 6 or word in known or word not in shown + case.outcome.stderr
        if item.is_encrypted and not case.outcome.exit_code:
            assert [found.text for found in case.outcome.items if found.is_encrypted].count(
                item.text
            ) == 1


def check_placeholders_survive(case):
    after = {item.id: item.text for item in case.outcome.items}
    for item in case.stream.items:
        if item.id in after and case.function.name != "set-image":  # it may replace a whole tag
            assert names_in(item.text) <= names_in(after[item.id])


def test_the_promises(case):
    check_nothing_is_lost(case)
    check_results_help(case)
    check_secrets_stay_secret(case)
    check_placeholders_survive(case)


def test_input_as_people_save_it_gives_the_same_result(case):
    forms = {
        "CRLF": case.text.replace("\n", "\r\n"),
        "byte order mark": "\ufeff" + case.text,
        "markers": f"# ü\n---\n---\n{case.text}...\n---\n# nothing\n",
    }
    # These lose comments and the spelling of numbers, which mean something to a few cases.
    if not re.search(
        r"\$imagepolicy|text: |: [0-9]+\.[0-9]+$", case.text + case.outcome.stdout, re.M
    ):
        listed = read_stream(case.as_resource_list(case.values)).text
        forms["ResourceList"] = listed
        if not case.stream.envelope:
            forms["JSON"] = json.dumps({"apiVersion": "v1", "kind": "List", "items": case.values})
            forms["flow"] = documents(*(emit.flow(value) + "\n" for value in case.values))
    assert [name for name, text in forms.items() if not case.agrees_with(case.run(text))] == []


def mutated(rng, values):
    values = copied(values)
    path, _ = rng.choice([found for found in places(values) if len(found[0]) > 1])
    parent = values
    for step in path[:-1]:
        parent = parent[step]
    if rng.random() < 0.2:
        del parent[path[-1]]
    else:
        parent[path[-1]] = rng.choice(
            [None, None, 5, True, "", "${x}", "a b", [], [None], ["x"], {}, {"k": None}]
        )
    return values, path


def test_a_null_or_a_wrong_type_anywhere_is_never_a_crash(case):
    rng = random.Random(case.name)
    for _ in range(12):
        values, path = mutated(rng, case.values)
        crashes = [
            r.message
            for r in case.run(case.as_resource_list(values)).results
            if r.code == "internal-error"
        ]
        assert not crashes, (path, dump(values[path[0]]))


def names_in(text):
    return {found.text for found in placeholders(text)}
