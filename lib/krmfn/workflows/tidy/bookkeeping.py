"""Taking migrate's labels and annotations off the objects that it made, and adding retries."""

from collections.abc import Sequence
from dataclasses import dataclass

from krmfn.core import annotations
from krmfn.core.generated import generator_of, has_origin_kind, is_permanent
from krmfn.core.resource import Resource
from krmfn.flux import helmrelease
from krmfn.giantswarm import handover
from krmfn.giantswarm.app import CATALOG_LABEL, is_app
from krmfn.giantswarm.bundles import BUNDLE_LABEL
from krmfn.giantswarm.catalog import NAMESPACE_ANNOTATION
from krmfn.giantswarm.cluster_release import CATALOGS
from krmfn.helm.values.copies import UNREAD_VARIABLES
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.tracer import Trace, Written
from krmfn.repo.paths import folder_of
from krmfn.repo.settings import CONVERTER, EXPANDER
from krmfn.yaml import Steps

_ANNOTATIONS = (
    *(annotations.GENERATED_BY, annotations.ORIGIN, annotations.SOURCE_DIGEST, UNREAD_VARIABLES),
    *(handover.STAGE, handover.KEEP_PROTECTION, handover.ACCEPTED, NAMESPACE_ANNOTATION),
)
MARKS: list[Steps] = [("metadata", "annotations", key) for key in _ANNOTATIONS]
MARKS.append(("metadata", "labels", BUNDLE_LABEL))
# Only kpt and Argo CD read these.
OTHER_PROTECTION: dict[Steps, str] = {
    ("metadata", "annotations", key): value
    for key, value in handover.PROTECTION.items()
    if "fluxcd.io" not in key
}
RETRIES: dict[str, Steps] = {key: ("spec", "install", key) for key in ("strategy", "remediation")}


def is_from_migrate(item: Resource) -> bool:
    is_ours = generator_of(item) in (CONVERTER, EXPANDER) and is_permanent(item)
    return is_ours and not (is_app(item) or item.is_encrypted)


@dataclass(eq=False)
class Definition:
    """An object as it is written, and as each root that uses it builds it."""

    written: Written
    traces: Sequence[Trace]
    is_only_for_flux: bool
    has_retry_strategy: bool  # the Flux of each of its clusters is known to have that

    def __str__(self) -> str:
        return f"{self.traces[0].written} in {folder_of(self.written.file)}"

    @property
    def is_copy(self) -> bool:
        return any(
            has_origin_kind(self.traces[0].written, kind) for kind in ("ConfigMap", "Secret")
        )

    @property
    def retries(self) -> dict[Steps, object] | None:
        """None if a failed install must stall, because Flux would uninstall before it retries."""
        built = [Resource.from_value(trace.value) for trace in self.traces]
        if built[0].kind != helmrelease.KIND or any(
            i.has(f) for i in built for f in RETRIES.values()
        ):
            return {}
        if self.has_retry_strategy:
            return {RETRIES["strategy"]: {"name": "RetryOnFailure"}}
        is_kept = any(
            handover.is_protected(i) or i.labels.get(CATALOG_LABEL) in CATALOGS for i in built
        )
        return None if is_kept else {RETRIES["remediation"]: {"retries": -1}}

    def write(self, editor: Editor) -> None:
        item = editor.documents(self.written.file)[self.written.number]
        unread = (f for f, value in OTHER_PROTECTION.items() if item.get(f) == value)
        for field in (*MARKS, *(unread if self.is_only_for_flux else ())):
            if item.delete(field) and not item.get(field[:-1]):
                item.delete(field[:-1])
        for field, value in (self.retries or {}).items():
            item.set(field, value)
