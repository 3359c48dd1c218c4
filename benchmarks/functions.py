"""Runs each function as a whole process beside its baseline, and prints the ratios.

The baseline is `kustomize cfg cat --include-local` on the function's output: Go's kyaml doing
nothing but read and write those resources. Two functions also have a target against plain
`cfg cat`, which leaves the local-config ones out. Targets are in brackets.
Usage: functions.py [NAME...]
"""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import dependency_inputs
import inputs

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]
KUSTOMIZE = ROOT / ".tools/bin/kustomize"
BARE_PYTHON = "import ruamel.yaml, pydantic\nclass Model(pydantic.BaseModel):\n    name: str"
RUNS, SHORT_RUNS = 3, 7
COLUMNS = (
    "Work",
    "Wall time (0.8)",
    "Against plain `cfg cat`",
    "Memory (0.5)",
    "Ten times the input (12)",
    "Ten resources (1.35)",
)


class Work(NamedTuple):
    function: str
    kind: str
    objects: object  # makes them, given the size
    size: int
    spec: dict
    plain_target: float | None = None


MIRRORS = [{"from": name, "to": f"mirror.example.com/{name}"} for name in inputs.REGISTRIES]
LAYERS = [{"name": "site", "values": {"region": "eu-west"}}]
WORK = [
    Work("set-image", "SetImage", inputs.mixed, 10_000, {"mirrors": MIRRORS}, 0.25),
    Work("app-to-helmrelease", "AppToHelmRelease", inputs.apps, 5_000, {}, 0.5),
    Work("inject-catalog-config", "InjectCatalogConfig", inputs.releases, 5_000, {"layers": LAYERS}),
    Work("validate-app", "ValidateApp", inputs.apps_with_schemas, 5_000, {}),
    Work("resolve-bindings", "ResolveBindings", dependency_inputs.package, 10_000, {}),
    Work("order-rollout", "OrderRollout", dependency_inputs.package, 10_000, {"engine": "kpt"}),
]  # fmt: skip


def once(command, stdin, stdout, error=None):
    """Wall seconds and peak megabytes. It must succeed, or else fail with the code `error`."""
    # A child starts with its parent's peak, so a small Python stands between them.
    wrapper = (
        "import os, sys; pid = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "import time; start = time.perf_counter(); _, status, usage = os.wait4(pid, 0);"
        "print(time.perf_counter() - start, usage.ru_maxrss / 1024, status, file=sys.stderr)"
    )
    with open(stdin) as source, open(stdout, "w") as sink:
        done = subprocess.run(
            [sys.executable, "-S", "-c", wrapper, *map(str, command)],
            stdin=source,
            stdout=sink,
            stderr=subprocess.PIPE,
            text=True,
        )
    *messages, figures = done.stderr.splitlines()
    seconds, megabytes, status = map(float, figures.split())
    if bool(status) != bool(error) or (error and f"[{error}]" not in done.stderr):
        sys.exit(f"{command[0]} did not end as expected:\n" + "\n".join(messages))
    return seconds, megabytes


def medians(runs, *calls):
    """The calls take turns, so that a busy moment hits them alike."""
    samples = [[once(*call) for call in calls] for _ in range(runs)]
    return [tuple(map(median, zip(*own, strict=True))) for own in zip(*samples, strict=True)]


def row(work, folder):
    def call(size):
        path = folder / f"{size}.yaml"
        path.write_text(inputs.resource_list(work.objects(size), work.kind, work.spec))
        return [BIN / work.function], path, folder / f"{size}.out"

    full = call(work.size)
    flags = [["--include-local"], []] if work.plain_target else [["--include-local"]]
    baselines = [([KUSTOMIZE, "cfg", "cat", *each], full[2], os.devnull) for each in flags]
    ours, tenth, theirs, *plain = medians(RUNS, full, call(work.size // 10), *baselines)
    ten = call(10 if work.size == 10_000 else 3)
    small, bare = medians(
        SHORT_RUNS, ten, ([sys.executable, "-c", BARE_PYTHON], ten[1], os.devnull)
    )
    cells = (
        f"{work.function}, {work.size:,}",
        f"{ours[0]:.1f} s / {theirs[0]:.1f} s = {ours[0] / theirs[0]:.2f}",
        f"{ours[0] / plain[0][0]:.2f} ({work.plain_target})" if plain else "-",
        f"{ours[1]:.0f} / {theirs[1]:.0f} MB = {ours[1] / theirs[1]:.2f}",
        f"{ours[0] / tenth[0]:.1f}",
        f"{small[0] * 1000:.0f} / {bare[0] * 1000:.0f} ms = {small[0] / bare[0]:.2f}",
    )
    return table_line(cells)


def table_line(cells):
    return "| " + " | ".join(cells) + " |"


def main():
    for package in ("lib/krmfn", "functions"):  # as pip does when it installs
        compileall.compile_dir(ROOT / package, quiet=1)
    print(table_line(COLUMNS))
    print("|---" * len(COLUMNS) + "|")
    for work in WORK:
        if work.function in (sys.argv[1:] or [work.function]):
            with tempfile.TemporaryDirectory() as folder:
                print(row(work, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
