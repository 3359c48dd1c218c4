"""The entry point."""

from krmfn import ResourceList, function
from krmfn_functions.expand_bundle.charts import Charts
from krmfn_functions.expand_bundle.config import ExpandBundle
from krmfn_functions.expand_bundle.expansion import Expansion


@function
def expand_bundle(resources: ResourceList, config: ExpandBundle) -> None:
    """Render bundle Apps with Helm, and put the Apps that they install into the package.

    The bundle stays, cordoned, since uninstalling it would delete its children. They are held
    back as local-config until you have seen the cordon on its live Chart and set adopt=true.

    Example:
      expand-bundle --given catalogs.yaml < security-bundle.yaml
    """
    with Charts(resources, config.vars) as charts:
        expansion = Expansion(resources, config, charts)
        expansion.expand_all()
    if not resources.results.failed:
        expansion.advance_all()
