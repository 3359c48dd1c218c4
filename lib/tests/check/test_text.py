"""The text that `krmfn check` prints."""

from collections import Counter

from krmfn.core.results import Results
from krmfn.report.check import as_text
from krmfn.workflows.account import Account
from krmfn.workflows.check.run import Report
from krmfn.workflows.findings import merged


def test_the_limit_on_unchecked_findings_hides_no_warning_with_their_code():
    results = Results()
    for number in range(12):
        results.info(f"root {number} is in another repository", code="root-elsewhere")
    results.warning("the path is missing", code="root-elsewhere")
    findings = merged([(None, result) for result in results], (), list(results)[:12])
    report = Report(findings, Account(), is_strict=False)
    levels = Counter(level for level, _ in as_text(report, verbose=False))
    assert (levels["unchecked"], levels["warning"]) == (11, 1)
