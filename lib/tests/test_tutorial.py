"""Each tutorial, typed into one shell, prints what the manual shows."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

import pytest

from support.hosts import PATH, ROOT, free_port, program
from support.manual import KPT_TUTORIAL, SESSION_PAGES, shows, steps

pytestmark = pytest.mark.xdist_group("tutorial")

SHOWN_PORT = "8879"
GIT = {"GIT_CONFIG_GLOBAL": os.devnull} | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "Reader", "EMAIL": "reader@example.com"}.items()
}


class Ran(NamedTuple):
    line: str
    printed: str
    status: int


def script(lines, port):
    """After each line it prints the exit status between NULs."""
    for line in lines:
        yield line.replace(SHOWN_PORT, port)
        yield r"printf '\0%s\0' $?"
        if line.endswith("&"):  # a reader types more slowly than the server starts
            yield f"until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do"
            yield "kill -0 $! || exit; sleep 0.1; done"


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    for name in ("git", "kustomize", "helm", "helm3"):
        program(name)
    folder, port = tmp_path_factory.mktemp("tutorial"), str(free_port())
    fleet = shutil.copytree(ROOT / "examples/fleet", folder / "examples/fleet")
    catalog = fleet / "apps/base/catalog.yaml"
    catalog.write_text(catalog.read_text().replace(SHOWN_PORT, port))
    *tutorial, stop_server = steps("docs/tutorial.md")
    lines = [line for line, _ in (*tutorial, *steps("docs/mirror-images.md"), stop_server)]
    return typed(lines, folder, port)


def typed(lines, folder, port=""):
    env = {"PATH": PATH, "TMPDIR": str(folder), "KPT_CACHE_DIR": str(folder / "kpt-cache")}
    with subprocess.Popen(
        [program("bash"), "-c", "\n".join(script(lines, port))],
        cwd=folder,
        env=os.environ | GIT | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    ) as shell:
        try:
            *parts, rest = shell.communicate(timeout=300)[0].split("\0")
        finally:
            with suppress(ProcessLookupError):  # the server, if the shell never got to stop it
                os.killpg(shell.pid, signal.SIGKILL)
    assert len(parts) == 2 * len(lines), rest
    return [Ran(*each) for each in zip(lines, parts[::2], map(int, parts[1::2]), strict=True)]


def test_only_the_planted_mistake_fails(session):
    failed = [ran for ran in session if ran.status]
    assert [(ran.line, ran.status) for ran in failed] == [("krmfn check .", 1)], failed


@pytest.mark.parametrize("page", SESSION_PAGES)
def test_the_page_shows_what_is_printed_in_that_order(session, page):
    assert_shown(page, session)


def test_the_kpt_tutorial(tmp_path):
    for name in ("git", "kpt", "kustomize"):
        program(name)
    shutil.copytree(ROOT / "examples/blueprint", tmp_path / "examples/blueprint")
    session = typed([line for line, _ in steps(KPT_TUTORIAL)], tmp_path)
    assert [ran for ran in session if ran.status] == []
    assert_shown(KPT_TUTORIAL, session)


def assert_shown(page, session):
    shown = [(line, output) for line, output in steps(page, ["console"]) if output]
    assert shown
    later = iter(session)
    for line, output in shown:
        assert any(ran.line == line and shows(output, ran.printed) for ran in later), "\n".join(
            [f"$ {line}", *(ran.printed for ran in session if ran.line == line)]
        )
