"""The reference pages keep up with the code. `make docs` rewrites their option tables."""

import json
import os
import re
from itertools import groupby

import pytest
from jsonschema import Draft202012Validator

from krmfn.cli.config_schema import DECLARATIONS
from krmfn.core.describe import options_of
from krmfn.core.registry import load_function
from support.files import objects_in
from support.functions import FOLDERS
from support.hosts import ROOT, call

TABLE = re.compile(r"(?<=<!-- options -->\n).*(?=<!-- /options -->)", re.S)
# Other pages link to these for the options that they share with them.
HOMES = ("app-to-helmrelease", "resolve-bindings")


def option_rows(name):
    rows = {}
    model = DECLARATIONS[name].spec if name in DECLARATIONS else load_function(name).config_type
    for option in options_of(model):
        assert option.description, f"{option.name} has no description"
        default = (
            option.default if option.default in ("none", "required") else f"`{option.default}`"
        )
        cells = (f"`{option.name}`", option.type, default, option.description)
        escaped = (re.sub(r"([|*$])", r"\\\1", cell) for cell in cells)
        rows[f"`{option.name}`"] = f"| {' | '.join(escaped)} |\n"
    return rows


def option_table(name):
    rows, links = option_rows(name), ""
    for home in () if name in HOMES else HOMES:
        if shared := [key for key, row in option_rows(home).items() if rows.get(key) == row]:
            rows = {key: row for key, row in rows.items() if key not in shared}
            page = f"../{FOLDERS[home].name}/README.md#options"
            links += f"\nIt also takes [{home}]({page})'s {', '.join(shared)}.\n"
    header = "| Option | Type | Default | Meaning |\n|---|---|---|---|\n" if rows else ""
    return header + "".join(rows.values()) + links


@pytest.mark.parametrize("name", FOLDERS)
def test_the_option_table_is_the_models(name):
    page = FOLDERS[name] / "README.md"
    if os.environ.get("KRMFN_UPDATE_GOLDEN"):
        page.write_text(TABLE.sub(lambda _: option_table(name), page.read_text()))
    assert TABLE.search(page.read_text())[0] == option_table(name)


@pytest.mark.parametrize("kind", DECLARATIONS)
def test_a_kinds_table_of_fields_is_the_models_and_its_examples_fit_its_schema(kind):
    page = ROOT / "docs/dependencies.md"
    place = re.compile(rf"(?<=<!-- fields {kind} -->\n).*?(?=<!-- /fields -->)", re.S)
    table = "| Field | Type | Default | Meaning |\n|---|---|---|---|\n" + "".join(option_rows(kind).values())  # fmt: skip
    if os.environ.get("KRMFN_UPDATE_GOLDEN"):
        page.write_text(place.sub(lambda _: table, page.read_text(), count=1))
    assert place.search(page.read_text())[0] == table

    validator = Draft202012Validator(json.loads(call("krmfn", "schema", kind).stdout))
    shown = objects_in("---\n".join(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)))
    examples = [item for item in shown if item.kind == kind]
    assert examples
    for item in examples:
        validator.validate(item.value)
        item.read(DECLARATIONS[kind].spec)
        assert not validator.is_valid(item.value | {"spec": {"capabilty": "x"}})


def found_in(pattern, *globs):
    files = [file for glob in globs for file in ROOT.glob(glob)]
    return {code for file in files for code in re.findall(pattern, file.read_text(), re.M)}


def test_every_result_code_has_a_row_in_the_docs():
    used = found_in(r'\bcode ?= ?"([a-z0-9-]+)"', "lib/krmfn/**/*.py", "functions/**/*.py")
    used |= found_in(r"^(?:error|warning|info) ([a-z0-9-]+):", "testdata/**/results.txt")
    documented = found_in(r"^\| `([a-z0-9-]+)` \|", "docs/*.md", "functions/**/README.md")
    assert used
    assert sorted(used - documented) == []


def test_every_result_code_occurs_in_a_test():
    used = found_in(r'\bcode ?= ?"([a-z0-9-]+)"', "lib/krmfn/**/*.py", "functions/**/*.py")
    used |= found_in(
        r"^\| `([a-z0-9-]+)` \| (?:error|warning|info)", "docs/*.md", "functions/**/README.md"
    )
    tested = found_in(
        r"""["'\[ ]([a-z0-9-]+)(?=["'\]:])""", "lib/tests/**/test_*.py", "testdata/**/results.txt"
    )
    assert sorted(used - tested) == []


INDEX = re.compile(r"(?<=<!-- index -->\n).*(?=<!-- /index -->)", re.S)


def code_index():
    """Each code links to the first page that has its row: this one, a function's, or a command's."""
    pages = {}
    files = [ROOT / "docs/results.md", *sorted(ROOT.glob("functions/**/README.md"))]
    for file in (*files, *sorted(ROOT.glob("docs/*.md"))):
        for code in re.findall(
            r"^\| `([a-z0-9-]+)` \| (?:error|warning|info)", file.read_text(), re.M
        ):
            pages.setdefault(code, os.path.relpath(file, ROOT / "docs"))
    groups = groupby(sorted(pages), key=lambda code: code[0])
    return "\n".join(
        ",\n".join(f"[`{c}`]({pages[c]})" for c in codes) + "\n" for _, codes in groups
    )


def test_the_index_has_every_code():
    page = ROOT / "docs/results.md"
    if os.environ.get("KRMFN_UPDATE_GOLDEN"):
        page.write_text(INDEX.sub(lambda _: code_index(), page.read_text()))
    assert INDEX.search(page.read_text())[0] == code_index()
