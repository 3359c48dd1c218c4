#!/bin/sh
# propose-render.sh PACKAGE: renders a kpt package, and opens a pull request for what changed.
# Point Flux at rendered/PACKAGE, so that it never applies an edit that is not yet rendered.
set -eu
package=${1:?name the package}
package=${package%/}
base=$(git branch --show-current)
branch=render/$package

kpt fn render --truncate-output=false "$package"
rm -rf "rendered/$package"
mkdir -p "rendered/$package"
cp -R "$package/." "rendered/$package"
git add --all -- "$package" "rendered/$package"
if git diff --cached --quiet; then
  echo "$package is up to date."
  exit 0
fi

git switch --force-create "$branch"
git commit --message "Render $package"
# The branch belongs to this script, and an open pull request follows it.
git push --force origin "$branch"
open=$(gh pr list --head "$branch" --base "$base" --json number --jq '.[].number')
[ -n "$open" ] || gh pr create --head "$branch" --base "$base" --fill
