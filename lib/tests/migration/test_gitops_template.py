"""All three stages on Giant Swarm's own template repository."""

import shutil

from support.files import contents
from support.hosts import call, data
from support.repositories import built, migrate

CLUSTERS = "management-clusters/MC_NAME/organizations/ORG_NAME/workload-clusters"


def buildable(repository):
    folders = [file.parent for file in repository.rglob("kustomization.yaml")]
    return {
        folder
        for folder in folders
        if not call("kustomize", "build", folder, check=False).returncode
    }


def test_every_app_is_handed_over_or_blocked_and_everything_still_builds(tmp_path):
    repository = tmp_path / "fleet"
    shutil.copytree(data("gitops-template"), repository, copy_function=shutil.copyfile)
    for folder in (repository, *repository.rglob("*/")):
        folder.chmod(0o755)
    bases, before = contents(repository / "bases"), buildable(repository)

    written = migrate(repository, "--write")
    clusters = [name for name, codes in written.errors.items() if codes == ["version-missing"]]
    assert (len(written.statuses), len(clusters)) == (33, 7)
    assert {name: codes for name, codes in written.errors.items() if name not in clusters} == {
        f"mapi-out-of-band-{cluster}-{name}": [code]
        for cluster in ("flux-app", "no-flux")
        for name, code in (
            ("tmpl-ingress-nginx", "cluster-unknown"),
            ("hello-world-app-auto", "variable-undefined"),
        )
    }
    assert written.said("imagepolicy-dropped", "hello-app-dev-1-hello-world")
    assert migrate(repository, "--adopt", "--confirmed").errors.keys() == written.errors.keys()
    finished = migrate(repository, "--finish", "--confirmed")
    assert finished.errors.keys() == written.errors.keys()
    assert finished.json["commands"].count("\nretire org-org-name ") == 22
    assert len(finished.said("patch-dead")) == 11

    assert (contents(repository / "bases"), buildable(repository)) == (bases, before)
    for overlay, pin in (
        ("HELLO_APP_PROD_CLUSTER_US_WEST/mapi/cluster", "0.1.8"),
        ("WC_NAME_OUT_OF_BAND_FLUX_APP/mapi/app_sets/hello-web-app-1", "0.1.9"),
    ):
        objects, name = built(repository / CLUSTERS / overlay), "${cluster_name}-hello-world"
        assert objects["HelmRelease", name].get("spec.chart.spec.version") == pin
        assert objects["HelmRelease", name].get("spec.releaseName") == "hello-world"
        assert ("App", name) not in objects
