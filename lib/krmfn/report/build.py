"""The output of `krmfn build`: objects or images, as text or JSON."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from krmfn.core.results import printable
from krmfn.kube.image_fields import images_in
from krmfn.repo.builds import Build
from krmfn.workflows.build import Applied, Manifests
from krmfn.yaml import dump


class Built(NamedTuple):
    cluster: str
    build: Build
    objects: list[Applied]
    releases: list[Manifests] | None  # None if they were not asked for

    def images(self) -> Iterator[str]:
        rendered = (value for release in self.releases or () for value in release.objects)
        for value in (*(applied.value for applied in self.objects), *rendered):
            yield from images_in(value)


def as_yaml(roots: Sequence[Built]) -> str:
    parts: list[str] = []
    for cluster, build, objects, releases in roots:
        groups = [(f"Root {build.root}, in cluster {cluster}", [each.value for each in objects])]
        groups += ((f"Rendered for {release}", values) for release, values in releases or ())
        for title, values in groups:
            if values:
                parts += (f"---\n# {printable(title)}\n", "---\n".join(map(dump, values)))
    return "".join(parts)


def as_json(roots: Sequence[Built]) -> str:
    clusters = [
        {"name": name, "roots": list(map(_root_entry, own))} for name, own in _by_cluster(roots)
    ]
    return json.dumps({"clusters": clusters}, indent=2) + "\n"


def images_as_text(roots: Sequence[Built]) -> str:
    return "".join(f"{printable(image)}\n" for image in _images(roots))


def images_as_json(roots: Sequence[Built]) -> str:
    clusters = [{"name": name, "images": _images(own)} for name, own in _by_cluster(roots)]
    return json.dumps({"clusters": clusters}, indent=2) + "\n"


def _images(roots: Sequence[Built]) -> list[str]:
    return sorted({image for root in roots for image in root.images()})


def _by_cluster(roots: Sequence[Built]) -> Iterator[tuple[str, list[Built]]]:
    return ((name, list(own)) for name, own in groupby(roots, key=lambda root: root.cluster))


def _root_entry(root: Built) -> dict[str, Any]:
    own = root.build.root
    entry: dict[str, Any] = {
        "path": own.path,
        "kustomization": own.flux_name if own.flux else None,
        **({} if own.made is None else {"madeBy": str(own.declaration)}),
        "error": root.build.error,
        "objects": list(map(_object_entry, root.objects)),
    }
    if root.releases is not None:
        entry["releases"] = [
            {"kind": item.kind, "namespace": item.namespace, "name": item.name, "objects": values}
            for item, values in root.releases
        ]
    return entry


def _object_entry(applied: Applied) -> dict[str, Any]:
    place, *patches = (each._asdict() for each in applied.places())
    return {"object": applied.value, **place, "patches": patches}
