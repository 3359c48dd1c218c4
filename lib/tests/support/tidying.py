"""Running --tidy under kustomize's own eye."""

from support.repositories import built, migrate


def releases(repository, cluster):
    found = built(repository / "clusters" / cluster)
    return {name: item for (kind, name), item in found.items() if kind == "HelmRelease"}


def sources(repository, cluster):
    return sorted(
        name for kind, name in built(repository / "clusters" / cluster) if kind == "HelmRepository"
    )


def tidy(repository, *arguments, refused=0):
    """Each release must keep its spec, but for its retries, and get the same from its source."""

    def state():
        found = {}
        for folder in sorted((repository / "clusters").iterdir()):
            objects = built(folder)
            for (kind, name), item in objects.items():
                if kind == "HelmRelease":
                    reference = item.get("spec.chartRef") or item.get("spec.chart.spec.sourceRef")
                    source = objects[reference["kind"], reference["name"]]
                    for field in (
                        "chart.spec.sourceRef",
                        "install.remediation",
                        "install.strategy",
                    ):
                        item.delete(f"spec.{field}")
                    found[folder.name, name] = (
                        item.get("spec"),
                        source.get("spec"),
                        source.namespace,
                    )
                elif kind != "HelmRepository":
                    found[folder.name, kind, name] = item.get("spec"), item.get("data")
        return found

    before = state()
    outcome = migrate(repository, "--tidy", "--confirmed", *arguments)
    assert (outcome.exit_code, len(outcome.said("tidy-refused"))) == (0, refused), outcome.json[
        "findings"
    ]
    assert state() == before
    return outcome
