"""Progress in a CI log, on a clock that the test moves."""

import time

from krmfn.core.progress import counted, terminal_progress


def shown(monkeypatch, capsys, count):
    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    with terminal_progress() as progress:
        for _ in counted(range(count), "Building", progress):
            now[0] += 1
    return capsys.readouterr().err.splitlines()


def test_a_ci_log_gets_a_line_now_and_then_and_none_for_short_work(monkeypatch, capsys):
    monkeypatch.setenv("CI", "true")
    assert shown(monkeypatch, capsys, 40) == [f"Building {n} of 40" for n in (6, 21, 36)]
    assert shown(monkeypatch, capsys, 4) == []


def test_a_pipe_gets_none(monkeypatch, capsys):
    assert shown(monkeypatch, capsys, 40) == []
