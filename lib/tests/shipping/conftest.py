import pytest

from support.charts import registry
from support.containers import Images, helm_stand_in, make, pulled


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """Every function's image, from `make images`, named for a registry that is running."""
    base = pulled("KRMFN_TEST_BASE") or make("test-base").strip()
    with registry(tmp_path_factory.mktemp("registry")) as address:
        helm_image = pulled("KRMFN_TEST_HELM_IMAGE") or helm_stand_in(
            f"{address}/helm:stand-in", tmp_path_factory.mktemp("helm")
        )
        built = Images(address, base, helm_image)
        try:
            built.make("images")
            yield built
        finally:
            built.remove()


@pytest.fixture(scope="session")
def pushed(images):
    images.make("push")
    return images
