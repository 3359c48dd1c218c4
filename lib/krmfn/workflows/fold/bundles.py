"""Folding a bundle. It has no HelmRelease, so those of its children replace it."""

from collections.abc import Iterator

from krmfn.core.resource import Resource
from krmfn.giantswarm.app import is_app
from krmfn.giantswarm.bundles import BUNDLE_LABEL, is_expanded
from krmfn.helm.values.objects import WATCH_LABEL, watch
from krmfn.repo.editor import Editor
from krmfn.repo.kustomize.tracer import Trace, Written
from krmfn.workflows.fold.definitions import Definition, Use
from krmfn.workflows.fold.overlays import overlay_of
from krmfn.workflows.overlay_files import is_own_file
from krmfn.yaml import same

_GONE = "# The bundle {} was here. Its children are HelmReleases now.\n"


class Bundle:
    """Each overlay has its own rendered children. Those that are equal in all move to the base."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        retired = [use for use in definition.uses if use.app.removal]
        members = [list(members_of(use)) for use in retired]
        self.members = [trace for each in members for trace in each]
        self.apps = [trace for trace in self.members if is_app(trace.written)]
        objects = [{t: _watched(t) for t in each if not is_app(t.written)} for each in members]
        # Children cannot move to the base if an overlay renames the bundle (they would be renamed
        # twice) or deletes it (they would stay).
        can_share = not any(use.app.is_deleted for use in definition.uses) and all(
            use.app.removal and use.app.removal.before.name == definition.app.name
            for use in retired
        )
        self._shared = [
            item
            for item in (objects[0].values() if can_share else ())
            if all(
                any(same(item.value, other.value) for other in each.values()) for each in objects
            )
        ]
        self.moved: list[Trace] = []
        self._staying: dict[Trace, Resource] = {}
        for trace, item in (pair for each in objects for pair in each.items()):
            if any(same(item.value, shared.value) for shared in self._shared):
                self.moved.append(trace)
            else:
                self._staying[trace] = item

    @property
    def is_shared(self) -> bool:
        return not self._staying

    def write(self, editor: Editor) -> None:
        """If no child moves to the base, a comment keeps the file, since kustomizations list it."""
        texts = [item.text for item in self._shared] or [_GONE.format(self.definition.app.name)]
        editor.replace_document(*self.definition.written, texts)
        for trace, item in self._staying.items():
            assert isinstance(trace.source, Written)
            editor.replace_document(*trace.source, [item.text])


def is_bundle(definition: Definition) -> bool:
    return any(
        use.app.removal and not use.copies and (is_expanded(use.app.item) or any(members_of(use)))
        for use in definition.uses
    )


def members_of(use: Use) -> Iterator[Trace]:
    """What migrate wrote into the overlay for a bundle, and for the bundles among its children."""
    names = [use.app.name]
    for name in names:
        for trace in use.neighbours:
            is_labelled = trace.written.labels.get(BUNDLE_LABEL) == name
            file = trace.source.file
            if is_labelled and is_own_file(file) and overlay_of(file) == use.overlay:
                yield trace
                names += [trace.name] if is_app(trace.written) and trace.name not in names else []


def _watched(trace: Trace) -> Resource:
    item = Resource(trace.written.text)
    if WATCH_LABEL in trace.item.labels:
        watch(item)
    return item
