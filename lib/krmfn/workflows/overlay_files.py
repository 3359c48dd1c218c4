"""The files that migrate keeps in an overlay until they are folded."""

from krmfn.giantswarm.app import is_app
from krmfn.repo.builds import Builder
from krmfn.repo.kustomize.steps import Step
from krmfn.repo.kustomize.tracer import Trace, Tracer

FOLDER = "helmreleases"


def is_own_file(path: str) -> bool:
    return f"/{FOLDER}/" in f"/{path}"


def is_own_patch(path: str, kind: str) -> bool:
    return is_own_file(path) and path.endswith(patch_suffix(kind))


def patch_suffix(kind: str) -> str:
    return f".{kind.lower()}-patch.yaml"


def is_own(step: Step) -> bool:
    """Whether it is one of the patches that migrate writes."""
    return "name" in step.target and is_own_patch(step.file or "", step.kind)


def tracer_without_handover(builder: Builder) -> Tracer:
    """A Tracer that skips migrate's cordon and removal patches, to see Apps as users wrote them."""

    def passes_over(step: Step, trace: Trace) -> bool:
        return is_own(step) and (step.deletes or is_app(trace.written))

    return Tracer(builder.kustomizations.of(builder.workspace.snapshot()), passes_over)
