"""An index of the objects in view: each one's package, parent, namespace and cluster."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from krmfn.core import annotations
from krmfn.core.generated import generator_of, is_permanent
from krmfn.core.packages import ROOT, TOOL_GROUPS, Packages
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import listed, note_unchecked
from krmfn.core.variables import substitute
from krmfn.errors import KrmError
from krmfn.flux.groups import is_flux_group
from krmfn.kube.kinds import is_cluster_scoped, is_namespaced
from krmfn.releases import installers as releases
from krmfn.releases.installers import APP, APPLICATION, HELM_RELEASE, KUSTOMIZATION, type_of
from krmfn.rollout import declarations
from krmfn.rollout.declarations import ObjectRef
from krmfn.rollout.options import GraphOptions

# These functions generate objects from the graph, so those objects must not feed back into it.
_OWN_FUNCTIONS = ("resolve-bindings", "order-rollout")


@dataclass(eq=False)
class Package:
    folder: str
    kptfile: Resource | None = None
    members: list[Resource] = field(default_factory=list)
    """The objects that it deploys, without those of its subpackages."""
    scopes: list["Package"] = field(default_factory=list)
    """This package, then its parent package, and so on up to the root."""

    def __str__(self) -> str:
        return f"package {self.name}" if self.name else "the package"

    @property
    def name(self) -> str:
        return self.kptfile.name if self.kptfile else ""

    def shared_with(self, other: "Package") -> "Package":
        """The innermost package that holds both."""
        return next(scope for scope in self.scopes if scope in other.scopes)


class Inventory:
    def __init__(
        self,
        resources: ResourceList,
        options: GraphOptions,
        parent_types: Collection[tuple[str, str]] = (APPLICATION, KUSTOMIZATION),
        applied_by: Mapping[Resource, Resource] | None = None,
    ) -> None:
        """Without `applied_by`, each object's parent is found from the path of its file."""
        self.resources, self.options = resources, options
        self._folders = Packages(resources)
        self.root = Package(ROOT)
        self.packages = {ROOT: self.root}
        self.deployed: dict[Resource, None] = {}
        self.external: list[Resource] = []
        """Objects that exist, but are not applied from here."""
        self.placeholders: list[Resource] = []
        self.parent: dict[Resource, Resource] = {}
        """The Application or Flux Kustomization that applies each object."""
        self._package: dict[Resource, Package] = {}
        self._by_kind: dict[str, list[Resource]] = {}
        self._by_name: dict[str, dict[tuple[Package, str, str], list[Resource]]] = {}
        self._classify(takes_hooks=APPLICATION in parent_types)
        self._scopes = {
            (str(crd.get("spec.group")), str(crd.get("spec.names.kind"))): str(
                crd.get("spec.scope")
            )
            for crd in self.of_kind("CustomResourceDefinition")
        }
        if applied_by is None:
            self._find_parents(parent_types)
        for item, parent in (applied_by or {}).items():
            if item in self.deployed and parent in self.deployed:
                self._set_parent(item, parent)

    def package_of(self, item: Resource) -> Package:
        return self._package.get(item, self.root)

    def of_kind(self, kind: str) -> list[Resource]:
        """The items and the given objects of this kind, except for placeholders."""
        return self._by_kind.get(kind, [])

    def declared(self, kind: str) -> list[Resource]:
        return [item for item in self.of_kind(kind) if item.group == declarations.GROUP]

    def mark_declarations(self) -> None:
        """Mark Requirements, Provisions and Pools as local-config: no cluster knows those kinds."""
        for kind in (declarations.REQUIREMENT, declarations.PROVISION, declarations.POOL):
            for item in self.declared(kind):
                if self.resources.is_deployed(item):
                    item.annotations[annotations.LOCAL_CONFIG] = "true"

    def note_unseen_content(self) -> None:
        """Say whose needs cannot be found, because a function sees no chart and no other folder."""
        results, parents = self.resources.results, set(self.parent.values())
        if self.options.implicit == "ignore":
            note_unchecked(results, "what objects refer to, because the option implicit is ignore")
        elif unseen := [i for i in self.deployed if releases.is_installer(i) and i not in parents]:
            note_unchecked(results, f"the needs of the objects that {listed(unseen, 3)} will apply")

    def ancestors(self, item: Resource) -> list[Resource]:
        """The parent that applies the item, then the parent of that, and so on."""
        found = []
        while item in self.parent:
            found.append(item := self.parent[item])
        return found

    def applies_itself(self, item: Resource) -> bool:
        folders = set(_outward(posixpath.dirname(self.path_of(item))))
        return any(self.resolved(path) in folders for path in releases.source_paths(item))

    def namespace_of(self, item: Resource) -> str:
        """The namespace once applied: Flux overrides it, and Argo CD fills in a missing one."""
        parent = self.parent.get(item)
        if parent is None or (item.namespace and type_of(parent) == APPLICATION):
            return item.namespace
        return releases.target_namespace(parent) or item.namespace

    def cluster_of(self, item: Resource) -> str:
        """The cluster that the object is applied to, or "" for the package's own."""
        parent = self.parent.get(item)
        return "" if parent is None else self.target_cluster(parent)

    def target_cluster(self, item: Resource) -> str:
        """The cluster that a release installs into, or that any other object is applied to."""
        remote = releases.remote_cluster(item) if releases.is_installer(item) else ""
        return self.resolved(remote) or self.cluster_of(item)

    def path_of(self, item: Resource) -> str:
        """The path of the item's file in the repository, or "" if it has no file."""
        file = self._folders.path_of(item)
        root = self.resolved(self.options.root).strip("/")
        return posixpath.normpath(posixpath.join(root, file)) if file else ""

    def has_namespace(self, item: Resource) -> bool | None:
        """Whether the item's kind is namespaced. None for a custom kind whose scope is unknown."""
        if (scope := self._scopes.get(type_of(item))) in ("Namespaced", "Cluster"):
            return scope == "Namespaced"
        if is_cluster_scoped(item.group, item.kind):
            return False
        return is_namespaced(item.group, item.kind) or is_flux_group(item.group) or None

    def resolved(self, text: str) -> str:
        return substitute(text, self.options.vars)

    def names_of(self, item: Resource) -> list[str]:
        """The current and former names, as kustomize renames objects before it fixes references."""
        return self._with_former(item.name, item.annotations.get(annotations.PREVIOUS_NAMES))

    def namespaces_of(self, item: Resource) -> list[str]:
        former = item.annotations.get(annotations.PREVIOUS_NAMESPACES)
        return self._with_former(self.namespace_of(item), former)

    def matching(self, ref: ObjectRef, near: Resource) -> list[Resource]:
        """The objects that match a reference made by `near`, from the nearest package with any."""
        index, name = self._named(ref.kind), self.resolved(ref.name)
        namespaces = [ref.namespace] if ref.namespace else [near.namespace, "*"]
        group = ref.api_version.rpartition("/")[0]
        for scope in self.package_of(near).scopes:
            for namespace in namespaces:
                found = index.get((scope, name, self.resolved(namespace)), [])
                if found := [item for item in found if not ref.api_version or item.group == group]:
                    return found
        return []

    def find(self, ref: ObjectRef, near: Resource, field: str) -> Resource:
        """The one object that a reference means. A migrated App resolves to its HelmRelease."""
        found = self.matching(ref, near)
        if not found and ref.kind == APP[1]:
            twin = ObjectRef(kind=HELM_RELEASE[1], name=ref.name, namespace=ref.namespace)
            found = self.matching(twin, near)
        found = [self._release_of(item) or item for item in found]
        if len(found) > 1:
            own = [item for item in found if self.package_of(item) is self.package_of(near)]
            found = [item for item in own or found if item in self.deployed] or own or found
        if len(found) == 1:
            return found[0]
        if not found:
            message = f"{ref} is not in view; correct the name, or add the object"
            raise KrmError(message, near, field=field, code="object-missing")
        message = f"{ref} could be {listed(found)}; add a namespace or an apiVersion"
        raise KrmError(message, near, field=field, code="object-ambiguous")

    def _release_of(self, item: Resource) -> Resource | None:
        if type_of(item) != APP:
            return None
        group, kind = HELM_RELEASE
        twin = self.resources.find(kind, item.name, item.namespace, group=group)
        return twin if twin and self.resources.is_deployed(twin) else None

    def _with_former(self, current: str, former: str | None) -> list[str]:
        if not former:
            return [self.resolved(current)]
        return list(dict.fromkeys(map(self.resolved, (current, *former.split(",")))))

    def _named(self, kind: str) -> dict[tuple[Package, str, str], list[Resource]]:
        if kind not in self._by_name:
            index = self._by_name[kind] = {}
            for item in self.of_kind(kind):
                namespaces = (*self.namespaces_of(item), "*")
                for name in self.names_of(item):
                    for scope in self.package_of(item).scopes:
                        for namespace in namespaces:
                            index.setdefault((scope, name, namespace), []).append(item)
        return self._by_name[kind]

    def _classify(self, *, takes_hooks: bool) -> None:
        """`takes_hooks` accepts objects with only a `generateName`, which only Argo CD applies."""
        resources = self.resources
        for item in (*resources, *resources.given):
            if not isinstance(item.value, dict) or not item.kind:
                continue
            is_item = item in resources
            if is_item:
                folder = self._folders.of(item)
                package = self.packages.get(folder) or Package(folder)
                self._package[item] = self.packages[folder] = package
                if type_of(item) == ("kpt.dev", "Kptfile"):
                    package.kptfile = item
            if item.is_placeholder:
                self.placeholders += [item] if is_item else []
                continue
            self._by_kind.setdefault(item.kind, []).append(item)
            is_named = item.name or (takes_hooks and item.get("metadata.generateName"))
            if item.group in TOOL_GROUPS or not is_named or self._release_of(item):
                continue
            if is_item and generator_of(item) in _OWN_FUNCTIONS and not is_permanent(item):
                continue
            if is_item and not item.is_local_config:
                self.deployed[item] = None
                package.members.append(item)
            elif not (is_item and type_of(item) == APP):
                self.external.append(item)
        for package in self.packages.values():
            inner = (self.packages.get(folder) for folder in _outward(package.folder))
            package.scopes = [*filter(None, inner), self.root]

    def _find_parents(self, parent_types: Collection[tuple[str, str]]) -> None:
        by_path: dict[str, list[Resource]] = {}
        for group, kind in parent_types:
            for item in self.of_kind(kind):
                if item.group == group and item in self.deployed:
                    for path in releases.source_paths(item):
                        by_path.setdefault(self.resolved(path), []).append(item)
        if not by_path:
            return
        for item in self.deployed:
            for folder in _outward(posixpath.dirname(self.path_of(item))):
                if folder in by_path and self._set_parent(item, by_path[folder][0]):
                    break

    def _set_parent(self, item: Resource, parent: Resource) -> bool:
        """Return whether the item now has a parent. It never becomes its own ancestor."""
        if item is not parent and item not in self.ancestors(parent):
            self.parent[item] = parent
        return item in self.parent


def _outward(folder: str) -> Iterator[str]:
    """Yield the folder and each folder above it, except for the root."""
    while folder.strip("/") not in ("", ROOT):
        yield folder
        folder = posixpath.dirname(folder)
