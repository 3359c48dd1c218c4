"""A bundle has no release, so its children's take its place."""

from support import bundles
from support.files import contents, write
from support.folding import edit, fleet, fold, json_patch, leftovers
from support.repositories import built, migrate

CHARTS = f"charts={{tools-bundle: {bundles.CHART}}}"


def test_what_is_alike_in_every_cluster_goes_to_the_base(tmp_path):
    objects = [
        *bundles.bundle({"userConfig": {"dns": {"configMap": {"replicas": 3}}}}),
        bundles.catalog(),
    ]
    pin = json_patch("/spec/version", "1.0.0", name="c1-tools")
    repository = fleet(
        tmp_path, {"flux/roots.yaml": "# None.\n"}, objects, a={"patches": [pin]}, b={}
    )
    assert migrate(repository, "--fresh", CHARTS).errors == {}
    other = write(tmp_path / "other", contents(repository))

    outcome = fold(repository)
    assert (leftovers(repository), outcome.said("fold-unshared")) == ([], [])
    base = built(repository / "base")
    assert [name for kind, name in base if kind == "HelmRelease"] == ["c1-dns", "c1-logs"]

    [values] = [
        file for file in (other / "clusters/b").rglob("*.yaml") if "replicas" in file.read_text()
    ]
    edit(values, "replicas: 3", "replicas: 4")
    assert "differ between clusters" in fold(other).said("fold-unshared")[0]
    assert built(other / "base").keys() == base.keys() - {("ConfigMap", "c1-dns-values")}
    assert [text for text in contents(other).values() if "kind: App" in text] == []
