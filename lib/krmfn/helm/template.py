"""Running `helm template`, so that a chart sees what a controller would show it."""

import base64
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from krmfn.core import programs
from krmfn.core.stream import decode
from krmfn.errors import KrmError
from krmfn.helm import lookups
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.values.layers import Values, leaves
from krmfn.kube.manifests import Object
from krmfn.yaml import Steps, dump

_TIMEOUT_SECONDS = 60
_MOST_SHOWN = 600
_PROGRAMS = ("helm", "helm3", "helm4")

# Helm reads every number in a file as a float, and `--set` would put a Secret's value into the
# process list. So a template of ours changes the types. It also takes out the APIs that Helm claims
# by default, some of which Kubernetes has removed. Helm runs the deepest template first.
_PRELUDE_PATH = "templates/" + "0/" * 40 + "krmfn.yaml"
_PRELUDE = """
{{- define "krmfn.retype" }}
  {{- $values := index . 0 }}
  {{- range $key, $type := index . 1 }}
    {{- $value := get $values $key }}
    {{- if kindIs "string" $type }}
      {{- if kindIs "float64" $value }}
        {{- $_ := set $values $key (ternary (int $value) (int64 $value) (eq $type "int")) }}
      {{- end }}
    {{- else if kindIs "map" $value }}
      {{- $_ := include "krmfn.retype" (list $value $type) }}
    {{- else if kindIs "slice" $value }}
      {{- $numbered := dict }}
      {{- range $n, $each := $value }}{{ $_ := set $numbered (toString $n) $each }}{{ end }}
      {{- $_ := include "krmfn.retype" (list $numbered $type) }}
      {{- $list := list }}
      {{- range $n, $_ := $value }}{{ $list = append $list (get $numbered (toString $n)) }}{{ end }}
      {{- $_ := set $values $key $list }}
    {{- end }}
  {{- end }}
{{- end }}
{{- define "krmfn.chart" }}
  {{- $types := index . 1 }}
  {{- $_ := include "krmfn.retype" (list (index . 0).Values $types) }}
  {{- range $name, $chart := (index . 0).Subcharts }}
    {{- $own := merge (deepCopy (get $types $name | default dict)) (pick $types "global") }}
    {{- $_ := include "krmfn.chart" (list $chart $own) }}
  {{- end }}
{{- end }}
{{- $_ := include "krmfn.chart" (list . (b64dec "TYPES" | fromJson)) }}
{{- define "krmfn.capabilities" }}
  {{- $_ := set (index . 0) "Capabilities" (index . 1) }}
  {{- range (index . 0).Subcharts }}{{ include "krmfn.capabilities" (list . (index $ 1)) }}{{ end }}
{{- end }}
{{- with OWN_APIS }}
  {{- $all := $.Capabilities.APIVersions }}
  {{- $kube := $.Capabilities.KubeVersion }}
  {{- $version := dict "Major" $kube.Major "Minor" $kube.Minor }}
  {{- range list "Version" "GitVersion" "String" }}{{ $_ := set $version . $kube.Version }}{{ end }}
  {{- $own := dict "APIVersions" (slice $all (sub (len $all) .)) "KubeVersion" $version }}
  {{- $_ := set $own "HelmVersion" $.Capabilities.HelmVersion }}
  {{- $_ := include "krmfn.capabilities" (list $ $own) }}
{{- end }}
{{- $_ := set .Release "Revision" REVISION }}
{apiVersion: v1, kind: zzzzEnd, metadata: {name: end}}
"""
# Helm prints zzzzEnd last, so it trims the whitespace after that and not after the chart's output.
_END = re.compile(rf"^---\n# Source: [^\n]*/{_PRELUDE_PATH}\n\s*.*kind: zzzzEnd.*\n", re.M)
_UNSERVED = re.compile(r'no matches for kind "(\w+)" in version "([^"]+)"')
_KIND = re.compile(rb"""(?:["']|: )([A-Z]\w+)(?=\\?["']|[,}]|\s*$)""", re.M)
_WHOLE_VERSION = re.compile(rb"\.Capabilities\.KubeVersion(?:\s*-?\}\}|\s*\|)")

IntegerType = Literal["int", "int64"]
Find = Callable[[lookups.Lookup], list[Object]]


class Request(NamedTuple):
    """What Helm is asked for, besides the chart."""

    name: str
    namespace: str
    values: Values
    integers: Mapping[Steps, IntegerType]  # every other number is a float
    revision: int = 1  # a later one is an upgrade
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
    check_schema: bool = True
    crds: bool = True
    tests: bool = True
    has_all_apis: bool = False  # `api_versions` replaces Helm's own list, and does not add to it


class HelmError(Exception):
    """Its text is Helm's own, which may quote any of the values."""

    @property
    def is_schema(self) -> bool:
        return str(self).startswith("values don't meet the specifications of the schema")


class Helm(NamedTuple):
    program: str
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def keeps_line_ends(self) -> bool:
        """Whether it keeps the whitespace at the end of each document, as Helm does from 4.2 on."""
        return [int(part) for part in self.version.split(".")] >= [4, 2]

    def template(self, chart: ChartFiles, request: Request, find: Find | None = None) -> str:
        """Run `helm template`. The values go through stdin, so no process list or file has them.

        `find` answers `lookup`. The chart then sees only the request's `api_versions`.
        """
        if find is None:
            return self._template(chart, request)
        texts = (*chart.templates, dump(request.values).encode())
        kinds = {kind.decode() for text in texts for kind in _KIND.findall(text)}
        kinds |= {api.rpartition("/")[2] for api in request.api_versions if api.count("/")}
        apis = [*request.api_versions, "v1/zzzzEnd"]
        while True:
            try:
                with lookups.served(lookups.Cluster(request.kube_version, apis, kinds, find)) as to:
                    return self._template(chart, request._replace(api_versions=()), to)
            except HelmError as error:
                # Helm wants the cluster to serve each kind that it has rendered.
                unserved = {f"{api}/{kind}" for kind, api in _UNSERVED.findall(str(error))}
                if unserved.issubset(apis):
                    raise
                apis += unserved

    def _template(
        self, chart: ChartFiles, request: Request, kubeconfig: Object | None = None
    ) -> str:
        flags = ["--values=-", f"--namespace={request.namespace}"]
        flags += [f"--api-versions={api}" for api in request.api_versions]
        wanted = {
            f"--kube-version={request.kube_version}": bool(request.kube_version),
            "--is-upgrade": request.revision > 1,
            "--skip-schema-validation": not request.check_schema,
            "--include-crds": request.crds,
            "--skip-tests": not request.tests,
        }
        flags += [flag for flag, is_wanted in wanted.items() if is_wanted]
        # To replace Helm's list, the prelude makes KubeVersion a mapping, which prints otherwise.
        if request.has_all_apis and any(map(_WHOLE_VERSION.search, chart.templates)):
            request = request._replace(has_all_apis=False)
        chart = chart.having({_PRELUDE_PATH: _prelude(request)})
        with _scratch() as home:
            if kubeconfig:
                (file := Path(home, "kubeconfig")).write_text(json.dumps(kubeconfig))
                flags += [
                    f"--kubeconfig={file}",
                    "--dry-run=server",
                    "--disable-openapi-validation",
                ]
                flags += ["--validate"] if self.major == 3 else []
            arguments = ["template", *flags, "--", request.name, str(chart.write(Path(home)))]
            done = _run(self.program, arguments, home, dump(request.values).encode())
        if done.returncode:
            said = done.stderr.decode(errors="replace").split("Error: ", 1)[-1]
            raise HelmError(" ".join(said.partition("Use --debug")[0].split())[:_MOST_SHOWN])
        return _END.sub("", decode(done.stdout))


def installed() -> dict[int, Helm]:
    """`helm`, `helm3` and `helm4` on the PATH, by the major version that each really is."""
    found: dict[int, Helm] = {}
    for program in filter(None, map(shutil.which, _PROGRAMS)):
        if version := programs.cached_version(program, partial(_version, program)):
            helm = Helm(program, version)
            found.setdefault(helm.major, helm)
    return found


def nearest(major: int) -> Helm:
    """The installed Helm of that major version, or else the newest one installed."""
    if not (found := installed()):
        message = "helm is not on the PATH; install it, or use this function's image"
        raise KrmError(message, code="render-failed")
    return found.get(major) or found[max(found)]


def whole_numbers(values: Values) -> dict[Steps, IntegerType]:
    """chart-operator makes integers of the whole numbers that are not in a list."""
    return {
        path: "int"
        for path, value in leaves(values)
        if type(value) in (int, float) and abs(value) < 2**63 and value == int(value)
    }


def _prelude(request: Request) -> bytes:
    types: dict[str, Any] = {}
    for path, name in request.integers.items():
        parent = types
        for step in path[:-1]:
            parent = parent.setdefault(str(step), {})
        parent[str(path[-1])] = name
    encoded = base64.b64encode(json.dumps(types).encode()).decode()
    own_apis = len(request.api_versions) if request.has_all_apis else 0
    text = _PRELUDE.replace("REVISION", str(request.revision)).replace("OWN_APIS", str(own_apis))
    return text.replace("TYPES", encoded).encode()


def _version(program: str) -> str:
    with _scratch() as home:
        said = _run(program, ["version", "--short"], home, b"").stdout.decode(errors="replace")
    return found[1] if (found := re.match(r"v(\d+\.\d+\.\d+)", said)) else ""


def _scratch() -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory(prefix="krmfn-")
    except OSError:
        message = "Helm needs a folder to write to; mount /tmp, or set TMPDIR"
        raise KrmError(message, code="render-failed") from None


def _run(program: str, arguments: Iterable[str], home: str, stdin: bytes) -> programs.Finished:
    """Helm gets empty folders of its own, so the user's plugins and kubeconfig have no effect."""
    unset = (name for name in os.environ if name.startswith(("HELM_", "KUBERNETES_")))
    names = "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"
    folders = dict.fromkeys(names, home)
    variables = {**dict.fromkeys(unset), **folders, "KUBECONFIG": os.devnull, "TZ": "UTC"}
    variables |= programs.QUICK_GO
    return programs.run(
        program,
        *arguments,
        stdin=stdin,
        seconds=_TIMEOUT_SECONDS,
        variables=variables,
        may_prompt=False,
    )
