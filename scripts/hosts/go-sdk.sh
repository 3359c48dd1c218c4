# A reader of ResourceLists on kpt's Go SDK, which is stricter than kpt's command line.
cd scripts/hosts/parse-resource-list
CGO_ENABLED=0 go build -buildvcs=false -o "$TOOLS/bin/" . 2> "$TOOLS/go-sdk.log" ||
  { tail "$TOOLS/go-sdk.log" >&2; exit 1; }
