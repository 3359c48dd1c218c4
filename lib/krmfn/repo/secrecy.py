"""Keeping the values of a build's Secrets out of kustomize's messages, and out of the cache."""

import json
import re
from collections.abc import Iterator
from typing import Any

from krmfn.helm.values.objects import is_encrypted_file
from krmfn.kube.secrets import MASK
from krmfn.repo.kustomizations import documents_in, plugin_references
from krmfn.repo.recipes import Recipe
from krmfn.repo.workspace import folder_of, joined
from krmfn.yaml.data import mapping, mappings

_MAY_HOLD = re.compile(rb"""kind["']?\s*:\s*["']?Secret|secretGenerator|stringData""", re.I)
_MAY_BE_INLINE = ("patchesstrategicmerge", "generators", "transformers")
_WORD = re.compile(r"[^\W_]+")
# Where kustomize's messages start and stop quoting their input.
_QUOTATION = re.compile(r"(?:\[(?!no[A-Z])|(?<!\$)\{|`)(?:.*[\]}`]|.*)")
# A generated Secret's value stands here in base64.
_VALUE = re.compile(r"(?<=out of bounds for value ).*")
_LEFT_OUT = "... (this may quote a Secret; run kustomize build to see it)"


def secret_texts(recipe: Recipe) -> list[str]:
    """What the files give for Secrets, unless it is encrypted."""
    return [
        text
        for path, content in recipe.files.items()
        if path not in recipe.data_files and _MAY_HOLD.search(content)
        for text in _secrets_in_file(content.decode(errors="replace"), folder_of(path), recipe)
        if text and not text.startswith("ENC[") and not is_encrypted_file(text.encode())
    ]


def without_secrets(message: str, recipe: Recipe) -> str:
    """A quotation may be encoded, so it goes whole. Elsewhere each word of a Secret is masked."""
    texts = secret_texts(recipe)
    if not texts and not recipe.remotes:
        return message
    words = {word for text in texts for word in _WORD.findall(f"{text} {json.dumps(text)}")}
    parts = (
        _WORD.sub(lambda found: MASK if found[0] in words else found[0], part)
        for part in _QUOTATION.split(_VALUE.sub(MASK, message), maxsplit=1)
    )
    return _LEFT_OUT.join(parts)


def _secrets_in_file(text: str, folder: str, recipe: Recipe) -> Iterator[str]:
    """kustomize reads some text that we cannot, and then any of it may be secret."""
    if not (items := documents_in(text)) and _MAY_HOLD.search(text.encode(errors="replace")):
        yield text
    for item in items:
        yield from _secrets_in(item.value, folder, recipe)


def _secrets_in(value: Any, folder: str, recipe: Recipe) -> Iterator[str]:
    if not isinstance(value, dict):
        return
    if value.get("kind") == "Secret":
        yield from _texts([value.get("data"), value.get("stringData")])
    fields = {key.lower(): child for key, child in value.items()}
    for generator in mappings(fields.get("secretgenerator")):
        yield from _texts(generator.get("literals"))
        for reference in plugin_references(generator):
            yield from _contents(recipe, folder, reference.text)
    if value.get("kind") == "SecretGenerator":  # its paths count from whichever overlay uses it
        yield from _texts(value.get("literals"))
        for path in recipe.data_files if any(plugin_references(value)) else ():
            yield from _contents(recipe, ".", path)
    for patch in (
        *mappings(fields.get("patches")),
        *mappings(fields.get("patchesjson6902")),
        value,
    ):
        inline = str(patch.get("patch") or "")
        is_for_secret = mapping(patch.get("target")).get("kind") == "Secret"
        texts = [inline, *_contents(recipe, folder, str(patch.get("path") or "."))]
        for item in (item for text in texts for item in documents_in(text)):
            for step in mappings(item.value):
                if is_for_secret or str(step.get("path")).startswith("/stringData"):
                    yield from _texts(step.get("value"))
            if isinstance(item.value, dict) and (is_for_secret or item.kind == "Secret"):
                yield from _texts([item.value.get("data"), item.value.get("stringData")])
    for text in _texts([fields.get(name) for name in _MAY_BE_INLINE]):
        yield from _secrets_in_file(text, folder, recipe) if ":" in text else ()


def _contents(recipe: Recipe, folder: str, name: str) -> list[str]:
    content = recipe.files.get(joined(folder, name))
    return [content.decode(errors="replace")] if content else []


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)
    elif value is not None:
        yield str(value)
