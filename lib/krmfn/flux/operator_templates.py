"""Running the templates of a ResourceSet with Helm, whose engine is the one that the operator has.

The operator's actions stand between `<<` and `>>`, so they are rewritten as Helm's. Only what the
two are known to treat alike is run.
"""

import base64
import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from krmfn.errors import KrmError
from krmfn.helm import template
from krmfn.helm.chart_files import ChartFiles
from krmfn.helm.output import documents, objects_in

_QUOTED = r'"(?:\\.|[^"\\])*+"|`[^`]*+`'
_ACTION = re.compile(rf"<<((?:-\s)?/\*.*?\*/(?:\s-)?|(?:{_QUOTED}|[^\"`])*?)>>", re.S)
_TOKEN = re.compile(
    rf"{_QUOTED}|(?<![\w).$])(?:(?P<holder>\$\w*|inputs)?(?P<keys>(?:\.[A-Za-z_]\w*)+)"
    r"|(?P<word>[A-Za-z_]\w*))"
)
_COPYING = re.compile(r"-?\s*inputs(?:\.\w+)+(?:\s*\|\s*quote)?\s*-?")
_MISSING = re.compile(r"krmfn-missing-key (\w+)")
# Go's own words, and those of Sprig's functions that both have and that use no clock or chance.
_SHARED = frozenset(
    """
    if else end range with break continue true false nil and or not eq ne lt le gt ge len index
    slice print printf println trunc trim trimAll trimPrefix trimSuffix upper lower title substr
    repeat contains hasPrefix hasSuffix quote squote cat indent nindent replace split splitList
    splitn join sortAlpha toString toStrings atoi int int64 float64 seq until untilStep add add1 sub
    div mod mul max min ceil floor round default empty coalesce all any compact ternary fail toJson
    toPrettyJson toRawJson mustToJson mustFromJson typeOf typeIs kindOf kindIs deepEqual base dir
    clean ext b64enc b64dec sha1sum sha256sum adler32sum tuple list dict get set unset hasKey pluck
    pick omit dig append prepend first rest last initial reverse uniq without has concat chunk
    regexMatch regexFind regexFindAll regexReplaceAll regexReplaceAllLiteral regexSplit urlParse
    keys values
    """.split()  # noqa: SIM905
)
_REWRITTEN = {
    "inputs": "$inputs",
    "slugify": 'include "slugify"',
    **dict.fromkeys(("toYaml", "mustToYaml"), 'include "yaml"'),
}
# The operator fails on a key that an input lacks, and Helm would not. Its toYaml keeps the last
# line break. Its slugify also transliterates and shortens, which is not imitated here.
_HELPERS = r"""
{{- define "need" }}
  {{- $holder := first . }}
  {{- range rest . }}
    {{- if not (and (kindIs "map" $holder) (hasKey $holder .)) }}
      {{- fail (printf "krmfn-missing-key %s" .) }}
    {{- end }}
    {{- $holder = get $holder . }}
  {{- end }}found
{{- end }}
{{- define "yaml" }}{{ toYaml . }}{{ "\n" }}{{ end }}
{{- define "slugify" }}
  {{- $words := . | replace "&" "and" | replace "@" "at" | replace "'" "" | replace "\"" "" }}
  {{- $slug := regexReplaceAll "[^a-z0-9_]+" (lower $words) "-" | trimAll "-_" }}
  {{- if or (regexMatch "[^ -~]" .) (gt (len $slug) 63) }}{{ fail "slugify" }}{{ end }}
  {{- $slug }}
{{- end }}
"""
_EACH_INPUT = """
{{- range $number := until (int $data.count) }}{{ range $data.inputs }}
  {{- $texts = append $texts (include (printf "sets/templates/_%d.tpl" $number) (deepCopy .)) }}
{{- end }}{{ end }}
"""
_EACH_VALUE = '{{- range $data }}{{ $texts = append $texts (include "yaml" .) }}{{ end }}'
_MAIN = """
{{- $data := mustFromJson .Values.data }}{{ $texts := list }}BODY
kind: Texts
texts: {{ toJson $texts | b64enc | quote }}
"""


class NotExpandedError(KrmError):
    """krmfn cannot work out what the operator makes. The operator itself may well succeed."""

    code = "not-followed"


class OperatorFailsError(KrmError):
    code = "build-failed"


def as_templates(values: Sequence[Any]) -> list[str]:
    """The operator prints each of `spec.resources` as YAML first, which decides on its quotes."""
    return _run(_EACH_VALUE, values, {}) if values else []


def expanded(
    templates: Sequence[str], inputs: Sequence[Mapping[str, Any]], unknown: Collection[str]
) -> list[list[str]]:
    """For each template, its text for each input. The keys in `unknown` hold placeholders."""
    for action in (action for text in templates for action in _ACTION.findall(text)):
        used = sorted(set(re.findall(r"\w+", action)).intersection(unknown))
        if used and not _COPYING.fullmatch(action):
            raise NotExpandedError(f"its template works with {used[0]}, whose value is not known")
    files = {f"templates/_{n}.tpl": _for_helm(text).encode() for n, text in enumerate(templates)}
    texts = _run(_EACH_INPUT, {"count": len(templates), "inputs": inputs}, files)
    if any("<no value>" in text for text in texts):
        raise NotExpandedError("its template prints a value that is null or missing")
    return [texts[start : start + len(inputs)] for start in range(0, len(texts), len(inputs))]


def _for_helm(text: str) -> str:
    parts = _ACTION.split(text)
    if any("<<" in part for part in parts[::2]):
        raise NotExpandedError("its template has a << that is not closed")
    parts[::2] = [part.replace("{", '{{ "{" }}') for part in parts[::2]]
    parts[1::2] = ["{{" + _action_for_helm(part) + "}}" for part in parts[1::2]]
    return "".join(["{{ $inputs := . }}", *parts])


def _action_for_helm(action: str) -> str:
    return action if action.lstrip("- \n").startswith("/*") else _TOKEN.sub(_token_for_helm, action)


def _token_for_helm(found: re.Match[str]) -> str:
    if keys := found["keys"]:
        holder = _REWRITTEN.get(found["holder"], found["holder"]) or ""
        names = " ".join(map(json.dumps, keys.split(".")[1:]))
        return f'(and (include "need" (list {holder or "."} {names})) {holder}{keys})'
    if (word := found["word"]) and word not in _SHARED and word not in _REWRITTEN:
        raise NotExpandedError(f"its template uses {word}, which krmfn does not run")
    return _REWRITTEN.get(word, found[0])


def _run(body: str, data: object, files: Mapping[str, bytes]) -> list[str]:
    own = {
        "Chart.yaml": "{apiVersion: v2, name: sets, version: 1.0.0}",
        "templates/_helpers.tpl": _HELPERS,
        "templates/main.yaml": _MAIN.replace("BODY", body),
    }
    chart = ChartFiles({**files, **{path: text.encode() for path, text in own.items()}})
    request = template.Request("sets", "default", {"data": json.dumps(data)}, {})
    try:
        (printed,) = objects_in(documents(template.nearest(4).template(chart, request)))
    except template.HelmError as error:  # its text may quote a Secret in the template
        if missing := _MISSING.search(str(error)):
            message = f"its template uses {missing[1]}, which an input does not have"
            raise OperatorFailsError(message) from None
        message = "Helm cannot run its template; 'flux-operator build resourceset' may say why"
        raise NotExpandedError(message) from None
    except KrmError as error:
        raise NotExpandedError(error.message) from None
    texts: list[str] = json.loads(base64.b64decode(printed["texts"]))
    return texts
