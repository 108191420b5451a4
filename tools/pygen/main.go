// Pygen writes the Python package's operations, with their types, and the table by which its
// shared library finds them. The signatures and comments come from the methods of ops.Scope,
// and the dtypes and PyTorch's names from the case table, as docs/operations.md lists it.
//
// Usage:
//
//	pygen CHECKOUT
package main

import (
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: pygen CHECKOUT")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal("pygen: ", err)
	}
}

func generate(root string) error {
	api, err := readPackage(filepath.Join(root, "ops"))
	if err != nil {
		return err
	}
	if err := api.readTable(filepath.Join(root, "docs/operations.md")); err != nil {
		return err
	}
	functions, err := api.pythonFunctions()
	if err != nil {
		return err
	}
	table, err := api.goTable()
	if err != nil {
		return err
	}
	dir := filepath.Join(root, "python/src/ingot")
	byHand, err := readHandwritten(dir)
	if err != nil {
		return err
	}
	for path, text := range map[string]string{
		filepath.Join(root, "python/internal/bridge/operations.go"): table,
		filepath.Join(dir, "ops.py"):                                api.opsModule(functions),
		filepath.Join(dir, "_exports.py"):                           exportsModule(functions, byHand),
		filepath.Join(dir, "_methods.py"):                           methodsModule(functions, byHand),
	} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}
