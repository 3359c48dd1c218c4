#!/bin/sh
# conda-install.sh GROUP "PACKAGE=VERSION..." PROGRAM...: installs from conda-forge into .tools.
set -eu
prefix=$TOOLS/$1 packages=$2
shift 2
[ "$(cat "$prefix/.packages" 2>/dev/null)" = "$packages" ] && exit 0

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "Install micromamba to get: $packages" >&2
  exit 1
}
# shellcheck disable=SC2086
"$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages
for program; do
  ln -sf "$prefix/bin/$program" "$TOOLS/bin/$program"
done
echo "$packages" > "$prefix/.packages"
