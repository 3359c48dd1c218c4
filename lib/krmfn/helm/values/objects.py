"""Reading the text and the values in a ConfigMap or Secret, without ever quoting them."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.variables import has_placeholder, replace_placeholders, substitute
from krmfn.errors import KrmError, YamlError
from krmfn.helm.values.layers import Gap, Values
from krmfn.yaml import format_path, load_values

WATCH_LABEL = "reconcile.fluxcd.io/watch"
WATCH_ENABLED = "Enabled"

_SOPS_CHECKSUM = re.compile(rb'mac"?\s*[:=]\s*"?ENC\[')
_PLACEHOLDER_LINE = re.compile(r"^\s*\$\{[^}]*\}\s*$", re.M)


def keys_of(item: Resource) -> list[str]:
    """The keys that the object has in a cluster. `binaryData` is never read as values."""
    return list({key: None for section in _sections(item).values() for key in section})


def why_unreadable(item: Resource) -> Gap | None:
    """Why the object's values cannot be known, though its keys can."""
    if item.is_encrypted or (item.kind == "Secret" and _holds_encrypted_file(item)):
        return "encrypted"
    return "redacted" if item.annotations.get(annotations.REDACTED) == "true" else None


def has_unknown_keys(item: Resource) -> bool:
    """Whether it stands for an object of which only the name is known."""
    return why_unreadable(item) == "redacted" and not keys_of(item)


def text_of(item: Resource, key: str) -> str:
    sections = _sections(item)
    section = "stringData" if key in sections.get("stringData", ()) else "data"
    text = sections[section][key]
    if not isinstance(text, str | None):
        message = "must be text; write the values as a block after '|'"
    elif section == "stringData" or item.kind != "Secret" or not text or has_placeholder(text):
        return text or ""
    else:
        with suppress(ValueError):
            return base64.b64decode(re.sub("[\r\n]", "", text), validate=True).decode()
        message = "is not base64 of UTF-8 text; encode it, or move it to stringData"
    raise KrmError(message, item, field=format_path((section, key)), code="invalid-values")


def read_values(
    item: Resource, key: str, variables: Mapping[str, str]
) -> tuple[Values | None, Gap | None]:
    """The values under a key, or why they cannot be known. `variables` are filled in."""
    if gap := why_unreadable(item):
        return None, gap
    text = text_of(item, key)
    is_encoded = item.kind == "Secret" and key not in _sections(item).get("stringData", ())
    if is_encoded and has_placeholder(item.value["data"][key] or ""):
        return None, "templated"
    text = text if is_encoded else substitute(text, variables)
    try:
        return _parsed(text), None
    except YamlError as error:
        if _may_parse_once_substituted(text) and not is_encoded:
            return None, "templated"
        section = "stringData" if item.kind == "Secret" and not is_encoded else "data"
        code = error.code if error.code == "limit-exceeded" else "invalid-values"
        message = f"the values cannot be read at their {error.message}"
        fault = KrmError(message, item, field=format_path((section, key)), code=code)
        fault.inner_line = error.line
        raise fault from None


def watch(item: Resource) -> None:
    """Have Flux reconcile at once when the object changes, as the App platform did."""
    if not item.is_encrypted and WATCH_LABEL not in item.labels:
        item.labels[WATCH_LABEL] = WATCH_ENABLED


# A catalog's or a cluster's values are read once for each of its releases.
_parsed = lru_cache(maxsize=256)(load_values)


def _holds_encrypted_file(secret: Resource) -> bool:
    """Flux also decrypts the files of a secretGenerator, and a whole file under a Secret's key."""
    data = secret.value.get("data")
    for key, text in data.items() if isinstance(data, dict) else ():
        with suppress(ValueError, TypeError):
            if is_encrypted_file(f"{key}=".encode() + base64.b64decode(text)):
                return True
    return False


def is_encrypted_file(content: bytes) -> bool:
    return _SOPS_CHECKSUM.search(content) is not None


def _sections(item: Resource) -> dict[str, dict[str, object]]:
    sections = {}
    for name in ("data", "stringData") if item.kind == "Secret" else ("data",):
        section = item.value.get(name) or {}
        if not isinstance(section, dict):
            raise KrmError("must be a mapping", item, field=name, code="invalid-values")
        sections[name] = section
    return sections


def _may_parse_once_substituted(text: str) -> bool:
    if not has_placeholder(text):
        return False
    try:
        load_values(replace_placeholders(_PLACEHOLDER_LINE.sub("", text), lambda _: "x"))
    except YamlError:
        return False
    return True
