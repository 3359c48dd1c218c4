"""A plan's outline as a table, Mermaid or Graphviz dot. Arrows point from earlier to later."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from krmfn.core.results import listed, printable
from krmfn.rollout.outline import Node, Outline

_COLOURS = {
    "plain": "#eef2f7",
    "held": "#f6f6f6",
    "patched": "#d5e8ff",
    "seed": "#dcf5dc",
    "step": "#ffe9b8",
    "unmet": "#ffd9d9",
}
_LOOP_COLOUR = "#d1242f"


class _Box(NamedTuple):
    key: str
    lines: list[str]
    role: str
    inner: list["_Box"]


class _Arrow(NamedTuple):
    tail: str
    head: str
    role: str  # plain, loop or note


def print_table(plan: Outline) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    table = Table(box=SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ("Wave", "Object", "After", "Note"):
        table.add_column(heading, overflow="fold")
    notes = _notes(plan)
    for wave, node in _numbered(_children(plan), None, ""):
        after = listed([need.id for need in node.after], 3)
        name = "  " * wave.count(".") + node.id
        table.add_row(wave, *map(printable, (name, after, notes.get(node.id, ("", ""))[1])))
    console.print(f"Engine {plan.engine}, phase {plan.phase}\n")
    console.print(table if plan.nodes else "Nothing needs an order.")
    for heading, lines in _sections(plan).items():
        if lines:
            console.print(f"\n{heading}", style="bold")
            console.print("\n".join(f"  {printable(line)}" for line in lines), soft_wrap=True)


def mermaid(plan: Outline) -> str:
    boxes, arrows = _drawing(plan)

    def label(box: _Box) -> str:
        safe = (re.sub(r"[^\w ./,()-]", lambda c: f"#{ord(c[0])};", line) for line in box.lines)
        return f'{box.key}["{"<br>".join(safe)}"]'

    def lines(box: _Box) -> Iterator[str]:
        if not box.inner:
            yield f"{label(box)}:::{box.role}"
            return
        yield f"subgraph {label(box)}"
        yield from (f"  {line}" for inner in box.inner for line in lines(inner))
        yield "end"

    arrow_styles = {"plain": "-->", "loop": "==>|cycle|", "note": "-.->"}
    body = [line for box in boxes for line in lines(box)]
    body += [f"{tail} {arrow_styles[role]} {head}" for tail, head, role in arrows]
    body += [f"classDef {role} fill:{colour},color:#000" for role, colour in _COLOURS.items()]
    return "\n  ".join(["flowchart TD", *body])


def dot(plan: Outline) -> str:
    boxes, arrows = _drawing(plan)

    def lines(box: _Box) -> Iterator[str]:
        label = "\\n".join(re.sub(r'["\\]', r"\\\g<0>", printable(line)) for line in box.lines)
        node = f'{box.key} [label="{label}", fillcolor="{_COLOURS[box.role]}"'
        node += ', style="filled,rounded,dashed"]' if box.role == "held" else "]"
        if not box.inner:
            yield node
            return
        yield f"subgraph cluster_{box.key} {{"
        yield f"  {node}"
        yield from (f"  {line}" for inner in box.inner for line in lines(inner))
        yield "}"

    styles = {
        "plain": "",
        "loop": f' [color="{_LOOP_COLOUR}", penwidth=2]',
        "note": " [style=dotted]",
    }
    body = [
        'graph [style=rounded, color="#b8c0cc", ranksep=0.3]',
        'node [shape=box, style="filled,rounded", fontname=Helvetica, fontsize=11]',
        *(line for box in boxes for line in lines(box)),
        *(f"{tail} -> {head}{styles[role]}" for tail, head, role in arrows),
    ]
    return "\n  ".join(["digraph rollout {", *body]) + "\n}"


def _sections(plan: Outline) -> dict[str, list[str]]:
    return {
        "Seed first": [
            seed.secret
            + (f" with the keys {listed(seed.keys, 20)}" if seed.keys else "")
            + (f"; {seed.adopter} adopts it" if seed.adopter else "; nothing adopts it")
            for seed in plan.seeds
        ],
        "Manual steps": [
            f"{step.name} ({'done' if step.completed else f'before {step.owner}'}): {step.text}"
            for step in plan.steps
        ],
        "Unmet needs": [f"{unmet.need}: {listed(unmet.by, 3)}" for unmet in plan.unmet],
        "Cycles": [
            line
            for cycle in plan.cycles
            for line in (
                " > ".join([*cycle.loop, cycle.loop[0]]),
                *(f"  {reason}" for reason in cycle.reasons),
                "  To break it, do one of these:",
                *(f"  - {remedy}" for remedy in cycle.remedies),
            )
        ],
    }


def _notes(plan: Outline) -> dict[str, tuple[str, str]]:
    """The role, which sets the colour, and the note of each held or patched node."""
    notes = {name: ("held", f"held by {step.name}") for step in plan.steps for name in step.holds}
    for name in plan.patched:
        held = [notes[name][1]] if name in notes else []
        generation = "first generation" if plan.phase == "bootstrap" else "final generation"
        notes[name] = "patched", ", ".join([generation, *held])
    return notes


def _children(plan: Outline) -> dict[str | None, list[Node]]:
    children: dict[str | None, list[Node]] = {}
    for node in plan.nodes:
        children.setdefault(node.parent, []).append(node)
    return children


def _numbered(
    children: dict[str | None, list[Node]], parent: str | None, prefix: str
) -> Iterator[tuple[str, Node]]:
    for node in children.get(parent, ()):
        yield f"{prefix}{node.wave}", node
        yield from _numbered(children, node.id, f"{prefix}{node.wave}.")


def _drawing(plan: Outline) -> tuple[list[_Box], list[_Arrow]]:
    keys = {node.id: f"n{index}" for index, node in enumerate(plan.nodes)}
    children, notes = _children(plan), _notes(plan)
    looped = {pair for cycle in plan.cycles for pair in pairwise([*cycle.loop, cycle.loop[0]])}

    def box(node: Node) -> _Box:
        role, remark = notes.get(node.id, ("plain", ""))
        lines = [*node.id.split(" ", 1), *filter(None, [remark])]
        return _Box(keys[node.id], lines, role, [box(one) for one in children.get(node.id, ())])

    boxes = [box(node) for node in children.get(None, ())]
    arrows = [
        _Arrow(keys[need.id], keys[node.id], "loop" if (node.id, need.id) in looped else "plain")
        for node in plan.nodes
        for need in node.after
    ]
    remarks = [("seed", f"Seed {seed.secret}", [seed.owner]) for seed in plan.seeds]
    remarks += [("step", f"{s.name}: {s.text}", [s.owner]) for s in plan.steps if not s.completed]
    remarks += [("unmet", unmet.need, unmet.by[:3]) for unmet in plan.unmet]
    for index, (role, text, heads) in enumerate(remarks):
        boxes.append(_Box(f"r{index}", textwrap.wrap(text, 32, break_on_hyphens=False), role, []))
        arrows += [_Arrow(f"r{index}", keys[head], "note") for head in heads if head in keys]
    return boxes, arrows
