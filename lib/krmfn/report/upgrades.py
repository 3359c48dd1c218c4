"""The report of `krmfn upgrades`, in each of its formats."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from krmfn.core.positions import Location
from krmfn.core.results import printable
from krmfn.helm.versions import LEVELS
from krmfn.releases.upgrades import ReleaseVersions
from krmfn.workflows.upgrades.in_repository import DeployedVersions

Row = dict[str, Any]

_COLUMNS = ("kind", "namespace", "name", "catalog", "chart", "version", *LEVELS, "team")
_LABELS = ("kind", "namespace", "name", "catalog", "chart", "version", "team")


def row_of(versions: ReleaseVersions) -> Row:
    release, use, available = versions
    newer = available.newer if available else {}
    return {
        "kind": release.kind,
        "namespace": release.namespace,
        "name": release.name,
        "catalog": use.catalog.name if use else None,
        "chart": use.chart if use else None,
        "version": (use.version or "*") if use and use.version is not None else None,
        **{level: newer[level][0].text if level in newer else None for level in LEVELS},
        "team": versions.team,
        "known": available is not None,
        "file": release.file,
    }


def deployed_row(deployed: DeployedVersions) -> Row:
    release, use, _ = deployed.versions
    version = Location(use.version_holder, use.version_field) if use else Location(release)
    place = {"cluster": deployed.cluster_name, "root": deployed.build.root.path}
    return place | row_of(deployed.versions) | version.position._asdict()


def _with_cluster(keys: Sequence[str], rows: Sequence[Row]) -> Sequence[str]:
    return ("cluster", *keys) if rows and "cluster" in rows[0] else keys


def _cells(row: Row) -> list[str]:
    keys = _with_cluster(_COLUMNS, [row])
    cells = [row[key] or ("?" if key in LEVELS and not row["known"] else "-") for key in keys]
    return [printable(cell) for cell in cells]


def _table(rows: Sequence[Row]) -> list[str]:
    lines = [[key.upper() for key in _with_cluster(_COLUMNS, rows)], *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _markdown(rows: Sequence[Row]) -> list[str]:
    escaped = [[re.sub(r"([\\`*_\[\]<>|~&$@])", r"\\\1", c) for c in _cells(row)] for row in rows]
    keys = _with_cluster(_COLUMNS, rows)
    lines = [[key.title() for key in keys], ["---"] * len(keys), *escaped]
    return [f"| {' | '.join(line)} |" for line in lines]


def _prometheus(rows: Sequence[Row]) -> list[str]:
    known, available = {}, {}
    for row in rows:
        labels = ",".join(f"{key}={_quoted(row[key])}" for key in _with_cluster(_LABELS, rows))
        known[labels] = row["known"]
        for level in LEVELS if row["known"] else ():
            series = f'{labels},level="{level}",newest={_quoted(row[level])}'
            available[series] = row[level] is not None
    return [
        *_gauge("krmfn_upgrades_known", "Whether the chart's versions are in view.", known),
        *_gauge("krmfn_upgrade_available", "Whether there is a newer version.", available),
    ]


def _gauge(name: str, meaning: str, series: dict[str, bool]) -> list[str]:
    samples = [f"{name}{{{labels}}} {int(value)}" for labels, value in series.items()]
    return [f"# HELP {name} {meaning}", f"# TYPE {name} gauge", *samples]


def _quoted(value: str | None) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", value or "").replace("\n", "\\n") + '"'


FORMATS: dict[str, Callable[[Sequence[Row]], list[str]]] = {
    "table": _table,
    "json": lambda rows: [json.dumps(rows, indent=2)],
    "markdown": _markdown,
    "prometheus": _prometheus,
}
