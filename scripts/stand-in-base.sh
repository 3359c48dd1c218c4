#!/bin/sh
# stand-in-base.sh ENGINE PREFIX
# Builds a stand-in for the official slim Python image from Debian's packages, and prints its name.
# Like that image it has Python 3.13 with pip, CA certificates, and no bytecode. It also trusts
# what this machine trusts, so that pip works wherever it does here. Do not publish it.
set -eu
engine=$1 prefix=$2
certificates=/etc/ssl/certs/ca-certificates.crt
name=$prefix-base:$(cat "$0" $certificates | sha256sum | cut -c 1-12)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# Where the base cannot be pulled, neither can the images of Helm and micromamba.
image_of() {
  mkdir "$folder/$1"
  install "$(command -v "$2")" "$folder/$1/"
  printf 'FROM scratch\nCOPY %s /usr/bin/\n' "$2" > "$folder/$1/Dockerfile"
  "$engine" build --quiet --tag "$prefix-$1" "$folder/$1" > /dev/null
}
image_of helm helm
! command -v micromamba > /dev/null || image_of mamba micromamba

if ! "$engine" image inspect "$name" > /dev/null 2>&1; then
  # shellcheck disable=SC2016
  mmdebstrap --quiet --variant=apt \
    --include=python3,python3-pip,python3-venv,ca-certificates \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --customize-hook='find "$1/usr" -name __pycache__ -prune -exec rm -r {} +' \
    --customize-hook="upload $certificates $certificates" \
    trixie "$folder/base.tar" >&2
  "$engine" import --change 'CMD ["python3"]' --change "ENV PIP_CERT=$certificates" \
    --change 'ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin' \
    "$folder/base.tar" "$name" >&2
fi
echo "$name"
