"""What Helm is given in place of the values from Secrets, to see where those end up."""

from typing import Any

from krmfn.yaml import same


def masked(value: Any, public: Any) -> Any:
    """With other text and numbers wherever it differs from `public`, and the same shape."""
    if same(value, public):
        return value
    if isinstance(value, dict):
        below = public if isinstance(public, dict) else {}
        return {key: masked(child, below.get(key)) for key, child in value.items()}
    if isinstance(value, list):
        return [masked(child, None) for child in value]
    if isinstance(value, bool) or not value:
        return value
    return "masked" if isinstance(value, str) else 7919
