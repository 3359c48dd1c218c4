"""The objects that Flux Operator makes of a ResourceSet whose inputs are all in git."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any, NamedTuple

from krmfn.core import annotations, cache
from krmfn.core.model import Model
from krmfn.core.resource import Resource
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.flux import operator_templates
from krmfn.flux.groups import OPERATOR_GROUP
from krmfn.flux.operator_templates import NotExpandedError, OperatorFailsError
from krmfn.flux.values import Finder
from krmfn.helm.output import documents, objects_in
from krmfn.helm.values.objects import why_unreadable
from krmfn.kube.manifests import Object, identity, with_metadata
from krmfn.kube.secrets import has_secret
from krmfn.yaml import Steps
from krmfn.yaml.data import mapping

_RECONCILE, _COPY_FROM = f"{OPERATOR_GROUP}/reconcile", f"{OPERATOR_GROUP}/copyFrom"
_FROM_THE_CLUSTER = (f"{OPERATOR_GROUP}/checksumFrom", f"{OPERATOR_GROUP}/convertKubeConfigFrom")
_CONTENT = ("data", "stringData", "binaryData", "sops")
_MOST_PERMUTATIONS = 10_000  # the operator's own limit
_CACHE = "resource-sets-1"

Input = dict[str, Any]


class _Selector(Model):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[Any, ...] = ()


class _Provider(Model):
    name: str = ""
    selector: _Selector = _Selector()


class _Strategy(Model):
    name: str = "Flatten"
    include_empty_providers: bool = False


class _Step(Model):
    resources: tuple[dict[str, Any], ...] = ()
    resources_template: str = ""


class _Spec(_Step):
    inputs: tuple[Input, ...] = ()
    inputs_from: tuple[_Provider, ...] = ()
    input_strategy: _Strategy = _Strategy()
    steps: tuple[_Step, ...] = ()
    common_metadata: dict[str, dict[str, str] | None] | None = None


class Made(NamedTuple):
    value: Object
    template: Steps  # the field of the ResourceSet that it is made from


def needs_providers(item: Resource) -> bool:
    return bool(item.get("spec.inputsFrom"))


def objects_of(item: Resource, providers: Sequence[Resource], find: Finder) -> list[Made]:
    """`providers` are the cluster's. Raises NotExpandedError or OperatorFailsError."""
    spec = item.read(_Spec)
    inputs = _inputs(item, spec, providers)
    if spec.inputs_from and not inputs:
        return []
    templates = dict(_templates(spec))
    asked = json.dumps([list(templates.values()), inputs or [{}]])
    found: dict[object, Made] = {}
    for field, objects in zip(templates, _expanded(asked), strict=True):
        for value in objects:
            notes = mapping(value["metadata"].get("annotations"))
            if unknown := next(filter(notes.get, _FROM_THE_CLUSTER), None):
                raise NotExpandedError(f"it uses {unknown}, which reads from the cluster")
            # The operator leaves out a disabled object, except from `resources` without inputs.
            if notes.get(_RECONCILE) != "disabled" or not (inputs or isinstance(field[-1], str)):
                value = _with_copied_data(value, notes.get(_COPY_FROM), find)
                for section, entries in (spec.common_metadata or {}).items():
                    value = with_metadata(value, section, entries or {})
                found.setdefault(identity(value), Made(value, field))
    return list(found.values())


def _templates(spec: _Spec) -> Iterator[tuple[Steps, Object | str]]:
    steps: dict[Steps, _Step] = {
        ("spec", "steps", number): step for number, step in enumerate(spec.steps)
    }
    for at, step in (steps or {("spec",): spec}).items():
        yield from (((*at, "resources", n), each) for n, each in enumerate(step.resources))
        if step.resources_template:
            yield (*at, "resourcesTemplate"), step.resources_template


def _inputs(item: Resource, spec: _Spec, providers: Sequence[Resource]) -> list[Input]:
    sets = [(item, list(spec.inputs))]
    for provider in _selected(item, spec, providers):
        if (kind := provider.get("spec.type")) != "Static":
            raise NotExpandedError(f"its inputs come from {provider}, whose type is {kind}")
        # Its `id` is made of the UID that the cluster gives it.
        sets.append((provider, [mapping(provider.get("spec.defaultValues")) | {"id": "${id}"}]))
    sets = [(owner, [own | {"provider": _named(owner)} for own in each]) for owner, each in sets]
    if spec.input_strategy.name == "Flatten":
        return [own for _, each in sets for own in each]
    keeps_empty = spec.input_strategy.include_empty_providers
    return list(_permuted([(owner, each) for owner, each in sets if each or keeps_empty]))


def _selected(item: Resource, spec: _Spec, providers: Sequence[Resource]) -> list[Resource]:
    beside = {each.name: each for each in reversed(providers) if each.namespace == item.namespace}
    names = set()
    for name, selector in ((each.name, each.selector) for each in spec.inputs_from):
        wanted = (selector.match_labels or {}).items()
        found = [each for each in beside if wanted <= dict(beside[each].labels).items()]
        found = [name] * (name in beside) if name else found
        if selector.match_expressions:
            raise NotExpandedError("it selects its input providers with matchExpressions")
        if not found:
            raise NotExpandedError(f"its input provider {name}".strip() + " is not in view")
        names.update(found)
    return [beside[name] for name in sorted(names)]


def _named(owner: Resource) -> dict[str, str]:
    return {
        "apiVersion": owner.api_version,
        "kind": owner.kind,
        "name": owner.name,
        "namespace": owner.namespace,
    }


def _permuted(sets: Sequence[tuple[Resource, list[Input]]]) -> Iterator[Input]:
    """Each combination has one input of each owner, under the owner's name."""
    if prod(len(each) for _, each in sets) > _MOST_PERMUTATIONS:
        raise OperatorFailsError(f"its inputs have over {_MOST_PERMUTATIONS:,} permutations")
    keys = ["_".join(re.findall("[a-z0-9]+", owner.name.lower())) for owner, _ in sets]
    for chosen in product(*(enumerate(each) for _, each in sets)) if sets else ():
        named = list(zip(keys, chosen, strict=True))
        checksum = zlib.adler32("/".join(f"{key}={n}" for key, (n, _) in named).encode())
        yield {key: own for key, (_, own) in named} | {"id": str(checksum)}


@lru_cache(maxsize=256)
def _expanded(asked: str) -> list[list[Object]]:
    """The objects of each template. `asked` has the templates and the inputs, as JSON."""
    found: list[list[Object]] | None = cache.load_data(_CACHE, key := cache.key_of(asked))
    if found is not None:
        return found
    templates, inputs = json.loads(asked)
    active = {n: each for n, each in enumerate(templates) if "<<" in str(each)}
    values = {n: each for n, each in active.items() if isinstance(each, dict)}
    active |= zip(values, operator_templates.as_templates(list(values.values())), strict=True)
    texts: dict[int, list[str]] = {}
    if active:
        runs = operator_templates.expanded(list(active.values()), inputs, _unknown_keys(inputs))
        texts = dict(zip(active, runs, strict=True))
    found = [_objects(texts.get(number, [each])) for number, each in enumerate(templates)]
    if active and not has_secret(found):
        cache.store_data(_CACHE, key, found)
    return found


def _objects(results: Sequence[Object | str]) -> list[Object]:
    found = []
    try:
        for each in results:
            found += [each] if isinstance(each, dict) else objects_in(documents(each))
    except KrmError:
        raise OperatorFailsError("its template does not give valid YAML") from None
    if not all(isinstance(value.get("metadata"), dict) and value.get("kind") for value in found):
        raise NotExpandedError("its template gives YAML that is no Kubernetes object")
    return found


def _unknown_keys(node: Any) -> set[str]:
    """The keys under which the inputs have a placeholder, at any depth."""
    if isinstance(node, list):
        return set().union(*map(_unknown_keys, node))
    unknown = {key: child for key, child in mapping(node).items() if has_placeholder(str(child))}
    return {*unknown, *_unknown_keys(list(unknown.values()))} if unknown else set()


def _with_copied_data(value: Object, source: object, find: Finder) -> Object:
    if not source or value["kind"] not in ("ConfigMap", "Secret"):
        return value
    namespace, _, name = str(source).partition("/")
    original = find(value["kind"], name, namespace)
    if original is None:
        return with_metadata(value, "annotations", {annotations.REDACTED: "true"})
    copy = value | {part: original.value[part] for part in _CONTENT if part in original.value}
    is_redacted = why_unreadable(original) == "redacted"
    return with_metadata(copy, "annotations", {annotations.REDACTED: "true"} if is_redacted else {})
