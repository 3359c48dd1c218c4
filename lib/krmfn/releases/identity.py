"""What makes an App and a HelmRelease, or two versions of either, the same Helm release."""

from collections.abc import Mapping
from typing import NamedTuple

from krmfn.core.variables import has_placeholder, substitute
from krmfn.flux.helmrelease import ReleaseIdentity
from krmfn.giantswarm.installation import Installation


class IdentityChange(NamedTuple):
    part: str  # such as "release name"
    old: str
    new: str

    @property
    def is_certain(self) -> bool:
        """False if either side has a placeholder, since the two may then turn out equal."""
        return not has_placeholder(self.old) and not has_placeholder(self.new)


def identity_of_app(installation: Installation) -> ReleaseIdentity:
    spec = installation.spec
    return ReleaseIdentity(installation.release_name, spec.namespace, spec.namespace, spec.name)


def identity_changes(
    old: ReleaseIdentity, new: ReleaseIdentity, variables: Mapping[str, str] | None = None
) -> list[IdentityChange]:
    """The parts that both know, and that differ with the variables filled in."""
    return [
        IdentityChange(part.replace("_", " "), before, after)
        for part, before, after in zip(old._fields, old, new, strict=True)
        if before is not None
        and after is not None
        and substitute(before, variables or {}) != substitute(after, variables or {})
    ]
