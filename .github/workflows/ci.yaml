name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache-dependency-path: scripts/hosts/parse-resource-list/go.sum
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the hosts
        run: |
          sudo apt-get update
          sudo apt-get install --yes podman runc mmdebstrap
          make hosts
      - name: Pull the real bases, so that the tests use no stand-in
        run: make pull-bases
      # Not .ci/run, which forbids skips: some tests read data that is not in this repository.
      - run: make test

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
      id-token: write # for keyless signing
    env:
      ENGINE: podman
      PLATFORMS: amd64 arm64
      SOURCE: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Name the images
        run: |
          grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml || {
            echo "::error::The tag $GITHUB_REF_NAME is not the version in pyproject.toml"
            exit 1
          }
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
      - uses: docker/setup-qemu-action@v3
      - uses: sigstore/cosign-installer@v4.0.0
      - uses: anchore/sbom-action/download-syft@v0
      # podman, cosign and syft all read Docker's credentials.
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: make images && make images FUNCTIONS=krmfn PLATFORMS=amd64
      - name: Push, sign, and attach an SBOM for each platform
        run: |
          for image in $(make --silent image-names) $(make --silent image-names FUNCTIONS=krmfn); do
            repository=${image%:*}
            [ "${repository##*/}" != krmfn ] || PLATFORMS=amd64 # it comes last
            make push FUNCTIONS="${repository##*/}" PUSH_FLAGS=--digestfile=digest
            pushed=$repository@$(cat digest)
            cosign sign --yes --recursive "$pushed"
            for architecture in $PLATFORMS; do
              syft scan "registry:$pushed" --platform "linux/$architecture" --output spdx-json=sbom.json
              cosign attest --yes --type spdxjson --predicate sbom.json "$pushed"
            done
          done
