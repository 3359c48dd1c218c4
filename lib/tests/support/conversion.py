"""Reading app-to-helmrelease's results."""


def warnings(outcome):
    """Their codes, but for the one that every handover to an OCIRepository gets."""
    return [code for code in outcome.codes("warning") if code != "chart-version-digest"]
