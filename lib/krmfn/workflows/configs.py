"""One config file for every command: each takes what it needs from the functions' configs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from krmfn.core.directory import read_files
from krmfn.core.model import field_names
from krmfn.core.registry import load_function
from krmfn.core.resource import Resource
from krmfn.giantswarm.options import PlatformOptions

_FUNCTIONS = {
    "AppToHelmRelease": "app-to-helmrelease",
    "ValidateApp": "validate-app",
    "ExpandBundle": "expand-bundle",
}


def read_configs(file: Path | None) -> list[Resource]:
    return [item for _, stream in read_files([file] if file else []) for item in stream.items]


def options_for(function: str, configs: Sequence[Resource]) -> dict[str, Any]:
    """Its own, over what the others' configs say about Apps. A ConfigMap counts as its own."""
    own: dict[str, Any] = {}
    shared: dict[str, Any] = {}
    for config in configs:
        owner = _FUNCTIONS.get(config.kind, function)
        options = load_function(owner).config_type.options_in(config)
        if owner == function:
            own |= options
        else:
            shared |= {key: options[key] for key in options.keys() & field_names(PlatformOptions)}
    return shared | own
