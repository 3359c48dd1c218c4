"""Working out the cluster of a remote App that has no label for it in git."""

from krmfn.core.resource import Resource
from krmfn.core.variables import placeholders
from krmfn.giantswarm import app as apps
from krmfn.repo.builds import Build
from krmfn.repo.cluster_clues import ClusterClues, lacks_cluster
from krmfn.workflows.migrate.plan import Move


class ClusterLabels:
    """Cluster IDs for the Apps of one root. An ID that a variable holds is given as `${name}`."""

    def __init__(self, build: Build, chosen: str | None) -> None:
        self._clues = ClusterClues(build)
        self._chosen = chosen

    def of(self, move: Move, live: Resource | None) -> str | None:
        if not lacks_cluster(move.app):
            return None
        if known := (live.labels.get(apps.CLUSTER_LABEL) if live else None) or self._chosen:
            return self._as_written(known, move)
        if not (clue := self._clues.of(move.app)):
            return None
        move.findings.warning(
            f"it has no label {apps.CLUSTER_LABEL}; assumed the cluster {move.real(clue.cluster)}, "
            f"{clue.reason}. A snapshot or --cluster settles it",
            code="cluster-assumed",
        )
        return clue.cluster

    def _as_written(self, cluster: str, move: Move) -> str:
        in_name = (found.text for found in placeholders(move.app.name))
        forms = (*in_name, *(f"${{{name}}}" for name in self._clues.variables))
        return next((form for form in forms if move.real(form) == cluster), cluster)
