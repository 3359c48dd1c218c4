"""The `kind: App` patches that no longer change a build, found by building without them."""

from collections.abc import Sequence

from krmfn.core.progress import Progress
from krmfn.core.results import Results, listed
from krmfn.giantswarm import app as apps
from krmfn.repo.builds import Build, Builder
from krmfn.repo.files import Files
from krmfn.repo.kustomizations import Patch
from krmfn.workflows.migrate.overlay import is_own_patch
from krmfn.yaml import same


def report_dead_patches(
    builder: Builder,
    builds: Sequence[Build],
    finished: Sequence[Build],
    results: Results,
    progress: Progress,
) -> None:
    """`finished` are the builds that Apps have left. The workspace is as it will be."""
    dead_in: dict[str, list[Build]] = {}
    folders: dict[str, str] = {}
    for build in finished:
        progress(f"Trying the App patches of {build.root.path}")
        for patch in _dead(builder, builder.build(build.root)):
            dead_in.setdefault(str(patch), []).append(build)
            folders[str(patch)] = patch.kustomization
    inputs = {build: builder.inputs(build) for build in builds}
    for name, dead in sorted(dead_in.items()):
        if all(build in dead for build in builds if folders[name] in inputs[build]):
            message = f"the App patch at {name} no longer has any effect; delete it"
        else:
            roots = listed(list(dict.fromkeys(build.root.path for build in dead)))
            message = f"the App patch at {name} no longer has any effect on {roots}; others use it"
        results.warning(message, code="patch-dead")


def _dead(builder: Builder, build: Build) -> list[Patch]:
    """Last applied first, since a patch can need an earlier one in order to apply at all."""
    patches = [
        patch
        for folder in filter(builder.workspace.is_folder, builder.inputs(build))
        for patch in reversed(list(builder.kustomizations.patches(folder)))
        if patch.is_for(apps.KIND) and not is_own_patch(str(patch.file), apps.KIND)
    ]
    dead: list[Patch] = []
    # Usually most are dead, so they are tried in halves.
    pending = [patches] if patches else []
    while pending:
        group = pending.pop()
        if _builds_alike_without([*dead, *group], builder, build):
            dead += group
        elif half := len(group) // 2:
            pending += (group[half:], group[:half])
    return dead


def _builds_alike_without(patches: list[Patch], builder: Builder, build: Build) -> bool:
    files = Files(builder.workspace)
    with builder.workspace.restoring(*{patch.kustomization for patch in patches}):
        for patch in sorted(patches, key=lambda patch: -patch.position):
            files.items(patch.kustomization)[0].delete((patch.field, patch.position))
        for path in files.opened():
            builder.workspace.write(path, files.items(path)[0].text.encode())
        trial = builder.build(build.root)
    values = ({item.id: item.value for item in each.items} for each in (build, trial))
    return trial.error is None and same(*values)
