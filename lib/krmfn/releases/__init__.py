"""One view of an App or a HelmRelease: where it installs, chart, values and dependencies."""
