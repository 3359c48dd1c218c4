"""Working out the cluster ID of a remote App that has no label for it in git."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from krmfn.core.resource import Resource
from krmfn.core.variables import has_placeholder, substitute
from krmfn.giantswarm import app as apps
from krmfn.giantswarm.cluster_release import is_cluster_chart
from krmfn.repo.builds import Build

_VARIABLES = ("cluster_name", "cluster_id", "clustername", "clusterid", "cluster")


class Clue(NamedTuple):
    cluster: str  # a placeholder wherever a variable stands for it
    reason: str


class ClusterClues:
    """Guesses the cluster ID of the unlabelled remote Apps in one root."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._variables = build.root.variables

    def of(self, app: Resource) -> Clue | None:
        """None if the App needs no clue, or there is none."""
        namespace = substitute(app.namespace, self._variables)
        if not lacks_cluster(app) or not namespace.startswith(apps.ORGANIZATION_PREFIX):
            return None  # elsewhere the namespace names the cluster
        return next(iter((*_own_clues(app), *self._of_root)), None)

    def cluster_of(self, app: Resource) -> str | None:
        """The guessed cluster ID, with its variables filled in."""
        return substitute(clue.cluster, self._variables) if (clue := self.of(app)) else None

    @cached_property
    def variables(self) -> list[str]:
        """The root's variables whose name says that they hold a cluster ID."""
        return [name for name in self._variables if name.lower() in _VARIABLES]

    @cached_property
    def _of_root(self) -> list[Clue]:
        """The root's best clue, as a list of one. Empty unless all clues name the same cluster."""
        items = self._build.items
        own = [
            i
            for i in items
            if (i.kind, i.group) == (apps.KIND, apps.GROUP) and not i.is_local_config
        ]
        created = [
            Clue(app.name, "which this root creates") for app in own if _creates_cluster(app)
        ]
        named = [Clue(f"${{{name}}}", f"from the variable {name}") for name in self.variables]
        labelled = [
            Clue(label, "as for the other Apps of this root")
            for app in own
            if (label := app.labels.get(apps.CLUSTER_LABEL))
        ]
        clues = [*created, *named, *labelled]
        real = {substitute(cluster, self._variables) for cluster, _ in clues}
        if self._variables:  # an undefined variable is no sign of another cluster
            real = {cluster for cluster in real if not has_placeholder(cluster)} or real
        return clues[:1] if len(real) == 1 else []


def lacks_cluster(app: Resource) -> bool:
    return app.get("spec.kubeConfig.inCluster") is False and not app.labels.get(apps.CLUSTER_LABEL)


def _own_clues(app: Resource) -> Iterator[Clue]:
    for field, suffix in (
        ("spec.kubeConfig.secret.name", apps.KUBECONFIG_SUFFIX),
        ("spec.config.configMap.name", apps.CLUSTER_VALUES_SUFFIX),
    ):
        if (name := str(app.get(field, ""))).endswith(suffix):
            yield Clue(name.removesuffix(suffix), f"from {field}")


def _creates_cluster(app: Resource) -> bool:
    catalog, chart = (str(app.get(f"spec.{field}", "")) for field in ("catalog", "name"))
    is_in_cluster = app.get("spec.kubeConfig.inCluster") is True
    return is_in_cluster and is_cluster_chart(
        apps.AppSpec.model_construct(catalog=catalog, name=chart)
    )
