"""Options for one object, from its `krmfn.dev/<option>` annotations."""

import re
from functools import cache
from typing import TypeVar

from pydantic import ValidationError

from krmfn.core import annotations
from krmfn.core.config import Config
from krmfn.core.model import field_names, nearest, problems
from krmfn.core.resource import Resource
from krmfn.errors import ConfigError
from krmfn.yaml import format_path

C = TypeVar("C", bound=Config)


def for_item(config: C, item: Resource, *, report_typos: bool = False) -> C:
    """`config` with the options that the item sets, spelled in camelCase or kebab-case.

    Other functions have annotations under the same prefix, so only a near miss is a typo.
    """
    known = _spellings(type(config))
    entries = {}
    for key in item.annotations:
        if not key.startswith(annotations.PREFIX):
            continue
        name = key.removeprefix(annotations.PREFIX)
        if name in known:
            entries[known[name]] = item.get(("metadata", "annotations", key))
        elif report_typos and (close := nearest(name, known, cutoff=0.8)):
            message = f"unknown option {key}; did you mean {annotations.PREFIX}{close}?"
            raise ConfigError(message, item, field=format_path(("metadata", "annotations", key)))
    if not entries:
        return config
    options = config.model_dump(by_alias=True, exclude_unset=True)
    options |= config.options_from_text(entries, item)
    try:
        return config.model_validate(options, by_name=False)
    except ValidationError as error:
        faults = [
            f"option {format_path(path)}: {problem}" if path else problem
            for path, problem in problems(error, type(config))
        ]
    raise ConfigError("; ".join(faults), item, field="metadata.annotations")


@cache
def _spellings(config: type[Config]) -> dict[str, str]:
    keys = field_names(config)
    kebab = {re.sub(r"(?<=[a-z])(?=[A-Z])", "-", key).lower(): key for key in keys}
    return kebab | {key: key for key in keys}
