"""The forms of objects' names."""

import re

# What Kubernetes allows, as regular expressions without the lengths.
DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_SUBDOMAIN = rf"{DNS_LABEL}(\.{DNS_LABEL})*"

_HASH_SUFFIX = re.compile(r"-[245-9bcdfghkmt]{10}\Z")


def without_hash(name: str) -> str:
    """A name without the suffix that kustomize's generators add."""
    return _HASH_SUFFIX.sub("", name)
