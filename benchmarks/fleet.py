"""Runs the commands for whole repositories on a generated fleet, and prints the ratios.

The baseline is one plain `kustomize build` of every overlay. CPU time includes child processes,
and "own" CPU time does not. The fleet comes from fleet.py, which lies beside the test data.
Usage: fleet.py [CLUSTERS]
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from krmfn.yaml import dump

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("KRMFN_DATA", ROOT.parent / "shared/data"))
PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), str(ROOT / ".tools/bin"), os.environ["PATH"]]
)
RUNS = 3
# The real command, which says as it ends what it used itself. Its rusage has the parent's peak.
MEASURED = """
import atexit, os, sys
from krmfn.cli.main import main
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
atexit.register(lambda: print(sum(os.times()[:2]), peak(), file=sys.stderr))
main()
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    own_cpu: float = 0
    megabytes: float = 0


def timed(commands, cache="", may_fail=False):
    env = os.environ | {"PATH": PATH, "XDG_CACHE_HOME": str(cache)}
    used, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    for command in commands:
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        if done.returncode and not may_fail:
            sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr}")
    wall = time.perf_counter() - start
    return Cost(wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used), done


def krmfn(cache, *arguments, cold=False):
    if cold:
        shutil.rmtree(cache, ignore_errors=True)
    cost, done = timed([[sys.executable, "-c", MEASURED, *arguments]], cache)
    return Cost(*cost[:2], *map(float, done.stderr.splitlines()[-1].split()))


def make_fleet(folder, clusters):
    subprocess.run([sys.executable, DATA.parent / "fleet.py", folder, str(clusters)], check=True)
    for catalog in folder.rglob("catalog.yaml"):  # nothing is downloaded, but let none be public
        catalog.write_text(catalog.read_text().replace("registry.example.com", "127.0.0.1:9"))
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    timed(
        ["git", "-C", folder, *identity, *step]
        for step in (["init"], ["add", "."], ["commit", "-m", "Start"])
    )
    return sorted(folder.glob("**/mapi/apps"))


def make_snapshot(fleet, file, cache):
    """What `krmfn snapshot` would find once the platform has deployed the fleet."""
    built = json.loads(timed([["krmfn", "build", fleet, "--format=json"]], cache)[1].stdout)
    objects = [
        o["object"] for c in built["clusters"] for root in c["roots"] for o in root["objects"]
    ]
    live = []
    for number, item in enumerate(each for each in objects if each["kind"] != "Kustomization"):
        item["metadata"]["uid"] = f"uid-{number}"
        live.append(item)
        if item["kind"] == "App":
            spec, metadata = item["spec"], item["metadata"]
            item["status"] = {"release": {"status": "deployed"}, "version": spec["version"]}
            notes = {
                f"chart-operator.giantswarm.io/app-{key}": metadata[key]
                for key in ("name", "namespace")
            }
            chart = {"name": spec["name"], "namespace": "giantswarm", "annotations": notes}
            live.append(item | {"kind": "Chart", "metadata": chart, "spec": {"name": spec["name"]}})
    file.write_text("---\n".join(map(dump, live)))
    return file


def middle(costs):
    return Cost(*map(median, zip(*costs, strict=True)))


def row(work, ours, baseline, target, unit="s"):
    print(
        f"| {work} | {ours:.1f} / {baseline:.1f} {unit} = {ours / baseline:.2f} | {target} |",
        flush=True,
    )


def main(clusters=100):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fleet, cache = folder / "fleet", folder / "cache"
        overlays = make_fleet(fleet, clusters)
        edited = overlays[0] / "patch_version.yaml"
        original, samples = edited.read_text(), []
        for _ in range(RUNS):  # in turns, so that a busy moment hits them alike
            plain, _ = timed(["kustomize", "build", overlay] for overlay in overlays)
            cold = krmfn(cache, "migrate", fleet, cold=True)
            edited.write_text(original.replace("1.1.0", "1.2.0"))
            warm = krmfn(cache, "migrate", fleet)
            diffs = [krmfn(cache, "diff", fleet, "--base=HEAD", "--offline") for _ in range(2)]
            edited.write_text(original)
            samples.append((plain, cold, warm, diffs[-1]))
        plain, cold, warm, diff = map(middle, zip(*samples, strict=True))
        print(f"| Work, on {clusters} clusters | Ratio | Target |\n|---|---|---|")
        row("plan, CPU / plain builds", cold.cpu, plain.cpu, 2.4)
        row("the same, wall time / its CPU", cold.wall, cold.cpu, 0.6)
        row("plan after one edit, CPU / plain builds", warm.cpu, plain.cpu, 0.4)
        row("`diff --offline` of one line, warm, CPU / plain builds", diff.cpu, plain.cpu, 0.15)

        make_fleet(larger := folder / "larger", clusters * 3)
        snapshots = {
            each: make_snapshot(each, folder / f"{each.name}.yaml", cache)
            for each in (fleet, larger)
        }
        small, large = (
            krmfn(cache, "migrate", each, "--given", snapshot, "--no-render", cold=True)
            for each, snapshot in snapshots.items()
        )
        row("three times the clusters, with a snapshot: own CPU", large.own_cpu, small.own_cpu, 3.3)
        row("the same: memory", large.megabytes, small.megabytes, 3.3, "MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
