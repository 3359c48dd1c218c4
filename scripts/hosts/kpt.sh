# A second kpt, built with Go, beside any that is on PATH. The container tests run on each of them.
version=1.0.0-beta.57
module=github.com/GoogleContainerTools/kpt
if [ ! -x "$TOOLS/bin/kpt-$version" ]; then
  CGO_ENABLED=0 GOBIN=$TOOLS/go go install -ldflags "-s -w -X $module/run.version=$version" \
    "$module@v$version" 2> "$TOOLS/kpt.log" || { tail "$TOOLS/kpt.log" >&2; exit 1; }
  mv "$TOOLS/go/kpt" "$TOOLS/bin/kpt-$version"
fi
command -v kpt > /dev/null || ln -sf "kpt-$version" "$TOOLS/bin/kpt"
