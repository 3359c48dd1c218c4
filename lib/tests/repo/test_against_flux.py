"""Our builds and substitution against Flux's own command line."""

import json
import shutil
from random import Random

import pytest

from krmfn.core.results import Results
from krmfn.core.variables import SubstitutionError, escaped, expand
from krmfn.repo.model import Repository
from support.files import documents, objects_in, write
from support.hosts import call, data
from support.layouts import random_root
from support.repositories import flux, krmfn, thing

VALUES = {"a": "Hello-World.tar.gz", "b": "x/y/x", "e": "", "n": "2", "p": "*."}
OPERATORS = [
    "=",
    ":=",
    ":-",
    ":?",
    ":+",
    ":",
    ":",
    "#",
    "##",
    "%",
    "%%",
    "/",
    "//",
    "/#",
    "/%",
    ",",
    ",,",
    "^",
    "^^",
    ",^",
    "-",
    "+",
]
BITS = ["x", "l", "*", "?", ".", "/", "-", ":", "1", "-2", "[a-m]", "[^H]", "\\", "\\/", "$$", " "]


def random_placeholder(random, depth=0):
    name = random.choice([*VALUES, *VALUES, "unset", "1", "a-b", ""])
    if random.random() < 0.2:
        return f"${{{random.choice(['', '#'])}{name}}}"
    operator = random.choice(OPERATORS)
    parts = [
        random_placeholder(random, depth + 1) if depth < 2 and random.random() < 0.2 else bit
        for bit in random.choices(BITS, k=0 if operator[0] in ",^" else random.randint(0, 3))
    ]
    if operator.startswith("/"):
        parts.insert(1, "/")
    return f"${{{name}{operator}{''.join(parts)}}}"


def random_text(random):
    plain = ("$", "$$", "$a", "{", "}", "text", "é", "\\")
    return "".join(
        random_placeholder(random) if random.random() < 0.5 else random.choice(plain)
        for _ in range(random.randint(1, 4))
    )


def envsubst(text):
    done = call("flux", "envsubst", stdin=text + "\n", env=VALUES, check=False)
    return None if done.returncode else done.stdout.removesuffix("\n")


def test_substitution_is_that_of_flux_envsubst():
    random, accepted, refused = Random(14), {}, []
    for text in (random_text(random) for _ in range(4000)):
        try:
            accepted[text] = expand(text, lambda name: VALUES.get(name, ""))
        except SubstitutionError:
            refused.append(text)
    assert len(accepted) > 1000
    assert dict(zip(accepted, envsubst("\n".join(accepted)).split("\n"), strict=True)) == accepted
    assert [text for text in refused[:25] if envsubst(text) is not None] == []
    assert envsubst("\n".join(map(escaped, refused))).split("\n") == refused


def comparable(value):
    """Flux's command line hides what SOPS has encrypted, and prints an empty label as "null"."""
    labels = {
        key: "" if text == "null" else text for key, text in value["metadata"]["labels"].items()
    }
    metadata = value["metadata"] | {"labels": labels}
    return metadata if value["kind"] == "Secret" else value | {"metadata": metadata}


def assert_builds_as_flux(repository, scratch):
    printed = json.loads(krmfn("build", repository, "--format=json", "--show-secrets").stdout)
    ours = {root["kustomization"]: root for each in printed["clusters"] for root in each["roots"]}
    model, compared = Repository(repository), 0
    for build in (build for build in model.builds if build.root.flux):
        root = build.root
        file = write(scratch, {"flux.yaml": root.declaration.value}) / "flux.yaml"
        flags = ("--path", repository / root.path, "--kustomization-file", file, "--dry-run")
        name = (root.declaration.name, "--namespace", root.declaration.namespace)
        done = call("flux", "build", "kustomization", *name, *flags, check=False)
        build.check_variables(findings := Results())
        assert bool(done.returncode) == any(f.code == "variable-invalid" for f in findings), root
        if done.returncode:
            continue
        theirs = objects_in(done.stdout)
        compared += 1
        built = [comparable(each["object"]) for each in ours[root.flux_name]["objects"]]
        expected = [comparable(item.value) for item in theirs]
        assert sorted(built, key=in_order) == sorted(expected, key=in_order), root
    return compared


def in_order(value):
    metadata = value.get("metadata", value)
    return value.get("kind", ""), metadata.get("namespace", ""), metadata["name"]


def test_every_root_of_gitops_template_builds_as_flux_builds_it(tmp_path):
    # Flux's command line writes into the folder that it builds.
    copy = shutil.copytree(
        data("gitops-template"), tmp_path / "copy", copy_function=shutil.copyfile
    )
    call("chmod", "-R", "u+w", copy)
    assert assert_builds_as_flux(copy, tmp_path) == 9


@pytest.mark.parametrize("is_local", [True, False])
def test_flux_applies_the_options_file_unless_it_is_local_config(tmp_path, is_local):
    notes = {"config.kubernetes.io/local-config": "true"} if is_local else {}
    options = thing("krmfn.dev/v1alpha1", "RepositoryConfig", "options", annotations=notes)
    repository = write(tmp_path / "a", {"flux.yaml": flux("all", "./"), ".krmfn.yaml": options})
    assert assert_builds_as_flux(repository, tmp_path) == 1
    assert ("RepositoryConfig" in krmfn("build", repository).stdout) is not is_local


@pytest.mark.parametrize("seed", [1, 2])
def test_random_overlays_build_as_flux_builds_them(tmp_path, seed):
    random, declarations = Random(seed), []
    for number in range(12):
        files, declaration = random_root(random, f"r{number}")
        write(tmp_path / "repository", files)
        declarations.append(declaration)
    write(tmp_path / "repository", {"flux/all.yaml": documents(*declarations)})
    assert assert_builds_as_flux(tmp_path / "repository", tmp_path) > 6


def test_both_clusters_of_fluxs_example_are_built_from_their_generated_artifacts():
    repository = Repository(data("flux-example"))
    assert list(repository.findings) == []
    hosts = {
        cluster.name: item.get("spec.values.httpRoute.hostnames")
        for cluster in repository.clusters
        for item in cluster.objects
        if (item.kind, item.name) == ("HelmRelease", "podinfo")
    }
    assert hosts == {
        "clusters/production": ["podinfo.production"],
        "clusters/staging": ["podinfo.staging"],
    }
    assert [build.error for build in repository.builds] == [None] * 8
