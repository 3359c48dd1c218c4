"""The entry point."""

from functools import partial

from krmfn import ResourceList, function
from krmfn.core.results import note_unchecked
from krmfn.helm.fetch.parallel import Once, each
from krmfn.releases.repositories import Repositories
from krmfn_functions.discover_catalog.config import DiscoverCatalog
from krmfn_functions.discover_catalog.failover import move_sources
from krmfn_functions.discover_catalog.request import catalog_requests
from krmfn_functions.discover_catalog.scan import Scan
from krmfn_functions.discover_catalog.writer import Writer


@function
def discover_catalog(resources: ResourceList, config: DiscoverCatalog) -> None:
    """List what chart repositories offer, as resources that keep working offline.

    Each Catalog, and each hand-written source that a release uses, gets AppCatalogEntries, and
    each version in use a ChartSchema. Sources on a repository that fails move to one that works.

    Example:
      kustomize build prod | discover-catalog --given catalogs.yaml | krmfn upgrades
    """
    asked, unknown = catalog_requests(resources, config)
    with Repositories(resources, config.vars, config.timeout) as repositories:
        once = Once()  # shared, since sources in several namespaces may name one repository
        scans = [Scan(request, repositories, once) for request in asked]
        each(partial(Scan.run, keep=config.keep), scans)
    writer = Writer(resources, config)
    for scan in scans:
        writer.write(scan)
        move_sources(scan, resources, config.vars)
    writer.finish(scans, unknown)
    if scans:
        note_unchecked(resources.results, "whether your clusters can reach these repositories")
    elif not resources.results:
        note_unchecked(resources.results, "chart repositories, because the input has no release")
