"""Seeded YAML in the layouts that people write, and seeded edits to it."""

import copy

from krmfn.yaml import copied

SPELLINGS = [
    "plain", "two words", "0755", "1.10", "yes", "~", "null", "'single'", '"double"', "é☃😀",
    "2024-01-01", "a:b", "${var}", "!!str 5", "-5", "'it''s'", "http://x:80/y", "[]", "{}",
]  # fmt: skip
NEW_SCALARS = [
    "new", "on", "1.10", "553640e6", "0o17", "1:30", "", " lead", "a: b", "a #b", "- x", "*x", "é😀",
    "${var}", "x,y", "line\nline\n", "no end\nline", " lead\nline\n", "a\n\n", "tab\tbed", "\x85", "---",
    "\n\nlate\n", "'", '"', "\\", "a \nb\n", 0, 1, -7, 1.5, 1e22, True, False, None,
]  # fmt: skip


class Writer:
    """`lines` pairs each line with the path of the field that it belongs to."""

    def __init__(self, rng, anchors=True):
        self.rng = rng
        self.lines = []
        self.anchors = [] if anchors else None
        self.count = 0
        self.mapping((), 0, "", 0)

    def text(self):
        return "".join(f"{line}\n" for _, line in self.lines)

    def unique(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def comment(self):
        return self.rng.choice(["", "", " # " + self.unique("c"), "   #" + self.unique("c")])

    def mapping(self, path, column, opening, depth):
        for number in range(self.rng.randint(1, 4)):
            margin = opening if opening and not number else self.margin(path, column)
            merges = [name for name, is_mapping in self.anchors or [] if is_mapping]
            if not number and merges and self.rng.random() < 0.2:
                self.lines.append((path, f"{margin}<<: *{self.rng.choice(merges)}"))
                continue
            key = self.unique("k")
            written = self.rng.choice([key, key, key, f'"{key}"', f"{key} "])
            self.value((*path, key), f"{margin}{written}:", column, depth, is_key=True)

    def sequence(self, path, column, opening, depth):
        for index in range(self.rng.randint(1, 4)):
            margin = opening if opening and not index else self.margin(path, column)
            self.value((*path, index), f"{margin}-", column, depth, is_key=False)

    def margin(self, path, column):
        roll = self.rng.random()
        if roll < 0.1:
            self.lines.append((path, ""))
        elif roll < 0.25:
            self.lines.append((path, " " * self.rng.choice([0, column]) + "# " + self.unique("c")))
        return " " * column

    def flow(self, depth):
        if depth > 1 or self.rng.random() < 0.5 * depth:
            return self.rng.choice(["x", "1.10", "'q'", '"d"', "no", "[]", "a:1"])
        children = [self.flow(depth + 1) for _ in range(self.rng.randint(1, 3))]
        if self.rng.random() < 0.5:
            return (
                "["
                + self.rng.choice([", ", ","]).join(children)
                + self.rng.choice(["]", " ]", ",]"])
            )
        return "{" + ", ".join(f"{self.unique('k')}: {child}" for child in children) + "}"

    def value(self, path, start, column, depth, is_key):
        rng = self.rng
        shape = rng.choice(["scalar"] * 4 + ["empty", "block", "flow", "alias", "folded"])
        if depth < 3 and rng.random() < 0.45:
            shape = rng.choice(["mapping", "sequence"])
        anchor = self.unique("a") if self.anchors is not None and rng.random() < 0.12 else None
        if shape == "alias" and self.anchors:
            self.lines.append((path, f"{start} *{rng.choice(self.anchors)[0]}{self.comment()}"))
            return
        start += f" &{anchor}" if anchor else ""
        if shape in ("mapping", "sequence"):
            write = self.mapping if shape == "mapping" else self.sequence
            if not is_key and not anchor and rng.random() < 0.8:
                write(path, column + 2, start + " ", depth + 1)
            else:
                self.lines.append((path, start + self.comment()))
                indent = rng.choice([0, 2] if is_key and shape == "sequence" else [2, 4])
                write(path, column + indent, "", depth + 1)
        elif shape == "block":
            header = rng.choice(["|", "|-", ">", ">-", "|+"])
            self.lines.append((path, f"{start} {header}{self.comment()}"))
            margin = " " * (column + rng.choice([2, 4]))
            self.lines += [(path, margin + text) for text in (self.unique("text "), "# no comment")]
        elif shape == "folded":
            self.lines.append((path, f'{start} "one'))
            self.lines.append((path, f'{" " * column}  two"{self.comment()}'))
        else:
            scalar = {"empty": "", "flow": " " + self.flow(0)}.get(
                shape, " " + rng.choice(SPELLINGS)
            )
            self.lines.append((path, start + scalar + self.comment()))
        if anchor:
            self.anchors.append((anchor, shape == "mapping"))


def new_value(rng, depth=0):
    roll = rng.random()
    if depth > 1 or roll < 0.6:
        return rng.choice(NEW_SCALARS)
    if roll < 0.8:
        return [new_value(rng, depth + 1) for _ in range(rng.randint(0, 2))]
    keys = rng.sample(["n1", "on", "a.b/c", "1", "<<", ""], rng.randint(0, 2))
    return {key: new_value(rng, depth + 1) for key in keys}


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[step], (*path, step))


def edit(rng, document, model):
    """Make one random edit to both a Document and its plain model. Returns the path it touched."""
    path, found = rng.choice(list(places(model)))
    parent = model
    for step in path[:-1]:
        parent = parent[step]
    value, roll = new_value(rng), rng.random()
    if isinstance(found, list) and roll < 0.5:
        index = rng.randint(0, len(found))
        document.insert(path, index, value)
        found.insert(index, copy.deepcopy(value))
        return "insert", (*path, index)
    if isinstance(found, dict) and (roll < 0.5 or not path):
        key = f"added{rng.randint(0, 999)}"
        document.set((*path, key), value)
        found[key] = copied(value)
        return "set", (*path, key)
    if roll < 0.75:
        document.set(path, value)
        parent[path[-1]] = copied(value)
        return "set", path
    document.delete(path)
    del parent[path[-1]]
    return "delete", path
