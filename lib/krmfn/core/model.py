"""The pydantic bases, and validation errors in words that never quote a value."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """A read-only view of part of a resource. Keys are camelCase, and null counts as absent."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {key: value for key, value in data.items() if value is not None}
        return data


class StrictModel(Model):
    """A model of something that krmfn defines, where an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid")


@cache
def field_names(model: type[BaseModel]) -> dict[str, str]:
    """The Python name of each field, by the key that users write."""
    return {field.alias or to_camel(name): name for name, field in model.model_fields.items()}


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    folded = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word, or "" if no known one is like it."""
    close = nearest(word, known)
    return f"; did you mean {close}?" if close and close != word else ""


def problems(
    error: ValidationError, model: type[BaseModel]
) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """The path and the explanation of each fault."""
    for fault in error.errors(include_url=False, include_context=False):
        path = fault["loc"]
        if fault["type"] == "extra_forbidden":
            known = _keys_at(model, path[:-1])
            close = nearest(str(path[-1]), known)
            hint = f"did you mean {close!r}?" if close else f"the keys are {', '.join(known)}"
            yield path, f"unknown key {path[-1]!r}; {hint}"
        elif fault["type"] == "string_type" and isinstance(fault["input"], int | float):
            kind = "a boolean" if isinstance(fault["input"], bool) else "a number"
            yield path, f"must be text, but YAML read it as {kind}; put it in quotes"
        elif fault["type"] == "missing":
            yield path, "is required"
        elif fault["type"] == "tuple_type":
            yield path, "must be a valid list"
        elif fault["type"] in ("model_type", "dict_type"):
            yield path, "must be a mapping"
        else:
            yield path, fault["msg"].removeprefix("Value error, ").replace("Input should", "must")


def _keys_at(model: type[BaseModel], path: Iterable[str | int]) -> list[str]:
    for step in path:
        if name := field_names(model).get(str(step)):
            model = next(_models_in(model.model_fields[name].annotation), model)
    return list(field_names(model))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
