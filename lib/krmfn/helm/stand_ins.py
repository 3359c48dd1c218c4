"""Rendering a chart whose values come partly from Secrets, without letting those out.

A chart can encode or cut a value in any way, so searching its output for one cannot work. The
chart is rendered a second time with stand-ins, and only output common to both is safe to show.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from krmfn.errors import YamlError
from krmfn.helm.template import HelmError, Request
from krmfn.helm.values.layers import Values
from krmfn.yaml import same
from krmfn.yaml.data import mapping

T = TypeVar("T")

_WITHHELD = ". Its message could quote a Secret; see it by running 'helm template'"


class RenderError(Exception):
    """Its message follows "Helm fails" and is safe to show. `original` may quote a Secret."""

    def __init__(self, text: str, original: Exception) -> None:
        super().__init__(text)
        self.original = original


@dataclass(frozen=True)
class StandInRenderer(Generic[T]):
    run: Callable[[Request], T]
    stand_ins: Sequence[Values]  # the best first; none if no value is from a Secret

    def render(self, request: Request) -> T:
        """Render with the real values. On failure, report the error of a run with stand-ins."""
        try:
            return self.run(request)
        except (HelmError, YamlError) as error:
            if isinstance(error, YamlError) and error.code == "limit-exceeded":
                raise
            fault = error
        if not self.stand_ins:
            raise RenderError(f": {fault}", fault)
        is_schema = isinstance(fault, HelmError) and fault.is_schema
        try:
            self.run(request._replace(values=self.stand_ins[0], check_schema=is_schema))
        except (HelmError, YamlError) as error:
            raise RenderError(_with_stand_ins(error), fault) from None
        raise RenderError(_WITHHELD, fault)

    def render_stand_ins(self, request: Request) -> T:
        """Render with the first set of stand-ins that the chart accepts."""
        for values in self.stand_ins:
            try:
                return self.run(request._replace(values=values, check_schema=False))
            except (HelmError, YamlError) as error:
                fault = RenderError(_with_stand_ins(error), error)
        raise fault


def stand_in(value: Any, public: Any, known: Any) -> Any:
    """`value` with other text and numbers wherever it differs from `public`.

    A key that `known` lacks is left out, since a variable from a Secret may have made it.
    """
    if same(value, public):
        return value
    if isinstance(value, dict):
        public, known = mapping(public), mapping(known)
        return {k: stand_in(value[k], public.get(k), known[k]) for k in value if k in known}
    if isinstance(value, list):
        return [stand_in(each, _at(public, n), _at(known, n)) for n, each in enumerate(value)]
    if isinstance(value, bool) or not value:
        return value
    return "masked" if isinstance(value, str) else 7919


def _at(elements: Any, index: int) -> Any:
    return elements[index] if isinstance(elements, list) and index < len(elements) else None


def _with_stand_ins(error: Exception) -> str:
    return f", with stand-ins for the values from Secrets: {error}"
