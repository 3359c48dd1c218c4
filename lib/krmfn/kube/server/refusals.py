"""Reading the API server's refusals: which field of the object each is about, and why."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from krmfn.kube.server.process import Response
from krmfn.kube.server.questions import Fault
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping, mappings
from krmfn.yaml.path import value_at

_SCHEMA_FAULTS = re.compile(
    r"failed to create typed patch object \(.*?\): (?:errors:\n)?(.*)", re.S
)
_SCHEMA_FAULT = re.compile(
    r"\s*(.*?): (field not declared in schema|expected .*|duplicate entries .*|element \d+: .*)"
)
_UNREADABLE = re.compile(
    r"failed to convert new object .*?Kind=\w+: (?:error decoding from json: )?(.*)"
)
_KEYS = re.compile(r'\[((?:\w+=(?:"(?:[^"\\]|\\.)*"|[^],]*),?)*)\]')
_KEY = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|[^],]*)')
_QUOTED_VALUE = re.compile(r'Invalid value: ("(?:[^"\\]|\\.)*"): ')
_NOISE = re.compile(r"\s*\((?:e\.g\. .*)?regex used for validation is .*\)|\S+ in body ")
_WHOLE_VALUE = re.compile(
    r'(?:Invalid|Unsupported) value: (?:"(?:object|array|string|integer)"|null|[{[].*[]}]): '
)
_MOST_SHOWN = 400
# Values that public repositories use, and that only an alpha feature allows. Switching all of those
# features on would also make the server refuse what clusters accept.
_ALPHA_GATES = {("HorizontalPodAutoscaler", "spec.minReplicas", "0"): "HPAScaleToZero"}
_TYPES = {"string": "text", "numeric": "a number", "boolean": "true or false", "map": "a mapping"}
_TYPES |= {"list": "a list", "any": "text or a number"}
_PLAINER = {
    "quantities must match": "is not a quantity; write one such as 500m, 2 or 1Gi",
    "illegal base64": "is not base64; encode it, or put it under stringData if this is a Secret",
    "cannot convert float64 to int": "must be a whole number",
}


def schema_faults(response: Response, sent: Any) -> list[Fault]:
    """Unknown fields and wrong types. The server looks no further at an object that has one."""
    found = _SCHEMA_FAULTS.match(str(response.body.get("message")))
    faults = []
    for line in found[1].splitlines() if found else ():
        if not (parts := _SCHEMA_FAULT.fullmatch(line)):
            faults.append(Fault("invalid-object", (), line.strip()))
            continue
        steps, problem = steps_in(sent, parts[1]), parts[2]
        if problem.startswith("field not declared"):
            faults.append(Fault("unknown-field", steps, f"{sent['kind']} has no such field"))
        elif problem.startswith("duplicate"):
            keys = problem.rpartition("key ")[2]
            last = steps_in(sent, f"{parts[1]}{keys}")
            faults.append(Fault("invalid-object", last, f"lists {keys} twice; keep one"))
        elif problem.startswith("element"):
            index = int(problem.split()[1].rstrip(":"))
            said = "must be a mapping" if "may not have" in problem else problem.partition(": ")[2]
            faults.append(Fault("invalid-object", (*steps, index), said))
        else:
            faults.append(
                Fault("invalid-object", steps, _wrong_type(problem, value_at(sent, steps)))
            )
    return faults


def unreadable_value(response: Response) -> str | None:
    """Why the server cannot decode a value, such as a quantity. It does not say which one."""
    said = str(response.body.get("message"))
    if found := _UNREADABLE.match(said):
        return next((text for start, text in _PLAINER.items() if start in found[1]), found[1])
    return said[:_MOST_SHOWN] if response.status in (400, 413) else None


def validation_faults(response: Response, sent: Any) -> Iterator[Fault]:
    """What the rules of the kind refuse, CEL rules included."""
    for cause in mappings(mapping(response.body.get("details")).get("causes")):
        said, field = str(cause.get("message")), str(cause.get("field", ""))
        # An internal error is about an object that only the cluster has, such as a Namespace.
        if cause.get("reason") == "InternalError" or "rules were not checked" in said:
            continue
        steps = steps_in(sent, f".{field}") if field not in ("", "<nil>", "[]") else ()
        # For a label or a key, the server names only the mapping, and quotes the faulty text.
        if isinstance(holder := value_at(sent, steps), dict) and (
            quoted := _QUOTED_VALUE.match(said)
        ):
            text = _decoded(quoted[1])
            steps = (*steps, *[key for key, child in holder.items() if text in (key, child)][:1])
        said = _WHOLE_VALUE.sub("", _NOISE.sub("", said.partition("\n")[0]), count=1)
        said = "must be JSON" if "looking for beginning of value" in said else said
        said = said.replace("Required value", "is required").removeprefix("Forbidden: ")
        said = said[:1].lower() + said[1:_MOST_SHOWN]
        if gate := _ALPHA_GATES.get((sent["kind"], field, repr(value_at(sent, steps)))):
            said += f", unless your cluster has the feature gate {gate}"
        yield Fault("invalid-object", steps, said, is_refused=not gate)


def steps_in(value: Any, path: str) -> Steps:
    """Follows a path as the server writes it. Keys are not quoted there, so the object decides.

    The steps go on past the last field that the object has.
    """
    steps: list[str | int] = []
    while path and (found := _first_step(value, path)):
        step, path = found
        steps.append(step)
        value = value[step]
    rest = (inner or key for inner, key in re.findall(r"\[([^]]*)\]|([^.[]+)", path))
    return (*steps, *(int(step) if step.isdecimal() else step for step in rest))


def _first_step(value: Any, path: str) -> tuple[str | int, str] | None:
    if isinstance(value, dict):
        for key in sorted(value, key=len, reverse=True):
            for written in (f".{key}", f"[{key}]", f".[{key}]"):
                if path.startswith(written) and path[len(written) :][:1] in ("", ".", "["):
                    return key, path[len(written) :]
    elif isinstance(value, list) and (found := re.match(r"\[(\d+)\]", path)):
        return (int(found[1]), path[found.end() :]) if int(found[1]) < len(value) else None
    elif isinstance(value, list) and (found := _KEYS.match(path)):
        keys, rest = {k: _decoded(v) for k, v in _KEY.findall(found[1])}, path[found.end() :]
        fitting = [
            index
            for index, element in enumerate(value)
            # A key that the element lacks is left out of the path, or has its default value.
            if all(mapping(element).get(key, wanted) == wanted for key, wanted in keys.items())
            if not rest or _first_step(element, rest)
        ]
        exact = [index for index in fitting if keys.keys() & mapping(value[index]).keys()]
        return ((exact or fitting)[-1], rest) if fitting else None
    return None


def _decoded(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return text


def _wrong_type(problem: str, found: Any) -> str:
    wanted = re.split("[ ,]", problem)[1]
    kinds = {str: "text", bool: "true or false", dict: "a mapping", list: "a list"}
    message = f"must be {_TYPES.get(wanted, wanted)}, but is {kinds.get(type(found), 'a number')}"
    if wanted == "string" and not isinstance(found, dict | list):
        return f"{message}; put it in quotes"
    return message
