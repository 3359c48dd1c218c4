import pytest

from support.charts import registry
from support.containers import Images, base_image


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """Every function's image, from `make images`, named for a registry that is running."""
    with registry(tmp_path_factory.mktemp("registry")) as address:
        built = Images(address, base_image())
        try:
            built.make("images")
            yield built
        finally:
            built.remove()


@pytest.fixture(scope="session")
def pushed(images):
    images.make("push")
    return images
