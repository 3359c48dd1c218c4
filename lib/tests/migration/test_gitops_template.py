"""All the steps on Giant Swarm's own template repository."""

import re
import shutil

from krmfn.repo.builds import Builder
from krmfn.repo.root import Root
from krmfn.repo.workspace import Workspace
from support.files import contents
from support.folding import VERSION, edit, options
from support.hosts import data
from support.repositories import built, krmfn, migrate

CLUSTERS = "management-clusters/MC_NAME/organizations/ORG_NAME/workload-clusters"


def builds(repository):
    """The objects of each folder that builds, by kind and name."""
    builder = Builder(Workspace(repository))
    return {
        build.root.path: {(item.kind, item.name): item for item in build.items}
        for build in map(builder.build, map(Root, builder.kustomizations.folders))
        if not build.error
    }


def in_clusters(folders):
    return {
        (folder, *key): item.value
        for folder, objects in folders.items()
        for key, item in objects.items()
        if re.fullmatch(rf"{CLUSTERS}/\w+/mapi/(cluster|apps|app_sets/.*)", folder)
    }


def test_every_app_goes_through_and_the_repository_keeps_its_shape(tmp_path):
    repository = tmp_path / "fleet"
    shutil.copytree(data("gitops-template"), repository, copy_function=shutil.copyfile)
    for folder in (repository, *repository.rglob("*/")):
        folder.chmod(0o755)
    for file in repository.rglob("hello-world-automatic-updates/appcr.yaml"):
        edit(file, "${workload_cluster_name}", "${cluster_name}")
    original = contents(repository)
    config = options(repository, cluster="${cluster_name}", versions={"${cluster_name}": "1.0.0"})

    assert len(krmfn("migrate", repository).stdout.splitlines()) <= 50
    written = migrate(repository, "--write", *config)
    assert (len(written.statuses), written.errors) == (33, {})
    assert written.said("imagepolicy-dropped", "hello-app-dev-1-hello-world")
    assert migrate(repository, "--adopt", "--confirmed", *config).errors == {}
    finished = migrate(repository, "--finish", "--confirmed", *config)
    assert finished.errors == {}
    assert len(re.findall(r"^retire \S+ \S+ \S+ ", finished.json["commands"], re.M)) == 33
    assert {n: t for n, t in original.items() if n.startswith("bases/")}.items() <= contents(
        repository
    ).items()
    before = builds(repository)

    assert migrate(repository, "--fold", *config).exit_code == 0
    files, after = contents(repository), builds(repository)
    assert after.keys() == before.keys()
    assert in_clusters(after) == in_clusters(before)
    assert sum(kind == "HelmRelease" for _, kind, _ in in_clusters(after)) == 33
    assert [name for name, text in files.items() if re.search(r'kind: "?App\b', text)] == []
    assert [name for name in files if "helmreleases/" in name] == []
    assert sum(text.count("\n") for text in files.values()) <= 2800
    assert "".join(files.values()).count("$imagepolicy") == "".join(original.values()).count(
        "$imagepolicy"
    )
    template = built(repository / "bases/cluster_templates/hello_app_cluster")
    assert [kind for kind, _ in template].count("HelmRelease") == 4

    tidied = migrate(repository, "--tidy", "--confirmed", *config)
    assert (tidied.exit_code, tidied.said("tidy-refused")) == (0, [])
    files, after = contents(repository), builds(repository)
    assert sum(text.count("\n") for text in files.values()) <= 2350
    assert [name for name, text in files.items() if re.search("krmfn|appcr", name + text)] == []
    template = built(repository / "bases/cluster_templates/hello_app_cluster")
    assert [kind for kind, _ in template].count("HelmRepository") == 2

    edit(repository / "bases/apps/ingress-nginx/helmrelease.yaml", "3.0.0", "3.1.0")
    bumped = in_clusters(builds(repository))
    changed = [key for key, value in in_clusters(after).items() if bumped[key] != value]
    assert len({folder for folder, _, _ in changed}) == len(changed) == 6
    for overlay, pin in (
        ("HELLO_APP_PROD_CLUSTER_US_WEST/mapi/cluster", "0.1.8"),
        ("WC_NAME_OUT_OF_BAND_FLUX_APP/mapi/app_sets/hello-web-app-1", "0.1.9"),
    ):
        release = after[f"{CLUSTERS}/{overlay}"]["HelmRelease", "${cluster_name}-hello-world"]
        assert (release.get(VERSION), release.get("spec.releaseName")) == (pin, "hello-world")
