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
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ingot/ingot/qualification/receipt"
)

// Digest returns a hash of the names and contents of the files in a module or
// workspace that can go into a binary or its tests. It leaves out documents,
// receipts, hidden files and build products, so committing a receipt does not
// make it stale; but code counts wherever it lies, and so does all that it embeds.
// Line endings in text do not count, since git changes them on Windows.
func Digest(checkout fs.FS) (string, error) {
	t, err := readTree(checkout)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(t.sums)) {
		fmt.Fprintf(sum, "%q %x\n", name, t.sums[name])
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// A tree is the source files of a checkout.
type tree struct {
	checkout     fs.FS
	rootIsModule bool
	embeddings   []embedding
	sums         map[string][sha256.Size]byte
}

func readTree(checkout fs.FS) (*tree, error) {
	_, noModule := fs.Stat(checkout, "go.mod")
	if _, noWorkspace := fs.Stat(checkout, "go.work"); noModule != nil && noWorkspace != nil {
		return nil, errors.New("source: there is no go.mod or go.work; name the root of a checkout")
	}
	t := &tree{checkout: checkout, rootIsModule: noModule == nil, sums: map[string][sha256.Size]byte{}}
	err := t.walk(".")
	for _, e := range t.embeddings {
		for _, name := range e.files(checkout) {
			err = cmp.Or(err, t.add(name))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	return t, nil
}

// walk adds the files under root, which is "." or a link to a folder. Go imports
// packages through such a link, but it may as well lead to terabytes of data, so
// only code is taken from it. Links within one are not followed, since they may form a loop.
func (t *tree) walk(root string) error {
	linked := root != "."
	return fs.WalkDir(t.checkout, root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil && (linked || setAside(name)):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && hidden(name):
			return fs.SkipDir
		case entry.IsDir() || hidden(name):
			return nil
		}
		switch info, err := fs.Stat(t.checkout, name); {
		case err == nil && info.IsDir() && !linked:
			return t.walk(name)
		case err != nil || !info.Mode().IsRegular(): // Go builds nothing from a pipe or a broken link.
			return nil
		case t.ignores(name) || linked && !isCode(name):
			return nil
		}
		return t.add(name)
	})
}

func (t *tree) add(name string) error {
	if _, has := t.sums[name]; has {
		return nil
	}
	data, err := fs.ReadFile(t.checkout, name)
	if err == nil && t.counts(name, data) {
		t.sums[name] = sha256.Sum256(withLineFeeds(data))
		t.embeddings = append(t.embeddings, embeddings(name, data)...)
	}
	return err
}

// counts reports whether a file with that name and contents is source.
func (t *tree) counts(name string, data []byte) bool {
	return !t.ignores(name) && !isProduct(name, data) || slices.ContainsFunc(t.embeddings, func(e embedding) bool { return e.takes(name) })
}

// withLineFeeds returns text with the line endings that git stores, and binary data as it is.
func withLineFeeds(data []byte) []byte {
	if bytes.Contains(data, []byte{0}) {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// ignores reports whether a file's name rules it out, unless it is embedded.
func (t *tree) ignores(name string) bool {
	switch {
	case hidden(name):
		return true
	case !strings.Contains(name, "/") && !t.rootIsModule:
		return name != "go.work"
	case setAside(name):
		return !isCode(name)
	}
	return name == "go.work.sum" || slices.Contains([]string{".md", ".test", ".pprof", ".exe"}, path.Ext(name))
}

func hidden(name string) bool {
	return strings.Contains("/"+name, "/.") || strings.Contains("/"+name+"/", "/__pycache__/")
}

// setAside reports whether a name is in one of the folders at the root that are not meant for source.
func setAside(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{"bin", "dist", "docs", "receipts"}, top)
}

// isCode reports whether the go command would build from a file.
func isCode(name string) bool {
	return path.Base(name) == "go.mod" || slices.Contains(strings.Fields(".go .s .S .c .cc .cpp .cxx .h .hh .hpp .m .syso"), path.Ext(name))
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
