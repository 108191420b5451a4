// Api compares what the checkout promises with the record in api.txt: the exported
// features of every importable package, the command line, the server's routes and metrics,
// the environment variables and the Python package's names.
//
// Usage:
//
//	api [--update] CHECKOUT
//
// A feature that is recorded and gone, as a changed one is, breaks users, and no
// option forgives it. A new one fails until --update has added it to the record.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	log.SetFlags(0)
	update := flag.Bool("update", false, "add new features to "+recordName)
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: scripts/api [--update]")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	root := flag.Arg(0)
	var features []string
	for _, list := range []func(string) ([]string, error){goFeatures, commandFeatures, spelledFeatures, pythonFeatures} {
		more, err := list(root)
		if err != nil {
			log.Fatal("api: ", err)
		}
		features = slices.Concat(features, more)
	}
	if err := compare(filepath.Join(root, recordName), features, *update); err != nil {
		log.Fatal(err)
	}
}
