"""One root after its conversion, as the cluster would get it."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.flux.post_build import substituted_text
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.values.objects import sealed
from krmfn.releases.rendering import Context
from krmfn.releases.view import Release, ReleaseReader
from krmfn.repo import substitution
from krmfn.repo.root import Root
from krmfn.workflows.migrate.plan import Move


class Applied:
    """Nothing is worked out until it is asked for, since most runs render nothing."""

    def __init__(
        self,
        root: Root,
        apps: Mapping[Move, Resource],  # with the annotations that steer the conversion
        items: Sequence[Resource],
        given: Sequence[Resource],
        options: PlatformOptions,
    ) -> None:
        self.moves = list(apps)
        self._root = root
        self._apps = apps
        self._items = items
        self._given = given
        self._options = options

    @cached_property
    def context(self) -> Context:
        """A Secret that is given with its values stands in for one that is encrypted in git."""
        secrets = (item for item in self._given if item.kind == "Secret")
        readable = {item.id for item in secrets if not sealed(item)}

        def is_needed(item: Resource) -> bool:
            return not (item.kind == "Secret" and item.id in readable and sealed(item))

        items = filter(is_needed, map(self._applied, self._items))
        return Context(ResourceList(items, given=filter(is_needed, self._given)))

    def app(self, move: Move) -> Release:
        return self._reader.read(self._applied(self._apps[move]), Results())

    def release(self, move: Move, *added: Resource) -> Release:
        """Its HelmRelease as it is now. `added` are objects that it did not have at first."""
        resources = self.context.resources
        for item in map(self._applied, added):
            if earlier := resources.find(item.kind, item.name, item.namespace):
                resources.remove(earlier)
            resources.add(item)
        return self._reader.read(self._applied(move.replacement[0]), Results())

    def has(self, identity: ResourceId, move: Move) -> bool:
        name, namespace = move.real(identity.name), move.real(identity.namespace)
        found = self.context.resources.find(identity.kind, name, namespace, group=identity.group)
        return found is not None

    @cached_property
    def _reader(self) -> ReleaseReader:
        return ReleaseReader(self.context.resources, self._options)

    def _applied(self, item: Resource) -> Resource:
        if not (self._root.substitutes and item.mentions("$")):
            return substitution.filled(item, self._root.variables)
        text = substituted_text(item.value, {})
        value = substitution.expanded(item, text, self._root, Results(), show_secrets=False)
        return item if value is None else Resource.from_value(value)
