"""A config's options in words, for `--help` and the reference pages."""

from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel

from krmfn.core.model import field_names
from krmfn.yaml import emit

_TYPE_NAMES = {str: "text", bool: "boolean", int: "integer", float: "number"}


class Option(NamedTuple):
    name: str
    type: str
    default: str
    description: str


def options_of(model: type[BaseModel]) -> list[Option]:
    options = []
    for key, name in field_names(model).items():
        field = model.model_fields[name]
        default = (
            "required"
            if field.is_required()
            else _default(field.get_default(call_default_factory=True))
        )
        options.append(Option(key, _type(field.annotation), default, field.description or ""))
    return options


def _default(value: Any) -> str:
    return (
        "none" if value in (None, [], {}, ()) or isinstance(value, BaseModel) else emit.flow(value)
    )


def _type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(_type(member) for member in arguments if member is not NoneType)
    if origin is Annotated:
        return _type(arguments[0])
    if origin is Literal:
        return " or ".join(map(emit.flow, arguments))
    if origin in (list, tuple):
        return f"list of {_type(arguments[0])}"
    if origin is dict:
        return "mapping"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return "{" + ", ".join(field_names(annotation)) + "}"
    return _TYPE_NAMES.get(annotation, "any")
