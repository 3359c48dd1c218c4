"""Inputs for the tests of set-image."""

from krmfn.testing import run
from krmfn_functions.set_image.function import set_image
from support.files import documents

SHA = "sha256:" + "a" * 64
OTHER_SHA = "sha256:" + "b" * 64


def thing(api_version, kind, name="x", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def pod(*images):
    containers = [{"name": f"c{n}", "image": image} for n, image in enumerate(images)]
    return thing("v1", "Pod", spec={"containers": containers})


def release(name="x", **spec):
    return thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec)


def settled(*objects, given=(), **options):
    """A run that succeeds, and after which a second one changes nothing."""
    first = run(set_image, documents(*objects), options, given=given)
    assert first.exit_code == 0, first.stderr
    second = run(set_image, first.stdout, options, given=given)
    assert (second.stdout, second.codes("info")) == (first.stdout, [])
    assert second.codes().count("rule-unmatched") <= first.codes().count("rule-unmatched")
    return first


def images_of(item):
    return [image for _, image in item.find("spec.containers[*].image")]
