"""The one place that hides credentials in an object, for all output and for the cache."""

import re
from typing import Any

from krmfn.core import urls
from krmfn.core.stream import documents_in
from krmfn.yaml import dump
from krmfn.yaml.data import mapping

MASK = "***"
# These annotations repeat the whole object.
COPIES = ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original")
_SECTIONS = ("data", "stringData")
_SECRET_POINTER = re.compile(r"/?$|/(?:data|stringData)(?:/|$)")
_SECRET_IN_TEXT = re.compile(r"""kind["']?\s*:\s*["']?Secret""")
_CONTENT_IN_TEXT = re.compile(r"""\b(?:data|stringData|literals|patch)["']?\s*:""")
_SOURCE_GROUP = "source.toolkit.fluxcd.io/"


def masked(node: Any) -> Any:
    """The same data without the content of Secrets, and without credentials in URLs.

    A Secret keeps its keys. It may stand anywhere: in Helm values, in a patch, or in YAML text.
    """
    if isinstance(node, list):
        return list(map(masked, node))
    if isinstance(node, str):
        return _masked_text(node)
    if not isinstance(node, dict) or node.get("kind") == "CustomResourceDefinition":
        return node
    shown = {key: masked(child) for key, child in node.items() if key not in COPIES}
    if node.get("kind") == "Secret":
        shown.pop("sops", None)
        return _without_content(shown)
    if node.get("kind") == "Catalog" or str(node.get("apiVersion")).startswith(_SOURCE_GROUP):
        return shown | {"spec": urls.redacted(node["spec"])} if "spec" in node else shown
    if isinstance(node.get("patch"), str):
        shown["patch"] = masked_patch(shown["patch"], node.get("target"))
    if node.get("kind") == "SecretGenerator":
        return _without_literals(shown)
    for key, generators in shown.items():
        if key.lower() == "secretgenerator" and isinstance(generators, list):
            shown[key] = list(map(_without_literals, generators))
    return shown


def masked_patch(text: str, target: Any) -> str:
    """A kustomize patch, without what it would write into a Secret that its target selects."""
    kind = str(mapping(target).get("kind") or "")
    if not target or (kind.isalnum() and kind != "Secret"):
        return text
    if not (documents := [item.value for item in documents_in(text)]):
        return MASK
    shown = [
        list(map(_without_value, each)) if isinstance(each, list) else _without_content(each)
        for each in documents
    ]
    return text if shown == documents else "---\n".join(map(dump, shown))


def masked_assignment(text: Any) -> str:
    """For a generator's literal, or a line of its env file."""
    name = re.match(r"[A-Za-z_][\w.-]*=(?!=|$)", str(text))
    return f"{name[0] if name else ''}{MASK}"


def has_secret(value: Any) -> bool:
    """Whether an object has something to mask. What SOPS has encrypted is no secret."""
    return "mac" not in mapping(mapping(value).get("sops")) and masked(value) != value


def _masked_text(text: str) -> str:
    if "Secret" in text and _SECRET_IN_TEXT.search(text) and _CONTENT_IN_TEXT.search(text):
        documents = [item.value for item in documents_in(text)]
        if not documents or not all(isinstance(each, dict | list) for each in documents):
            return MASK  # such as a template, in which the content cannot be found
        if (shown := masked(documents)) != documents:
            return "---\n".join(map(dump, shown))
    return urls.without_credentials(text) if "://" in text else text


def _without_content(secret: Any) -> Any:
    if not isinstance(secret, dict):
        return MASK
    hidden = {
        section: dict.fromkeys(data, MASK) if isinstance(data, dict) else MASK
        for section in _SECTIONS
        if (data := secret.get(section))
    }
    return secret | hidden


def _without_value(operation: Any) -> Any:
    """For an operation of a JSON patch."""
    if not isinstance(operation, dict):
        return MASK
    if "value" not in operation or not _SECRET_POINTER.match(str(operation.get("path"))):
        return operation
    value = operation["value"]
    return operation | {"value": dict.fromkeys(value, MASK) if isinstance(value, dict) else MASK}


def _without_literals(generator: Any) -> Any:
    if not isinstance(generator, dict):
        return MASK
    hidden = {
        key: list(map(masked_assignment, texts)) if isinstance(texts, list) else MASK
        for key, texts in generator.items()
        if key.lower() == "literals" and texts
    }
    return generator | hidden
