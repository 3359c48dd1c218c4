from pathlib import Path

import pytest
from require_owner import require_owner

from krmfn.testing import check_golden, golden_cases, run

TESTDATA = Path(__file__).parent / "testdata"


@pytest.mark.parametrize("case", golden_cases(TESTDATA), ids=lambda case: case.name)
def test_golden(case):
    check_golden(require_owner, case)


def test_an_owner_is_kept():
    text = (TESTDATA / "default" / "expected.yaml").read_text()
    outcome = run(require_owner, text, {"default": "someone-else"})
    assert outcome.item("Deployment").labels["owner"] == "platform"
