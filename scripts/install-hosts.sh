#!/bin/sh
# Installs the real programs that the tests run into .tools, as far as this machine allows.
# Each file in scripts/hosts installs one group. A test whose host is still missing skips.
set -u
cd "$(dirname "$0")/.."
TOOLS=$PWD/.tools
export TOOLS
mkdir -p "$TOOLS/bin"
for script in scripts/hosts/*.sh; do
  sh -eu "$script" || echo "warning: $script failed; the tests that need it will skip" >&2
done
