# Flux runs no functions, so CI renders the package and proposes the result.
# Copy this to .github/workflows/, and propose-render.sh to the repository's root.
name: Render

on:
  push:
    branches: [main]
    paths: ["packages/storefront/**"]

permissions:
  contents: write
  pull-requests: write

concurrency: render

jobs:
  render:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/GoogleContainerTools/kpt@v1.0.0-beta.57
        env:
          CGO_ENABLED: "0"
      - name: Render, and open a pull request if anything changed
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
          sh propose-render.sh packages/storefront
        env:
          GH_TOKEN: ${{ github.token }}
