"""Splitting and splicing must agree with parsing the whole text. Run by `make fuzz`, not by CI."""

import random
import sys

import atheris

with atheris.instrument_imports(include=["krmfn.yaml", "krmfn.core.stream"]):
    from support.yaml_checks import TOKENS, check_splicing, check_splitting


def test_one_input(data):
    # Bytes pick tokens, since random characters are hardly ever YAML.
    text = "".join(TOKENS[byte % len(TOKENS)] for byte in data)
    check_splitting(text)
    check_splicing(text, random.Random(data))


atheris.Setup(sys.argv, test_one_input)
atheris.Fuzz()
