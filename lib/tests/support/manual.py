"""The commands that the manual's pages show, and the output that they show for them."""

import re

from support.hosts import ROOT

_BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.M | re.S)
# These pages show one terminal session, in a copy of examples/fleet.
SESSION_PAGES = ("docs/tutorial.md", "docs/mirror-images.md")
KPT_TUTORIAL = "docs/kpt-tutorial.md"


def steps(page, languages=("sh", "console")):
    """Each command line, with the output that a console block shows for it."""
    for language, block in _BLOCK.findall((ROOT / page).read_text()):
        if language not in languages:
            continue
        block = block.replace("\\\n", " ")
        for step in (
            re.split(r"^\$ ", block, flags=re.M)[1:]
            if language == "console"
            else block.splitlines()
        ):
            line, _, output = step.partition("\n")
            yield line, output


def shows(shown, printed):
    """Whether that is what was printed. `...` stands for whole lines, or for the rest of one."""
    pattern = "".join(
        r"(?:.*\n)+?"
        if line == "..."
        else re.escape(line.removesuffix("...")) + (r".*\n" if line.endswith("...") else r"\n")
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None
