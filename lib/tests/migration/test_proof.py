"""The proof accepts the intended change and nothing else."""

import pytest

from krmfn import KrmError, Resource, Results
from krmfn.repo.root import Root
from krmfn.repo.workspace import Workspace
from krmfn.workflows.migrate.build_proof import StageProof
from krmfn.workflows.migrate.plan import Change, Move
from support.files import documents, write
from support.moves import builder_in, codes, move_at, plain_build, release
from support.repositories import CORDON, PRUNE, app, config_map

APP = app(annotations={"team": "a"})
CORDONED = app(annotations={"team": "a"} | CORDON)
BROKEN = "apiVersion: v1\nkind: ConfigMap\ndata: [\n"
RELEASE, VALUES = release(1), config_map("values")


def marked(item, section, **entries):
    metadata = item["metadata"]
    return item | {"metadata": metadata | {section: metadata.get(section, {}) | entries}}


class OneRound(StageProof):
    def remaining(self, parts):
        return [] if self.has_refused else parts

    has_refused = False

    def refuse(self, part, faults):
        self.has_refused = True
        super().refuse(part, faults)


def proved(builder, builds, moves):
    """The messages, if what the workspace now has were the edits of these Moves."""
    workspace, edited = builder.workspace, builder.workspace.snapshot()
    workspace.restore(Workspace(workspace.repository).snapshot())
    passed = OneRound(builder, builds, lambda *_: workspace.restore(edited)).run(moves)
    assert bool(passed) == (not any(move.findings.failed for move in moves))
    return [finding.message for move in moves for finding in move.findings]


def intending(move, *objects):
    after = map(Resource.from_value, objects)
    move.changes = [Change(move.build.by_id.get(item.id), item) for item in after]
    return move


@pytest.mark.parametrize(
    ("after", "fault"),
    [
        ([CORDONED, RELEASE, VALUES], None),
        ([CORDONED, marked(RELEASE, "annotations", team="a"), VALUES], None),
        ([CORDONED, marked(RELEASE, "labels", **APP["metadata"]["labels"]), VALUES], None),
        ([CORDONED, release(1, timeout=None), VALUES], None),
        ([CORDONED, marked(RELEASE, "annotations", team="b"), VALUES], "changed at metadata.ann"),
        ([CORDONED, release(1, suspend=False), VALUES], "c1-dns comes out changed at spec.suspend"),
        ([APP, RELEASE, VALUES], "App org-acme/c1-dns comes out changed"),
        ([CORDONED, VALUES], "HelmRelease org-acme/c1-dns is missing or renamed"),
        ([CORDONED, RELEASE], "ConfigMap org-acme/values is missing"),
        ([CORDONED, RELEASE, config_map("values", "a: 1")], "values comes out changed at data"),
        ([CORDONED, RELEASE, marked(VALUES, "annotations", team="a")], "values comes out changed"),
        ([CORDONED, RELEASE, VALUES, config_map("more")], "org-acme/more appears unasked"),
        ([BROKEN], "the build fails"),
    ],
)
def test_stage_1(tmp_path, after, fault):
    builder = builder_in(tmp_path)
    move = intending(move_at(0, builder, APP, VALUES), CORDONED, RELEASE)
    plain_build(builder, *after)
    assert [fault in said for said in proved(builder, [move.build], [move])] == [True] * bool(fault)


@pytest.mark.parametrize(
    ("wanted", "after", "holds"),
    [
        (None, [], True),
        (None, [CORDONED], False),
        (APP, [APP], True),
        (APP, [CORDONED], False),
        (APP, [marked(APP, "annotations", **{PRUNE: "enabled"})], True),
        (marked(APP, "annotations", team="b"), [APP], False),
        (app(extraConfigs=[{"name": "a", "kind": None}]), [app(extraConfigs=[{"name": "a"}])], True),
        (app(extraConfigs=[{"name": "a"}]), [app(extraConfigs=[{"name": "b"}])], False),
    ],
)  # fmt: skip
def test_removing_an_app_or_its_cordon(tmp_path, wanted, after, holds):
    builder = builder_in(tmp_path)
    move = move_at(0, builder, CORDONED, VALUES)
    move.changes = [Change(move.app, wanted and Resource.from_value(wanted))]
    move.uncovered = {("metadata", "annotations", PRUNE)}
    plain_build(builder, *after, VALUES)
    assert (proved(builder, [move.build], [move]) == []) == holds


def test_only_the_app_whose_object_is_wrong_is_blamed(tmp_path):
    builder = builder_in(tmp_path)
    dns = intending(move_at(0, builder, APP, app("mesh")), RELEASE)
    mesh = intending(Move(dns.build, dns.build.items[1]), app("mesh"), VALUES)
    plain_build(builder, APP, app("mesh"), RELEASE, config_map("renamed"))
    proved(builder, [dns.build], [dns, mesh])
    assert (codes(dns), codes(mesh)) == ([], ["overlay-interferes"])


def test_a_root_that_nobody_edited_must_not_change(tmp_path):
    builder = builder_in(tmp_path)
    move, other = move_at(0, builder), plain_build(builder, VALUES, root="test")
    broken = plain_build(builder, BROKEN, root="draft")
    assert proved(builder, [move.build, other, broken], [move]) == []
    plain_build(builder, config_map("values", "a: 1"), root="test")
    with pytest.raises(KrmError, match="test builds differently") as raised:
        proved(builder, [move.build, other], [move])
    assert raised.value.code == "proof-failed"


def overlays(folder, **files):
    base = {"prod/app.yaml": APP, "prod/kustomization.yaml": {"resources": ["app.yaml"]}}
    builder = builder_in(
        write(folder, base | {f"{k}/kustomization.yaml": v for k, v in files.items()})
    )
    build = builder.build(Root("prod"))
    return builder, intending(Move(build, build.items[0]), RELEASE)


def test_an_edit_that_was_never_made_is_noticed(tmp_path):
    builder, move = overlays(tmp_path)
    move.changes.append(Change(move.app, None))
    addition, removal = proved(builder, [move.build], [move])
    assert "is still built. Narrow the patch, replacement or transformer that" in removal
    assert "is missing or renamed" in addition


@pytest.mark.parametrize(
    ("operation", "line"),
    [("{op: replace, path: /spec/suspend, value: false}", 7), ("{op: remove, path: /spec/suspend}", 4)],
)  # fmt: skip
def test_the_patch_that_interferes_is_named(tmp_path, operation, line):
    text = f"resources: [app.yaml]\npatches:\n- path: helmreleases/a.yaml\n- target: {{kind: HelmRelease}}\n  patch: |\n    - {{op: test, path: /kind, value: HelmRelease}}\n    - {operation}\n"
    write(tmp_path, {"prod/helmreleases/a.yaml": "- {op: test, path: /kind, value: HelmRelease}"})
    own = text.replace(
        "- path: helmreleases/a.yaml", "- {path: helmreleases/a.yaml, target: {kind: HelmRelease}}"
    )
    builder, move = overlays(tmp_path, prod=own)
    builder.workspace.write("prod/app.yaml", documents(APP, RELEASE).encode())
    [said] = proved(builder, [move.build], [move])
    assert said.endswith(f"patch or replacement at {tmp_path}/prod/kustomization.yaml:{line}")


def test_what_includes_an_edited_overlay_is_proved_too(tmp_path):
    picky = {"target": {"name": "c1-dns"}, "patch": "- {op: test, path: /spec/name, value: dns}"}
    builder, move = overlays(
        tmp_path,
        outer={"resources": ["../prod"]},
        draft={"resources": ["../prod"], "patches": [picky]},
        broken={"resources": ["../prod", "absent.yaml"]},
    )
    outer, bystander = builder.build(Root("outer")), move_at(0, builder, root="test")
    builds = [move.build, bystander.build]
    builder.workspace.write("prod/app.yaml", documents(APP, RELEASE).encode())
    [said] = proved(builder, builds, [move, bystander])
    assert (codes(move), said.split()[0]) == (["base-shared"], "draft")
    assert builder.workspace.changes() == []
    builder.workspace.write("prod/app.yaml", documents(APP, RELEASE).encode())
    plain_build(builder, app(), root="test")
    move.findings = Results()
    assert "appears unasked in outer" in proved(builder, [*builds, outer], [move, bystander])[0]
    assert codes(bystander) == []
