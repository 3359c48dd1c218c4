"""The marks of a handover from an App to a HelmRelease. docs/migration.md has the reasons."""

from collections.abc import Mapping, MutableMapping

from krmfn.core import annotations
from krmfn.core.generated import has_origin_kind
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.variables import substitute
from krmfn.giantswarm.app import CATALOG_LABEL, CHART_OPERATOR, GROUP, KIND
from krmfn.giantswarm.idle import CORDON_REASON, CORDON_UNTIL

STAGE = annotations.PREFIX + "handover"
SUSPENDED, ADOPTED, FINISHED = "suspended", "adopted", "finished"
KEEP_PROTECTION = annotations.PREFIX + "keep-protection"
ACCEPTED = annotations.PREFIX + "accepted-differences"  # a token for each, set apart by spaces

# chart-operator never reads the date, only whether both annotations are there.
CORDON = {CORDON_REASON: "Handed over to Flux by krmfn", CORDON_UNTIL: "2999-12-31T00:00:00Z"}


_ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
PROTECTION = {
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
    "cli-utils.sigs.k8s.io/on-remove": "keep",
    _ARGO_OPTIONS: "Prune=false",
}

_OTHER_PROTECTION = {"client.lifecycle.config.k8s.io/deletion": "detach"}
_ARGO_KEEPING = ("Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm")


def is_protected(item: Resource) -> bool:
    """Whether some tool is told not to prune it. Flux also reads labels, and ignores case."""
    options = {option.strip() for option in item.annotations.get(_ARGO_OPTIONS, "").split(",")}
    return not options.isdisjoint(_ARGO_KEEPING) or any(
        section.get(key, "").lower() == value
        for section in (item.annotations, item.labels)
        for key, value in (PROTECTION | _OTHER_PROTECTION).items()
    )


def argo_deletion(item: Resource) -> dict[str, str]:
    """The object's Argo CD sync options that keep it when its Application is deleted, if any."""
    options = [each for each in _other_argo_options(item.annotations) if each in _ARGO_KEEPING]
    return {_ARGO_OPTIONS: ",".join(options)} if options else {}


def was_app(release: Resource) -> bool:
    """Whether a HelmRelease may have been an App. After --tidy, only its Catalog's label tells."""
    is_plain = annotations.ORIGIN not in release.annotations
    return has_origin_kind(release, KIND) or (is_plain and CATALOG_LABEL in release.labels)


def is_cordoned_by_us(app: Resource) -> bool:
    return app.annotations.get(CORDON_REASON) == CORDON[CORDON_REASON]


def cordon(app: Resource) -> None:
    """Stop chart-operator from touching the release, and every tool from pruning the App."""
    notes = dict(app.annotations)
    added = {key: value for key, value in CORDON.items() if key not in notes} | protection(notes)
    app.annotations.update(added)


def protection(notes: Mapping[str, str]) -> dict[str, str]:
    """The annotations that stop Flux, kpt and Argo CD from pruning an object that has `notes`."""
    options = [*_other_argo_options(notes), PROTECTION[_ARGO_OPTIONS]]
    return PROTECTION | {_ARGO_OPTIONS: ",".join(options)}


def unprotect(notes: MutableMapping[str, str]) -> None:
    others = _other_argo_options(notes)
    for key in PROTECTION:
        notes.pop(key, None)
    if others:
        notes[_ARGO_OPTIONS] = ",".join(others)


class LiveCharts:
    """The Charts in view, by their App.

    Charts of several clusters share names, so match by name only a Chart that names no App.
    """

    def __init__(self, resources: ResourceList) -> None:
        self._by_app: dict[str, list[Resource]] = {}
        self._by_release: dict[str, list[Resource]] = {}
        for chart in resources.in_view("Chart", group=GROUP):
            if app_name := chart.annotations.get(CHART_OPERATOR + "app-name"):
                self._by_app.setdefault(app_name, []).append(chart)
            else:
                self._by_release.setdefault(chart.name, []).append(chart)

    def of(
        self, app: Resource, release_name: str | None, variables: Mapping[str, str]
    ) -> list[Resource]:
        name, namespace = substitute(app.name, variables), substitute(app.namespace, variables)
        charts = self._by_app.get(name) or self._by_release.get(
            substitute(release_name or name, variables), []
        )
        return [
            chart
            for chart in charts
            if chart.annotations.get(CHART_OPERATOR + "app-namespace", namespace) == namespace
        ]


def _other_argo_options(notes: Mapping[str, str]) -> list[str]:
    options = (option.strip() for option in notes.get(_ARGO_OPTIONS, "").split(","))
    return [option for option in options if option and not option.startswith("Prune=")]
