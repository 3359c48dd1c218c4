"""The decorator that makes a KRM function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar, get_type_hints

from krmfn.core.config import Config
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.errors import KrmError

C = TypeVar("C", bound=Config)

# What kpt calls the ConfigMap that it makes from `configMap:` or `key=value`.
_UNNAMED = ("", "function-input")


class Function(Generic[C]):
    """A function with its name, its help and the type of its config."""

    def __init__(self, body: Callable[[ResourceList, C], None]) -> None:
        self._body = body
        self.name = body.__name__.replace("_", "-")
        self.doc = inspect.getdoc(body) or ""
        config_parameter = list(inspect.signature(body).parameters)[1]
        self.config_type: type[C] = get_type_hints(body)[config_parameter]

    def run(
        self,
        resources: ResourceList,
        *,
        configs: Sequence[Resource] = (),
        arguments: Mapping[str, str] | None = None,
    ) -> None:
        """Run on `resources`, and leave the findings in its `results`.

        Options come from its functionConfig, then `configs`, then `arguments`; later ones win.
        If the results hold an error, the items are in no defined state: discard them.
        """
        sources = [item for item in (resources.function_config, *configs) if item]
        try:
            options: dict[str, Any] = {}
            for source in sources:
                options |= self.config_type.options_in(source)
                if source.name not in _UNNAMED:
                    resources._config_name = source.name
            options |= self.config_type.options_from_text(arguments or {})
            blamed = sources[-1] if sources else None
            config = self.config_type.parse(options, resources.results, blamed)
        except KrmError as error:
            resources.results.caught(error)
        else:
            if config is not None:
                self._run(resources, config)

    def _run(self, resources: ResourceList, config: C) -> None:
        resources._function = resources.results._default_code = self.name
        with resources.results._guarding():
            self._body(resources, config)


def function(body: Callable[[ResourceList, C], None]) -> Function[C]:
    """Make `body(resources, config)` a KRM function. Its docstring becomes its help."""
    return Function(body)
