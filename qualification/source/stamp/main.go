// Stamp prints the linker flag that binds a binary to the checkout in the current folder:
//
//	go build -ldflags "$(go run github.com/ingot/ingot/qualification/source/stamp)"
package main

import (
	"fmt"
	"os"

	"github.com/ingot/ingot/qualification/source"
)

func main() {
	digest, err := source.Digest(os.DirFS("."))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(source.LinkerFlag(digest))
}
