package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A checkout is the project's files, committed or not. Git is not asked, since
// an unpacked archive has none.
type checkout struct {
	root    string
	files   []string // slash-separated, relative to root
	modules []string // folders with a go.mod
	outside []string // those of them that go.work leaves out
}

func survey(root string) (c checkout, err error) {
	if c.root, err = filepath.Abs(root); err != nil {
		return c, err
	}
	if c.files, err = sourceFiles(c.root); err != nil {
		return c, err
	}
	text, err := exec.Command("go", "work", "edit", "-json", filepath.Join(c.root, "go.work")).CombinedOutput()
	if err != nil {
		return c, fmt.Errorf("reading go.work: %w\n%s", err, text)
	}
	type use struct{ DiskPath string }
	var work struct{ Use []use }
	if err := json.Unmarshal(text, &work); err != nil {
		return c, fmt.Errorf("reading go.work: %w", err)
	}
	for _, file := range c.files {
		if path.Base(file) != "go.mod" || strings.Contains(file, "testdata/") {
			continue
		}
		module := path.Dir(file)
		c.modules = append(c.modules, module)
		if !slices.ContainsFunc(work.Use, func(u use) bool { return path.Clean(u.DiskPath) == module }) {
			c.outside = append(c.outside, module)
		}
	}
	return c, nil
}

// sourceFiles lists the files under root, less hidden folders and build products.
func sourceFiles(root string) (files []string, err error) {
	tree := os.DirFS(root)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Type().IsRegular() && path.Ext(name) != ".test":
			files = append(files, name)
		case entry.IsDir() && name != "." && name != ".ci":
			_, err := fs.Stat(tree, path.Join(name, "pyvenv.cfg"))
			if isVenv := err == nil; isVenv || name == "bin" || name == "dist" || entry.Name()[0] == '.' || entry.Name() == "__pycache__" {
				return fs.SkipDir
			}
		}
		return nil
	})
	return files, err
}

func (c checkout) withExtension(extension string) []string {
	return slices.DeleteFunc(slices.Clone(c.files), func(file string) bool { return path.Ext(file) != extension })
}

// shellScripts lists the .sh files, and the files without an extension that ask for a shell.
func (c checkout) shellScripts() []string {
	scripts := c.withExtension(".sh")
	for _, file := range c.withExtension("") {
		text, _ := os.ReadFile(filepath.Join(c.root, file))
		if line, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasPrefix(line, []byte("#!")) && bytes.HasSuffix(line, []byte("sh")) {
			scripts = append(scripts, file)
		}
	}
	return scripts
}

// changedBy lets edit loose on a copy of the checkout, and returns the files
// that it wrote differently, added or removed there.
func (c checkout) changedBy(edit func(root string) error) (changed []string, err error) {
	scratch, err := os.MkdirTemp("", "ingot-check-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	before := map[string][]byte{}
	for _, file := range c.files {
		if before[file], err = copyFile(filepath.Join(scratch, file), filepath.Join(c.root, file)); err != nil {
			return nil, err
		}
	}
	if err := edit(scratch); err != nil {
		return nil, err
	}
	after, err := sourceFiles(scratch)
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.files, after)))) {
		old, existed := before[file]
		now, err := os.ReadFile(filepath.Join(scratch, file))
		if file != "go.work.sum" && (!existed || err != nil || !bytes.Equal(old, now)) {
			changed = append(changed, file)
		}
	}
	return changed, nil
}

func copyFile(to, from string) (content []byte, err error) {
	info, err := os.Stat(from)
	if err != nil {
		return nil, err
	}
	if content, err = os.ReadFile(from); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return nil, err
	}
	return content, os.WriteFile(to, content, info.Mode()|0o200)
}
