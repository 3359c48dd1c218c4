# Checks each pull request to a Flux repository, and sums up what it changes in the clusters.
# Copy this to .github/workflows/, and set the repository variable KRMFN to what pip should
# install: the URL of a wheel, or git+URL@TAG.
name: Check

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04 # it comes with pipx and conda
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit, and the base that it is merged into
      - uses: actions/cache@v4
        with:
          path: ~/.cache/krmfn
          key: krmfn-${{ github.sha }}
          restore-keys: krmfn-
      - name: Install krmfn, and the programs that it runs
        run: pipx install "$KRMFN" && krmfn install
        env:
          KRMFN: ${{ vars.KRMFN }}
      # For private charts, log in here: helm registry login, or helm repo add.
      - name: Check every cluster
        run: krmfn check . --format github
      - name: Show what changes, and fail if a release would be uninstalled
        if: ${{ !cancelled() }}
        run: krmfn diff . --base HEAD^ --fail-on uninstall --report "$RUNNER_TEMP/diff.md"
      - if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"
