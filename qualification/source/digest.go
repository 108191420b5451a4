// Package source ties a binary to the source that it was built from.
//
// How a binary is made decides what its receipts are bound to:
//
//	go build -ldflags "$(go run .../source/stamp)"   the digest, changed files included
//	go build or go install, in a checkout            the commit, if the tree has no changes
//	go install module@version                        the module's checksum
//	go run, go test                                  nothing, unless the program names its files
package source

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ingot/ingot/qualification/receipt"
)

// Digest returns a hash of the names and contents of the files in a module or
// workspace that can go into a binary or its tests. It leaves out documents,
// receipts, hidden files and build products, so committing a receipt does not
// make it stale. Line endings in text do not count, since git changes them on Windows.
func Digest(checkout fs.FS) (string, error) {
	_, noModule := fs.Stat(checkout, "go.mod")
	if _, noWorkspace := fs.Stat(checkout, "go.work"); noModule != nil && noWorkspace != nil {
		return "", errors.New("source: there is no go.mod or go.work; name the root of a checkout")
	}
	sum := sha256.New()
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case ignored(name, entry.IsDir(), noModule == nil):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case err != nil || entry.IsDir():
			return err
		}
		if info, err := fs.Stat(checkout, name); err != nil || !info.Mode().IsRegular() {
			return nil // Go builds nothing from a pipe, a broken link or a link to a folder.
		}
		data, err := fs.ReadFile(checkout, name)
		if err != nil || isProduct(name, data) {
			return err
		}
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(withLineFeeds(data)))
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("source: %w", err)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// withLineFeeds returns text with the line endings that git stores, and binary data as it is.
func withLineFeeds(data []byte) []byte {
	if bytes.Contains(data, []byte{0}) {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

func ignored(name string, isFolder, rootIsModule bool) bool {
	switch base := path.Base(name); {
	case strings.HasPrefix(base, "."):
		return true
	case isFolder:
		return base == "__pycache__" || slices.Contains([]string{"bin", "docs", "receipts"}, name)
	case base == name && !rootIsModule:
		return name != "go.work"
	}
	return name == "go.work.sum" || slices.Contains([]string{".md", ".test", ".pprof", ".exe"}, path.Ext(name))
}

// isProduct recognises a receipt, and a program that go build left, wherever they lie.
func isProduct(name string, data []byte) bool {
	switch path.Ext(name) {
	case ".json":
		return receipt.Resembles(data)
	case "":
		const elf, machO = "\x7fELF", "\xcf\xfa\xed\xfe"
		return bytes.HasPrefix(data, []byte(elf)) || bytes.HasPrefix(data, []byte(machO))
	}
	return false
}
