"""Compare the CPU time of `krmfn diff` with that of a cold `krmfn check`, both offline.

    .venv/bin/python benchmarks/diff.py CHECKOUT

The diff is that of the checkout's last commit. Child processes count.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from fleet import RUNS, timed

TARGETS = {"cold": 0.35, "warm": 0.06}


def cpu_of(cache: Path, *arguments: str) -> float:
    # A real repository may have findings, and the exit status says so.
    return timed([["krmfn", *arguments, "--offline"]], cache, may_fail=True)[0].cpu


def main(checkout: str, scratch: Path) -> None:
    checks, diffs = [], {state: [] for state in TARGETS}
    for run in range(RUNS):
        checks.append(cpu_of(scratch / f"check{run}", "check", checkout))
        for seconds in diffs.values():
            seconds.append(cpu_of(scratch / f"diff{run}", "diff", checkout, "--base=HEAD~"))
    baseline = median(checks)
    for state, target in TARGETS.items():
        seconds = median(diffs[state])
        print(f"{state}: {seconds:.1f} / {baseline:.1f} s = {seconds / baseline:.3f} ({target})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
