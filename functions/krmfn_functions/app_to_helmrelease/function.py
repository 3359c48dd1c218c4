"""The entry point. When run as a kustomize generator, the function gets the App as its config."""

from krmfn import Resource, ResourceList, function
from krmfn.core import annotations
from krmfn.giantswarm.app import apps, is_app
from krmfn_functions.app_to_helmrelease.config import AppToHelmRelease
from krmfn_functions.app_to_helmrelease.conversion import Conversion


@function
def app_to_helmrelease(resources: ResourceList, config: AppToHelmRelease) -> None:
    """Turn Giant Swarm Apps into Flux HelmReleases that take over the running releases.

    Each App gets a HelmRelease and a source with the same release name, namespaces and values.
    By default the App stays, cordoned, and the HelmRelease is suspended until you set adopt=true.

    Example:
      kustomize build prod | app-to-helmrelease --given catalogs.yaml cluster=prod01
    """
    conversion = Conversion(resources, config)
    generator = resources.function_config
    if generator and is_app(generator):
        chosen = [_generator_app(generator, resources)]
    else:
        chosen = apps(resources)
    for app in chosen:
        conversion.convert(app)
    if not chosen and not resources.select(kind="HelmRelease"):
        resources.results.info("the input holds no App", code="no-apps")
    conversion.finish()


def _generator_app(config: Resource, resources: ResourceList) -> Resource:
    """Return the functionConfig App as an item, without the annotations that mark a generator."""
    app = next((item for item in apps(resources) if item.id == config.id), None)
    app = app or resources.add(Resource(config.text))
    if annotations.FUNCTION in app.annotations:
        del app.annotations[annotations.FUNCTION]
        app.annotations.pop(annotations.LOCAL_CONFIG, None)
        resources.results.warning(
            "assumed that the kustomization changes neither its name nor its namespace, "
            "which a generator cannot see; if it does, run this as a transformer",
            app,
            code="generator-assumed",
        )
    return app
