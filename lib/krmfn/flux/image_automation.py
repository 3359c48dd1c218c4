"""The `$imagepolicy` comments by which Flux's image automation finds the lines to update."""

from krmfn.yaml import Document, Path

MARK = "$imagepolicy"


def marker_on(document: Document, field: Path) -> str | None:
    comment = document.comment(field)
    return comment if comment and MARK in comment else None
