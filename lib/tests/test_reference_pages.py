"""The reference pages keep up with the code. `make docs` rewrites their option tables."""

import os
import re
from itertools import groupby

import pytest

from krmfn.core.describe import options_of
from krmfn.core.registry import load_function
from support.functions import FOLDERS
from support.hosts import ROOT

TABLE = re.compile(r"(?<=<!-- options -->\n).*(?=<!-- /options -->)", re.S)
# Other pages link to these for the options that they share with them.
HOMES = ("app-to-helmrelease", "resolve-bindings")


def option_rows(name):
    rows = {}
    for option in options_of(load_function(name).config_type):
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
