"""What the API server may refuse in an object, and masking or normalising it would hide."""

import base64
import json
import re
from collections.abc import Iterator

from krmfn.kube.kinds import is_custom_group
from krmfn.kube.manifests import Flaw, Object, identity, is_secret, with_decoded_data
from krmfn.yaml.data import mapping
from krmfn.yaml.path import scalars_in

_MOST_SECRET_BYTES = 2**20
_JSON_KEYS = (".dockerconfigjson", ".dockercfg")


def flaws_in(value: Object) -> tuple[Flaw, ...]:
    """The nulls of a custom object, and whatever is odd about a Secret's entries."""
    if is_secret(value):
        return () if "sops" in value else tuple(_in_secret(value))
    is_custom = is_custom_group(identity(value).group) and "spec" in value
    scalars = scalars_in(value["spec"], ("spec",)) if is_custom else ()
    return tuple((steps, None) for steps, scalar in scalars if scalar is None)


def _in_secret(secret: Object) -> Iterator[Flaw]:
    """A later flaw of a field replaces an earlier one."""
    written = mapping(secret.get("data")) | mapping(secret.get("stringData"))
    decoded = mapping(with_decoded_data(secret).get("data"))
    texts = {key: str(text) for key, text in decoded.items() if "${" not in str(written.get(key))}
    for key, text in texts.items():
        if not text:
            yield ("data", key), ""
        elif key in _JSON_KEYS and "${" not in text and not _is_json(text):
            yield ("data", key), base64.b64encode(b"?").decode()
    if sum(map(len, texts.values())) > _MOST_SECRET_BYTES:
        yield (
            ("data", max(texts, key=lambda key: len(texts[key]))),
            "AAAA" * (_MOST_SECRET_BYTES // 3 + 1),
        )
    for section in ("data", "stringData"):
        for key, entry in mapping(secret.get(section)).items():
            if not isinstance(entry, str | None):
                yield ("data", key), type(entry)() if isinstance(entry, dict | list) else 0
            elif section == "data" and entry and "${" not in entry and not _is_base64(entry):
                yield ("data", key), "!"
        if not isinstance(secret.get(section), dict | None):
            yield ("data",), 0


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _is_base64(text: str) -> bool:
    text = text.replace("\n", "").replace("\r", "")
    return len(text) % 4 == 0 and bool(re.fullmatch(r"[A-Za-z0-9+/]*={0,2}", text))
