"""Every case in testdata/<function>/<case>/. `make golden` rewrites the expected files."""

import pytest

from krmfn.core.registry import load_function
from krmfn.testing import check_golden, golden_cases
from support.hosts import ROOT

TESTDATA = ROOT / "testdata"


@pytest.mark.parametrize("case", [str(c.relative_to(TESTDATA)) for c in golden_cases(TESTDATA)])
def test_golden(case):
    check_golden(load_function(case.partition("/")[0]), TESTDATA / case)
