"""What Flux would apply for each root."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from krmfn.core import annotations
from krmfn.core.results import Results
from krmfn.flux.kustomization import OWNER_NAME, OWNER_NAMESPACE
from krmfn.kube.secrets import masked
from krmfn.repo.builds import ORIGIN, Build
from krmfn.repo.tracing import Definition


class Applied(NamedTuple):
    value: dict[str, Any]
    definition: Callable[[], Definition]


def applied_objects(build: Build, *, show_secrets: bool) -> Iterator[Applied]:
    """With the labels and annotations that Flux and kustomize add."""
    declaration = build.root.declaration
    owner = (
        {OWNER_NAME: declaration.name, OWNER_NAMESPACE: declaration.namespace}
        if declaration
        else {}
    )
    objects = build.substituted(Results(), show_secrets=True) if show_secrets else build.applied
    for item, applied, origin in zip(build.items, objects, build.origin_notes, strict=True):
        if applied.is_local_config:
            continue
        value, notes = applied.value, {ORIGIN: origin} if origin else {}
        if applied.kind == "Secret" and not show_secrets:
            # The mark tells the functions that these are not its values.
            value, notes = masked(value), notes | {annotations.REDACTED: "true"}
        metadata = dict(value.get("metadata") or {})
        for section, added in (("labels", owner), ("annotations", notes)):
            if added:
                metadata[section] = (metadata.get(section) or {}) | added
        yield Applied(value | {"metadata": metadata}, partial(build.definition, item))
