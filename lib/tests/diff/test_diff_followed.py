"""What charts deploy beyond their own manifests, and changed files that nothing reads."""

import json

import pytest

from support.diffs import Outcome, changed, cluster, helm_release, note
from support.files import documents
from support.fleets import chart
from support.repositories import dynamic_set, flux, krmfn, thing

HERE = {"kind": "GitRepository", "name": "fleet"}


def local(name, **spec):
    return helm_release(name, f"./charts/{name}", source=HERE, **spec)


def nested(text):
    """A chart makes a release, whose chart makes a Kustomization."""
    files = chart("outer", local("inner")) | chart("inner", flux("team", "team"))
    return files | {"team/a.yaml": note("a", text)}


def test_what_charts_deploy_is_followed_through_several_levels(tmp_path):
    sides = (cluster(local("outer")) | nested(text) for text in ("old", "new"))
    found = Outcome(changed(tmp_path, *sides), "--offline")
    assert (list(found.changes), found.json["complete"]) == (["ConfigMap/a"], True)
    checked = json.loads(krmfn("check", tmp_path, "--offline", "--format=json").stdout)
    assert (checked["checked"]["releases"], checked["unchecked"]) == (2, {})


def test_removing_a_release_deletes_all_that_its_chart_deploys(tmp_path):
    before, after = cluster(note("other"), local("outer")), cluster(note("other"))
    found = Outcome(changed(tmp_path, before | nested("a"), after | nested("a")), "--offline")
    assert "uninstall" in found.effects["HelmRelease/inner"]
    assert found.effects["ConfigMap/a"] == ["prune"]
    names = [(each["kind"], each["name"]) for each in found.json["changes"]]
    assert len(names) == len(set(names))


def test_a_config_map_from_a_chart_reaches_the_kustomization_that_reads_it(tmp_path):
    def files(text):
        taken = {"substituteFrom": [{"kind": "ConfigMap", "name": "words"}]}
        users = local("words", values={"text": text}), flux("team", "team", postBuild=taken)
        made = chart("words", note("words", "{{ .Values.text }}"))
        return cluster(*users) | made | {"team/a.yaml": note("a", "${text}")}

    found = Outcome(changed(tmp_path, files("old"), files("new")), "--offline")
    assert found.fields("ConfigMap/a") == {"data.text": ("old", "new")}


def test_a_flux_object_with_a_secret_value_is_not_followed_and_not_shown(tmp_path):
    def files(word):
        secret = thing(
            "v1", "Secret", "login", "default", stringData={"values.yaml": f"text: {word}"}
        )
        release = local("sync", valuesFrom=[{"kind": "Secret", "name": "login"}])
        made = chart("sync", flux("team", "team", {"word": "{{ .Values.text }}"}))
        return cluster(secret, release) | made | {"team/a.yaml": note("a", "${word}")}

    found = Outcome(changed(tmp_path, files("hunter2"), files("hunter3")), "--offline")
    assert found.findings("sync") == {"not-followed": "warning"}
    assert "hunter" not in str(found.json)
    assert "[not-followed]" in krmfn("check", tmp_path, "--offline").stdout


@pytest.mark.parametrize(
    ("beside", "codes"), [([], ["file-unread"]), ([helm_release("far")], ["not-examined"])]
)
def test_a_file_that_no_root_reads_is_harmless_only_if_all_else_was_followed(
    tmp_path, beside, codes
):
    def files(text):
        own = {"prod/sync.yaml": flux("flux-system", "prod"), "spare/a.yaml": note("spare", text)}
        return cluster(note("a"), *beside) | own

    assert Outcome(changed(tmp_path, files("old"), files("new")), "--offline").codes == codes


def test_a_file_that_an_unfollowed_object_may_deploy_too_leaves_the_diff_incomplete(tmp_path):
    def files(text):
        previews = dynamic_set("previews", [flux("pr", "./team/<< inputs.id >>")])
        overlay = {"team/one/kustomization.yaml": {"resources": ["../../apps/all.yaml"]}}
        return cluster(note("a", text)) | overlay | {"prod/previews.yaml": documents(previews)}

    found = Outcome(changed(tmp_path, files("old"), files("new")))
    assert (list(found.changes), found.findings("previews")) == (["ConfigMap/a"], {"not-followed": "warning"})  # fmt: skip


def test_another_branch_of_this_repository_is_not_compared(tmp_path):
    def files(branch):
        spec = {"url": "https://git.example/a/fleet", "ref": {"branch": branch}}
        source = thing(
            "source.toolkit.fluxcd.io/v1", "GitRepository", "fleet", "default", spec=spec
        )
        return cluster(note("a"), source)

    found = Outcome(changed(tmp_path, files("main"), files("next")), "--offline")
    assert found.findings("fleet") == {"not-followed": "warning"}


def source(kind, name, **spec):
    return thing("source.toolkit.fluxcd.io/v1", kind, name, "default", spec=spec)


def referring(kind):
    spec = {"chartRef": {"kind": kind, "name": "web"}}
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "default", spec=spec)


def with_values(file, where=HERE):
    release = helm_release("web", "./charts/web", source=where)
    release["spec"]["chart"]["spec"]["valuesFiles"] = [file]
    return release


def in_two_roots(first, second, **spec):
    roots = documents(flux("one", "one", **spec), flux("two", "two"))
    return {"prod/flux.yaml": roots, "one/a.yaml": first, "two/a.yaml": second}


def edited(folder, files, path):
    """The diff of a change to a file, which the chart `web` may take as its values."""
    files = files | chart("web", note("web", "{{ .Values.text }}"))
    sides = (files | {path: json.dumps({"text": text})} for text in ("old", "new"))
    return Outcome(changed(folder, *sides), "--offline")


@pytest.mark.parametrize(
    "files",
    [
        in_two_roots(
            referring("HelmChart"),
            source(
                "HelmChart", "web", chart="charts/web", sourceRef=HERE, valuesFiles=["v/a.json"]
            ),
        ),
        cluster(with_values("v/${name}.json"), postBuild={"substitute": {"name": "a"}}),
    ],
)
def test_a_values_file_reaches_its_release(tmp_path, files):
    found = edited(tmp_path, files, "v/a.json")
    assert found.fields("ConfigMap/web") == {"data.text": ("old", "new")}
    assert found.json["complete"]


def generator(*copied):
    copies = [{"from": f"@repo/{path}", "to": "@artifact/"} for path in copied]
    spec = {"sources": [HERE | {"alias": "repo"}], "artifacts": [{"name": "web", "copy": copies}]}
    api = "source.extensions.fluxcd.io/v1beta1"
    return thing(api, "ArtifactGenerator", "all", "default", spec=spec)


def previews(release):
    found = dynamic_set("previews", [])
    found["spec"]["resourcesTemplate"] = documents(release)
    return found


def terraform():
    spec = {"path": "./terraform", "sourceRef": HERE}
    return thing("infra.contrib.fluxcd.io/v1alpha2", "Terraform", "net", "default", spec=spec)


@pytest.mark.parametrize(
    "files",
    [
        in_two_roots(referring("ExternalArtifact"), generator("charts/web/**", "v/a.json")),
        cluster(previews(with_values("v/a.json"))),
        cluster(with_values("v/a.json", {"kind": "Bucket", "name": "other"})),
        cluster(terraform()),
    ],
)
def test_a_file_without_objects_may_be_read_by_what_is_not_followed(tmp_path, files):
    assert not edited(tmp_path / "data", files, "v/a.json").json["complete"]
    assert edited(tmp_path / "text", files, "README.md").json["complete"]


def test_a_template_that_is_not_expanded_may_name_a_changed_object(tmp_path):
    unknown = previews(local("web", valuesFrom=[{"kind": "ConfigMap", "name": "words"}]))
    sides = (in_two_roots(unknown, note("words", text)) for text in ("old", "new"))
    found = Outcome(changed(tmp_path, *sides), "--offline")
    assert found.findings("previews") == {"not-followed": "warning"}


@pytest.mark.parametrize(
    "user",
    [
        [referring("HelmChart"), source("HelmChart", "web", chart="charts/inner", sourceRef=HERE)],
        [helm_release("web", "./charts/${name}", source=HERE)],
        [local("outer")],
    ],
)
def test_a_local_chart_is_followed_to_a_folder_that_a_root_reads_too(tmp_path, user):
    files = cluster(*user, flux("own", "team"), postBuild={"substitute": {"name": "inner"}})
    files |= chart("inner", flux("made", "team", targetNamespace="other")) | chart("outer")
    needed = [{"name": "inner", "version": "1.0.0", "repository": "file://../inner"}]
    described = {"apiVersion": "v2", "name": "outer", "version": "1.0.0", "dependencies": needed}
    files |= {"charts/outer/Chart.yaml": described}
    sides = (files | {"team/a.yaml": note("a", text)} for text in ("old", "new"))
    found = Outcome(changed(tmp_path, *sides), "--offline")
    assert {each["namespace"] for each in found.json["changes"]} == {"default", "other"}


def test_a_template_that_becomes_a_link_leaves_the_chart(tmp_path):
    files = cluster(local("web")) | chart("web", note("web"))
    template = next(path for path in files if "/templates/" in path)
    changed(tmp_path, files, files)
    (tmp_path / template).rename(tmp_path / "moved.txt")
    (tmp_path / template).symlink_to(tmp_path / "moved.txt")
    assert Outcome(tmp_path, "--offline").effects == {"ConfigMap/web": ["prune"]}


def test_a_source_that_leaves_a_chart_out_breaks_its_release(tmp_path):
    def files(**spec):
        own = source("GitRepository", "fleet", url="https://git.example/a/b", **spec)
        return cluster(own, local("web")) | chart("web", note("web"))

    found = Outcome(changed(tmp_path, files(), files(sparseCheckout=["apps"])), "--offline")
    assert found.findings("web") == {"not-rendered": "warning"}


def test_a_new_version_of_a_local_chart_may_bring_earlier_edits(tmp_path):
    files = cluster(local("web")) | chart("web", note("web"))
    raised = {"charts/web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.1"}}
    found = Outcome(changed(tmp_path, files, files | raised), "--offline")
    assert "merged without one" in found.said("HelmRelease/web")


def test_a_secret_variable_that_is_passed_on_or_is_a_key_is_not_missed(tmp_path):
    def files(word):
        def taking(kind, name):
            return {"postBuild": {"substituteFrom": [{"kind": kind, "name": name}]}}

        secret = thing("v1", "Secret", "login", "default", stringData={"word": word})
        keyed = note("keyed") | {"data": {"${word}": "a"}}
        roots = (
            flux("one", "one", **taking("Secret", "login")),
            flux("two", "two", **taking("ConfigMap", "words")),
        )
        first = documents(note("words", "${word}"), keyed)
        return cluster(secret, *roots) | {"one/a.yaml": first, "two/a.yaml": note("a", "${text}")}

    found = Outcome(changed(tmp_path, files("hunter1"), files("hunter2")), "--offline")
    assert found.findings("two") == {"not-followed": "warning"}
    assert ("ConfigMap/keyed" in found.changes, "hunter" in str(found.json)) == (True, False)


@pytest.mark.parametrize(("version", "is_complete"), [("v2.8.8", True), ("v2.9.0", False)])
def test_a_flux_that_behaves_otherwise_may_change_any_root(tmp_path, version, is_complete):
    def files(version):
        name, labels = "helmreleases.helm.toolkit.fluxcd.io", {"app.kubernetes.io/version": version}
        return cluster(
            thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, "", labels)
        )

    found = Outcome(changed(tmp_path, files("v2.8.7"), files(version)), "--offline")
    assert found.json["complete"] == is_complete


def test_a_run_in_the_folder_of_a_chart_finds_its_releases(tmp_path):
    sides = (cluster(local("web")) | chart("web", note("web", text)) for text in ("old", "new"))
    found = Outcome(changed(tmp_path, *sides) / "charts/web", "--offline")
    assert list(found.changes) == ["ConfigMap/web"]


def test_a_cluster_that_syncs_the_folder_of_another_does_not_replace_it(tmp_path):
    def files(path):
        own = {"kind": "GitRepository", "name": "flux-system"}
        paths = {"clusters/prod": path, "clusters/test": "clusters/test"}
        return {
            f"{at}/flux.yaml": flux("flux-system", to, sourceRef=own) for at, to in paths.items()
        }

    found = Outcome(changed(tmp_path, files("clusters/prod"), files("clusters/test")), "--offline")
    assert {each["cluster"] for each in found.json["changes"]} == {"clusters/prod"}


def quoting(text):
    """A value in quotes that are a variable's default, beside a Secret that is not in git."""
    taken = {"substitute": {"text": text}, "substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    return cluster(note("a", "${q:='}${text}${q:='}"), postBuild=taken)


def test_a_default_that_is_a_quote_gives_no_false_error(tmp_path):
    found = Outcome(changed(tmp_path, quoting("[{a: 1}]"), quoting("[{a: 2}]")), "--offline")
    assert found.fields("ConfigMap/a") == {"data.text": ("[{a: 1}]", "[{a: 2}]")}
    assert krmfn("check", tmp_path, "--offline").exit_code == 0


def test_a_value_that_breaks_the_yaml_in_spite_of_the_default_is_an_error(tmp_path):
    found = Outcome(changed(tmp_path, quoting("a"), quoting("a': b: '")), "--offline")
    assert "[variable-invalid]" in krmfn("check", tmp_path, "--offline").stdout
    assert not found.json["complete"]
