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
from krmfn.workflows.migrate.stages import CONVERTER, EXPANDER

VALIDATOR = "validate-app"


class Settings:
    """From configs for the three functions, and from `key=value` arguments, which win."""

    def __init__(
        self,
        configs: Sequence[Resource],
        arguments: Mapping[str, str],
        cluster: str | None,
        results: Results,
    ) -> None:
        """Faults go to `results`."""
        self._functions = {name: load_function(name) for name in (CONVERTER, VALIDATOR, EXPANDER)}
        types = {name: function.config_type for name, function in self._functions.items()}
        self._options: dict[str, dict[str, Any]] = {name: {} for name in types}
        for config in configs:
            name = next((name for name in types if types[name].__name__ == config.kind), CONVERTER)
            options = types[name].options_in(config)
            types[name].parse(options, results, config)
            self._options[name] |= options
        for key, text in arguments.items():
            name = next((name for name in types if key in field_names(types[name])), CONVERTER)
            options = types[name].options_from_text({key: text})
            types[name].parse(options, results)
            self._options[name] |= options

        conversion, expansion = self._options[CONVERTER], self._options[EXPANDER]
        adopts = conversion.get("adopt") or expansion.get("adopt") or expansion.get("adoptNested")
        if adopts or conversion.get("apps") not in (None, "handover"):
            raise ConfigError("migrate sets the options apps and adopt itself; remove them")
        # Each App gets it by itself, since a root may have a variable that stands for it.
        self.cluster: str | None = cluster or conversion.get("cluster")
        conversion.pop("cluster", None)
        conversion["unconvertible"] = "keep"
        for name, more in ((VALIDATOR, ()), (EXPANDER, ("copySecrets",))):
            shared = {*field_names(PlatformOptions), *more} & conversion.keys()
            self._options[name] = {key: conversion[key] for key in shared} | self._options[name]
        if self.cluster:
            self._options[EXPANDER].setdefault("cluster", self.cluster)

    def keys_of(self, option: str) -> list[str]:
        """What a mapping or a list names, in any of the configs."""
        named = (key for options in self._options.values() for key in options.get(option) or ())
        return list(dict.fromkeys(named))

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
