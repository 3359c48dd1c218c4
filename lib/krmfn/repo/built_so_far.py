"""Looking for an object while the roots are still being found, and building few of them for it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from krmfn.core.progress import Progress
from krmfn.core.resource import Resource
from krmfn.repo.builds import Build, Builder
from krmfn.repo.possible_names import PossibleNames


class BuiltSoFar:
    """One cluster's builds. What git deploys comes before what is given."""

    def __init__(
        self,
        builds: Iterable[Build],
        builder: Builder,
        given: Sequence[Resource],
        progress: Progress,
    ) -> None:
        self._builds = list(builds)
        self._builder = builder
        self._given = given
        self._progress = progress
        self._objects = cache(self._all)
        self.find = cache(self._find)

    def objects(self, kind: str, name: str = "", group: str = "") -> list[Resource]:
        """Builds only the roots that may have an object of this name, and that name the group."""
        return self._objects(kind, name, group)

    def _find(self, kind: str, name: str, namespace: str, group: str = "") -> Resource | None:
        def named(items: Iterable[Resource]) -> Resource | None:
            return next((i for i in items if (i.name, i.namespace) == (name, namespace)), None)

        built = (build for build in self._builds if build.holds_roots)
        return named(_of_kind(built, kind)) or named(self.objects(kind, name, group))

    def _all(self, kind: str, name: str, group: str) -> list[Resource]:
        builds = [
            build
            for build in self._builds
            if build.recipe.mentions(group.encode()) and PossibleNames(build).may_have(kind, name)
        ]
        self._builder.finish(builds, progress=self._progress)
        return [*_of_kind(builds, kind), *(item for item in self._given if item.kind == kind)]


def _of_kind(builds: Iterable[Build], kind: str) -> Iterator[Resource]:
    return (item for build in builds for item in build.applied_of([kind]))
