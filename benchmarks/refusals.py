"""How long it takes, and how much memory, to refuse input that is past a limit."""

import os
import tempfile
from pathlib import Path

import inputs
from functions import BIN, once

from krmfn.yaml import dump, limits

OBJECT = "apiVersion: application.giantswarm.io/v1alpha1\nkind: App\nmetadata: {name: a}\nspec:\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


def in_values(text):
    objects = inputs.apps(1)
    objects[-1]["data"]["values"] = text
    return "---\n".join(map(dump, objects))


CASES = {
    "129 MiB": lambda: OBJECT + "  a: " + "x" * (limits.MAX_INPUT_BYTES + 2**20),
    "a million brackets": lambda: OBJECT + "  " + "[" * 1_000_000,
    "a million nested lists": lambda: OBJECT + "  " + "- " * 1_000_000,
    "JSON a million deep": lambda: '{"a":' * 1_000_000 + "1" + "}" * 1_000_000,
    "an alias bomb": lambda: OBJECT + "".join(f"  {line}\n" for line in BOMB.splitlines()),
    "an alias bomb in a ConfigMap": lambda: in_values(BOMB),
    "a million brackets in a ConfigMap": lambda: in_values("a: " + "[" * 1_000_000 + "\n"),
}


def main():
    print("| Input | Refused after | Peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in CASES.items():
            (path := Path(folder, "input.yaml")).write_text(text())
            seconds, megabytes = once(
                [BIN / "app-to-helmrelease"], path, os.devnull, "limit-exceeded"
            )
            print(f"| {name} | {seconds:.2f} s | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
