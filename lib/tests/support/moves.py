"""Moves on plain files, which need neither kustomize nor a conversion."""

from dataclasses import replace

from krmfn import Resource
from krmfn.repo.builds import Builder
from krmfn.repo.cluster_id import ClusterId
from krmfn.repo.root import Root
from krmfn.repo.workspace import Workspace
from krmfn.workflows.migrate.plan import Move
from support.files import documents
from support.repositories import app, thing

_MARKS = (None, "suspended", "adopted", "finished")


def release(stage, **spec):
    """The HelmRelease of the App c1-dns. At stage 0 it is none of migrate's."""
    marks = {"krmfn.dev/generated-by": "app-to-helmrelease/x", "krmfn.dev/handover": _MARKS[stage]}
    spec = {"releaseName": "dns"} | ({"suspend": True} if stage == 1 else {}) | spec
    api_version = "helm.toolkit.fluxcd.io/v2"
    return thing(api_version, "HelmRelease", "c1-dns", "org-acme", None, stage and marks, spec=spec)


def builder_in(folder):
    return Builder(Workspace(folder))


def plain_build(builder, *objects, root="prod", site=None):
    if objects:
        builder.workspace.write(f"{root}/all.yaml", documents(*objects).encode())
    return builder.build(Root(root, excluded=(), flux_cluster=site and ClusterId(site)))


def move_at(stage, builder, written=None, *others, **where):
    written = written or app()
    objects = [*([written] if stage < 3 else []), *([release(stage)] if stage else []), *others]
    build = plain_build(builder, *objects, **where)
    if stage < 3:
        return Move(build, build.items[0])
    finished = Move.finished(build, "c1-dns", build.items[0])
    return replace(finished, app=Resource.from_value(written))


def codes(move):
    return [finding.code for finding in move.findings]
