"""A build's files with a stand-in for each value of a Secret.

kustomize's errors quote their input, in any encoding. So when a build with Secrets fails, it is
run again on these files, and only the error of that run is shown.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from krmfn.core.stream import documents_in
from krmfn.helm.values.objects import is_encrypted_file
from krmfn.kube.secrets import MASK, has_secret, masked, masked_assignment, masked_patch
from krmfn.repo.kustomizations import plugin_references
from krmfn.repo.paths import folder_of, joined
from krmfn.repo.recipes import Recipe
from krmfn.yaml import dump
from krmfn.yaml.data import mapping, mappings

_MAY_HOLD = re.compile(rb"""kind["']?\s*:\s*["']?Secret|secretGenerator|stringData""", re.I)
_PATCH_LISTS = ("patches", "patchesjson6902")


def with_stand_ins(recipe: Recipe) -> Recipe | None:
    """None if the recipe has no Secret's value, other than encrypted ones."""
    changed = {
        path: new.encode()
        for file, content in recipe.files.items()
        if file not in recipe.data_files and _MAY_HOLD.search(content.replace(b"\0", b""))
        for path, new in _stand_ins(file, recipe)
        if new != _text(recipe, path)
    }
    return replace(recipe, files=recipe.files | changed) if changed else None


def with_secrets_masked(recipe: Recipe) -> Recipe | None:
    """Like `with_stand_ins`, but only if that changes no object other than the Secrets."""
    if recipe.copies_values or not (other := with_stand_ins(recipe)):
        return None
    for path in (path for path, content in recipe.files.items() if other.files[path] != content):
        hidden = [item for item in documents_in(_text(recipe, path)) if has_secret(item.value)]
        if not hidden or any(item.kind != "Secret" for item in hidden):
            return None
    return other


def _stand_ins(file: str, recipe: Recipe) -> Iterator[tuple[str, str]]:
    """The new text of a YAML file, and of the files that it names for a Secret."""
    text, folder = _text(recipe, file), folder_of(file)
    documents = [item.value for item in documents_in(text)]
    if not documents:  # kustomize reads some text that we cannot, and any of it may be secret
        yield file, MASK
    elif any(map(has_secret, documents)):
        yield file, "---\n".join(map(dump, masked(documents)))
    # A plugin's paths count from whichever overlay uses it, so treat all data files as secret.
    secret_files = set(recipe.data_files if "SecretGenerator" in text else ())
    for document in map(mapping, documents):
        fields = {key.lower(): child for key, child in document.items()}
        for generator in mappings(fields.get("secretgenerator")):
            secret_files.update(joined(folder, each.text) for each in plugin_references(generator))
        patches = (each for key in _PATCH_LISTS for each in mappings(fields.get(key)))
        for patch in (document, *patches):
            if (path := joined(folder, str(patch.get("path")))) in recipe.files:
                yield path, masked_patch(_text(recipe, path), patch.get("target"))
    for path in secret_files.intersection(recipe.files):
        if not is_encrypted_file(recipe.files[path]):
            lines = map(str.strip, _text(recipe, path).splitlines())
            filled = (line for line in lines if line and not line.startswith("#"))
            yield path, "\n".join(map(masked_assignment, filled))


def _text(recipe: Recipe, path: str) -> str:
    return recipe.files[path].decode(errors="replace")
