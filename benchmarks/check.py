"""Compare the CPU time of `krmfn check` with that of `flux-local test --enable-helm`.

    .venv/bin/python benchmarks/check.py [FOLDER]

The repository has 70 releases, each with a Flux Kustomization of its own, and the charts are served on
loopback. They are the archives in FOLDER, or else 35 made by `helm create`. Child processes count,
the API server among them.
flux-local 8.4 needs Python 3.13, and `flux` on the PATH.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "lib" / "tests"))

from krmfn.helm.chart_files import ChartFiles
from krmfn.yaml import load_values
from support.charts import WebServer
from support.files import documents, write
from support.hosts import PATH, call, free_port
from support.repositories import thing

RELEASES = 70
# For each run: its cache folder, its flags and its target.
RUNS = {
    "cold": ("first", (), 1.0),
    "warm": ("first", (), 0.07),
    "--no-server, cold": ("second", ("--no-server",), 0.33),
}


def scaffolds(folder: Path) -> Path:
    for number in range(RELEASES // 2):
        call("helm", "create", folder / f"chart{number}")
    call("helm", "package", *folder.glob("chart*"), "--destination", folder / "packed")
    return folder / "packed"


def usable(source: Path, served: Path) -> list[ChartFiles]:
    """Copy the charts that Helm renders with their defaults, and without the network."""
    served.mkdir()
    charts: list[ChartFiles] = []
    for file in sorted(source.glob("*.tgz")):
        chart = ChartFiles.of_archive(file.read_bytes(), file.name)
        if len(charts) == RELEASES or chart.has_remote_schema:
            continue
        if not call("helm", "template", file, check=False).returncode:
            shutil.copy(file, served)
            charts.append(chart)
    call("helm", "repo", "index", served)
    return charts


def write_repository(folder: Path, charts: list[ChartFiles], url: str) -> None:
    def flux(group: str, kind: str, name: str, **spec: object) -> object:
        api_version = f"{group}.toolkit.fluxcd.io/v{2 if group == 'helm' else 1}"
        return thing(api_version, kind, name, "flux-system", spec={"interval": "1h", **spec})

    git = {"kind": "GitRepository", "name": "flux-system"}
    cluster = [
        flux(
            "kustomize", "Kustomization", "flux-system", path="./cluster", prune=True, sourceRef=git
        ),
        flux("source", "GitRepository", "flux-system", url=f"{url}/fleet.git"),
        flux("source", "HelmRepository", "charts", url=url),
    ]
    for number, chart in zip(range(RELEASES), cycle(charts)):
        name = f"app{number}"
        path = f"./apps/{name}"
        cluster.append(
            flux("kustomize", "Kustomization", name, path=path, prune=True, sourceRef=git)
        )
        source = {"kind": "HelmRepository", "name": "charts"}
        pinned = {"spec": {"chart": chart.name, "version": chart.version, "sourceRef": source}}
        values = dict(islice(load_values(chart.text("values.yaml")).items(), 3))
        release = flux("helm", "HelmRelease", name, chart=pinned, values=values)
        files = {"release.yaml": release, "kustomization.yaml": {"resources": ["release.yaml"]}}
        write(folder / path, files)
    write(folder, {"cluster/all.yaml": documents(*cluster)})
    call("git", "init", folder)


def cpu_of(folder: Path, cache: str, *command: str) -> tuple[float, str]:
    env = {"XDG_CACHE_HOME": str(folder / cache), "KUBECONFIG": os.devnull}
    # Some charts name other hosts. A proxy on a closed port keeps both tools from reaching them.
    proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{free_port()}")
    for name, text in (proxies | {"no_proxy": "127.0.0.1"}).items():
        env |= {name: text, name.upper(): text}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = call(*command, cwd=folder / "repo", env=env, check=False, timeout=3600)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main(folder: Path, archives: Path | None) -> None:
    charts = usable(archives or scaffolds(folder), folder / "served")
    server = WebServer({file.name: file.read_bytes() for file in (folder / "served").iterdir()})
    write_repository(folder / "repo", charts, server.url)
    print(f"{RELEASES} releases of {len(charts)} charts")

    baseline = None
    if shutil.which("flux-local", path=PATH):
        baseline, said = cpu_of(
            folder, "peer", "flux-local", "test", "--enable-helm", "-A", "--path=cluster"
        )
        print(f"{'flux-local test':30} {baseline:6.2f} s  {said.splitlines()[-1].strip('= ')}")
    else:
        print("flux-local is not on the PATH, so there are no ratios; install it with pipx")
    for state, (cache, flags, target) in RUNS.items():
        seconds, said = cpu_of(folder, cache, "krmfn", "check", ".", "--format=json", *flags)
        line = f"krmfn check, {state:17} {seconds:6.2f} s  {json.loads(said)['checked']['releases']} rendered"
        if baseline:
            line += f", ratio {seconds / baseline:.3f}"
            line += f", over the target of {target}" if seconds > target * baseline else ""
        print(line)
    server.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]) if sys.argv[1:] else None)
