"""One file for the copies that several overlays have of the same values, such as a Catalog's."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from krmfn.core.generated import has_origin_kind
from krmfn.core.resource import Resource
from krmfn.core.stream import decode
from krmfn.repo.builds import Builder
from krmfn.repo.editor import Editor, file_stem
from krmfn.repo.kustomize.tracer import Trace
from krmfn.repo.paths import folder_of, is_within, joined
from krmfn.workflows.fold.app_uses import AppUses
from krmfn.workflows.fold.overlays import listing_of, overlay_of
from krmfn.workflows.overlay_files import is_own_file
from krmfn.yaml import dump

FOLDER = "shared-values"
_BASE, _STEM, _FILE = "base", "values", "values.yaml"
_HEAD = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}


@dataclass(eq=False)
class SharedCopy:
    """kustomize lets overlays share only a folder, and one folder gives one namespace."""

    builder: Builder
    text: str  # without the namespace
    copies: dict[str, Resource]  # by file
    folder: str

    def write(self, editor: Editor) -> None:
        base, like = joined(self.folder, _BASE), next(iter(self.copies))
        editor.create(joined(base, _STEM), ".yaml", self.text, like)
        editor.create(
            joined(base, "kustomization"), ".yaml", dump(_HEAD | {"resources": [_FILE]}), like
        )
        for file, item in self.copies.items():
            overlay, folder = overlay_of(file), base
            if item.namespace not in (
                "",
                self.builder.kustomizations.read(overlay).get("namespace"),
            ):
                folder = joined(self.folder, f"in-{file_stem(item.namespace.replace('$', ''))}")
                moved = _HEAD | {"namespace": item.namespace, "resources": [f"../{_BASE}"]}
                editor.create(joined(folder, "kustomization"), ".yaml", dump(moved), like)
            if listed := listing_of(self.builder, overlay, "resources", file):
                editor.replace_entry(listed, [posixpath.relpath(folder, overlay)])
                editor.delete(file)


def shared_copies(traces: Iterable[Trace], app_uses: AppUses) -> Iterator[SharedCopy]:
    """Group equal copies. A single one stays in its overlay, unless an earlier --fold shared it."""
    workspace = app_uses.builder.workspace
    groups: dict[str, dict[str, Resource]] = defaultdict(dict)
    for trace in traces:
        item, file = trace.written, trace.source.file
        is_copy = has_origin_kind(item, "ConfigMap")
        if is_copy and is_own_file(file) and len(workspace.documents(file)) == 1:
            bare = Resource(item.text)
            bare.delete("metadata.namespace")
            groups[bare.text][file] = item
    earlier = {
        decode(workspace.read(file) or b""): folder_of(folder_of(file))
        for file in workspace.files
        if f"/{FOLDER}/" in f"/{file}" and file.endswith(f"/{_BASE}/{_FILE}")
    }
    taken = set(earlier.values())
    for text, copies in groups.items():
        if text not in earlier and len(copies) > 1:
            stem = joined(
                _parent_folder(app_uses), FOLDER, file_stem(next(iter(copies.values())).name)
            )
            folders = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            earlier[text] = next(f for f in folders if f not in taken and not workspace.kind(f))
            taken.add(earlier[text])
        if text in earlier:
            yield SharedCopy(app_uses.builder, text, copies, earlier[text])


def _parent_folder(app_uses: AppUses) -> str:
    """The folder for shared values: beside the bases, but outside the roots that Flux deploys."""
    files = (definition.written.file for definition in app_uses.definitions)
    home = posixpath.commonpath([folder_of(folder_of(file)) for file in files]) or "."
    around = [build.root.path for build in app_uses.deployed if is_within(home, build.root.path)]
    return folder_of(min(around, key=len)) if around else home
