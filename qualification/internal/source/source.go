// Package source hashes a checkout, so that a receipt can name the source that it describes.
package source

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Digest returns a hash of the names and contents of the files in a checkout
// that can go into a binary or its tests. It leaves out documents, receipts,
// hidden files and build products, so committing a receipt does not make it stale.
func Digest(checkout fs.FS) (string, error) {
	if _, err := fs.Stat(checkout, "go.work"); err != nil {
		return "", fmt.Errorf("this is not the root of a checkout: %w", err)
	}
	sum := sha256.New()
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case ignored(name, entry.IsDir()):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case err != nil || entry.IsDir():
			return err
		}
		data, err := fs.ReadFile(checkout, name)
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(data))
		return err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

func ignored(name string, isFolder bool) bool {
	switch base := path.Base(name); {
	case strings.HasPrefix(base, "."):
		return true
	case isFolder:
		return base == "__pycache__" || slices.Contains([]string{"bin", "docs", "receipts"}, name)
	case base == name: // No module is at the root.
		return name != "go.work"
	}
	return slices.Contains([]string{".md", ".test", ".pprof"}, path.Ext(name))
}
