"""A function as a real process."""

import os
import pty
import signal
import subprocess

import pytest

from support.apps import CLUSTER, app, catalog, config_map
from support.files import documents
from support.functions import FOLDERS
from support.hosts import call, program

NAME = "app-to-helmrelease"
STDIN = documents(app(), catalog(), *CLUSTER)


@pytest.mark.parametrize("name", FOLDERS)
def test_help_says_what_it_does_with_options_and_an_example(name):
    text = call(name, "--help").stdout
    assert "--given" in text
    assert "Example" in text


def test_it_is_both_a_command_and_a_subcommand():
    assert call(NAME, stdin=STDIN).stdout == call("krmfn", NAME, stdin=STDIN).stdout != ""
    assert (
        call(NAME, "--version").stdout.split()[-1] == call("krmfn", "--version").stdout.split()[-1]
    )


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["--no-such"], 2), (["file.yaml"], 2), (["--given=/no/such"], 2), (["aps=local"], 1)],
)
def test_a_wrong_command_line_is_2_and_a_wrong_option_1(arguments, status):
    done = call(NAME, *arguments, stdin=STDIN, check=False)
    assert (done.returncode, done.stdout) == (status, "")


def test_text_is_utf_8_in_any_locale():
    stdin = documents(config_map("a", "é: 😀\n"))
    assert call(NAME, stdin=stdin, env={"LC_ALL": "C", "PYTHONUTF8": "0"}).stdout == stdin


def test_a_terminal_is_not_waited_for():
    controller, terminal = pty.openpty()
    done = subprocess.run(
        [program(NAME)], stdin=terminal, capture_output=True, text=True, timeout=60
    )
    os.close(controller)
    os.close(terminal)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--help" in done.stderr


def started():
    pipe = subprocess.PIPE
    return subprocess.Popen([program(NAME)], stdin=pipe, stdout=pipe, stderr=pipe)


def test_a_closed_pipe_is_quiet_and_no_success():
    process = started()
    process.stdout.close()
    _, stderr = process.communicate(STDIN.encode())
    assert process.returncode == 141
    assert stderr.decode() == call(NAME, stdin=STDIN).stderr


def test_an_interrupt_is_quiet_and_no_success():
    process = started()
    process.stdin.write(b"#" * 1_000_000)  # more than a pipe holds, so it has begun to read
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    stdout, stderr = process.communicate()
    assert (process.returncode, stdout, stderr) == (130, b"", b"")


def test_krmfns_help_lists_functions_and_commands_apart_and_whole():
    functions, commands = call("krmfn", "--help").stdout.split("\nFunctions")[1].split("\nCommands")
    assert all(f"\n  {name} " in functions for name in FOLDERS)
    assert "\n  migrate " in commands
    assert "..." not in functions + commands
