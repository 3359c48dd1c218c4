"""The options with which migrate runs the functions."""

from collections.abc import Mapping, Sequence
from typing import Any

from krmfn.core.model import field_names
from krmfn.core.registry import load_function
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.errors import ConfigError
from krmfn.giantswarm.options import PlatformOptions
from krmfn.workflows.migrate.stages import CONVERTER

VALIDATOR = "validate-app"


class Settings:
    """From a config for app-to-helmrelease, one for validate-app, or both."""

    def __init__(self, configs: Sequence[Resource], cluster: str | None, results: Results) -> None:
        """Faults go to `results`."""
        self._functions = {name: load_function(name) for name in (CONVERTER, VALIDATOR)}
        self._options: dict[str, dict[str, Any]] = {name: {} for name in self._functions}
        for config in configs:
            validator = self._functions[VALIDATOR].config_type
            name = VALIDATOR if config.kind == validator.__name__ else CONVERTER
            config_type = self._functions[name].config_type
            options = config_type.options_in(config)
            config_type.parse(options, results, config)
            self._options[name] |= options

        conversion = self._options[CONVERTER]
        if conversion.get("adopt") or conversion.get("apps") not in (None, "handover"):
            raise ConfigError("migrate sets the options apps and adopt itself; remove them")
        # Each App gets it by itself, since a root may have a variable that stands for it.
        self.cluster: str | None = cluster or conversion.get("cluster")
        conversion.pop("cluster", None)
        conversion["unconvertible"] = "keep"
        shared = field_names(PlatformOptions).keys() & conversion.keys()
        self._options[VALIDATOR] = {key: conversion[key] for key in shared} | self._options[
            VALIDATOR
        ]

    @property
    def variables(self) -> dict[str, str]:
        return dict(self._options[CONVERTER].get("vars") or {})

    def platform(self, variables: Mapping[str, str]) -> PlatformOptions:
        options = self._options[CONVERTER] | {"vars": dict(variables)}
        config: PlatformOptions = self._functions[CONVERTER].config_type.model_validate(options)
        return config

    def run(self, name: str, resources: ResourceList, variables: Mapping[str, str]) -> Results:
        function = self._functions[name]
        config = {
            "apiVersion": function.config_type.api_version,
            "kind": function.config_type.__name__,
            "spec": self._options[name] | {"vars": dict(variables)},
        }
        function.run(resources, configs=[Resource.from_value(config)])
        return resources.results
