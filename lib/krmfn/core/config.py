"""A function's typed options, from its own kind, a ConfigMap or `key=value` text."""

from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import ValidationError

from krmfn.core import annotations
from krmfn.core.model import StrictModel, field_names, problems
from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.errors import ConfigError, YamlError
from krmfn.yaml import format_path, load


class Config(StrictModel):
    """Subclass this: the class name is the config's kind, and the fields are its options.

    Give each field a `Field(description=...)`; help, docs and schemas are made from those.
    """

    api_version: ClassVar[str] = annotations.API_VERSION

    @classmethod
    def options_in(cls, item: Resource) -> dict[str, Any]:
        """The raw options in a config object. Override it to accept another kind as well."""
        if (item.api_version, item.kind) == ("v1", "ConfigMap"):
            return cls.options_from_text(_section(item, "data"), item)
        if (item.api_version, item.kind) != (cls.api_version, cls.__name__):
            raise ConfigError(
                f"the config must be a ConfigMap or a {cls.api_version} {cls.__name__}, "
                f"not {item.api_version or 'an unversioned'} {item.kind or 'object'}",
                item,
            )
        if stray := sorted(item.value.keys() - {"apiVersion", "kind", "metadata", "spec"}):
            message = f"unknown key {stray[0]!r}; the options go under 'spec'"
            raise ConfigError(message, item, field=stray[0])
        return _section(item, "spec")

    @classmethod
    def options_from_text(
        cls, entries: Mapping[str, Any], item: Resource | None = None
    ) -> dict[str, Any]:
        """Options that are not text are written as YAML; text options are taken as typed."""
        options = dict(entries)
        for key, name in field_names(cls).items():
            if not isinstance(text := entries.get(key), str):
                continue
            if (kinds := set(_kinds(cls.model_fields[name].annotation))) == {str}:
                continue
            try:
                value = load(text)
            except YamlError as error:
                if str in kinds:
                    continue
                raise ConfigError(f"option {key} is not valid YAML: {error}", item) from None
            if str not in kinds or isinstance(value, dict | list):
                options[key] = value
        return options

    @classmethod
    def parse(
        cls, options: Mapping[str, Any], results: Results, item: Resource | None = None
    ) -> Self | None:
        """The validated config, or None with every fault reported."""
        try:
            return cls.model_validate(dict(options), by_name=False)
        except ValidationError as error:
            for steps, problem in problems(error, cls):
                option = format_path(steps)
                results.error(
                    f"option {option}: {problem}" if option else problem,
                    item,
                    code=ConfigError.code,
                    field=_field_in(item, cls, option),
                )
        return None


def _field_in(item: Resource | None, config: type[Config], option: str) -> str | None:
    section = {"ConfigMap": "data", config.__name__: "spec"}.get(item.kind if item else "")
    return f"{section}.{option}" if section and option else None


def _section(item: Resource, key: str) -> dict[str, Any]:
    section = item.get((key,), {})
    if not isinstance(section, dict):
        raise ConfigError(f"'{key}' must be a mapping of options", item, field=key)
    return section


def _kinds(annotation: Any) -> Iterator[Any]:
    """The types that a field accepts, null aside."""
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from _kinds(member)
    elif origin is Annotated:
        yield from _kinds(get_args(annotation)[0])
    elif origin is Literal:
        yield from map(type, get_args(annotation))
    elif annotation is not NoneType:
        yield annotation
