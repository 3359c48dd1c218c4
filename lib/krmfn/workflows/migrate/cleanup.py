"""The commands that remove live Apps and Charts without uninstalling. migrate never runs them."""

import re
import shlex
from collections.abc import Iterable
from importlib.resources import files

from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease
from krmfn.releases.clusters import remote_cluster

_MANAGEMENT = "CONTEXT"


def cleanup_script(releases: Iterable[Resource], results: Results) -> str:
    """`releases` are the finished HelmReleases, as the cluster has them."""
    calls: dict[str, None] = {}
    variables = {_MANAGEMENT: None}
    for release in releases:
        chart = helmrelease.identity(release, None).release_name or ""
        names = (release.namespace, release.name, chart)
        if not all(names) or any(has_placeholder(name) or not name.isprintable() for name in names):
            results.warning(
                f"no cleanup command is printed for {release}, whose namespace or name in the "
                "cluster is not known; set the option vars and run --finish again, or follow the "
                "migration guide by hand",
                code="cleanup-unknown",
            )
            continue
        variable = _context_variable(release)
        variables[variable] = None
        calls[f'retire {shlex.join(names)} "${{{variable}:?}}" || failed=1'] = None
    if not calls:
        return ""
    template = files(__package__).joinpath("templates", "cleanup.sh").read_text(encoding="utf-8")
    settings = "\n".join(f"#   export {variable}=..." for variable in variables)
    return template.replace("#VARIABLES", settings).replace("#CALLS", "\n".join(calls))


def _context_variable(release: Resource) -> str:
    """A Chart is in the cluster that its release is in."""
    if (cluster := remote_cluster(release)) is None:
        return _MANAGEMENT
    return f"{_MANAGEMENT}_{re.sub(r'[^A-Za-z0-9]', '_', cluster)}"
