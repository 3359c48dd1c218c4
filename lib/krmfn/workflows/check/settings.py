"""The options of a check, which are validate-app's."""

from collections.abc import Iterable, Sequence

from krmfn.core.model import nearest
from krmfn.core.registry import load_function
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder
from krmfn.errors import ConfigError
from krmfn.giantswarm.options import PlatformOptions
from krmfn.workflows.check.findings import OWN_CODES
from krmfn.workflows.configs import options_for


class Settings:
    """Raises if an option is wrong."""

    def __init__(self, configs: Sequence[Resource], ignore: Sequence[str], strict: bool) -> None:
        self._validator = load_function("validate-app")
        config_type = self._validator.config_type
        options = options_for("validate-app", configs)
        if has_placeholder(str(options.get("cluster"))):
            del options["cluster"]  # it differs from root to root, and each suggests its own
        written = options.get("ignore") or []
        entries = [*(written if isinstance(written, list) else [written]), *ignore]
        self.ignored = {code for each in entries for code in str(each).replace(",", " ").split()}

        faults = Results()
        options["ignore"] = sorted(self.ignored.difference(OWN_CODES))
        if (parsed := config_type.parse(options, faults)) is None:
            raise ConfigError("; ".join(_explained(faults, options["ignore"])))
        self.strict: bool = strict or parsed.strict
        self.variables: dict[str, str] = parsed.vars
        self.platform: PlatformOptions = parsed.model_copy(update={"vars": {}})
        # The builds have filled in the variables, and the other two apply to all findings.
        spec = options | {"fromGit": True, "vars": {}, "ignore": [], "strict": False}
        self._config = Resource.from_value(
            {"apiVersion": config_type.api_version, "kind": config_type.__name__, "spec": spec}
        )

    def validate(self, items: Iterable[Resource], given: Iterable[Resource]) -> Results:
        resources = ResourceList(items, given=given)
        self._validator.run(resources, configs=[self._config])
        return resources.results


def _explained(faults: Results, codes: Sequence[str]) -> list[str]:
    """validate-app suggests only its own codes."""
    slips = ((code, nearest(code, OWN_CODES, 0.9)) for code in codes)
    own = [f"{code!r} is not a result code; did you mean {near!r}?" for code, near in slips if near]
    return own or [fault.message for fault in faults]
