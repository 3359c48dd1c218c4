"""The edits of one run, planned before any is made because releases share values objects."""

from krmfn import Resource, ResourceList
from krmfn.core import annotations
from krmfn.core.generated import origin_of
from krmfn.helm.values.copies import mark_current
from krmfn.yaml import Steps
from krmfn_functions.set_image.places import Holder, Slot

Key = tuple[Holder, Steps]


class Changes:
    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources
        self._holders: dict[tuple[Resource, Steps, str | None], Holder] = {}
        self._planned: dict[Key, tuple[Slot, str]] = {}
        self._overrides: list[tuple[Slot, Slot, str]] = []
        self._made: dict[Key, tuple[Slot, str]] = {}

    def holder(self, item: Resource, at: Steps = (), target: str | None = None) -> Holder:
        """Return one Holder per field, so that conflicts are noticed. `target` is a targetPath."""
        if (item, at, target) not in self._holders:
            is_editable = item in self._resources and item.kind != "Secret"
            if is_editable and at:
                # After a comma, the text for a targetPath sets further values.
                holds_more = target is not None and "," in item.get(at, "")
                is_editable = not (item.is_local_config or item.is_skipped or holds_more)
            self._holders[item, at, target] = Holder(item, at, target is not None, is_editable)
        return self._holders[item, at, target]

    def plan(self, slot: Slot, text: str) -> None:
        """Plan an edit. Planning a shared value's current text makes any other edit a conflict."""
        if text == slot.text and not slot.holder.at:
            return
        other = self._planned.setdefault((slot.holder, slot.steps), (slot, text))[1]
        if other != text:
            self._resources.results.error(
                f"{slot.label} would have to be {other or 'empty'} for one image and "
                f"{text or 'empty'} for another; set it beside the name of each",
                slot.holder.item,
                field=slot.field,
                code="values-conflict",
            )

    def override(self, inherited: Slot, own: Slot, text: str) -> None:
        """Set `own` to `text`, unless the `inherited` slot will hold that text after all edits."""
        self._overrides.append((inherited, own, text))

    def apply(self) -> list[Slot]:
        """Carry out what is planned, and return what changed."""
        for inherited, own, text in self._overrides:
            planned = self._planned.get((inherited.holder, inherited.steps))
            if text == (planned[1] if planned else inherited.text):
                continue
            if text != inherited.text:
                self.plan(own._replace(text=inherited.text), text)
            else:  # another image changes the lower layer, and this one must not follow it
                self.plan(own if text else inherited, text)
        changed = [(slot, text) for slot, text in self._planned.values() if text != slot.text]
        self._planned, self._overrides = {}, []

        by_holder: dict[Holder, dict[Steps, str]] = {}
        for slot, text in changed:
            by_holder.setdefault(slot.holder, {})[slot.steps] = slot.flag + text
            original = self._made.get((slot.holder, slot.steps), (slot,))[0]
            self._made[slot.holder, slot.steps] = original, text
        for holder, values in by_holder.items():
            with self._resources.results._guarding(holder.item):
                holder.write(values)
        return [slot for slot, _ in changed]

    def keep_copies_current(self) -> None:
        """Update the source digest of a copy that got its source's edits, or it looks outdated."""
        edited = dict.fromkeys(holder.item for holder, _ in self._made if holder.at)
        sources = {origin_of(item): item for item in edited}
        for item in edited:
            source = sources.get(item.annotations.get(annotations.ORIGIN, ""))
            is_copy = annotations.SOURCE_DIGEST in item.annotations
            if source and is_copy and source.get("data") == item.get("data"):
                mark_current(item, source)

    def report(self) -> None:
        for slot, text in self._made.values():
            if text != slot.text:
                before = f" from {slot.text}" if slot.text else ""
                self._resources.results.info(
                    f"set {slot.label}{before} to {text or 'empty'}",
                    slot.holder.item,
                    field=slot.field,
                    current=slot.text or None,
                    proposed=text,
                    code="image-set",
                )
