"""Loading, splitting and splicing must agree with a whole parse. Run by `make fuzz`."""

import random
import sys

import atheris

with atheris.instrument_imports(include=["krmfn.yaml", "krmfn.core.stream"]):
    from support.yaml_checks import TOKENS, check_loading, check_splicing, check_splitting


def test_one_input(data):
    # Bytes pick tokens, since random characters are hardly ever YAML.
    text = "".join(TOKENS[byte % len(TOKENS)] for byte in data)
    check_loading(text)
    check_splitting(text)
    check_splicing(text, random.Random(data))


atheris.Setup(sys.argv, test_one_input)
atheris.Fuzz()
