"""`krmfn snapshot`."""

import sys

import click

from krmfn.core.progress import terminal_progress
from krmfn.core.results import Results
from krmfn.live.snapshot import Cluster, take_snapshot
from krmfn.runner.report import render
from krmfn.runner.stdio import write_stdout


@click.command("snapshot")
@click.option("--context", help="The management cluster's kubectl context; else the current one.")
@click.option(
    "--workload",
    multiple=True,
    metavar="CONTEXT",
    help="A workload cluster's context, to read its Charts. Repeatable.",
)
@click.option(
    "--secrets", is_flag=True, help="Include the values of Secrets that hold Helm values."
)
def command(context: str | None, workload: tuple[str, ...], secrets: bool) -> None:
    """Print what the clusters have and git lacks, for --given.

    It only lists, with your kubectl. Secrets come without their values, and a kind that you may
    not list is a warning.

    \b
    Example:
      krmfn snapshot --context management --workload prod01 > live.yaml
    """
    results = Results()
    with terminal_progress() as progress:
        workloads = [Cluster(name, results, progress) for name in workload]
        items = take_snapshot(Cluster(context, results, progress), workloads, secrets=secrets)
    sys.stderr.write(render(results))
    sys.exit(write_stdout("---\n".join(item.text for item in items)))
