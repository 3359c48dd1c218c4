"""Which APIs a chart asks its cluster about, through .Capabilities.APIVersions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.values.layers import Values
from krmfn.kube.kinds import is_custom_group

_QUESTION = re.compile(rb'\.APIVersions\b(?:\.Has\s+\\?"([\w./-]+)\\?")?')


class AskedApis(NamedTuple):
    names: frozenset[str] = frozenset()  # those that it writes out, such as policy/v1
    texts: Sequence[bytes] = ()  # if it computes a name too, all that the name may come from

    @classmethod
    def of(cls, chart: ChartFiles, values: Values) -> "AskedApis":
        texts = [*chart.templates, repr(values).encode()]
        asking = (text for text in texts if b".APIVersions" in text)
        names = {name.decode() for text in asking for name in _QUESTION.findall(text)}
        return cls(frozenset(names - {""}), texts if "" in names else ())

    def __repr__(self) -> str:
        return f"<AskedApis {sorted(self.names)}>"  # the texts hold the release's values

    @property
    def is_any(self) -> bool:
        return bool(self.names or self.texts)

    @property
    def is_any_custom(self) -> bool:
        return bool(self.texts) or any(is_custom_group(n.partition("/")[0]) for n in self.names)

    def includes(self, group: str) -> bool:
        """Whether the answer about this group may change what the chart renders."""
        is_named = any(name.partition("/")[0] == group for name in self.names)
        return is_named or any(group.encode() in text for text in self.texts)
