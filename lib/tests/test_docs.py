"""The manual's commands run, and its links lead somewhere."""

import re

import pytest

from support.files import objects_in
from support.functions import FOLDERS
from support.hosts import ROOT, call
from support.manual import KPT_TUTORIAL, SESSION_PAGES, shows, steps

PAGES = sorted(
    str(page.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "functions/**/README.md", "examples/**/README.md")
    for page in ROOT.glob(pattern)
)


def command_lines(page):
    """The steps that use krmfn."""
    for line, output in steps(page):
        if any(words and words[0] in ("krmfn", *FOLDERS) for words in stages(line)):
            yield line, output


def stages(line):
    return [part.split() for part in re.split(r"\||&&", line.partition(" #")[0])]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in (*SESSION_PAGES, KPT_TUTORIAL)]
)
def test_commands(page, tmp_path):
    """Those on the examples run as shown. Those on the reader's own files have real flags."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for line, output in command_lines(page):
        if "examples/" in line:
            own_part = line.partition(" | dot ")[0]  # Graphviz is not among the hosts
            done = call("bash", "-o", "pipefail", "-c", own_part, cwd=tmp_path)
            assert not output or shows(output, done.stdout), line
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


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [page for page in PAGES if page.startswith(("docs/", "functions/"))]
    assert [page for page in pages if f"]({page})" not in readme] == []


def test_the_demo_converts_an_app():
    items = objects_in(call("make", "--silent", "--no-print-directory", "demo", cwd=ROOT).stdout)
    releases = [item for item in items if item.kind == "HelmRelease"]
    assert [item.get("spec.values") for item in releases] == [
        {"database": {"host": "db.east.internal"}}
    ]
    assert "tag: v1.5" in "".join(item.text for item in items)


def test_the_readme_shows_the_tutorials_pipeline():
    pipeline = (ROOT / "examples/blueprint/shop/Kptfile").read_text().partition("pipeline:")[2]
    assert pipeline in (ROOT / "README.md").read_text()


def test_the_guides_generator_adds_updates_and_removes():
    file = ROOT / "examples/add-budgets/add_budgets.py"
    assert file.read_text() in (ROOT / "docs/writing-functions.md").read_text()
    web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: a}, spec: {replicas: 2, selector: {matchLabels: {a: b}}}}"
    added = call("python", "-B", file, stdin=web).stdout
    updated = call("python", "-B", file, "maxUnavailable=3", stdin=added).stdout
    removed = call("python", "-B", file, stdin=updated.replace("replicas: 2", "replicas: 1")).stdout
    budgets = [[i.get("spec.maxUnavailable") for i in objects_in(text)[1:]] for text in (added, updated, removed)]  # fmt: skip
    assert budgets == [[1], [3], []]
