// Digest prints the digest of the checkout in the current folder, for scripts/qualify to link in.
package main

import (
	"fmt"
	"os"

	"github.com/ingot/ingot/qualification/internal/source"
)

func main() {
	digest, err := source.Digest(os.DirFS("."))
	if err != nil {
		fmt.Fprintln(os.Stderr, "digest:", err)
		os.Exit(1)
	}
	fmt.Println(digest)
}
