"""When Argo CD applies an object: in which phase of a sync, and in which wave of that phase."""

from krmfn import Resource
from krmfn.rollout.edges import Vertex

WAVE = ("metadata", "annotations", "argocd.argoproj.io/sync-wave")
WEIGHT = ("metadata", "annotations", "helm.sh/hook-weight")
PHASES = ("PreSync", "Sync", "PostSync")
SYNC = PHASES.index("Sync")

_HOOK, _HELM_HOOK = "argocd.argoproj.io/hook", "helm.sh/hook"
_HOOK_TYPES = (*PHASES, "SyncFail", "Skip")
_HELM_PHASES = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
}


def is_hook(vertex: Vertex) -> bool:
    notes = vertex.annotations if isinstance(vertex, Resource) else {}
    return _HOOK in notes or notes.get(_HELM_HOOK, "crd-install") != "crd-install"


def phase_of(vertex: Vertex) -> int | None:
    """The first phase that applies the object. None for a hook that no sync runs (a Helm test)."""
    if not isinstance(vertex, Resource) or not is_hook(vertex):
        return SYNC
    own, helms = (
        [word.strip() for word in vertex.annotations.get(key, "").split(",")]
        for key in (_HOOK, _HELM_HOOK)
    )
    names = [name for name in own if name in _HOOK_TYPES] or map(_HELM_PHASES.get, helms)
    return min((PHASES.index(name) for name in names if name in PHASES), default=None)


def wave_field(item: Resource) -> tuple[str, ...]:
    """The annotation that holds the wave. Argo CD falls back on the Helm hook weight."""
    notes = item.annotations
    return WEIGHT if WEIGHT[-1] in notes and not notes.get(WAVE[-1]) else WAVE
