"""How a command tells a function which of its rules to run, and takes over what it works out.

A function sees only its input. A command knows the whole repository and has run Helm, so it
leaves out the rules that it can judge better. Hosts never do, so they get every rule.
"""

from collections.abc import Iterable
from enum import Flag, auto
from typing import TYPE_CHECKING, Literal

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList

if TYPE_CHECKING:
    from krmfn.giantswarm.installation import Installation
    from krmfn.releases.view import Release

Completeness = Literal["whole", "partial", "broken"]
"""Whether the input is all of a cluster, lacks roots from elsewhere, or lacks roots that fail."""


class Rule(Flag):
    STRUCTURE = auto()  # each object against the schema of its kind
    RELEASES = auto()  # every rule that has no flag of its own
    VARIABLES = auto()  # placeholders that Flux cannot parse
    REFERENCES = auto()  # objects that are named, but not in view
    DEPENDENCIES = auto()  # dependencies that are missing, or form a loop
    FLUX_LOOPS = auto()  # among those, the loops of Flux's objects alone
    REMOVALS = auto()  # given Apps that the input no longer has
    COVERAGE = auto()  # notes on what could not be checked without a chart or a Catalog
    STAGES = auto()  # advice on the next stage of a handover


ALL_RULES = ~Rule(0)


class CommandInput(ResourceList):
    def __init__(
        self,
        items: Iterable[Resource],
        given: Iterable[Resource],
        rules: Rule,
        completeness: Completeness = "whole",
    ) -> None:
        super().__init__(items, given=given)
        self.rules = rules
        self.completeness: Completeness = completeness
        self.offline = False  # a function that fetches may use only the cache
        # app-to-helmrelease and validate-app leave these here, so nothing is worked out twice.
        self.installations: dict[Resource, Installation] = {}
        self.releases: dict[Resource, Release] = {}
        self.validated: set[ResourceId] = set()  # what validate-app had a schema for


def rules_of(resources: ResourceList) -> Rule:
    return resources.rules if isinstance(resources, CommandInput) else ALL_RULES
