"""Working out the cluster of a remote App that has no label for it in git."""

from collections.abc import Iterator
from functools import cached_property

from krmfn.core.resource import Resource
from krmfn.core.variables import has_placeholder, placeholders, substitute
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.repo.builds import Build
from krmfn.workflows.migrate.plan import Move

_VARIABLES = ("cluster_name", "cluster_id", "clustername", "clusterid", "cluster")


class Clusters:
    """For the Apps of one root. An ID is a placeholder wherever a variable stands for it."""

    def __init__(self, build: Build, moves: list[Move], chosen: str | None) -> None:
        self._build = build
        self._moves = moves
        self._chosen = chosen

    def of(self, move: Move, live: Resource | None) -> str | None:
        app = move.app
        if app.get("spec.kubeConfig.inCluster") is not False or app.labels.get(apps.CLUSTER_LABEL):
            return None
        if known := (live.labels.get(apps.CLUSTER_LABEL) if live else None) or self._chosen:
            return self._as_written(known, move)
        if not move.namespace.startswith(apps.ORGANIZATION_PREFIX):
            return None  # there the namespace names the cluster
        for cluster, reason in (*_own_clues(app), *self._clues):
            move.findings.warning(
                f"it has no label {apps.CLUSTER_LABEL}; assumed the cluster {move.real(cluster)}, "
                f"{reason}. A snapshot or --cluster settles it",
                code="cluster-assumed",
            )
            return cluster
        return None

    @cached_property
    def _variables(self) -> list[str]:
        return [name for name in self._build.root.variables if name.lower() in _VARIABLES]

    @cached_property
    def _clues(self) -> list[tuple[str, str]]:
        """None, if the root shows signs of several clusters."""
        created = [
            (move.app.name, "which this root creates")
            for move in self._moves
            if move.app.get("spec.kubeConfig.inCluster") is True and _creates_cluster(move.app)
        ]
        labelled = [
            (label, "as for the other Apps of this root")
            for move in self._moves
            if (label := move.app.labels.get(apps.CLUSTER_LABEL))
        ]
        named = [(f"${{{name}}}", f"from the variable {name}") for name in self._variables]
        variables = self._build.root.variables
        clues = [*created, *named, *labelled]
        real = {substitute(cluster, variables) for cluster, _ in clues}
        if variables:  # an undefined variable is no sign of another cluster
            real = {cluster for cluster in real if not has_placeholder(cluster)} or real
        return clues[:1] if len(real) == 1 else []

    def _as_written(self, cluster: str, move: Move) -> str:
        in_name = (found.text for found in placeholders(move.app.name))
        forms = (*in_name, *(f"${{{name}}}" for name in self._variables))
        return next((form for form in forms if move.real(form) == cluster), cluster)


def _own_clues(app: Resource) -> Iterator[tuple[str, str]]:
    for field, suffix in (
        ("spec.kubeConfig.secret.name", "-kubeconfig"),
        ("spec.config.configMap.name", "-cluster-values"),
    ):
        if (name := str(app.get(field, ""))).endswith(suffix):
            yield name.removesuffix(suffix), f"from {field}"


def _creates_cluster(app: Resource) -> bool:
    catalog, chart = (str(app.get(f"spec.{field}", "")) for field in ("catalog", "name"))
    return is_cluster_chart(apps.AppSpec.model_construct(catalog=catalog, name=chart))
