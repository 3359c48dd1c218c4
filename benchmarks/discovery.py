"""Time discover-catalog against Helm, listing the same real index from one loopback server.

    .venv/bin/python benchmarks/discovery.py [ROUNDS]

The index is in the public test data, which KRMFN_DATA names. Each figure is the median wall time of
whole processes, taken in turns. The target is at most twice Helm's.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "lib" / "tests"))

from support.catalogs import app, catalog, public_repository
from support.charts import WebServer
from support.files import documents
from support.hosts import DATA, call

TARGET = 2.0
ONLY_LOOPBACK = {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}


def with_helm(url: str) -> int:
    with tempfile.TemporaryDirectory() as home:
        env = {"HELM_CONFIG_HOME": home, "HELM_CACHE_HOME": home} | ONLY_LOOPBACK
        call("helm", "repo", "add", "acme", url, env=env)
        return call("helm", "search", "repo", "--versions", env=env).stdout.count("\n") - 1


def with_krmfn(url: str, *options: str) -> int:
    stdin = documents(catalog(url), app("trivy", "0.14.2"))
    done = call("discover-catalog", *options, stdin=stdin, env=ONLY_LOOPBACK)
    return done.stdout.count("\nkind: AppCatalogEntry\n")


def main(rounds: int) -> None:
    if not (DATA / "chart-repo").is_dir():
        sys.exit(f"chart-repo is not in {DATA}; set KRMFN_DATA to the test data's folder")
    server = WebServer()
    url = f"{server.url}/giantswarm.github.io/giantswarm-catalog"
    files = public_repository(DATA / "chart-repo", server.url)
    # The data has the main.yaml of only a few versions. One of them stands in for all the others.
    main_yaml = files["trivy-0.14.2.tgz-meta/main.yaml"]
    server.guard = lambda request: request.reply(
        200, files.get(request.path.partition("-catalog/")[2], main_yaml)
    )
    work: dict[str, Callable[[], int]] = {
        "helm repo add, helm search repo --versions": lambda: with_helm(url),
        "discover-catalog": lambda: with_krmfn(url),
        "discover-catalog charts=all": lambda: with_krmfn(url, "charts=all"),
    }
    times: dict[str, list[float]] = {name: [] for name in work}
    counts = {}
    for _ in range(rounds):
        for name, run in work.items():
            start = time.perf_counter()
            counts[name] = run()
            times[name].append(time.perf_counter() - start)
    server.stop()

    baseline = statistics.median(next(iter(times.values())))
    print(f"{'Listing the real index':44} {'entries':>8} {'time':>8} {'ratio':>6}")
    for name in work:
        median = statistics.median(times[name])
        verdict = f"  over the target of {TARGET}" if median > TARGET * baseline else ""
        print(f"{name:44} {counts[name]:8} {median:6.2f} s {median / baseline:6.2f}{verdict}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
