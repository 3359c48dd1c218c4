"""JSON patch (RFC 6902) on plain values."""

from collections.abc import Mapping, Sequence
from typing import Any

import jsonpatch
from jsonpointer import JsonPointerException

from krmfn.errors import KrmError
from krmfn.yaml.data import copied


def patched(value: Any, operations: Sequence[Mapping[str, Any]], item: Any = None) -> Any:
    result = copied(value)
    for number, operation in enumerate(operations, start=1):
        try:
            result = jsonpatch.apply_patch(result, [copied(operation)], in_place=True)
        except (jsonpatch.JsonPatchException, JsonPointerException, TypeError, KeyError) as error:
            # The library's messages print the whole object, which may be a Secret.
            if isinstance(error, jsonpatch.JsonPatchTestFailed):
                cause = "the test does not hold"
            elif isinstance(error, jsonpatch.InvalidJsonPatch):
                cause = "it is not a valid JSON patch operation"
            else:
                cause = "the object has no such path"
            message = (
                f"patch operation {number} ({operation.get('op')} {operation.get('path')}) "
                f"failed: {cause}"
            )
            raise KrmError(message, item, code="patch-failed") from None
    return result
