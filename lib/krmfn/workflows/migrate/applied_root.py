"""One root after its conversion, as the cluster would get it: for validating and for rendering."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Result, Results
from krmfn.flux import post_build
from krmfn.helm.values.objects import why_unreadable
from krmfn.helm.versions import bare
from krmfn.releases.rendering import Context
from krmfn.releases.rules import CommandInput, Rule
from krmfn.releases.view import Release, ReleaseReader
from krmfn.repo import substitution
from krmfn.repo.root import Root
from krmfn.repo.settings import VALIDATOR, Settings
from krmfn.workflows.migrate.plan import Move


class AppliedRoot:
    def __init__(
        self,
        root: Root,
        apps: Mapping[Move, Resource],  # with the annotations that steer the conversion
        converted: ResourceList,
        settings: Settings,
        rules: Rule,
    ) -> None:
        self.moves = list(apps)
        self._root = root
        self._apps = apps
        self._settings = settings
        self._faults = Results()
        self._applied = {item: self._substituted(item) for item in converted}
        given = [substitution.filled(item, root.variables) for item in converted.given]
        # A Secret that is given with its values stands in for one that is encrypted in git.
        readable = {item.id for item in given if item.kind == "Secret" and not why_unreadable(item)}

        def is_needed(item: Resource) -> bool:
            return not (item.kind == "Secret" and item.id in readable and why_unreadable(item))

        items = filter(is_needed, self._applied.values())
        self._resources = CommandInput(items, filter(is_needed, given), rules)
        self._options = settings.platform._substituted(root.variables)
        self._reader = ReleaseReader(self._resources, self._options)
        self.context = Context(self._resources, flux_version=settings.repository.flux_version)

    def validate(self) -> Iterator[Result]:
        """validate-app's findings, on the objects as they are written."""
        yield from self._faults
        written = {applied: item for item, applied in self._applied.items()}
        options = self._options.model_dump(by_alias=True)
        for result in self._settings.run(VALIDATOR, self._resources, **options):
            yield replace(result, item=result.item and written.get(result.item, result.item))

    def app(self, move: Move, running: str) -> Release | None:
        """The App at its `running` version, or else at its own. None if neither is known.

        The option `versions` is for the HelmRelease, and says nothing about what runs.
        """
        item = self._applied[self._apps[move]]
        app = self._read(item)
        own = app.installation and app.installation.version
        if self._options.versions or bare(running) not in ("", own):
            options = self._options.model_copy(update={"versions": {item.name: running}})
            app = ReleaseReader(self._resources, options).read(item, Results())
        return app if app.installation and app.installation.version else None

    def app_by_options(self, move: Move) -> Release:
        return self._read(self._applied[self._apps[move]])

    def release(self, move: Move) -> Release:
        return self._read(self._applied[move.replacement[0]])

    def release_with(self, move: Move, added: Resource) -> Release:
        """The Move's edited HelmRelease, read with the object that the edit `added` in view."""
        item = self._substituted(added)
        if earlier := self._resources.find(item.kind, item.name, item.namespace):
            self._resources.remove(earlier)
        self._resources.add(item)
        return self._reader.read(self._substituted(move.replacement[0]), Results())

    def has(self, identity: ResourceId, move: Move) -> bool:
        name, namespace = move.real(identity.name), move.real(identity.namespace)
        return (
            self._resources.find(identity.kind, name, namespace, group=identity.group) is not None
        )

    def _read(self, item: Resource) -> Release:
        return self._resources.releases.get(item) or self._reader.read(item, Results())

    def _substituted(self, item: Resource) -> Resource:
        root = self._root
        if not (root.substitutes and item.mentions("$")) or post_build.is_exempt(item):
            return substitution.filled(item, root.variables)
        if not (value := post_build.substituted_words(item.value, root.variables)):
            text = post_build.substituted_text(item.value, {})
            holds_values = item.kind in ("ConfigMap", "Secret")
            if not holds_values and any(substitution.unset_in(item, text, root, is_strict=True)):
                # The unset variable already blocks the App. An empty name would only add errors.
                return substitution.filled(item, root.variables)
            value = substitution.expanded(item, text, root, self._faults, show_secrets=False)
        applied = item if value is None else Resource.from_value(value)
        applied._trace = item._trace
        return applied
