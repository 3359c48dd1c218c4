"""Proposes an available package for an unmet need, and the packages that it requires in turn."""

import posixpath
import re
import shlex
from typing import Any, NamedTuple

from krmfn import Generated, KrmError, Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.generated import generator_of, origin_of
from krmfn.core.results import listed
from krmfn.core.variables import has_placeholder
from krmfn.kube.graph import strong_components
from krmfn.rollout.declarations import PackageSource, Wanted
from krmfn.rollout.needs import Implicit, Needs, Requirement, describe
from krmfn.rollout.providers import Provider
from krmfn.rollout.subjects import Subject
from krmfn_functions.resolve_bindings.config import ResolveBindings

_PORCH = "config.porch.kpt.dev"


class _Proposal(NamedTuple):
    provision: Provider
    source: PackageSource
    cluster: str

    def __str__(self) -> str:
        return " for cluster ".join(filter(None, (self.provision.item.name, self.cluster)))


class Proposals:
    def __init__(self, resources: ResourceList, config: ResolveBindings) -> None:
        self._resources, self._config = resources, config
        self._generated = Generated(resources)
        self._needs_first: dict[_Proposal, list[_Proposal]] = {}
        self._asked_by: dict[_Proposal, Resource] = {}

    def add_namespaces(self, needs: Needs) -> bool:
        """Add missing Namespaces for good: pruning one would delete everything in it."""
        missing = [
            (need.subject, need.item)
            for need in needs.requirements
            if not (need.is_met or need.spec.optional or need.spec.cluster or need.cluster)
        ]
        missing += [
            (need.subject, need.item)
            for need in needs.implicit()
            if not (need.providers or need.cluster or needs.stated(need))
        ]
        taken = {"", *(one.name for one in needs.inventory.placeholders if one.kind == "Namespace")}
        count = len(taken)
        for subject, item in missing:
            name = subject.name
            is_namespace = subject[:3] == ("resource", "", "Namespace")
            if is_namespace and name not in taken and not has_placeholder(name):
                taken.add(name)
                wanted = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
                self._generated.put(wanted, item, permanent=True)
                self._resources.results.info(f"added Namespace {name}", item, code="proposal")
        return len(taken) > count

    def remedy_for(self, needs: Needs, need: Requirement | Implicit) -> str:
        """Propose a package if one fits, and return the advice for the result's message."""
        wanted = need.spec if isinstance(need, Requirement) else Wanted.model_construct()
        found = self._available(needs, need.item, wanted, need.subject, need.cluster)
        if not found and need.subject.sort == "pool":
            return "add a Pool of that name"
        if not found:
            return "add it or a Provision for it. If the cluster has it, add a copy with --given"
        if len(found) > 1:
            return f"pick one of the packages {listed(found)} with 'provider'"
        pending = [found[0]]
        while pending:
            if (proposal := pending.pop()) not in self._needs_first:
                self._asked_by[proposal] = need.item
                self._needs_first[proposal] = self._prerequisites(needs, proposal)
                pending += self._needs_first[proposal]
        return f"install the package {found[0]}"

    def finish(self) -> None:
        for proposal in (
            one for component in strong_components(self._needs_first) for one in component
        ):
            with self._resources.results._guarding(proposal.provision.item):
                self._propose(proposal)
        self._generated.prune()
        # Remove subpackages' proposals that are not needed here, where more providers are in view.
        origins = {origin_of(proposal.provision.item) for proposal in self._needs_first}
        for item in self._resources.select(kind="PackageVariant", group=_PORCH):
            is_inner = generator_of(item) == "resolve-bindings" and (
                annotations.PIPELINE not in item.annotations
                and self._generated.is_from_another_pipeline(item)
            )
            if is_inner and item.annotations.get(annotations.ORIGIN) not in origins:
                self._resources.remove(item)

    def _available(
        self, needs: Needs, item: Resource, wanted: Wanted, subject: Subject, cluster: str
    ) -> list[_Proposal]:
        package = needs.inventory.package_of(item)
        found = needs.choose(wanted, subject, package, cluster, among=needs.providers.available)
        return [
            _Proposal(one, one.spec.package, wanted.cluster or cluster)
            for one in found
            if one.spec and one.spec.package
        ]

    def _prerequisites(self, needs: Needs, proposal: _Proposal) -> list[_Proposal]:
        provision, cluster, first = proposal.provision, proposal.cluster, []
        for wanted in provision.spec.requires if provision.spec else ():
            subject = wanted.subject("")
            if subject.is_built_in or needs.choose(wanted, subject, provision.package, cluster):
                continue
            found = self._available(needs, provision.item, wanted, subject, cluster)
            if len(found) == 1:
                first += found
            else:
                cause = f"{listed(found)} all offer" if found else "no package in view offers"
                self._resources.results.warning(
                    f"the package {proposal} would need {describe(subject, wanted)}, which {cause}",
                    provision.item,
                    field="spec.requires",
                    code="proposal-incomplete",
                )
        return first

    def _propose(self, proposal: _Proposal) -> None:
        item, source = proposal.provision.item, proposal.source
        if self._config.propose == "packageVariant":
            wanted = self._variant(proposal)
            beside = self._asked_by[proposal]
            variant = self._generated.put(wanted, item, beside=beside)
            message = f"generated {variant} to install the package {proposal}"
        else:
            # kpt finds the end of the repository's address by `.git`.
            url = f"{_bare(source.repo)}.git/{source.directory.strip('/')}".rstrip("/")
            folder = "-".join(filter(None, (item.name, proposal.cluster)))
            command = ["kpt", "pkg", "get", f"{url}@{source.ref}".rstrip("@"), folder]
            message = f"install the package {proposal}: {shlex.join(command)}"
        self._resources.results.warning(message, item, code="proposal")

    def _variant(self, proposal: _Proposal) -> dict[str, Any]:
        item, source = proposal.provision.item, proposal.source
        if not (downstream := proposal.cluster or self._config.downstream_repo):
            message = "a PackageVariant needs a repository to go to; set the option downstreamRepo"
            raise KrmError(message, code="invalid-config")
        directory, repository = source.directory.strip("/"), self._repository(source)
        if repository:
            base = str(repository.get("spec.git.directory", "")).strip("/")
            name, directory = repository.name, directory.removeprefix(f"{base}/")
        elif (name := posixpath.basename(_bare(source.repo))) != source.repo:
            self._resources.results.warning(
                f"assumed that Porch knows {source.repo} as {name}. To be sure, add its "
                "Repository with --given",
                item,
                field="spec.package.repo",
                code="repository-assumed",
            )
        upstream: dict[str, Any] = {"repo": name, "package": directory or item.name}
        if revision := re.fullmatch(r"(?:.*/)?v?([0-9]+)", source.ref):
            upstream["revision"] = int(revision[1])
        else:
            upstream["workspaceName"] = source.ref or "main"
        namespace = (repository and repository.namespace) or "default"
        return {
            "apiVersion": f"{_PORCH}/v1alpha1",
            "kind": "PackageVariant",
            "metadata": {"name": f"{item.name}-{downstream}", "namespace": namespace},
            "spec": {
                "upstream": upstream,
                "downstream": {"repo": downstream, "package": item.name},
                # The PackageVariant is pruned once the need is met, but its package must stay.
                "deletionPolicy": "orphan",
            },
        }

    def _repository(self, source: PackageSource) -> Resource | None:
        for item in self._resources.in_view("Repository", group=_PORCH):
            if _bare(source.repo) in (item.name, _bare(str(item.get("spec.git.repo", "")))):
                return item
        return None


def _bare(url: str) -> str:
    return url.rstrip("/").removesuffix(".git")
