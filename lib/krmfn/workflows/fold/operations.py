"""The smallest patch that turns one object into another."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any

from krmfn.helm.values.layers import differences, leaves, lookup
from krmfn.repo.kustomize.effects import Value
from krmfn.yaml import Document, Steps, dump
from krmfn.yaml.path import pointer_steps, pointer_to

Operation = dict[str, Any]


def changed_paths(before: Value, after: Value, also: Iterable[Steps] = ()) -> list[Steps]:
    paths = list(differences(before, after))
    kept = (path for path in also if lookup(after, path) is not None)
    return paths + [path for path in kept if not any(path[: len(p)] == p for p in paths)]


def merge_patch(after: Value, paths: Iterable[Steps]) -> Value:
    patch, order = Document.from_value({}), [path for path, _ in leaves(after)]
    for path in sorted(paths, key=lambda path: order.index(path) if path in order else len(order)):
        patch.set(path, lookup(after, path))
    return dict(patch.value)


def json_patch(before: Value, after: Value, path: Steps, *, adds: bool = False) -> list[Operation]:
    old, new = lookup(before, path), lookup(after, path)
    if isinstance(old, list) and isinstance(new, list) and old != new:
        return list(_for_list(old, new, path))
    return [_operation(path, None if adds else old, new)]


def guarded(operations: Iterable[Operation], before: Value) -> Iterator[Operation]:
    """Before an element of a list of named entries is edited by its position, its name is tested.

    So the build fails if a base moves that element, and does not edit another one.
    """
    document, tested = Document.from_value(before), None
    for operation in operations:
        element = pointer_steps(operation["path"])[:3]
        is_new = operation["op"] == "add" and operation["path"] == pointer_to(element)
        if len(element) == 3 and not is_new and element != tested:
            name = (*element[:2], int(element[2]), "name")
            yield {"op": "test", "path": pointer_to(name), "value": document.get(name)}
            tested = None if operation["op"] == "remove" else element
        yield operation
        document.patch([operation])


def _operation(path: Steps, old: Any, new: Any) -> Operation:
    if new is None:
        return {"op": "remove", "path": pointer_to(path)}
    return {"op": "add" if old is None else "replace", "path": pointer_to(path), "value": new}


def _for_list(old: list[Any], new: list[Any], path: Steps) -> Iterator[Operation]:
    """Patch a list element by element, so that entries that a base adds later are kept."""
    was, now = ([dump(element) for element in elements] for elements in (old, new))
    for action, start, end, first, last in SequenceMatcher(None, was, now).get_opcodes():
        if action == "equal":
            continue
        paired = min(end - start, last - first)
        for offset in range(paired):
            left, right = (
                {str(first + offset): e} for e in (old[start + offset], new[first + offset])
            )
            for steps in differences(left, right):
                yield _operation((*path, *steps), lookup(left, steps), lookup(right, steps))
        for _ in range(start + paired, end):
            yield _operation((*path, first + paired), True, None)
        for position in range(first + paired, last):
            yield _operation((*path, "-" if end == len(old) else position), None, new[position])
