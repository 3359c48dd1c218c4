"""The manual's commands run, and its links lead somewhere."""

import re

import pytest

from krmfn.yaml import load
from support.files import objects_in
from support.functions import FOLDERS
from support.hosts import ROOT, call

PAGES = sorted(
    str(page.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "functions/**/README.md", "examples/**/README.md")
    for page in ROOT.glob(pattern)
)
BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.M | re.S)


def command_lines(page):
    """Each line that uses krmfn, with the output that a console block shows for it."""
    for language, block in BLOCK.findall((ROOT / page).read_text()):
        block = block.replace("\\\n", " ")
        for step in (
            re.split(r"^\$ ", block, flags=re.M)[1:]
            if language == "console"
            else block.splitlines()
        ):
            line, _, output = step.partition("\n")
            if any(words and words[0] in ("krmfn", *FOLDERS) for words in stages(line)):
                yield line, output


def stages(line):
    return [part.split() for part in re.split(r"\||&&", line.partition(" #")[0])]


@pytest.mark.parametrize("page", PAGES)
def test_commands(page, tmp_path):
    """Those on the examples run as shown. Those on the reader's own files have real flags."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for line, output in command_lines(page):
        if "examples/" in line:
            own_part = line.partition(" | dot ")[0]  # Graphviz is not among the hosts
            done = call("bash", "-o", "pipefail", "-c", own_part, cwd=tmp_path)
            assert not output or done.stdout == output, line
            continue
        for words in stages(line):
            if words and words[0] in ("krmfn", *FOLDERS):
                command = words[:2] if words[0] == "krmfn" else words[:1]
                usage = call(*command, "--help").stdout
                flags = [word.partition("=")[0] for word in words if word.startswith("--")]
                options = re.findall(r" '?(\w+)=", " ".join(words))
                assert [word for word in flags + options if word not in usage] == [], line


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", (ROOT / page).read_text()):
        path, _, anchor = target.partition("#")
        file = (ROOT / page).parent / path if path else ROOT / page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), target


def test_the_readme_shows_what_the_demo_gives():
    shown = load(re.search(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1])
    items = objects_in(call("make", "--silent", "--no-print-directory", "demo", cwd=ROOT).stdout)
    spec = next(item for item in items if item.kind == shown["kind"]).get("spec")
    assert {key: spec[key] for key in shown["spec"]} == shown["spec"]
