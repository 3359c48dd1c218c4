// Reads a function's output with kpt's Go SDK, which Porch also uses for that, and prints what it
// understood as JSON.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"

	"github.com/kptdev/krm-functions-sdk/go/fn"
)

func main() {
	output, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	list, err := fn.ParseResourceList(output)
	if err != nil {
		log.Fatal(err)
	}
	kinds := []string{}
	for _, item := range list.Items {
		kinds = append(kinds, item.GetKind())
	}
	understood := map[string]any{
		"kinds":    kinds,
		"exitCode": list.Results.ExitCode(),
		"text":     list.Results.Error(),
	}
	if err := json.NewEncoder(os.Stdout).Encode(understood); err != nil {
		log.Fatal(err)
	}
}
