"""Copies of ConfigMaps and Secrets, because Flux reads only a release's own namespace.

A copy is named after its source alone, so every function that needs it finds the same one.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from krmfn.core import annotations
from krmfn.core.generated import Generated, is_permanent
from krmfn.core.resource import Resource, ResourceId
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.core.variables import SUBSTITUTE_ANNOTATION, has_placeholder
from krmfn.errors import KrmError
from krmfn.helm.values.objects import WATCH_ENABLED, WATCH_LABEL, why_unreadable

# On a source that is only in view: the Secrets or unreadable objects that may set its variables.
UNREAD_VARIABLES = annotations.PREFIX + "unread-variables"

_PAYLOAD = ("type", "data", "stringData")
_MAX_NAME = 253


@dataclass(frozen=True, slots=True)
class Copy:
    """The object `kind` `source_namespace`/`source_name`, as it is needed in `namespace`."""

    kind: str
    source_namespace: str
    source_name: str
    namespace: str
    owner: str = ""  # set if the copy cannot be shared

    @property
    def origin(self) -> str:
        return "/".join(filter(None, (self.kind, self.source_namespace, self.source_name)))

    @property
    def name(self) -> str:
        # Without the digest, a-b/c and a/b-c would get the same name.
        digest = short_digest(self.owner + self.origin)
        name = "-".join(
            filter(None, (self.owner, self.source_namespace, self.source_name, digest[:6]))
        )
        return name if len(name) <= _MAX_NAME else f"values-{digest}"

    @property
    def id(self) -> ResourceId:
        return ResourceId("", self.kind, self.namespace, self.name)

    def existing(self, generated: Generated) -> Resource | None:
        """The copy that some function made earlier."""
        item = generated.existing(self.id)
        is_copy = item and item.annotations.get(annotations.ORIGIN) == self.origin
        return item if is_copy else None

    def content(
        self, source: Resource | None, generated: Generated, *, secrets: bool, role: str = ""
    ) -> Resource:
        """The source if it may be copied, or the earlier copy if the source is not in view.

        `role` tells an error why the source is needed, if no field of the release names it.
        """
        if source is None and (earlier := self.existing(generated)):
            return earlier
        subject = f"{self.kind} {self.source_namespace}/{self.source_name}"
        subject += f" ({role})" if role else ""
        needed = f"Flux reads only the release's namespace, {self.namespace or 'which is not set'}"
        if source is None:
            remedy = "add it with --given so that it can be copied, or move it"
            if self.kind == "Secret":
                remedy = "move it there, or add it with --given and set copySecrets: true"
            message = f"{subject} is not in view, and {needed}; {remedy}"
            raise KrmError(message, code="cross-namespace-reference")
        if gap := why_unreadable(source):
            message = f"{subject} is {gap}, so it cannot be copied, and {needed}; create it there"
            raise KrmError(message, code="cross-namespace-secret")
        if setters := source.annotations.get(UNREAD_VARIABLES):
            raise KrmError(
                f"{subject} takes variables from {setters}, so its text is not known, and "
                f"{needed}; create it there",
                code="cross-namespace-reference",
            )
        if _substitution(source) == "disabled" and has_placeholder(self.name + self.namespace):
            raise KrmError(
                f"{subject} is exempt from substitution, which the name or namespace of its copy "
                f"would need; {needed}, so create it there",
                code="cross-namespace-reference",
            )
        if self.kind == "Secret" and not secrets:
            raise KrmError(
                f"{needed}, so {subject} must be moved there; or set copySecrets: true "
                "to write a plain copy of it into the package",
                code="cross-namespace-secret",
            )
        return source

    def wanted(self, source: Resource, *, watched: bool) -> dict[str, Any]:
        metadata: dict[str, Any] = {"name": self.name}
        if self.namespace:
            metadata["namespace"] = self.namespace
        if watched:
            metadata["labels"] = {WATCH_LABEL: WATCH_ENABLED}
        if notes := _annotations_for_copy(source):
            metadata["annotations"] = notes
        return {"apiVersion": "v1", "kind": self.kind, "metadata": metadata} | _payload(source)

    def put(
        self,
        generated: Generated,
        source: Resource,
        wanted: dict[str, Any],
        *,
        beside: Resource,
        permanent: bool = False,
    ) -> Resource:
        """Make the copy or bring it up to date, whichever function made it."""
        item = self.existing(generated)
        if item is source:  # the source is not in view, so keep the earlier copy
            generated.keep(source)
            if permanent:
                source.annotations.pop(annotations.OWNED_FIELDS, None)
            return source
        if item is None or (generated.is_own(item) and not is_permanent(item)):
            return generated.put(wanted, self.origin, beside=beside, permanent=permanent)
        generated.keep(item)
        if permanent and not is_permanent(item):
            item.annotations[annotations.GENERATED_BY] = generated.maker
            return generated.put(wanted, self.origin, beside=beside, permanent=True)
        if not is_current(item, source):
            payload = _payload(source)
            for key in _PAYLOAD:
                if key in payload:
                    item.set(key, payload[key])
                else:
                    item.delete(key)
            mark_current(item, source)
        return item


def is_current(copy: Resource, source: Resource) -> bool:
    """Whether the source is as it was when copied. Later edits to a ConfigMap's copy are kept."""
    if source.kind == "Secret":
        return _payload(copy) == _payload(source)
    digest = annotations.SOURCE_DIGEST
    return bool(copy.annotations.get(digest) == _annotations_for_copy(source)[digest])


def mark_current(copy: Resource, source: Resource) -> None:
    """Mark the copy as up to date, after a function has made the same edit to it and its source."""
    copy.annotations.update(_annotations_for_copy(source))


def warn_of_new_substitution(
    source: Resource, resources: ResourceList, results: Results, user: Resource
) -> None:
    """Warn if Flux would substitute variables in the copy of a source that it does not deploy."""
    is_exposed = not resources.is_deployed(source) and _substitution(source) is None
    if is_exposed and would_be_substituted(source):
        results.warning(
            f"{source} holds ${{...}} or $$, which Flux's postBuild would substitute in its copy; "
            f"if that is literal, annotate the source {SUBSTITUTE_ANNOTATION}: disabled",
            user,
            code="copy-has-placeholder",
        )


def would_be_substituted(item: Resource) -> bool:
    """Whether a postBuild would change its content, or fail on it."""
    return item.mentions("$") and re.search(r"\$[${]", json.dumps(_payload(item))) is not None


def warn_of_plain_secret(copy: Copy, results: Results, user: Resource) -> None:
    """Warn that a Secret is copied unencrypted. Call it only when the copy is first made."""
    if copy.kind == "Secret":
        results.warning(
            f"Secret {copy.source_namespace}/{copy.source_name} is copied in plain text, as "
            f"{copy.name}; encrypt that file before you commit it",
            user,
            code="secret-in-plain-text",
        )


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _payload(item: Resource) -> dict[str, Any]:
    return {key: item.value[key] for key in _PAYLOAD if item.value.get(key)}


def _annotations_for_copy(source: Resource) -> dict[str, str]:
    notes = {}
    if source.kind == "ConfigMap":  # the digest of a Secret would help to guess it
        notes[annotations.SOURCE_DIGEST] = short_digest(
            json.dumps(_payload(source), sort_keys=True)
        )
    if (setting := _substitution(source)) is not None:
        notes[SUBSTITUTE_ANNOTATION] = setting
    return notes


def _substitution(source: Resource) -> str | None:
    """The source's `substitute` setting, which Flux reads from an annotation or a label."""
    is_off = source.labels.get(SUBSTITUTE_ANNOTATION) == "disabled"
    return "disabled" if is_off else source.annotations.get(SUBSTITUTE_ANNOTATION)
