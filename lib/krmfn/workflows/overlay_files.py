"""The files that migrate keeps in an overlay until they are folded."""

FOLDER = "helmreleases"


def is_own_file(path: str) -> bool:
    return f"/{FOLDER}/" in f"/{path}"


def is_own_patch(path: str, kind: str) -> bool:
    return is_own_file(path) and path.endswith(patch_suffix(kind))


def patch_suffix(kind: str) -> str:
    return f".{kind.lower()}-patch.yaml"
