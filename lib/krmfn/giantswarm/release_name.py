"""The name of an App's Helm release. A wrong one makes Flux install a second release."""

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder, placeholders, substitute
from krmfn.giantswarm.options import PlatformOptions
from krmfn.giantswarm.target import Target

RELEASE_NAME = annotations.PREFIX + "release-name"
_CHECK = f"check it with 'helm list', and set the annotation {RELEASE_NAME} if it differs"


def release_name(
    app: Resource, target: Target, options: PlatformOptions, results: Results
) -> str | None:
    """The App's name, less the cluster ID for a remote one. None if that cannot be told."""
    if chosen := app.annotations.get(RELEASE_NAME):
        return chosen
    name, cluster = app.name, target.cluster
    if not target.is_remote or target.uses_management_operator:
        return name
    if not cluster:
        return None

    def assume(release: str, reason: str) -> str:
        message = f"assumed the release name {release}, because {reason}; {_CHECK}"
        results.warning(message, app, field="metadata.name", code="release-name-assumed")
        return release

    stripped = _stripped(name, cluster)
    if target.in_organization is False:
        if stripped == name:
            return name
        return assume(name, "operators outside org-* namespaces keep the cluster ID in it")

    real_name, real_cluster = substitute(name, options.vars), substitute(cluster, options.vars)
    if not has_placeholder(real_name + real_cluster):
        real = _stripped(real_name, real_cluster)
        forms = (stripped, *(_stripped(name, found.text) for found in placeholders(name)))
        stripped = next((form for form in forms if substitute(form, options.vars) == real), real)
    elif stripped == name and _may_hide(real_name, real_cluster):
        if options.cluster and (guess := _stripped(name, options.cluster)) != name:
            return assume(guess, f"the label's cluster {cluster} is taken to be {options.cluster}")
        results.error(
            f"the platform drops the cluster ID {cluster} from the release name, and a placeholder "
            f"in the App's name may stand for it; set the option vars or cluster, or the "
            f"annotation {RELEASE_NAME}",
            app,
            field="metadata.name",
            code="release-name-unknown",
        )
        return None
    elif stripped == name and "-" in name and has_placeholder(real_cluster):
        return assume(name, f"{cluster} is taken to be neither its first word nor its last")
    if target.in_organization is None and stripped != name:
        return assume(stripped, "the App's namespace is taken to be an org-* one")
    return stripped


def _stripped(name: str, cluster: str) -> str:
    return name.removeprefix(f"{cluster}-").removesuffix(f"-{cluster}")


def _may_hide(name: str, cluster: str) -> bool:
    """Whether substitution could well put the cluster ID at either end of the name."""
    found = placeholders(name)
    if not found:
        return False
    head, tail = name[: found[0].start], name[found[-1].end :]
    return f"{cluster}-".startswith(head) or f"-{cluster}".endswith(tail)
