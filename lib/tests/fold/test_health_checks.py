"""Stage 3 points a Flux Kustomization's health checks at the HelmReleases."""

from support.files import documents, write
from support.folding import finished, fleet, shared_app
from support.repositories import APPS, flux, given, hand_over, migrate

RELEASES = "helm.toolkit.fluxcd.io/v2"


def checks(*names, kind="App", version=APPS):
    return [
        {"apiVersion": version, "kind": kind, "name": n, "namespace": "org-acme"} for n in names
    ]


def test_only_the_checks_of_finished_apps_change(tmp_path):
    def roots(first):
        return "# Ours.\n" + documents(
            flux("a", "./clusters/a", {"id": "a"}, healthChecks=first + checks("a-mesh"))
        )

    repository = fleet(
        tmp_path,
        {"flux/roots.yaml": roots(checks("a-dns"))},
        [shared_app(), shared_app("mesh")],
        a={},
    )
    assert hand_over(repository, "--only=a-dns").said("health-check-stale") == []
    assert (repository / "flux/roots.yaml").read_text() == roots(
        checks("a-dns", kind="HelmRelease", version=RELEASES)
    )


def with_one_check_for_two(tmp_path, **overlays):
    template = flux("${id}", "./clusters/${id}", {"id": "${id}"}, healthChecks=checks("${id}-dns"))
    files = {
        "flux/roots.yaml": documents(*(flux(f"top-{n}", "./template", {"id": n}) for n in "ab")),
        "template/apps.yaml": template,
    }
    return fleet(tmp_path, files, **overlays)


def finish(repository, root):
    return migrate(finished(repository, root), "--finish", root).said("health-check-stale")


def test_a_check_that_several_clusters_share_waits_for_the_last(tmp_path):
    repository = with_one_check_for_two(tmp_path, a={}, b={})
    [message] = finish(repository, "--root=clusters/a")
    assert "default/a has a health check on App org-acme/a-dns" in message
    assert "kind: App" in (repository / "template/apps.yaml").read_text()
    assert finish(repository, "--root=clusters/b") == []
    assert "kind: HelmRelease" in (repository / "template/apps.yaml").read_text()


def test_a_check_that_also_serves_another_repositorys_root_stays(tmp_path):
    repository = with_one_check_for_two(tmp_path, a={})
    assert len(finish(repository, "--root=clusters/a")) == 1
    assert "kind: App" in (repository / "template/apps.yaml").read_text()


def test_a_check_outside_the_repository_is_reported(tmp_path):
    repository = fleet(tmp_path, a={})
    write(repository, {"flux/roots.yaml": "# Applied from elsewhere.\n"})
    outside = given(
        repository, flux("a", "./clusters/a", {"id": "a"}, healthChecks=checks("a-dns"))
    )
    [message] = hand_over(repository, *outside).said("health-check-stale")
    assert "point it at the HelmRelease" in message
