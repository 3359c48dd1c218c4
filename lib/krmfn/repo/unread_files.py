"""Whether a file that no root reads may reach a cluster all the same."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from krmfn.core.directory import KUSTOMIZATION_FILES
from krmfn.core.packages import KUSTOMIZE_GROUP
from krmfn.repo.flux_files import is_of_chart
from krmfn.repo.model import Repository
from krmfn.repo.paths import folder_of, folders_above, is_within
from krmfn.repo.roots import undeployed_files
from krmfn.repo.workspace import YAML_SUFFIXES


class UnreadFiles:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._workspace = repository.workspace
        self._kustomizations = repository.builder.kustomizations

    def manifests(self) -> Iterator[str]:
        """The files with objects for a cluster that no root reads."""
        for file in self._workspace.files:
            is_unread = file not in self._repository.read_files and file not in self._undeployed
            if is_unread and not is_of_chart(file, self._workspace) and self.has_objects(file):
                yield file

    def is_deployable(self, file: str) -> bool:
        """Whether some Flux Kustomization or release could read it, given the right path."""
        if file in self._undeployed or not self._workspace.exists(file):
            return False
        if file in self._referred_to or posixpath.basename(file) in KUSTOMIZATION_FILES:
            return True
        if is_of_chart(file, self._workspace):
            return True
        # Beside a kustomization, Flux takes only the files that it lists.
        is_scanned = self._kustomizations.file_in(folder_of(file)) is None
        return is_scanned and self.has_objects(file)

    def doubt_about(self, file: str) -> str | None:
        """Why something that is not in git may sync the file. None if the layout rules that out."""
        starts = self._repository.starts
        if not starts:
            return "no Flux Kustomization says what is deployed from this repository"
        if any(start.basis == "stated" for start in starts) or is_of_chart(file, self._workspace):
            return None
        for holder, paths in self._repository.unplaced.items():
            overlays = (each for each in self._kustomizations.folders if each.startswith(paths))
            inputs = map(self._kustomizations.inputs, (holder, *overlays))
            if file.startswith(paths) or any(file in each for each in inputs):
                return f"{holder} may start a cluster"
        if "/." in f"/{folder_of(file)}/".replace("/./", ""):
            return "hidden folders are not searched for clusters"
        nearest = next((each for each in folders_above(file) if each in self._read_folders), ".")
        for folder, basis in starts:
            if basis == "guessed" and (is_within(folder, nearest) or is_within(file, folder)):
                return "nothing in git says which folders the clusters sync"
            if nearest not in (".", folder, *self._repository.sources.tops) and is_within(
                folder, nearest
            ):
                return f"a folder in {nearest} may be another cluster's"
        return None

    def has_objects(self, file: str) -> bool:
        if not file.endswith(YAML_SUFFIXES):
            return False
        found = self._workspace.documents(file, "apiVersion")
        if not found:  # it may be broken, or in an encoding that only kustomize reads
            return b"apiVersion" in (self._workspace.read(file) or b"").replace(b"\0", b"")
        return any(
            item.kind and item.name and not item.is_local_config
            for item in found
            if item.group != KUSTOMIZE_GROUP
        )

    @cached_property
    def _undeployed(self) -> set[str]:
        return undeployed_files(self._workspace, self._repository.settings.given)

    @cached_property
    def _referred_to(self) -> set[str]:
        """All that the repository's kustomizations name, whether or not anything builds them."""
        files = (f for f in self._workspace.files if posixpath.basename(f) in KUSTOMIZATION_FILES)
        folders = {folder_of(file) for file in files}
        return {path for folder in folders for path in self._kustomizations.inputs(folder)}

    @cached_property
    def _read_folders(self) -> set[str]:
        return {folder for path in self._repository.read_files for folder in folders_above(path)}
