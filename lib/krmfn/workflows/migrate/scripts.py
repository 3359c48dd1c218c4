"""The scripts that clean up a cluster after --finish or --back-out. migrate never runs them."""

import re
import shlex
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease, sources
from krmfn.giantswarm import handover, idle
from krmfn.giantswarm.release_name import RELEASE_NAME
from krmfn.releases.clusters import remote_cluster
from krmfn.workflows.migrate.plan import Move

_MANAGEMENT = "CONTEXT"


class Leftovers(NamedTuple):
    """What the cluster still has of an App that is backed out."""

    move: Move
    objects: Sequence[Resource]  # that migrate made, named as in the cluster
    chart: str | None = None  # if a snapshot shows it


class Call(NamedTuple):
    function: str
    namespace: str
    name: str
    chart: str
    cluster: str | None  # of the Chart; None is the management cluster
    more: Sequence[str] = ()


def cleanup(moves: Sequence[Move], results: Results) -> str:
    """For finished Apps. Bundles go first, so that nothing is left to render their children."""
    calls = [_call("retire", move, move.release) for move in moves if not move.is_bundle]
    bundles = [_call("retire_bundle", move, None) for move in moves if move.is_bundle]
    return script("cleanup.sh", [*bundles, *calls], results)


def back_out(leftovers: Iterable[Leftovers], results: Results) -> str:
    calls = []
    for move, objects, chart in leftovers:
        release = next((item for item in objects if item.kind == helmrelease.KIND), None)
        more = [
            _reference(item.kind, item.group, item.name)
            for item in objects
            if item.kind not in (helmrelease.KIND, "Namespace") and item.namespace == move.namespace
        ]
        if release and release.has("spec.chart"):
            name = f"{move.namespace}-{move.name}"
            more.insert(0, _reference(sources.HELM_CHART, sources.GROUP, name))
        call = _call("restore", move, release)
        calls.append(call._replace(chart=chart or call.chart, more=more))
    return script("back-out.sh", calls, results)


def script(template: str, calls: Iterable[Call], results: Results) -> str:
    """Empty if there is nothing to do."""
    lines: dict[str, None] = {}
    variables = {_MANAGEMENT: None}
    for function, namespace, name, chart, cluster, more in calls:
        words = (namespace, name, chart, *more)
        if not all(words) or any(has_placeholder(word) or not word.isprintable() for word in words):
            results.warning(
                f"the script leaves out {namespace}/{name}, because its namespace or a name that "
                "it has in the cluster is not known. Set the option vars",
                code="cleanup-unknown",
            )
            continue
        variable = _MANAGEMENT + (f"_{re.sub(r'[^A-Za-z0-9]', '_', cluster)}" if cluster else "")
        variables[variable] = None
        context = f'"${{{variable}:?}}"'
        line = " ".join((function, shlex.join(words[:3]), context, *map(shlex.quote, more)))
        lines[f"{line} || failed=1"] = None
    if not lines:
        return ""
    settings = "\n".join(f"#   export {variable}=..." for variable in variables)
    text = _template(template).replace("#COMMON\n", _template("common.sh"))
    text = text.replace("#REASON", handover.CORDON[idle.CORDON_REASON])
    return text.replace("#VARIABLES", settings).replace("#CALLS", "\n".join(lines))


def _call(function: str, move: Move, release: Resource | None) -> Call:
    """A Chart has its release's name, and is in its release's cluster."""
    if release:
        chart, cluster = helmrelease.identity(release, None).release_name, remote_cluster(release)
    else:
        chart = move.app.annotations.get(RELEASE_NAME) or move.name
        is_remote = move.app.get("spec.kubeConfig.inCluster") is False
        cluster = remote_cluster(move.app) if is_remote else None
    real = move.real(cluster) if cluster else None
    return Call(function, move.namespace, move.name, move.real(chart or ""), real)


def _reference(kind: str, group: str, name: str) -> str:
    return f"{'.'.join(filter(None, (kind.lower(), group)))}/{name}"


def _template(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
