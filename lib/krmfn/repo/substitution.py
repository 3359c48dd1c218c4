"""A root's `postBuild`: where its variables come from, and what they make of an object."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from krmfn.core.model import nearest
from krmfn.core.positions import Location
from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results, Severity, listed
from krmfn.core.variables import (
    SubstitutionError,
    dollar_texts,
    expand,
    fault_in,
    is_name,
    placeholders,
)
from krmfn.errors import KrmError
from krmfn.flux import post_build
from krmfn.flux.values import Finder
from krmfn.helm.values.objects import has_unknown_keys, keys_of, text_of, why_unreadable
from krmfn.kube.crds import CRD
from krmfn.repo.root import Root
from krmfn.yaml import Steps, format_path
from krmfn.yaml.load import load_loosely


def with_variables(root: Root, find: Finder) -> Root:
    """Later entries of substituteFrom win, Secrets too, and `substitute` beats them all."""
    assert root.flux
    assert root.declaration
    settings, namespace = root.flux.post_build, root.declaration.namespace
    values: dict[str, str | None] = {}
    secret: set[str] = set()
    holders: dict[str, Location] = {}
    unread, is_unseen = [], False
    for reference in settings.substitute_from:
        holder = find(reference.kind, reference.name, namespace)
        found = _values_in(holder) if holder else None
        is_unseen |= found is None
        is_hidden = (
            holder is None or found is None or holder.kind == "Secret" or why_unreadable(holder)
        )
        unread += [f"{reference.kind} {namespace}/{reference.name}"] if is_hidden else []
        if holder and found:
            values |= found
            holders |= {name: Location(holder, ("data", name)) for name in found}
            secret = secret | found.keys() if is_hidden else secret - found.keys()
    values |= settings.substitute
    secret -= settings.substitute.keys()
    field = ("spec", "postBuild", "substitute")
    holders |= {name: Location(root.declaration, (*field, name)) for name in settings.substitute}
    texts = {name: text and text.replace("\n", "") for name, text in values.items()}
    return replace(
        root,
        variables={name: text or "" for name, text in texts.items() if name not in secret},
        secret_variables={name: texts[name] for name in secret},
        variable_holders=holders,
        unread_variables=tuple(unread),
        has_unseen_variables=is_unseen,
        substitutes=bool(values) or is_unseen or settings.substitute_strategy == "Always",
    )


def check_names(root: Root, results: Results) -> None:
    for name, location in root.variable_holders.items():
        if not is_name(name):
            results.error(
                f"the variable {name} makes Flux fail the whole Kustomization: a name has only "
                "letters, digits and _, and starts with no digit; rename it",
                root.declaration,
                field="spec.postBuild",
                location=location,
                code="variable-invalid",
            )


def filled(item: Resource, variables: Mapping[str, str]) -> Resource:
    """Fill in `variables`. If that fails, return the object as it is: validate-app reports it."""
    try:
        return post_build.substituted(item, variables)
    except KrmError:
        return item


def expanded(
    item: Resource, text: str, root: Root, results: Results, show_secrets: bool
) -> dict[str, Any] | None:
    """What Flux makes of an object that kustomize printed as `text`. None if it stays as it is."""

    def lookup(name: str) -> str | None:
        is_shown = show_secrets and name in root.secret_variables
        return root.secret_variables[name] if is_shown else root.value_of(name)

    def with_defaults(name: str) -> str | None:
        is_unseen = lookup(name) is None and name not in root.secret_variables
        has_default = (each.has_default for each in placeholders(text) if each.name == name)
        return "" if is_unseen and any(has_default) else lookup(name)

    try:
        result = expand(text, lookup)
        try:
            value = None if result == text else load_loosely(result)
        except KrmError:
            # A placeholder that stays may stand for syntax, as ${q:='} does for a quote.
            value = load_loosely(expand(text, with_defaults))
        if value is not None and not isinstance(value["metadata"], dict):
            raise TypeError
    except SubstitutionError as error:
        faults = ((at, each, fault_in(each)) for at, each in dollar_texts(item.value))
        places = (_location(item, at, each, fault.start) for at, each, fault in faults if fault)
        _report(error.message, next(places, Location(item)), error.code, results)
        return None
    except (KrmError, TypeError, KeyError):
        message = "it is no longer YAML once Flux has substituted its variables; quote their values"
        _report(message, Location(item), "variable-invalid", results)
        return None
    return value


def _values_in(holder: Resource) -> dict[str, str | None] | None:
    try:
        if has_unknown_keys(holder):
            return None
        return {
            key: None if why_unreadable(holder) else text_of(holder, key) for key in keys_of(holder)
        }
    except KrmError:
        return None


def _unset(text: str, root: Root) -> Iterator[tuple[str, int]]:
    """The variables that come out empty with no default, and where they stand."""
    pending = placeholders(text, any_name=True)
    for found in pending:
        value = root.value_of(found.name)
        if value == "" and found.name not in root.variables and not found.has_default:
            yield found.name, found.start
        if value == "" or not found.has_default:
            pending += (each for each in found.arguments if not isinstance(each, str))


def unset_in(item: Resource, printed: str, root: Root, *, is_strict: bool) -> Iterator[Result]:
    """A finding for each field with a variable that is not set. A strict Flux fails on those."""
    if post_build.is_exempt(item) or fault_in(printed) or not any(_unset(printed, root)):
        return
    for steps, text in dollar_texts(item.value):
        is_help = item.kind == CRD and steps[-1] == "description"
        if not (unset := dict(_unset(text, root))) or (is_help and not is_strict):
            continue
        is_secret = item.kind == "Secret" and steps[0] != "metadata"
        is_slip = any(nearest(name, [*root.variables, *root.secret_variables]) for name in unset)
        message = (
            f"it uses {'a variable' if is_secret else listed(list(unset))}, which postBuild does "
            f"not set, so Flux {'fails, or before 2.9 ' if is_strict else ''}leaves that empty. "
            "Set the variable, or write $${...} to keep the text"
        )
        severity: Severity = "error" if is_strict or is_slip else "warning"
        at, field = _location(item, steps, text, min(unset.values())), format_path(steps)
        yield Result(severity, "variable-undefined", message, item, field, location=at)


def _report(message: str, location: Location, code: str, results: Results) -> None:
    results.error(message, location.item, field=location.path, location=location, code=code)


def _location(item: Resource, steps: Steps, text: str, offset: int) -> Location:
    return Location(item, steps, text.count("\n", 0, offset) + 1 if "\n" in text else None)
