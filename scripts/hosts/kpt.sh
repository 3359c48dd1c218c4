# kpt: the one on PATH, else built with Go.
command -v kpt > /dev/null || [ -x "$TOOLS/bin/kpt" ] ||
  CGO_ENABLED=0 GOBIN=$TOOLS/bin go install github.com/kptdev/kpt@v1.0.0-beta.67
